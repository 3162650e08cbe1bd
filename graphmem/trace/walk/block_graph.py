"""The NetworkX graph of the blocks that a command depends on. Edges point upstream.

A file is in the graph when a block in the graph refers to it, and a named block when such a block also uses its name.
Some edges are guesses, such as the one from a folder to a file in it.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast

import networkx as nx

from graphmem.effects.words import plain
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.edges import DocumentEdges, Edge, EdgeKind, can_name, edges_of
from graphmem.trace.walk.upstream import Upstream

_Result = TypeVar("_Result")
ROOT = Node(0)  # stands for the step itself, and has an edge to each start
GUESS = 100  # the length that a guess adds to an edge; a sure edge has length 1
MOST_LINES = 30_000
_MOST_GUESSED_LINES = 8000  # of those, in blocks that take a guess to reach
_LINES_TO_OPEN = 20  # what opening a file counts for, besides a share of its lines
_MOST_GUESSES = 3  # on the way to one block
_MOST_NAMESAKES = 8  # a name with more definitions or users than this would link everything


class BlockGraph:
    """A `network` of blocks, whose edges have a `length` and an `edge`. Get one from `block_graph`."""

    def __init__(self, builder: "_Builder") -> None:
        self.starts, self.guessed_starts = builder.starts, builder.guessed_starts
        self.documents = {key: edges.document for key, edges in builder.read.items()}
        self.users = dict(builder.users)  # for each name, the blocks and lines that use it
        self.definitions = dict(builder.definitions)
        self.network: nx.DiGraph[Node] = nx.DiGraph()
        self.network.add_node(ROOT)
        self.network.add_edges_from(
            (source, target, {"length": 1 + GUESS * edge.guesses, "edge": edge})
            for (source, target), edge in builder.edges.items()
            if target in builder.guesses
        )
        self.distance = dict(nx.single_source_dijkstra_path_length(self.network, ROOT, weight="length"))
        del self.distance[ROOT]
        self.size = len(builder.edges)
        self._read = list(builder.read.values())
        self._memo: dict[object, Any] = {}

    def holds_in(self, upstream: Upstream) -> bool:
        """Return whether the graph would come out the same for another trace."""
        return all(edges.holds_in(upstream) for edges in self._read)

    def memoized(self, function: Callable[["BlockGraph"], _Result]) -> _Result:
        """Return what a function of this graph alone gives. The function is called once."""
        if function not in self._memo:
            self._memo[function] = function(self)
        return cast(_Result, self._memo[function])

    def guesses(self, node: Node) -> int | None:
        """Return how many guesses it takes to get to a block, or None if the block is not in the graph."""
        return int(self.distance[node]) // GUESS if node in self.distance else None

    def hops(self, node: Node) -> int:
        return int(self.distance[node]) % GUESS - 1

    def edge(self, source: Node, target: Node) -> Edge:
        return cast(Edge, self.network.edges[source, target]["edge"])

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
        return any(self.network.has_edge(start, Node(file.key)) for start in self.starts)


def block_graph(
    upstream: Upstream, starts: Iterable[Node], guessed: Iterable[Node] = (), most_lines: int = MOST_LINES
) -> BlockGraph:
    """Return the graph upstream of some blocks. An earlier trace's is used if nothing that it read has changed."""
    key = tuple(starts), tuple(guessed), most_lines
    graph: BlockGraph | None = upstream.cache.graphs.get(key)
    if not (graph and graph.holds_in(upstream)):
        graph = BlockGraph(_Builder(upstream, *key))
    upstream.cache.keep_graph(key, graph)
    return graph


class _Builder:
    """Collects edges outwards from the starts. Surer blocks are read first, so the limit cuts off only remote ones."""

    def __init__(
        self, upstream: Upstream, starts: tuple[Node, ...], guessed: tuple[Node, ...], most_lines: int
    ) -> None:
        self.starts, self.guessed_starts = starts, guessed
        self.edges: dict[tuple[Node, Node], Edge] = {}
        self.guesses = {ROOT: 0}  # of the blocks that were read
        self.read: dict[int, DocumentEdges] = {}
        self.users: dict[str, list[tuple[Node, int]]] = defaultdict(list)
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self._upstream, self._lines_left = upstream, most_lines
        commands = [document for start in starts if (document := upstream[start.resource]).kind == "command"]
        self._typed = frozenset(name for command in commands if command.lines for name in command.names_used(0))
        self._folder = commands[0].folder if commands else ""
        self._waiting = [deque[Node]() for _ in range(_MOST_GUESSES + 1)]
        self._named: set[Node] = set()
        self._containers: list[Node] = []  # blocks whose inner blocks may still be named
        self._add(ROOT, [Edge(start, EdgeKind.START) for start in starts])
        self._add(ROOT, [Edge(start, EdgeKind.START, 1) for start in guessed])
        self._expand()

    def _expand(self) -> None:
        while self._lines_left > 0 and (any(self._waiting) or self._containers):
            guesses = next((count for count, queue in enumerate(self._waiting) if queue), None)
            if guesses is None:
                self._add_unnamed_blocks()
            elif (node := self._waiting[guesses].popleft()) not in self.guesses:
                self.guesses[node] = guesses
                if guesses:
                    self._lines_left = min(self._lines_left, _MOST_GUESSED_LINES)
                self._read(node)

    def _add(self, source: Node, edges: Iterable[Edge]) -> None:
        so_far = self.guesses[source]
        for edge in edges:
            known = self.edges.get((source, edge.target))
            is_better = not known or edge.guesses < known.guesses
            if is_better and so_far + edge.guesses <= _MOST_GUESSES and edge.target != source:
                self.edges[source, edge.target] = edge
                if edge.target not in self.guesses:
                    self._waiting[so_far + edge.guesses].append(edge.target)

    def _read(self, node: Node) -> None:
        if node.resource not in self.read:
            self.read[node.resource] = edges_of(node.resource, self._upstream)
            if (opened := self.read[node.resource].document).kind == "file":
                self._lines_left -= _LINES_TO_OPEN + len(opened.lines) // 10
        edges = self.read[node.resource]
        document = edges.document
        block = document.outline.blocks[node.block]
        self._lines_left -= len(block.lines)
        self._add(node, edges.leaving(node.block, self._upstream))
        if not node.block:
            self._add(node, edges.to_members(self._typed, self._folder, self._upstream))
        for name, line in document.names_in(node.block).items():
            self.users[name].append((node, line))
            if name in self.definitions:
                for definition in self.definitions[name][:_MOST_NAMESAKES]:
                    self._add_use(node, line, definition)
        if block.children:
            self._enter(node, document)

    def _enter(self, node: Node, document: Document) -> None:
        """Add the inner blocks that run with a block, and offer the others to whatever names them."""
        blocks = document.outline.blocks
        children = blocks[node.block].children
        picked = [index for index in children if blocks[index].branch and plain(blocks[index].title) in self._typed]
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
