"""A trace from end to end. Each stage has one input and one output: symptom, walk, ranking, explanation."""

from dataclasses import dataclass

from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.model import Trace
from graphmem.trace.cleared import cleared_for, without_cleared
from graphmem.trace.explain.answer import explain
from graphmem.trace.proven import outranked, proof_for, with_proof
from graphmem.trace.ranking.rank import rank
from graphmem.trace.symptom.locate import find_pasted, find_symptom
from graphmem.trace.symptom.onset import symptom_at
from graphmem.trace.symptom.symptom import Moment
from graphmem.trace.walk.walk import walk


@dataclass(frozen=True)
class Question:
    text: str
    step: str | None = None
    session: str | None = None
    error: str | None = None
    project: str | None = None


def trace_cause(graph: Graph, question: Question, k: int, embedder: str | None) -> Trace:
    if not (found := locate(graph, question, embedder)):
        reason = "No recorded failure or report matches the question. Name the step, or paste the error."
        return Trace(question=question.text, verdict="no_symptom", reason=reason)
    at, project, is_step = found
    symptom = symptom_at(graph, at, project, question.text, question.error, is_step)
    walked = walk(graph, symptom)
    suspects = rank(walked)
    if not is_step:
        return explain(graph, walked, suspects, k)
    if proof := proof_for(graph, symptom, suspects):
        return with_proof(explain(graph, walked, outranked(graph, suspects, proof), k), proof)
    return without_cleared(explain(graph, walked, suspects, k), cleared_for(graph, symptom))


def locate(graph: Graph, question: Question, embedder: str | None) -> tuple[Moment, str, bool] | None:
    """Return where the symptom stands, its project, and whether it is a step rather than only a pasted error."""
    if question.session and not graph.index.has_session(question.session):
        raise NotFound(f"no session is named {question.session!r}")
    if question.step:
        key, project = graph.index.whereabouts(question.step, question.project)
        return Moment(key, question.step), project, True
    if question.error:
        return find_pasted(graph, question.text, question.error, question.project, question.session)
    found = find_symptom(graph, question.text, question.project, question.session, embedder)
    return (Moment(found.key, found.id), found.project, True) if found else None
