"""Which blocks of which files a command can get to: its path.

A file is reached when text on the path refers to it, and a named block when text on the path also uses its name.
Some hops are guesses, such as from a folder to a file in it, and each of those adds to a block's doubt.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from graphmem.effects.words import plain
from graphmem.trace.walk import guesses
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.hops import GUESS, Exits, Hop, exits_of
from graphmem.trace.walk.routes import Map, Routes

if TYPE_CHECKING:
    from graphmem.trace.walk.upstream import Upstream

_Found = TypeVar("_Found")
MOST_LINES = 30_000
_TOO_REMOTE = 4 * GUESS
_LEAP = 20  # what an explanation pays for going from one file to another by a name alone
_MOST_NAMESAKES = 8  # a name with more definitions or users than this links everything


class Setting(NamedTuple):
    starts: tuple[Node, ...]
    guessed: tuple[Node, ...]  # further starts, which count as a guess
    most_lines: int


class Reach:
    """The blocks that can be reached from some starts. Get one from `Upstream.reach`."""

    def __init__(self, documents: "Upstream", setting: Setting) -> None:
        self.documents, self.starts, self.guessed = documents, list(setting.starts), list(setting.guessed)
        self.cost: dict[Node, int] = {}
        self.users: dict[str, list[tuple[Node, int]]] = defaultdict(list)  # name → the lines that use it
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self._kept: dict[object, Any] = {}
        commands = [found for start in self.starts if (found := documents[start.resource]).kind == "command"]
        self._typed = frozenset(name for command in commands if command.lines for name in command.names_used(0))
        self._exits: dict[int, Exits] = {}  # all that it has read
        self._hops: dict[Node, list[Hop]] = defaultdict(list)
        self._named: set[Node] = set()
        self._unsettled: list[Node] = []  # blocks whose inner blocks may still be named
        self._lines_read = 0
        self._best: dict[Node, int] = {}
        self._queue: list[tuple[int, str, Node]] = []
        for start in self.starts + self.guessed:
            self._enqueue(start, GUESS if start in self.guessed else 0)
        self._explore(setting.most_lines)

    def holds_in(self, documents: "Upstream") -> bool:
        """Whether it would come out the same for another walk. It then belongs to that walk."""
        self.documents = documents
        return all(exits_of(key, documents) is exits for key, exits in self._exits.items())

    def kept(self, find: Callable[["Reach"], _Found]) -> _Found:
        """What a function of this path alone gives. It is called once."""
        if find not in self._kept:
            self._kept[find] = find(self)
        return cast(_Found, self._kept[find])

    def doubt(self, node: Node) -> int | None:
        """How many guesses it takes to get there; None if it cannot be reached."""
        return self.cost[node] // GUESS if node in self.cost else None

    def lines(self) -> Iterator[tuple[Node, Document, int]]:
        """Those that are surely on the path."""
        for node, cost in self.cost.items():
            document = self.documents[node.resource]
            if cost < GUESS:
                yield from ((node, document, line) for line in document.outline.blocks[node.block].lines)

    def files(self) -> list[Document]:
        """Those that are surely on the path."""
        reached = (self.documents[node.resource] for node, cost in self.cost.items() if not node.block and cost < GUESS)
        return [document for document in reached if document.kind == "file"]

    def starts_from(self, file: Document) -> bool:
        """Whether the command line names the file."""
        return Node(file.key) in self._first_hops

    @cached_property
    def map(self) -> Map:
        return Map(self._hops, self.cost)

    def path_to(self, node: Node, through: Container[Node] = ()) -> list[Node]:
        """The route that a person would give: from file to file by references, and by a name only at the end.

        Of the blocks that use that name, those in `through` are preferred.
        """
        routes = next(found for found in self._routes if node in found.lengths)
        if node not in routes.before:
            return [node]

        def length(source: Node) -> tuple[int, int]:
            hop, so_far = self.map.out_of[source][node], routes.lengths[source]
            return so_far + (hop.cost if not through or source in through else _length(source, hop)), so_far

        sources = [source for source in self.map.into[node] if source in routes.lengths]
        return [*routes.to(min((source for source in sources if node not in routes.to(source)), key=length)), node]

    @cached_property
    def _routes(self) -> list[Routes]:
        """From the starts, and then from the guesses."""
        return [self.map.routes_from(origins, _length) for origins in (self.starts, self.guessed)]

    @cached_property
    def _first_hops(self) -> set[Node]:
        return {hop.target for start in self.starts for hop in self._hops.get(start, ())}

    def _explore(self, most_lines: int) -> None:
        """Surest first, so that each block gets its least cost."""
        while (self._queue or self._unsettled) and self._lines_read < most_lines:
            if not self._queue:
                self._settle_unnamed()
                continue
            cost, _, node = heapq.heappop(self._queue)
            if node not in self.cost:
                self.cost[node] = cost
                self._visit(node)
        self._queue, self._best = [], {}

    def _visit(self, node: Node) -> None:
        if node.resource not in self._exits:
            self._exits[node.resource] = exits_of(node.resource, self.documents)
        exits = self._exits[node.resource]
        document = exits.document
        self._lines_read += len(document.outline.blocks[node.block].lines)
        self._take(node, exits.fixed(node.block, self.documents))
        if not node.block:
            self._take(node, exits.members(self._typed, self.documents))
        for name, line in document.names_in(node.block).items():
            self.users[name].append((node, line))
            if name in self.definitions:
                for definition in self.definitions[name][:_MOST_NAMESAKES]:
                    self._use(node, line, definition)
        if document.outline.blocks[node.block].children:
            self._enter(node, document)

    def _enter(self, node: Node, document: Document) -> None:
        """Of the blocks inside a block, some run with it, and the rest wait to be named."""
        blocks = document.outline.blocks
        children = blocks[node.block].children
        picked = [index for index in children if blocks[index].branch and plain(blocks[index].title) in self._typed]
        for index in children:
            if (index in picked or not picked) if blocks[index].branch else blocks[index].entry:
                self._inside(node, index)
        for name, child in document.defined_in(node.block):
            self.definitions[name].append(child)
            if name in self.users:
                for user, line in self.users[name][:_MOST_NAMESAKES]:
                    self._use(user, line, child)
        self._unsettled.append(node)

    def _use(self, user: Node, line: int, definition: Node) -> None:
        """A block is no surer than the file or block that it is in."""
        source, target = self.documents[user.resource], self.documents[definition.resource]
        block = target.outline.blocks[definition.block]
        if user != definition and guesses.can_name(source, target, block.title):
            surplus = max(self.cost[Node(definition.resource, block.parent or 0)] - self.cost[user], 0)
            self._named.add(definition)
            self._take(user, [Hop(definition, 1 + GUESS * (surplus // GUESS), "uses", line)])

    def _settle_unnamed(self) -> None:
        """Once no more names turn up, decide on the blocks that nothing named."""
        for node in self._unsettled:
            document = self.documents[node.resource]
            blocks = document.outline.blocks
            children = [Node(node.resource, index) for index in blocks[node.block].children]
            if default := document.language.default:
                rules = [child for child in children if default.search(document.lines[blocks[child.block].start])]
                if rules and document.file_text.whole and self._named.isdisjoint(rules):
                    self._inside(node, rules[0].block)
            elif document.language.data or document.language.provides:
                # Keys may be read without being named: most likely when none of their neighbours is.
                is_guess_already = node.block > 0 and node not in self._named and self.cost[node] >= GUESS
                doubt = 1 + (not self._named.isdisjoint(children)) - is_guess_already
                for child in children:
                    if not blocks[child.block].branch:
                        self._inside(node, child.block, doubt)
        self._unsettled = []

    def _inside(self, node: Node, block: int, doubt: int = 0) -> None:
        self._take(node, [Hop(Node(node.resource, block), 1 + GUESS * doubt, "inside")])

    def _take(self, source: Node, hops: list[Hop]) -> None:
        self._hops[source] += hops
        so_far, best = self.cost[source], self._best
        for target, cost, _, _ in hops:
            if so_far + cost < best.get(target, _TOO_REMOTE):
                self._enqueue(target, so_far + cost)

    def _enqueue(self, node: Node, cost: int) -> None:
        """Ties go by name, because keys depend on how the imports were batched."""
        self._best[node] = cost
        heapq.heappush(self._queue, (cost, self.documents[node.resource].name, node))


def _length(source: Node, hop: Hop) -> int:
    return hop.cost + _LEAP * (hop.kind == "uses" and source.resource != hop.target.resource)
