"""Finds the step that a question is about, or finds that no step is."""

from bisect import bisect
from heapq import nlargest
from typing import NamedTuple

from graphmem.effects.output import Output, signature
from graphmem.graph.derived import Graph
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.recall.symptoms import Candidate
from graphmem.trace.symptom.conversation import symptom_in_conversation
from graphmem.trace.symptom.fit import WEIGHTS, Age, Fit, fit_of, is_edit
from graphmem.trace.symptom.named import named_failure
from graphmem.trace.symptom.question import AskedProblem
from graphmem.trace.symptom.symptom import Moment

_READ_BY_WORDS, _READ_LATEST = 15, 4  # of each kind of candidate, how many are read whole
_FINALISTS = 8  # compared by meaning as well
_MEANING_MAY_LIFT, _RIVAL_MAY_GAIN = 0.6, 0.25  # how far a cosine may be above its estimate
_FULL_MATCH = 0.35  # the least cosine that counts for a failure with every keyword: a long error dilutes the real one
_RIVAL = 0.75  # of the best step's share of the keywords, for another problem to be listed
_MOST_OTHERS = 3
_FRESH = 0.3  # the least recency of a failure that has just shown: up to four actions ago
_RELATED = 0.2  # the least cosine of a paraphrase
_CONTRADICTIONS = ("lacks name", "lacks tool or error", "lacks subcommand")


class Located(NamedTuple):
    symptom: Candidate | None
    others: tuple[str, ...] = ()
    """The ids of the other problems that match or, with no symptom, of the nearest ones."""
    is_guess: bool = False
    """No step fits by its words, and this is the only open failure or the last run."""


@garbage_collection_paused()
def find_symptom(
    graph: Graph, question: str, project: str | None, session: str | None, embedder: str | None
) -> Located:
    """Return the failure, complaint or wrong output that fits the question, if one fits better than none does."""
    if named := named_failure(graph, question, project, session):
        return Located(named)
    asked = AskedProblem(graph, question, project, session)
    located = _among_failures(graph, asked, embedder)
    found = symptom_in_conversation(graph, asked, None if located.is_guess else located.symptom, embedder)
    if not found or found == located.symptom:
        return located._replace(is_guess=located.is_guess and not found)
    rival = [located.symptom.id] if located.symptom and located.symptom.failed else []
    return Located(found, tuple(id for id in (*rival, *located.others) if id != found.id) if located.symptom else ())


def _among_failures(graph: Graph, asked: AskedProblem, embedder: str | None) -> Located:
    fits = _best_first(fits_of(graph, asked))
    allowed = allowed_fits(asked, fits)[:_FINALISTS]
    if asked.required and _is_close(allowed):
        _compare_meaning(graph, asked, allowed, embedder)
        allowed = _best_first(allowed)
    if not allowed or allowed[0].score <= 0:
        if paraphrased := _paraphrased(graph, asked, fits, embedder):
            return Located(paraphrased, is_guess=True)
        if asked.span and not any(fit.is_problem for fit in fits):  # the nearest are at another time
            fits = fits_of(graph, AskedProblem(graph, asked.text, *asked.place, is_dated=False))
        return Located(None, _distinct_problems(_best_first(fits), None))
    best = allowed[0]
    least = _RIVAL * best.features["share in passage"]
    rivals = [fit for fit in allowed[1:] if fit.score > 0 and fit.features["share in passage"] >= least]
    # A request that is no complaint only says what was being done when one of its runs failed.
    runs = [one for one in asked.candidates if one.request == best.candidate.key and one.failed and one.kind == "run"]
    symptom = max(runs, key=_order) if runs and "other message" in best.features else best.candidate
    return Located(symptom, _distinct_problems(rivals, symptom))


def find_pasted(
    graph: Graph, question: str, error: str, project: str | None, session: str | None
) -> tuple[Moment, str, bool] | None:
    """Return the latest step that showed a pasted error, its project and True.

    If none did, return the last step of the likeliest project, that project and False.
    """
    problems = Output.of(error, graph.rules.outcomes).problems()
    asked = AskedProblem(graph, " ".join([*(one.text for one in problems), question, error]), project, session, False)
    signatures = {problem.signature for problem in problems}
    if showed := [
        found
        for found in asked.candidates
        if signatures.intersection(map(signature, found.error.split("\n"))) and not found.passed_since
    ]:
        latest = max(showed, key=lambda found: (found.moment, found.key))
        return Moment(latest.key, latest.id), latest.project, True
    if asked.candidates:
        project = max(asked.candidates, key=lambda found: (asked.word_weight(found), found.moment)).project
    last = asked.queries.last_step(project) if project else None
    return (Moment(*last), project, False) if last and project else None


def fits_of(graph: Graph, asked: AskedProblem) -> list[Fit]:
    """Read and measure the failures, messages and other actions that have most of the words, and the latest ones."""
    chosen: list[Candidate] = []
    for kind in ((True, False), (False, True), (False, False)):
        alike = [found for found in asked.candidates if (found.failed, found.is_message) == kind]
        chosen += nlargest(_READ_BY_WORDS, alike, key=lambda found: (asked.word_weight(found), _order(found)))
        chosen += nlargest(_READ_LATEST, alike, key=_order)
    records = {record["id"]: record for record in graph.journal.steps(ids={found.id for found in chosen})}
    actions = {project: asked.queries.latest_actions(project) for project in {found.project for found in chosen}}
    latest_project = max(chosen, key=_order).project if chosen else None
    fits = []
    for found in dict.fromkeys(chosen):
        since = len(actions[found.project]) - bisect(actions[found.project], found.key)
        age = Age(since, found.project == latest_project)
        if found.failed or not is_edit(records[found.id], graph.rules):  # an edit that worked shows nothing
            fits.append(fit_of(asked, found, records[found.id], age, graph.rules))
    return fits


def allowed_fits(asked: AskedProblem, fits: list[Fit]) -> list[Fit]:
    """Keep the fits that the question does not rule out, whatever their scores."""
    if not asked.weights:
        return [fit for fit in fits if fit.candidate.failed or fit.candidate.kind == "report"]
    if asked.says_failed or any(keyword.kind == "test" for keyword in asked.required):
        fits = [
            fit for fit in fits if fit.is_problem or (fit.candidate.outcome != "ok" and not fit.candidate.is_message)
        ]
    for name in (keyword for keyword in asked.required if keyword.is_name):
        showing = [fit for fit in fits if name in fit.keywords]
        # A file that steps know, but no failure names, may still be what a failing command runs.
        if name.kind == "test" or not asked.steps_with[name] or any(fit.candidate.failed for fit in showing):
            fits = showing
    return fits


def _paraphrased(graph: Graph, asked: AskedProblem, fits: list[Fit], embedder: str | None) -> Candidate | None:
    """Return the only fresh failure, or with none the run that came last, if the question may mean it in other words.

    The question must name nothing that the step lacks, and be near it in meaning or have its script's words.
    """
    fresh = [fit for fit in fits if fit.features["open"] and fit.features["recency"] >= _FRESH]
    if not fresh and not asked.says_trouble:
        fresh = [fit for fit in fits if "run" in fit.features and fit.features["recency"] == 1]
    if len({frozenset(_signatures(fit.candidate)) for fit in fresh}) != 1 or not asked.required:
        return None
    fit = max(fresh, key=lambda fit: _order(fit.candidate))
    if any(fit.features[name] for name in _CONTRADICTIONS) or fit not in allowed_fits(asked, fits):
        return None
    if asked.keywords_in(asked.queries.script_writers(fit.candidate)).issuperset(asked.required):
        return fit.candidate
    return fit.candidate if max(_cosines(graph, asked, [fit], embedder), default=0) >= _RELATED else None


def _order(found: Candidate) -> tuple[str, int]:
    return found.moment, found.key


def _best_first(fits: list[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: (fit.score, _order(fit.candidate)), reverse=True)


def _is_close(fits: list[Fit]) -> bool:
    """Report whether meaning is likely to change the answer. If it is not, no model has to load."""
    if not fits or fits[0].score + WEIGHTS["meaning"] * _MEANING_MAY_LIFT < 0:
        return False
    best = fits[0]
    lowest = best.score - WEIGHTS["meaning"] * (best.features["meaning"] - _least_meaning(best))
    rivals = [fit.score + WEIGHTS["meaning"] * _RIVAL_MAY_GAIN for fit in fits[1:] if fit.summary != best.summary]
    return lowest < max([0, *rivals])


def _least_meaning(fit: Fit) -> float:
    return _FULL_MATCH if fit.candidate.failed and fit.features["share in headline"] == 1 else 0


def _compare_meaning(graph: Graph, asked: AskedProblem, fits: list[Fit], embedder: str | None) -> None:
    for fit, cosine in zip(fits, _cosines(graph, asked, fits, embedder), strict=False):
        fit.features["meaning"] = max(cosine, _least_meaning(fit))


def _cosines(graph: Graph, asked: AskedProblem, fits: list[Fit], embedder: str | None) -> list[float]:
    """Return how near in meaning each fit is to the question, or nothing if there is no model."""
    from graphmem.recall.embedders import load_embedder
    from graphmem.recall.meaning import similarities

    model = load_embedder(embedder)
    return list(similarities(asked.text, [fit.summary for fit in fits], model, graph.index)) if model else []


def _distinct_problems(fits: list[Fit], taken: Candidate | None) -> tuple[str, ...]:
    """Return the ids of the first few failures and complaints, without repeats of one problem."""
    seen, ids = _signatures(taken) if taken else set(), []
    for fit in fits:
        found = fit.candidate
        if fit.is_problem and not _signatures(found) <= seen:
            seen |= _signatures(found)
            ids.append(found.id)
    return tuple(ids[:_MOST_OTHERS])


def _signatures(found: Candidate) -> set[str]:
    return {signature(line) for line in (found.error or found.gist).split("\n")}
