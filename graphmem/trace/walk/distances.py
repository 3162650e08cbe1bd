"""Distances and paths in a graph of blocks."""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import Any

import networkx as nx

from graphmem.effects.code.outline import Block
from graphmem.trace.walk.block_graph import GUESS, ROOT, BlockGraph
from graphmem.trace.walk.document import Node
from graphmem.trace.walk.edges import Edge, EdgeKind
from graphmem.trace.walk.upstream import Upstream

_Weight = Callable[[Node, Node, dict[str, Any]], float | None]
_OUTWARDS = 6  # the hops that it counts to go from a block to the one around it
_LEAP = 20  # what a path to be shown pays for going from one file to another by a name alone


def hops_from(graph: BlockGraph, origins: Collection[Node]) -> dict[Node, float]:
    """Return the number of hops from the nearest origin to each block that the origins depend on."""

    def weight(source: Node, target: Node, data: dict[str, Any]) -> float | None:
        edge: Edge = data["edge"]
        if edge.guesses or _enters_a_test(graph, edge):
            return None
        return _OUTWARDS if edge.kind is EdgeKind.OUTER else 1

    return dict(nx.multi_source_dijkstra_path_length(graph.network, origins, weight=weight)) if origins else {}


def _enters_a_test(graph: BlockGraph, edge: Edge) -> bool:
    """A file runs all of its tests, but only the failing one is an origin of the error."""
    key, block = edge.target
    return edge.kind is EdgeKind.INNER and is_test(graph.documents[key].outline.blocks[block])


def is_test(block: Block) -> bool:
    return block.entry and "test" in block.title.lower()


class Paths:
    """The paths that a person would give: through the code that shows the error, and along stored references."""

    def __init__(self, graph: BlockGraph, upstream: Upstream, origins: Sequence[Node] = ()) -> None:
        def weight(source: Node, target: Node, data: dict[str, Any]) -> float:
            edge: Edge = data["edge"]
            if edge.kind is EdgeKind.NAME and not self._is_stored(source, target):
                return float(data["length"] + _LEAP)
            return float(data["length"] + (_LEAP if edge.kind is EdgeKind.OUTER and source in origins else 0))

        self._upstream = upstream
        self._lengths, self._paths = _shortest(graph, [ROOT], weight)
        self._onward_lengths, self._onward = _shortest(graph, origins, weight)

    def to(self, node: Node) -> list[Node]:
        """Return the blocks from one of the graph's starts to a block. No resource is entered twice if that can be."""
        paths = [self._paths[node][1:], self._paths[Node(node.resource)][1:]]
        if node in self._onward and self._onward_lengths[node] < self._lengths[node] + GUESS / 2:
            origin, *rest = self._onward[node]
            paths.insert(0, self._paths[origin][1:] + rest)
        return min(paths, key=_returns)

    def _is_stored(self, source: Node, target: Node) -> bool:
        is_inside = source.resource == target.resource
        return is_inside or target.resource in self._upstream.references(source.resource).targets


def _returns(path: list[Node]) -> int:
    resources = [key for key, _ in groupby(node.resource for node in path)]
    return len(resources) - len(set(resources))


def _shortest(
    graph: BlockGraph, sources: Sequence[Node], weight: _Weight
) -> tuple[dict[Node, float], dict[Node, list[Node]]]:
    found: Any = nx.multi_source_dijkstra(graph.network, list(sources), weight=weight) if sources else ({}, {})
    return found[0], found[1]
