"""Shortest routes between the blocks of a path.

NetworkX would do, but importing it and filling its graph took a seventh of a cold `graphmem why`.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import count
from typing import NamedTuple

from graphmem.trace.walk.document import Node
from graphmem.trace.walk.hops import Hop

Length = Callable[[Node, Hop], int | None]  # of a hop from a block; None if it must not be taken


class Routes(NamedTuple):
    """The shortest from some origins to every block that they lead to."""

    lengths: dict[Node, int]
    before: dict[Node, Node]

    def to(self, node: Node) -> list[Node]:
        route = [node]
        while route[-1] in self.before:
            route.append(self.before[route[-1]])
        return route[::-1]


class Map:
    """The cheapest hop between each two blocks that were reached. Hops point upstream."""

    def __init__(self, hops: Mapping[Node, list[Hop]], reached: Container[Node]) -> None:
        self.out_of: dict[Node, dict[Node, Hop]] = defaultdict(dict)
        self.into: dict[Node, list[Node]] = defaultdict(list)
        for source, leaving in hops.items():
            cheapest = self.out_of[source]
            for hop in leaving:
                if hop.target in reached and hop.target != source:
                    if hop.target not in cheapest:
                        self.into[hop.target].append(source)
                    if hop.cost < cheapest.setdefault(hop.target, hop).cost:
                        cheapest[hop.target] = hop

    def routes_from(self, origins: Iterable[Node], length_of: Length) -> Routes:
        """Dijkstra's. Of routes that are equally long, the first to be found."""
        found, arrival = Routes(dict.fromkeys(origins, 0), {}), count()
        queue = [(0, next(arrival), origin) for origin in found.lengths]
        while queue:
            so_far, _, source = heapq.heappop(queue)
            for target, hop in self.out_of[source].items() if so_far == found.lengths[source] else ():
                if (length := length_of(source, hop)) is None:
                    continue
                if target not in found.lengths or so_far + length < found.lengths[target]:
                    found.lengths[target], found.before[target] = so_far + length, source
                    heapq.heappush(queue, (so_far + length, next(arrival), target))
        return found
