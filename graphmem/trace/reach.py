"""Which blocks of which files a command can get to: its path.

A file is reached when text on the path refers to it, and a named block when text on the path also uses its name.
Some hops are guesses, such as from a folder to a file in it, and each of those adds to a block's doubt.
"""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple, cast

import networkx as nx

from graphmem.effects.references import Mention
from graphmem.effects.words import plain
from graphmem.graph.dependencies import COPY_OF, MEMBER, REFERRED_BY, implied
from graphmem.trace import guesses
from graphmem.trace.document import Document, Node

GUESS = 100  # the cost of a guessed hop; a sure one costs 1
_TOO_REMOTE = 4 * GUESS
_LEAP = 20  # what an explanation pays for going from one file to another by a name alone
_MOST_LINES = 30_000
_MOST_NAMESAKES = 8  # a name with more definitions or users than this links everything


class Hop(NamedTuple):
    kind: str  # "refers", "uses", "member", "copy" or "inside"
    line: int | None = None  # in the source


class Reach:
    """The blocks that can be reached from some starts, as a graph whose edges point upstream."""

    def __init__(
        self,
        documents: dict[int, Document],
        starts: Iterable[Node],
        guessed: Iterable[Node] = (),
        most_lines: int = _MOST_LINES,
    ) -> None:
        self.documents, self.starts, self.guessed = documents, list(starts), list(guessed)
        self.graph: nx.DiGraph[Node] = nx.DiGraph()
        self.cost: dict[Node, int] = {}
        self.users: dict[str, list[tuple[Node, int]]] = defaultdict(list)  # name → the lines that use it
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self.graph.add_nodes_from(self.starts + self.guessed)
        commands = [found for start in self.starts if (found := documents[start.resource]).kind == "command"]
        self._typed = {name for command in commands if command.lines for name in command.names_used(0)}
        self._unsettled: list[Node] = []  # blocks whose inner blocks may still be named
        self._lines_read = 0
        self._queue: list[tuple[int, str, Node]] = []
        for start in self.starts + self.guessed:
            self._enqueue(start, GUESS if start in self.guessed else 0)
        self._explore(most_lines)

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
        return any(self.graph.has_edge(start, Node(file.key)) for start in self.starts)

    def path_to(self, node: Node, through: Container[Node] = ()) -> list[Node]:
        """The route that a person would give: from file to file by references, and by a name only at the end.

        Of the blocks that use that name, those in `through` are preferred.
        """

        def length(source: Node, target: Node, edge: dict[str, Any]) -> int:
            is_wanted = target == node and (not through or source in through)
            leaps = edge["hop"].kind == "uses" and source.resource != target.resource and not is_wanted
            return int(edge["weight"]) + _LEAP * leaps

        is_led_to = any(nx.has_path(self.graph, start, node) for start in self.starts)
        starts = set(self.starts if is_led_to else self.guessed)
        return cast(list[Node], nx.multi_source_dijkstra(self.graph, starts, node, weight=length)[1])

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

    def _visit(self, node: Node) -> None:
        document = self.documents[node.resource]
        block = document.outline.blocks[node.block]
        if block.parent is not None:
            self._hop(node, Node(node.resource, block.parent), Hop("inside"))
        else:
            self._follow_unwritten(node, document)
        leads = document.leads(node.block)
        self._lines_read += len(block.lines)
        for mention, line in leads.mentions.items():
            self._follow(node, line, mention)
        for name, line in leads.names.items():
            self.users[name].append((node, line))
            for definition in self.definitions.get(name, ())[:_MOST_NAMESAKES]:
                self._use(node, line, definition)
        self._enter(node, document)

    def _enter(self, node: Node, document: Document) -> None:
        """Of the blocks inside a block, some run with it, and the rest wait to be named."""
        block = document.outline.blocks[node.block]
        children = {index: document.outline.blocks[index] for index in block.children}
        picked = [index for index, child in children.items() if child.branch and plain(child.title) in self._typed]
        for index, child in children.items():
            if child.branch:
                if index in picked or not picked:
                    self._hop(node, Node(node.resource, index), Hop("inside"))
                continue
            if child.entry:
                self._hop(node, Node(node.resource, index), Hop("inside"))
            for name in sorted(child.names(document.language.data)):
                self.definitions[name].append(Node(node.resource, index))
                for user, line in self.users.get(name, ())[:_MOST_NAMESAKES]:
                    self._use(user, line, Node(node.resource, index))
        if block.children:
            self._unsettled.append(node)

    def _use(self, user: Node, line: int, definition: Node) -> None:
        """A block is no surer than the file or block that it is in."""
        source, target = self.documents[user.resource], self.documents[definition.resource]
        block = target.outline.blocks[definition.block]
        if not guesses.can_name(source, target, block.title):
            return
        parent = block.parent or 0
        surplus = max(self.cost[Node(definition.resource, parent)] - self.cost[user], 0)
        self._hop(user, definition, Hop("uses", line), surplus // GUESS)

    def _follow(self, node: Node, line: int | None, mention: Mention) -> None:
        source = self.documents[node.resource]
        fitting = [self.documents[key] for key in source.references.get(str(mention), ())]
        for target in fitting:
            doubt = guesses.in_reference(source, mention, target, fitting)
            self._hop(node, Node(target.key), Hop("refers", line), doubt)

    def _follow_unwritten(self, node: Node, document: Document) -> None:
        """Edges that stand on no line of text."""
        if sibling := implied(document.name, document.language_name, document.graph.rules):
            self._follow(node, None, sibling)
        for key in document.references.get(REFERRED_BY, ()):
            self._hop(node, Node(key), Hop("refers"), doubt=1)
        for key in document.references.get(COPY_OF, ()):
            self._hop(node, Node(key), Hop("copy"))
        members = [self.documents[key] for key in document.references.get(MEMBER, ())]
        for member, doubt in zip(members, guesses.in_membership(document, members, self._typed), strict=True):
            self._hop(node, Node(member.key), Hop("member"), doubt)

    def _settle_unnamed(self) -> None:
        """Once no more names turn up, decide on the blocks that nothing named."""
        for node in self._unsettled:
            document = self.documents[node.resource]
            blocks = document.outline.blocks
            children = [Node(node.resource, index) for index in blocks[node.block].children]
            if default := document.language.default:
                rules = [child for child in children if default.search(document.lines[blocks[child.block].start])]
                if rules and document.sheet.whole and not any(map(self._is_named, rules)):
                    self._hop(node, rules[0], Hop("inside"))
            elif document.language.data or document.language.provides:
                # Keys may be read without being named: most likely when none of their neighbours is.
                is_guess_already = node.block > 0 and not self._is_named(node) and self.cost[node] >= GUESS
                doubt = 1 + any(map(self._is_named, children)) - is_guess_already
                for child in children:
                    if not blocks[child.block].branch:
                        self._hop(node, child, Hop("inside"), doubt)
        self._unsettled = []

    def _is_named(self, node: Node) -> bool:
        sources = self.graph.pred[node] if node in self.graph else {}
        return any(edge["hop"].kind == "uses" for edge in sources.values())

    def _hop(self, source: Node, target: Node, hop: Hop, doubt: int = 0) -> None:
        cost = 1 + GUESS * doubt
        if source == target or (self.graph.has_edge(source, target) and self.graph[source][target]["weight"] <= cost):
            return
        self.graph.add_edge(source, target, hop=hop, weight=cost)
        if target not in self.cost and self.cost[source] + cost < _TOO_REMOTE:
            self._enqueue(target, self.cost[source] + cost)

    def _enqueue(self, node: Node, cost: int) -> None:
        """Ties go by name, because keys depend on how the imports were batched."""
        heapq.heappush(self._queue, (cost, self.documents[node.resource].name, node))
