"""The graph of the blocks that a command depends on. Edges point upstream.

A file is in the graph when a block in the graph refers to it, and a named block when such a block also uses its name.
Some edges are guesses, such as the one from a folder to a file in it.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, TypeVar, cast

from graphmem.effects.words import plain
from graphmem.trace.walk.document import Document, Node, language_named
from graphmem.trace.walk.edges import MOST_MEMBERS, DocumentEdges, Edge, EdgeKind, can_name, edges_of
from graphmem.trace.walk.upstream import Upstream

_Result = TypeVar("_Result")
ROOT = Node(0)  # stands for the step itself, and has an edge to each start
GUESS = 100  # the length that a guess adds to an edge; a sure edge has length 1
MOST_LINES = 30_000
_MOST_LOOSE_LINES = 3000  # of those, in blocks that are reached only by a guess, or as a part of a folder or glob
_MOST_LOOSE_FIELDS = 8000  # the same for records, whose lines are quick to read
_LINES_TO_OPEN = 20  # what opening a file counts for, besides a share of its lines
# Once a graph has so many files, it takes in only those that changed lately: first of the loose ones, later of all.
_FILES_BEFORE_NO_LOOSE, _FILES_BEFORE_NO_OTHERS = 30, 80
MOST_OF_A_PROGRAM = 25  # files. A command that takes more is a test suite, a linter or a compiler.
_MOST_GUESSES = 3  # on the way to one block
_MOST_NAMESAKES = 8  # a name with more definitions or users than this would link everything


class BlockGraph:
    """Blocks, and the edges that leave each. Get one from `block_graph`."""

    def __init__(self, builder: "_Builder") -> None:
        self.starts, self.guessed_starts = builder.starts, builder.guessed_starts
        self.documents = {key: edges.document for key, edges in builder.read.items()}
        self.users = dict(builder.users)  # for each name, the blocks and lines that use it
        self.definitions = dict(builder.definitions)
        self.is_cut_short = builder.is_cut_short  # a limit kept some of what the starts depend on out of it
        self.tight = {node.resource for node in builder.tight}  # reached by no guess, folder or glob
        self.is_full, self.unopened = builder.is_full, builder.unopened
        self.edges = {
            source: {target: edge for target, edge in leaving.items() if target in builder.guesses}
            for source, leaving in builder.edges.items()
        }
        self.distance = self.distances_from([ROOT], length_of)
        del self.distance[ROOT]
        self.size = sum(map(len, self.edges.values()))
        self._read, self._members = list(builder.read.values()), builder.members
        self._had_changed = builder.had_changed
        self._command = builder.typed, builder.folder
        self._memo: dict[object, Any] = {}

    def holds_in(self, upstream: Upstream) -> bool:
        """Return whether the graph would come out the same for another trace."""
        return (
            all((key in upstream.suspected) == had for key, had in self._had_changed.items())
            and all(edges.holds_in(upstream) for edges in self._read)
            and all(files.to_members(*self._command, upstream) == edges for files, edges in self._members.items())
        )

    def distances_from(self, sources: Iterable[Node], length: Callable[[Edge], int | None]) -> dict[Node, int]:
        """Return each block's distance from the nearest source, nearest first. An edge of no length is not taken.

        This is Dijkstra's algorithm. Importing NetworkX for it would take longer than a hook's whole trace.
        """
        found: dict[Node, int] = {}
        heap, count = [(0, 0, source) for source in sorted(sources)], 0  # the count keeps equals in order
        while heap:
            distance, _, node = heappop(heap)
            if node not in found:
                found[node] = distance
                for target, edge in self.edges[node].items():
                    if target not in found and (step := length(edge)) is not None:
                        heappush(heap, (distance + step, count := count + 1, target))
        return found

    def memoized(self, function: Callable[["BlockGraph"], _Result]) -> _Result:
        """Return what a function of this graph alone gives. The function is called once."""
        if function not in self._memo:
            self._memo[function] = function(self)
        return cast(_Result, self._memo[function])

    def guesses(self, node: Node) -> int | None:
        """Return how many guesses it takes to get to a block, or None if the block is not in the graph."""
        return self.distance[node] // GUESS if node in self.distance else None

    def hops(self, node: Node) -> int:
        return self.distance[node] % GUESS - 1

    def lines(self) -> Iterator[tuple[Node, Document, int]]:
        """Yield the lines that are reached without a guess."""
        for node, distance in self.distance.items():
            if distance < GUESS:
                document = self.documents[node.resource]
                yield from ((node, document, line) for line in document.outline.blocks[node.block].lines)

    @cached_property
    def files(self) -> list[Document]:
        """The files that are reached without a guess."""
        reached = (document for key, document in self.documents.items() if self.guesses(Node(key)) == 0)
        return [document for document in reached if document.kind == "file"]

    def starts_from(self, file: Document) -> bool:
        """Return whether the command line names the file."""
        return file.key in self._named_by_starts

    @cached_property
    def _named_by_starts(self) -> set[int]:
        return {key for start in self.starts for key, block in self.edges.get(start, ()) if not block}


def length_of(edge: Edge) -> int:
    return 1 + GUESS * edge.guesses


def block_graph(
    upstream: Upstream,
    starts: Iterable[Node],
    guessed: Iterable[Node] = (),
    most_lines: int = MOST_LINES,
    only_sure: bool = False,
) -> BlockGraph:
    """Return the graph upstream of some blocks. An earlier trace's is used if nothing that it read has changed.

    Args:
        only_sure: Take no guess, and leave `unopened` the code of a large folder or glob.
    """
    key = tuple(starts), tuple(guessed), most_lines, only_sure
    graph: BlockGraph | None = upstream.cache.graphs.get(key)
    if not (graph and graph.holds_in(upstream)):
        graph = BlockGraph(_Builder(upstream, *key))
    upstream.cache.keep_graph(key, graph)
    return graph


class _Builder:
    """Collects edges outwards from the starts. Surer blocks are read first, so the limit cuts off only remote ones."""

    def __init__(
        self,
        upstream: Upstream,
        starts: tuple[Node, ...],
        guessed: tuple[Node, ...],
        most_lines: int,
        only_sure: bool,
    ) -> None:
        self.starts, self.guessed_starts = starts, guessed
        self.edges: dict[Node, dict[Node, Edge]] = {ROOT: {}}
        self.guesses = {ROOT: 0}  # of the blocks that were read
        self.read: dict[int, DocumentEdges] = {}
        self.members: dict[DocumentEdges, list[Edge]] = {}
        self.users: dict[str, list[tuple[Node, int]]] = defaultdict(list)
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self._upstream, self._lines_left, self._only_sure = upstream, most_lines, only_sure
        self._most_guesses = 0 if only_sure else _MOST_GUESSES
        self.unopened: set[int] = set()
        commands = [document for start in starts if (document := upstream[start.resource]).kind == "command"]
        self.typed = frozenset(name for command in commands if command.lines for name in command.names_used(0))
        self.folder = commands[0].folder if commands else ""
        self.had_changed: dict[int, bool] = {}  # the files that were taken in, or left out, for that reason
        self._files, self._left_out_a_sure_file = 0, False
        self.tight = {ROOT}  # the blocks that are not loose
        self._waiting_tight = deque[Edge]()
        self._waiting = [deque[Edge]() for _ in range(self._most_guesses + 1)]  # loose, by their guesses
        self._named: set[Node] = set()
        self._containers: list[Node] = []  # blocks whose inner blocks may still be named
        self._add(ROOT, [Edge(start, EdgeKind.START) for start in starts])
        self._add(ROOT, [Edge(start, EdgeKind.START, 1) for start in guessed])
        self._expand()

    @property
    def is_cut_short(self) -> bool:
        has_sure_blocks_left = any(edge.target not in self.guesses for edge in self._waiting_tight + self._waiting[0])
        large_sets = (files.document.key for files in self.members if files.member_count > MOST_MEMBERS)
        is_in_a_large_set = any(self.guesses[Node(key)] == 0 for key in large_sets)
        return has_sure_blocks_left or self._left_out_a_sure_file or is_in_a_large_set

    @property
    def is_full(self) -> bool:
        return self._lines_left <= 0

    def _expand(self) -> None:
        queues = [(self._waiting_tight, 0), *((queue, guesses) for guesses, queue in enumerate(self._waiting))]
        while not self.is_full and (self._waiting_tight or any(self._waiting) or self._containers):
            queue, guesses = next((waiting for waiting in queues if waiting[0]), (None, 0))
            if queue is None:
                self._add_unnamed_blocks()
                continue
            edge, is_loose = queue.popleft(), queue is not self._waiting_tight
            if (node := edge.target) not in self.guesses and self._admits(edge, guesses, is_loose):
                self.guesses[node], self.edges[node] = guesses, {}
                if is_loose:
                    is_record = self._upstream.resource(node.resource).kind == "record"
                    self._lines_left = min(self._lines_left, _MOST_LOOSE_FIELDS if is_record else _MOST_LOOSE_LINES)
                else:
                    self.tight.add(node)
                self._read(node)

    def _admits(self, edge: Edge, guesses: int, is_loose: bool) -> bool:
        """Return whether the graph has room for an edge's target. Only a file that changed can be at fault."""
        key = edge.target.resource
        has_room = self._files < (_FILES_BEFORE_NO_LOOSE if is_loose else _FILES_BEFORE_NO_OTHERS)
        if (has_room and not edge.is_remote) or key in self.read:
            return True
        if edge.kind is EdgeKind.START or self._upstream.resource(key).kind != "file":
            return True
        self.had_changed[key] = key in self._upstream.suspected
        self._left_out_a_sure_file |= not (self.had_changed[key] or guesses)
        return self.had_changed[key]

    def _add(self, source: Node, edges: Iterable[Edge]) -> None:
        so_far, leaving = self.guesses[source], self.edges[source]
        for edge in edges:
            known = leaving.get(edge.target)
            is_better = not known or edge.guesses < known.guesses
            if is_better and so_far + edge.guesses <= self._most_guesses and edge.target != source:
                leaving[edge.target] = edge
                if edge.target not in self.guesses:
                    is_tight = source in self.tight and not edge.guesses and self._is_needed(edge)
                    (self._waiting_tight if is_tight else self._waiting[so_far + edge.guesses]).append(edge)

    def _is_needed(self, edge: Edge) -> bool:
        """Return False for one of the many files in a folder or glob, unless those are compiled together."""
        if edge.kind is not EdgeKind.MEMBER:
            return True
        language = self._upstream.resource(edge.target.resource).language
        return language_named(language, self._upstream.rules).siblings

    def _read(self, node: Node) -> None:
        if node.resource not in self.read:
            self.read[node.resource] = edges_of(node.resource, self._upstream)
            if (opened := self.read[node.resource].document).kind == "file":
                self._files += 1
                self._lines_left -= _LINES_TO_OPEN + opened.known_lines // 10
        edges = self.read[node.resource]
        document = edges.document
        block = document.outline.blocks[node.block]
        self._lines_left -= len(block.lines)
        self._add(node, edges.leaving(node.block, self._upstream))
        if not node.block and edges.member_count:
            self.members[edges] = edges.to_members(self.typed, self.folder, self._upstream)
            self._add(node, self._members_to_open(self.members[edges]))
        for name, line in document.names_in(node.block).items():
            self.users[name].append((node, line))
            if name in self.definitions:
                for definition in self.definitions[name][:_MOST_NAMESAKES]:
                    self._add_use(node, line, definition)
        if block.children:
            self._enter(node, document)

    def _members_to_open(self, members: list[Edge]) -> list[Edge]:
        if self._only_sure:
            code = {edge.target.resource for edge in members if not edge.guesses and self._is_plain_code(edge.target)}
            self.unopened |= code if len(code) > MOST_OF_A_PROGRAM else set()
        return [edge for edge in members if edge.target.resource not in self.unopened]

    def _is_plain_code(self, node: Node) -> bool:
        language = language_named(self._upstream.resource(node.resource).language, self._upstream.rules)
        return bool(language.imports) and not (language.data or language.runs_commands)

    def _enter(self, node: Node, document: Document) -> None:
        """Add the inner blocks that run with a block, and offer the others to whatever names them."""
        blocks = document.outline.blocks
        children = blocks[node.block].children
        picked = [index for index in children if blocks[index].branch and plain(blocks[index].title) in self.typed]
        for index in children:
            if (index in picked or not picked) if blocks[index].branch else blocks[index].entry:
                self._add_inner(node, index)
        for name, child in document.defined_in(node.block):
            self.definitions[name].append(child)
            if name in self.users:
                for user, line in self.users[name][:_MOST_NAMESAKES]:
                    self._add_use(user, line, child)
        self._containers.append(node)

    def _add_use(self, user: Node, line: int, definition: Node) -> None:
        source, target = self.read[user.resource].document, self.read[definition.resource].document
        block = target.outline.blocks[definition.block]
        if user != definition and can_name(source, target, block.title):
            # A definition is no surer than the file or block that it is in.
            guesses = max(self.guesses[Node(definition.resource, block.parent or 0)] - self.guesses[user], 0)
            self._named.add(definition)
            self._add(user, [Edge(definition, EdgeKind.NAME, guesses, line)])

    def _add_unnamed_blocks(self) -> None:
        """Once no more names turn up, add a makefile's default rule, and keys that may be read without being named."""
        for node in self._containers:
            document = self.read[node.resource].document
            blocks = document.outline.blocks
            children = [Node(node.resource, index) for index in blocks[node.block].children]
            if default := document.language.default:
                rules = [child for child in children if default.search(document.lines[blocks[child.block].start])]
                if rules and document.is_whole and self._named.isdisjoint(rules):
                    self._add_inner(node, rules[0].block)
            elif document.language.data or document.language.provides:
                guesses = 1 if self._named.isdisjoint(children) else 2  # where some keys are named, all used ones are
                if node.block > 0 and node not in self._named and self.guesses[node]:
                    guesses -= 1  # its section was that guess already
                for child in children:
                    if not blocks[child.block].branch:
                        self._add_inner(node, child.block, guesses)
        self._containers = []

    def _add_inner(self, node: Node, block: int, guesses: int = 0) -> None:
        self._add(node, [Edge(Node(node.resource, block), EdgeKind.INNER, guesses)])
