"""A trace from end to end. Each stage has one input and one output: symptom, walk, ranking, explanation."""

from dataclasses import dataclass, replace
from functools import partial

from graphmem.effects.steps import read_steps
from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.model import Trace
from graphmem.trace.cleared import cleared_for, without_cleared
from graphmem.trace.explain.answer import explain
from graphmem.trace.neighbours import with_neighbours
from graphmem.trace.proven import outranked, proof_for, with_proof
from graphmem.trace.suspects import RankedSuspects, suspects_for
from graphmem.trace.symptom.locate import find_pasted, find_symptom
from graphmem.trace.symptom.onset import symptom_at
from graphmem.trace.symptom.symptom import Moment

_GUESSED = "The question does not name this step, which was taken because it has only just run."


@dataclass(frozen=True)
class Question:
    text: str
    step: str | None = None
    session: str | None = None
    error: str | None = None
    project: str | None = None
    other_problems: tuple[str, ...] | None = None
    """The ids of the other problems that match, or of the nearest. None until the symptom has been looked for."""
    is_guess: bool = False
    """The step was taken only as the one open failure, or the last run."""
    chains_from: float = 0
    """Only suspects at least this likely get a chain, which takes NetworkX. A caller that shows no others sets it."""


@garbage_collection_paused()
def trace_cause(graph: Graph, question: Question, k: int, embedder: str | None) -> Trace:
    question = with_symptom(graph, question, embedder)
    others = read_steps(graph.journal, graph.rules, question.other_problems or ())
    found = locate(graph, question)
    trace = _trace_from(graph, question, found, k, embedder) if found else _no_symptom(question)
    if question.is_guess:
        verdict = "uncertain" if trace.verdict == "explained" else trace.verdict
        trace = trace.model_copy(update={"verdict": verdict, "reason": f"{trace.reason} {_GUESSED}"})
    return trace.model_copy(update={"other_problems": tuple(others[id] for id in question.other_problems or ())})


def with_symptom(graph: Graph, question: Question, embedder: str | None) -> Question:
    """Return the question with the step that its words mean, unless it gives its symptom or that was looked for."""
    if question.session and not graph.index.has_session(question.session):
        raise NotFound(f"no session is named {question.session!r}")
    if question.step or question.error or question.other_problems is not None:
        return question
    symptom, others, is_guess = find_symptom(graph, question.text, question.project, question.session, embedder)
    return replace(question, step=symptom.id if symptom else None, other_problems=others, is_guess=is_guess)


def _no_symptom(question: Question) -> Trace:
    is_asked = question.text.strip() or question.error
    reason = "No recorded failure or report matches the question." if is_asked else "Nothing is known to be failing."
    return Trace(question=question.text, verdict="no_symptom", reason=f"{reason} Name the step, or paste the error.")


def _trace_from(
    graph: Graph, question: Question, found: tuple[Moment, str, bool], k: int, embedder: str | None
) -> Trace:
    at, project, is_step = found
    symptom = symptom_at(graph, at, project, question.text, question.error, is_step)
    return trace_of(graph, suspects_for(graph, symptom, embedder), k, question.chains_from)


def trace_of(graph: Graph, ranked: RankedSuspects, k: int, chains_from: float) -> Trace:
    """Return the trace for ranked suspects, with what proofs and other projects add to it."""
    symptom, suspects = ranked.walk.symptom, ranked.suspects
    explained = partial(explain, graph, ranked.walk, k=k, chains_from=chains_from)
    if not symptom.is_step:
        return with_neighbours(graph, explained(suspects), symptom, k)
    if proof := proof_for(graph, symptom, suspects):
        return with_proof(explained(outranked(graph, suspects, proof)), proof)
    trace = without_cleared(explained(suspects), cleared_for(graph, symptom))
    return with_neighbours(graph, trace, symptom, k)


def locate(graph: Graph, question: Question) -> tuple[Moment, str, bool] | None:
    """Return where the symptom stands, its project, and whether it is a step rather than only a pasted error."""
    if question.step:
        key, project = graph.index.whereabouts(question.step, question.project)
        return Moment(key, question.step), project, True
    if question.error:
        return find_pasted(graph, question.text, question.error, question.project, question.session)
    return None
