"""The steps that lead to the symptom along `CAUSED` edges, with no file between them."""

from itertools import pairwise
from typing import NamedTuple

from graphmem.graph.derived import Graph
from graphmem.graph.lookups import Lookups
from graphmem.model import Link
from graphmem.trace.symptom.symptom import Symptom


class StoredCause(NamedTuple):
    key: int
    step: str
    chain: tuple[Link, ...]

    @property
    def kinds(self) -> set[str]:
        return {link.kind for link in self.chain}


def stored_causes(memory: Graph, lookups: Lookups, symptom: Symptom) -> list[StoredCause]:
    if not (symptom.is_step and lookups.has_stored_causes(symptom.at.key)):
        return []
    found = []
    for row in memory.database.ask("stored_causes", step=symptom.at.key):
        steps = [row["id"], *reversed(row["between"]), symptom.at.id]
        found.append(
            StoredCause(row["key"], row["id"], chain_of_steps(steps, row["kinds"][::-1], row["evidence"][::-1]))
        )
    return found


def chain_of_steps(steps: list[str], kinds: list[str], evidence: list[str]) -> tuple[Link, ...]:
    hops = zip(pairwise(steps), kinds, evidence, strict=True)
    return tuple(Link(source=cause, target=effect, kind=kind, evidence=why) for (cause, effect), kind, why in hops)
