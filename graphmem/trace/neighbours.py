"""Adds the suspects that the walk cannot reach: changes made from the symptom's project to another that it uses."""

from graphmem.effects.paths import basename
from graphmem.effects.steps import read_steps
from graphmem.graph.derived import Graph
from graphmem.model import Cause, Link, Step, Trace
from graphmem.recall.details import diffs_of, requests_of
from graphmem.recall.neighbours import NeighbourChange, neighbour_changes
from graphmem.trace.explain.answer import PASTED
from graphmem.trace.symptom.symptom import Symptom

_MOST_ADDED = 3
# Of the chance that the walk leaves over, the part that these suspects get together. An estimate, not a fit.
_SHARE, _SHARE_IF_NAMED = 0.5, 0.75


def with_neighbours(graph: Graph, trace: Trace, symptom: Symptom, k: int) -> Trace:
    """Return the trace with the latest such changes since the last pass. Those to a file that the error names win."""
    after, until = symptom.last_pass and symptom.last_pass.id, (symptom.first_seen or symptom.at).id
    if not (found := neighbour_changes(graph, symptom.project, after, until)):
        return trace
    named = [one for one in found if f"{basename(one.root)}/{one.change.name}" in symptom.output.text]
    chosen = list({one.step: one for one in named or found}.values())[:_MOST_ADDED]
    own = [*trace.causes, *trace.runners_up]
    left_over = max(1 - sum(cause.confidence for cause in own), 0)
    confidence = int(100 * left_over * (_SHARE_IF_NAMED if named else _SHARE) / len(chosen)) / 100
    place = next((place for place, cause in enumerate(own) if cause.confidence < confidence), len(own))
    score = own[min(place, len(own) - 1)].score if own else 0
    steps = read_steps(graph.journal, graph.rules, [one.step for one in chosen])
    update = {"confidence": confidence, "score": score, "long_shot": trace.verdict == "explained"}
    requests = requests_of(graph, steps.values())
    added = [
        _cause(one, steps[one.step], trace, bool(named)).model_copy(update=update | {"request": requests.get(one.step)})
        for one in chosen
    ]
    causes = (*own[:place], *added, *own[place:])
    trace = trace.model_copy(update={"causes": causes[:k], "runners_up": causes[k:]})
    if trace.verdict == "explained" or (place and trace.verdict == "uncertain"):
        return trace
    first = added[0].step
    reason = f"{first.id} changed the project {first.project}, which this one uses. That may be the cause."
    return trace.model_copy(update={"verdict": "uncertain", "reason": reason, "next_checks": (_check(first),)})


def _check(step: Step) -> str:
    return f"Undo {step.id} in {step.project}, and see whether the problem goes."


def _cause(found: NeighbourChange, step: Step, trace: Trace, is_named: bool) -> Cause:
    file, used = f"{found.root}/{found.change.name}", f"this project uses {step.project}: {found.use}"
    chain = (
        Link(source=step.id, target=file, kind="data", evidence=f"{found.change.how} it"),
        Link(source=file, target=trace.symptom.id if trace.symptom else PASTED, kind="possible", evidence=used),
    )
    diff = diffs_of(found.change)[0].model_copy(update={"resource": file})
    evidence = ("the error names this file", used) if is_named else (used,)
    return Cause(step=step, score=0, chain=chain, diff=diff, evidence=evidence)
