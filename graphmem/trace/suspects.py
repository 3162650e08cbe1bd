"""The first half of a trace: from a symptom to its ranked suspects. It loads none of the types of an answer."""

from typing import NamedTuple

from graphmem.graph.derived import Graph
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.model.kinds import SURE
from graphmem.trace.information.walk import walk_information
from graphmem.trace.ranking.rank import Suspect, rank
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.walk import Walk, walk


class RankedSuspects(NamedTuple):
    walk: Walk
    suspects: list[Suspect]

    @property
    def has_sure_one(self) -> bool:
        return any(suspect.step and suspect.confidence >= SURE for suspect in self.suspects)


@garbage_collection_paused()
def suspects_for(graph: Graph, symptom: Symptom, embedder: str | None, uses_model: bool = True) -> RankedSuspects:
    walked = walk(graph, symptom)
    return RankedSuspects(walked, rank(walked, walk_information(graph, symptom, embedder, uses_model)))
