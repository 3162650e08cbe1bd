"""Finds the step that a question is about."""

import json
from collections import Counter
from typing import NamedTuple

from graphmem.effects.output import Output, signature
from graphmem.effects.words import shorten
from graphmem.graph.derived import Graph
from graphmem.recall.embedders import load_embedder
from graphmem.recall.lexical import WordHits, telling_words, word_hits
from graphmem.recall.meaning import similarities
from graphmem.trace.symptom import Moment

_FINALISTS = 12  # compared by meaning as well
_UNRELATED = 0.25  # a cosine below this is chance

# A step's own standing, before the question is considered.
_OPEN_FAILURE, _JUST_FAILED, _NO_CHECK = 2.0, 1.0, -2.5
_WORDS, _MEANING, _RECENCY = 4.0, 2.0, 3.0


class Candidate(NamedTuple):
    key: int
    id: str
    project: str
    moment: str
    kind: str
    outcome: str
    gist: str
    request: int | None
    passed_since: bool
    error: str


def find_symptom(
    graph: Graph, question: str, project: str | None, session: str | None, embedder: str | None
) -> Candidate | None:
    """The best match among failures, other actions and people's reports. Open and recent problems are preferred."""
    english = graph.rules.english
    hits = word_hits(telling_words(question, english.question_words | english.failure_words), graph.index)
    candidates = _candidates(graph, hits, project, session)
    later = _later_actions(graph, candidates, session)
    matched = {candidate.key: _share_of_words(candidate, hits) for candidate in candidates}
    scores = {
        candidate: _WORDS * matched[candidate.key]
        + _RECENCY / (1 + later[candidate.key] / 2)
        + _standing(candidate, later[candidate.key], matched[candidate.key])
        for candidate in candidates
    }
    leading = sorted(candidates, key=lambda found: (scores[found], found.moment, found.id))[-_FINALISTS:]
    finalists = [found for found in leading if scores[found] >= scores[leading[-1]] - _MEANING / 2]
    if len(finalists) == 1 and matched[finalists[0].key]:  # the words settle it, so no model has to load
        return finalists[0]
    texts = [f"{candidate.gist} {shorten(candidate.error)}" for candidate in finalists]
    model = load_embedder(embedder) if hits and finalists else None
    alike = dict(zip(finalists, similarities(question, texts, model, graph.index), strict=True))
    best = max(finalists, key=lambda found: (scores[found] + _MEANING * alike[found], found.moment), default=None)
    if best is None or matched[best.key] or alike[best] >= _UNRELATED:
        return best
    # Nothing ties it to the question, which is only acceptable if the question asks about some failure or other.
    asks_of_failure = not hits or not english.failure_words.isdisjoint(telling_words(question, ()))
    is_known_subject = any(word.said or word.shown for word in hits)
    is_problem = best.outcome == "failed" or best.kind == "report"
    return best if is_problem and (asks_of_failure or is_known_subject) else None


def _standing(candidate: Candidate, later: int, matched: float) -> float:
    if candidate.outcome == "failed" and candidate.kind == "run":
        return 0 if candidate.passed_since else _OPEN_FAILURE + _JUST_FAILED * (not later)
    if candidate.outcome == "failed":  # an edit that missed, say: once the work has moved on, it is over
        return _NO_CHECK if later > 2 else (_OPEN_FAILURE + _JUST_FAILED) / (1 + 2 * later)
    if candidate.kind in ("run", "report"):
        return 0
    return _NO_CHECK * (1 - matched) if candidate.kind == "look" else _NO_CHECK


def _share_of_words(candidate: Candidate, hits: list[WordHits]) -> float:
    """By weight. A word counts for less in the output, which is long, or in the request, which covers many steps."""

    def presence(word: WordHits) -> float:
        return (
            1.0
            if candidate.key in word.said
            else 0.8
            if candidate.key in word.shown
            else 0.7 * (candidate.request in word.said)
        )

    # A word that no step has says little about which step is meant.
    total = sum(word.weight if word.said or word.shown else word.weight / 4 for word in hits)
    share = sum(word.weight * presence(word) for word in hits) / total if hits else 0.0
    return share * (0.6 if candidate.kind == "report" else 1)  # people's words are always more like a question


def _candidates(graph: Graph, hits: list[WordHits], project: str | None, session: str | None) -> list[Candidate]:
    """The steps with most of the words, those that their requests led to, and the latest failures and runs."""
    weights: Counter[int] = Counter()
    for word in hits:
        weights.update(dict.fromkeys(word.said | word.shown, word.weight))
    best = sorted(weights, key=lambda key: (weights[key], key))[-2000:]
    query = """
        WITH eligible AS NOT MATERIALIZED (
            SELECT * FROM steps WHERE kind NOT IN ('message', 'none') AND outcome <> 'refused'
            AND (:project IS NULL OR project = :project) AND (:session IS NULL OR session = :session))
        SELECT key, id, project, moment, kind, outcome, gist, request, checked <> '' AND EXISTS (
            SELECT 1 FROM steps later WHERE later.project = eligible.project AND later.checked = eligible.checked
            AND later.key > eligible.key AND later.outcome = 'ok'), error
        FROM eligible WHERE key IN (
            SELECT value FROM json_each(:best)
            UNION SELECT key FROM steps WHERE request IN (SELECT value FROM json_each(:best)) AND kind = 'run'
            UNION SELECT * FROM (SELECT key FROM eligible WHERE outcome = 'failed' ORDER BY moment DESC LIMIT 500)
            UNION SELECT * FROM (SELECT key FROM eligible ORDER BY moment DESC LIMIT 50))"""
    rows = graph.index.db.execute(query, {"best": json.dumps(best), "project": project, "session": session})
    return [Candidate(*row) for row in rows]


def _later_actions(graph: Graph, candidates: list[Candidate], session: str | None) -> dict[int, int]:
    """How many things ran or changed after each candidate, in its own project."""
    query = """SELECT key FROM steps WHERE project = ?1 AND kind IN ('run', 'change') AND (?2 IS NULL OR session = ?2)
               ORDER BY key DESC LIMIT 400"""
    projects = {candidate.project for candidate in candidates}
    latest = {project: [key for (key,) in graph.index.db.execute(query, (project, session))] for project in projects}
    return {found.key: sum(key > found.key for key in latest[found.project]) for found in candidates}


def find_pasted(
    graph: Graph, question: str, error: str, project: str | None, session: str | None
) -> tuple[Moment, str, bool] | None:
    """The latest step that showed a pasted error. If none did, it stands after the last step of the likeliest project."""
    english, problems = graph.rules.english, Output.of(error, graph.rules.outcomes).problems()
    said = " ".join([*(problem.text for problem in problems), question, error])
    hits = word_hits(telling_words(said, english.question_words | english.failure_words), graph.index)
    candidates = _candidates(graph, hits, project, session)
    signatures = {problem.signature for problem in problems}
    if showed := [
        found for found in candidates if found.error and signature(found.error) in signatures and not found.passed_since
    ]:
        latest = max(showed, key=lambda found: (found.moment, found.key))
        return Moment(latest.key, latest.id), latest.project, True
    if not candidates:
        return None
    likeliest = max(candidates, key=lambda found: (_share_of_words(found, hits), found.moment)).project
    query = "SELECT key, id FROM steps WHERE project = ?1 AND (?2 IS NULL OR session = ?2) ORDER BY key DESC LIMIT 1"
    return Moment(*graph.index.db.execute(query, (likeliest, session)).fetchone()), likeliest, False
