"""Sets aside the suspects that a replay undid to no effect."""

from collections.abc import Sequence

from graphmem.graph.derived import Graph
from graphmem.model import SetAside, Trace
from graphmem.trace.proven import showings_of
from graphmem.trace.symptom.symptom import Symptom

_CLEARED = "cleared by replay"


def cleared_for(graph: Graph, symptom: Symptom) -> list[list[str]]:
    """Return the changes that replays of this problem have cleared since it began."""
    runs = [proof for proof in graph.journal.calls("proof") if "run" in proof]
    showings = set(showings_of(symptom)) if runs else set()
    return [change for proof in runs if proof["target"] in showings for change in proof["run"]["cleared"]]


def without_cleared(trace: Trace, cleared: Sequence[Sequence[str]]) -> Trace:
    """Set aside each suspect whose change, given as its step and its file, is among the cleared ones."""
    changes = {tuple(change) for change in cleared}
    suspects = trace.causes + trace.runners_up
    kept = [cause for cause in suspects if not (cause.diff and (cause.step.id, cause.diff.resource) in changes)]
    if len(kept) == len(suspects):
        return trace
    steps = tuple(dict.fromkeys(cause.step.id for cause in suspects if cause not in kept))
    k, set_aside = len(trace.causes), (SetAside(reason=_CLEARED, steps=steps), *trace.set_aside)
    update: dict[str, object] = {"causes": tuple(kept[:k]), "runners_up": tuple(kept[k:]), "set_aside": set_aside}
    if kept[:1] != list(suspects[:1]):
        update |= {"verdict": "uncertain", "reason": "The likeliest suspect was undone in a replay, to no effect."}
    return trace.model_copy(update=update)
