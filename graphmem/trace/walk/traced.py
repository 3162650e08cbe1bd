"""What a proof's traced rerun of the symptom's check opened and executed."""

from typing import NamedTuple

from graphmem.graph.derived import Graph
from graphmem.trace.symptom.symptom import Symptom

_MOST_RUNS = 50


class TracedRun(NamedTuple):
    key: int  # of the failing step that was run again
    step: str
    functions: dict[int, set[str]]  # for each file that it opened, the functions that ran, without their classes


def traced_run(memory: Graph, symptom: Symptom) -> TracedRun | None:
    """Return the latest traced run of the symptom's check since its last pass."""
    if not (symptom.check and memory.index.setting("proofs")):
        return None
    since = symptom.last_pass.key if symptom.last_pass else 0
    steps = [run.key for run in symptom.runs if run.check == symptom.check and run.key > since][:_MOST_RUNS]
    if not (rows := memory.database.ask("traced_files", steps=steps) if steps else []):
        return None
    key, step = max((row["key"], row["id"]) for row in rows)
    latest = (row for row in rows if row["key"] == key)
    functions = {row["file"]: {name.rpartition(".")[2] for name in (row["functions"] or "").split()} for row in latest}
    return TracedRun(key, step, functions)
