"""The walk, from end to end: symptom, upstream, rank, verdict, explanation."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from graphmem.effects.steps import read_steps
from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.graph.garbage import without_collecting
from graphmem.model import Cause, SetAside, Trace
from graphmem.trace.explain.cause import chain_of, diff_of, uses_of
from graphmem.trace.explain.gaps import blind_spots, next_checks
from graphmem.trace.proven import outranked, proof_for, with_proof
from graphmem.trace.ranking.rank import Suspect, rank
from graphmem.trace.ranking.verdict import confidences, verdict_of
from graphmem.trace.symptom.locate import find_pasted, find_symptom
from graphmem.trace.symptom.onset import symptom_at
from graphmem.trace.symptom.symptom import Moment
from graphmem.trace.walk.scene import Scene
from graphmem.trace.walk.survey import survey

SHORTLIST = 12
PASTED = "the pasted error"  # the end of a chain, where the symptom is no step
_WORTH_A_LINE = -1.0  # a missing cause is the worst miss, so even unlikely changes fill the shortlist


@dataclass(frozen=True)
class Question:
    text: str
    step: str | None = None
    session: str | None = None
    error: str | None = None
    project: str | None = None


@without_collecting()
def trace_cause(graph: Graph, question: Question, k: int, embedder: str | None) -> Trace:
    if not (found := locate(graph, question, embedder)):
        reason = "No recorded failure or report matches the question. Name the step, or paste the error."
        return Trace(question=question.text, verdict="no_symptom", reason=reason)
    at, project, is_step = found
    symptom = symptom_at(graph, at, project, question.text, question.error, is_step)
    scene = survey(graph, symptom, is_step)
    suspects = rank(scene, _told_causes(graph, at) if is_step else [])
    if proof := proof_for(graph, symptom, is_step, suspects):
        suspects = outranked(graph, suspects, proof)
    verdict, reason = verdict_of(suspects, scene)
    recorded = {suspect.step: suspect for suspect in suspects if suspect.step}
    listed = [step for step, suspect in recorded.items() if suspect.score > _WORTH_A_LINE][: max(k, SHORTLIST)]
    requests = graph.index.requests(listed)
    dated = [moment.id for moment in (at, symptom.last_pass, symptom.first_seen) if moment]
    steps = read_steps(graph.journal, graph.rules, [*listed, *requests.values(), *dated])
    odds = confidences(suspects)
    causes = [
        Cause(
            step=steps[step],
            confidence=odds[step],
            request=steps[requests[step]] if requests.get(step, step) != step else None,
            **_case_against(recorded[step], scene, at.id if is_step else PASTED),
        )
        for step in listed
    ]
    trace = Trace(
        question=question.text,
        verdict=verdict,
        reason=reason,
        symptom=steps[at.id] if is_step else None,
        error="\n".join(symptom.lines[:5]),
        last_pass=steps[symptom.last_pass.id] if symptom.last_pass else None,
        first_seen=steps[symptom.first_seen.id] if symptom.first_seen else None,
        causes=tuple(causes[:k]),
        runners_up=tuple(causes[k:]),
        set_aside=_set_aside({step: suspect for step, suspect in recorded.items() if step not in listed}),
        blind_spots=tuple(blind_spots(graph, scene, suspects)),
        next_checks=tuple(next_checks(verdict, causes, scene, steps[at.id])),
    )
    return with_proof(trace, proof) if proof else trace


def _told_causes(graph: Graph, at: Moment) -> list[dict[str, Any]]:
    """Most steps have none, and the graph need not be opened to learn that."""
    has_any = graph.index.db.execute("SELECT 1 FROM told WHERE step = ?", [at.key]).fetchone()
    return graph.database.ask("told_causes", step=at.key) if has_any else []


def locate(graph: Graph, question: Question, embedder: str | None) -> tuple[Moment, str, bool] | None:
    """Where the symptom stands, its project, and whether it is a step rather than only a pasted error."""
    if question.session and not graph.index.has_session(question.session):
        raise NotFound(f"no session is named {question.session!r}")
    if question.step:
        key, project = graph.index.whereabouts(question.step, question.project)
        return Moment(key, question.step), project, True
    if question.error:
        return find_pasted(graph, question.text, question.error, question.project, question.session)
    found = find_symptom(graph, question.text, question.project, question.session, embedder)
    return (Moment(found.key, found.id), found.project, True) if found else None


def _case_against(suspect: Suspect, scene: Scene, end: str) -> dict[str, Any]:
    change = suspect.change
    weighed = sorted(suspect.evidence, key=lambda found: (found.points < 0, -abs(found.points)))
    return {
        "score": suspect.score,
        "chain": chain_of(suspect, scene, end),
        "diff": diff_of(change, scene) if change else None,
        "uses": uses_of(change, scene) if change else (),
        "evidence": [f"but {found.text}" if found.points < 0 else found.text for found in weighed if found.text],
    }


def _set_aside(suspects: dict[str, Suspect]) -> tuple[SetAside, ...]:
    by_reason = defaultdict(list)
    for step, suspect in suspects.items():
        by_reason[suspect.set_aside or "less likely"].append(step)
    groups = sorted(by_reason.items(), key=lambda group: (-len(group[1]), group[0]))
    return tuple(SetAside(reason=reason, steps=tuple(steps)) for reason, steps in groups)
