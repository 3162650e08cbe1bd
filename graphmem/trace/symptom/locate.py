"""Finds the step that a question is about."""

import json
from bisect import bisect
from collections import defaultdict
from typing import NamedTuple

from graphmem.effects.output import Output, signature
from graphmem.effects.words import shorten
from graphmem.graph.derived import Graph
from graphmem.recall.lexical import WordHits, telling_words, word_hits
from graphmem.trace.symptom.symptom import Moment

_FINALISTS = 12  # compared by meaning as well
_LONG_AGO = 50  # actions; a command that is never run again stays an open failure for ever
_UNRELATED = 0.3  # a cosine below this is chance

# Points. A share of the words settles most questions; their rarity is what counts in a large memory.
_SHARE, _RARITY, _MEANING = 2.5, 0.4, 2.0
_OPEN_FAILURE, _NO_FAILURE, _NO_CHECK = 2.0, -1.5, -2.5
_RECENCY, _JUST_FAILED, _DORMANT = 3.0, 1.0, 0.4  # the last scales the other two, in all but the latest project

_BEST_BY_WORDS, _LATEST_FAILURES, _LATEST_ACTIONS = 400, 300, 50
_RUNS_OF_A_REQUEST = 200
_COUNTED = 100  # actions since a step; more make no difference

_ELIGIBLE = "kind NOT IN ('message', 'none') AND outcome <> 'refused' AND {within}"
_CANDIDATES = f"""
    SELECT key, id, project, moment, kind, outcome = 'failed', gist, error, request, checked <> '' AND EXISTS (
        SELECT 1 FROM steps later WHERE later.project = steps.project AND later.checked = steps.checked
        AND later.key > steps.key AND later.outcome = 'ok')
    FROM (
        SELECT value AS wanted FROM json_each(:best)
        UNION SELECT run.key FROM json_each(:best) asked CROSS JOIN steps run ON run.row IN (
            SELECT row FROM steps WHERE request = asked.value AND kind = 'run'
            ORDER BY key DESC LIMIT :runs)
        UNION SELECT * FROM (
            SELECT key FROM steps WHERE outcome = 'failed' AND {_ELIGIBLE}
            ORDER BY {{newest}} LIMIT :failures)
        UNION SELECT * FROM (SELECT key FROM steps WHERE {_ELIGIBLE} ORDER BY {{newest}} LIMIT :actions)
    ) CROSS JOIN steps ON key = wanted WHERE {_ELIGIBLE}
"""


class Candidate(NamedTuple):
    key: int
    id: str
    project: str
    moment: str
    kind: str
    failed: bool
    gist: str
    error: str
    request: int | None
    passed_since: bool


class Wording:
    """A question's telling words, and the steps that have them."""

    def __init__(self, graph: Graph, question: str, project: str | None, session: str | None) -> None:
        english = graph.rules.english
        telling = telling_words(question, english.question_words | english.failure_words)
        self.hits = word_hits(telling, graph.index, project, session)
        self.says_failure = not english.failure_words.isdisjoint(telling_words(question, ()))
        self.says_trouble = self.says_failure or not english.trouble_words.isdisjoint(telling_words(question, ()))
        self.weight = sum(word.weight for word in self.hits)
        self.known_weight = sum(word.weight for word in self.hits if word.said or word.shown)

    def found_in(self, candidate: Candidate) -> float:
        """The weight of the words that a step has. People's words are always more like a question, so count less."""
        found = sum(word.weight * _presence(word, candidate) for word in self.hits)
        return found * (0.5 if candidate.kind == "report" else 1)

    def points(self, candidate: Candidate) -> float:
        found = self.found_in(candidate)
        # A word that no step has says little about which step is meant.
        total = self.known_weight + (self.weight - self.known_weight) / 4
        return _SHARE * found / total + _RARITY * found if found else 0

    def is_about(self, candidate: Candidate) -> bool:
        """A vague question fits any problem, but one about things that are not in the memory fits none."""
        if candidate.failed or candidate.kind == "report":
            return self.says_trouble or self.known_weight >= self.weight / 2
        is_matched = self.found_in(candidate) > self.weight / 6 and self.known_weight > self.weight / 5
        return is_matched or (candidate.kind == "run" and self.known_weight > self.weight / 3 > 0)


def _presence(word: WordHits, candidate: Candidate) -> float:
    """A word counts for less in the rest of the output, which is long, or in the request, which covers many steps."""
    if candidate.key in word.said or (candidate.key in word.shown and word.word[:6] in candidate.error.lower()):
        return 1
    return 0.6 * (candidate.key in word.shown or candidate.request in word.said)


def find_symptom(
    graph: Graph, question: str, project: str | None, session: str | None, embedder: str | None
) -> Candidate | None:
    """The best match among failures, other actions and people's reports. Open and recent problems are preferred."""
    wording = Wording(graph, question, project, session)
    if not (candidates := _candidates(graph, wording, project, session)):
        return None
    scores = {
        found: wording.points(found) + points for found, points in _standings(graph, candidates, wording, session)
    }
    leading = sorted(candidates, key=lambda found: (scores[found], found.moment, found.id))[-_FINALISTS:]
    finalists = [found for found in leading if scores[found] >= scores[leading[-1]] - _MEANING / 2]
    texts = [f"{found.gist} {shorten(found.error)}" for found in finalists]
    if not wording.hits or (len(set(texts)) == 1 and wording.is_about(finalists[-1])):  # so no model has to load
        return finalists[-1] if wording.is_about(finalists[-1]) else None

    from graphmem.recall.embedders import load_embedder
    from graphmem.recall.meaning import similarities

    alike = dict(zip(finalists, similarities(question, texts, load_embedder(embedder), graph.index), strict=True))
    best = max(finalists, key=lambda found: (scores[found] + _MEANING * alike[found], found.moment))
    return best if wording.is_about(best) or alike[best] >= _UNRELATED else None


def find_pasted(
    graph: Graph, question: str, error: str, project: str | None, session: str | None
) -> tuple[Moment, str, bool] | None:
    """The latest step that showed a pasted error; if none did, the last step of the likeliest project, and False."""
    problems = Output.of(error, graph.rules.outcomes).problems()
    wording = Wording(graph, " ".join([*(problem.text for problem in problems), question, error]), project, session)
    if not (candidates := _candidates(graph, wording, project, session)):
        return _after_the_last_step(graph, project, session) if project else None
    signatures = {problem.signature for problem in problems}
    if showed := [
        found
        for found in candidates
        if signatures.intersection(map(signature, found.error.split("\n"))) and not found.passed_since
    ]:
        latest = max(showed, key=lambda found: (found.moment, found.key))
        return Moment(latest.key, latest.id), latest.project, True
    likeliest = max(candidates, key=lambda found: (wording.found_in(found), found.moment)).project
    return _after_the_last_step(graph, likeliest, session)


def _after_the_last_step(graph: Graph, project: str, session: str | None) -> tuple[Moment, str, bool] | None:
    query = f"SELECT key, id FROM steps WHERE {_within(project, session)} ORDER BY key DESC LIMIT 1"
    last = graph.index.db.execute(query, {"project": project, "session": session}).fetchone()
    return (Moment(*last), project, False) if last else None


def _within(project: str | None, session: str | None) -> str:
    """A condition that SQLite has an index for."""
    if session is not None:
        return "session = :session AND key NOT NULL AND (:project IS NULL OR +project = :project)"
    return "TRUE" if project is None else "project = :project AND key NOT NULL"


def _candidates(graph: Graph, wording: Wording, project: str | None, session: str | None) -> list[Candidate]:
    """The steps with most of the words, those that their requests led to, and the latest failures and actions."""
    weights: dict[int, float] = defaultdict(float)
    for word in wording.hits:
        for key in word.said | word.shown:
            weights[key] += word.weight
    best = [key for _, key in sorted(zip(weights.values(), weights, strict=True))[-_BEST_BY_WORDS:]]
    newest = "moment DESC, id DESC" if project is None and session is None else "key DESC"
    query = _CANDIDATES.format(within=_within(project, session), newest=newest)
    limits = {"runs": _RUNS_OF_A_REQUEST, "failures": _LATEST_FAILURES, "actions": _LATEST_ACTIONS}
    rows = graph.index.db.execute(query, {"best": json.dumps(best), "project": project, "session": session} | limits)
    return [Candidate(*row) for row in rows]


def _standings(
    graph: Graph, candidates: list[Candidate], wording: Wording, session: str | None
) -> list[tuple[Candidate, float]]:
    """How likely each step is to be asked about at all, by its kind and by how much has happened since."""
    actions = {}
    for project in {found.project for found in candidates}:
        query = f"""SELECT key FROM steps WHERE {_within(project, session)} AND kind IN ('run', 'change')
                    ORDER BY key DESC LIMIT {_COUNTED}"""
        rows = graph.index.db.execute(query, {"project": project, "session": session})
        actions[project] = sorted(key for (key,) in rows)
    current = max(candidates, key=lambda found: (found.moment, found.project)).project
    standings = []
    for found in candidates:
        later = len(actions[found.project]) - bisect(actions[found.project], found.key)
        recency = _RECENCY / (1 + later / 2) + _JUST_FAILED * (found.failed and not later)
        standings.append(
            (found, _by_kind(found, later, wording) + recency * (1 if found.project == current else _DORMANT))
        )
    return standings


def _by_kind(candidate: Candidate, later: int, wording: Wording) -> float:
    if candidate.failed and candidate.kind == "run":
        return 0 if candidate.passed_since else _OPEN_FAILURE / (1 if later < _LONG_AGO else 2)
    if candidate.failed:  # an edit that missed, say: once the work has moved on, it is over
        if later > 2:
            return _NO_CHECK * (1 if later < 10 else 2)
        return 0 if candidate.kind == "look" else _OPEN_FAILURE / (1 + 2 * later)
    if candidate.kind == "report":
        return 0 if later < 3 else _NO_FAILURE
    return _NO_FAILURE * wording.says_failure + _NO_CHECK * (candidate.kind != "run")
