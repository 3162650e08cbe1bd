"""The index's queries for finding a symptom: the steps that may be one, and the steps around them."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from graphmem.graph.index import Index
from graphmem.recall.dates import TimeSpan

_LATEST_FAILURES, _LATEST_ACTIONS = 300, 50
_RUNS_OF_A_REQUEST = 200
_ACTIONS_COUNTED = 100  # more since a step make no difference
_BEFORE, _AFTER = 40, 25  # steps around a candidate

_ELIGIBLE = """kind <> 'none' AND (kind <> 'message' OR request = key OR :any_message) AND outcome <> 'refused'
               AND {within} AND (:start IS NULL OR NOT is_timed OR (moment >= :start AND moment < :end))"""
_CANDIDATES = f"""
    SELECT key, id, project, session, moment, kind, outcome, gist, error, request, checked, checked <> '' AND EXISTS (
        SELECT 1 FROM steps later WHERE later.project = steps.project AND later.checked = steps.checked
        AND later.key > steps.key AND later.outcome = 'ok')
    FROM (
        SELECT value AS wanted FROM json_each(:best)
        UNION SELECT run.key FROM json_each(:best) asked CROSS JOIN steps run ON run.row IN (
            SELECT row FROM steps WHERE request = asked.value AND kind = 'run' ORDER BY key DESC LIMIT :runs)
        UNION SELECT * FROM (
            SELECT key FROM steps WHERE outcome = 'failed' AND {_ELIGIBLE} ORDER BY {{newest}} LIMIT :failures)
        UNION SELECT * FROM (
            SELECT key FROM steps WHERE kind NOT IN ('message', 'none') AND {_ELIGIBLE}
            ORDER BY {{newest}} LIMIT :actions)
    ) CROSS JOIN steps ON key = wanted WHERE {_ELIGIBLE}
"""


class Candidate(NamedTuple):
    """An action, or a person's message, that may show the problem which a question asks about."""

    key: int
    id: str
    project: str
    session: str
    moment: str
    kind: str
    outcome: str
    gist: str
    error: str
    request: int | None
    check: str
    passed_since: bool

    @property
    def failed(self) -> bool:
        return self.outcome == "failed"

    @property
    def is_message(self) -> bool:
        return self.kind in ("message", "report")


class Surroundings(NamedTuple):
    """The keys of the steps around a candidate in its session."""

    remarks: set[int]
    """The request behind it, and what the agent said just before and after."""
    nearby: set[int]


class SymptomQueries:
    """Queries within one project or session, or the whole memory."""

    def __init__(self, index: Index, project: str | None, session: str | None) -> None:
        self._db, self._project, self._session = index.db, project, session

    def candidates(self, best: Iterable[int], span: TimeSpan | None, any_message: bool) -> list[Candidate]:
        """Return those of the `best` keys, the runs that they asked for, and the latest failures and actions.

        Of messages, only a person's are returned, unless `any_message` is set.
        """
        newest = "moment DESC, id DESC" if self._project is None and self._session is None else "key DESC"
        query = _CANDIDATES.format(within=self._within(self._project), newest=newest)
        values: dict[str, object] = {"any_message": any_message}
        values |= {"best": json.dumps(list(best)), "project": self._project, "session": self._session}
        values |= {"start": span.start if span else None, "end": span.end if span else None}
        limits = {"runs": _RUNS_OF_A_REQUEST, "failures": _LATEST_FAILURES, "actions": _LATEST_ACTIONS}
        return list(map(Candidate._make, self._db.execute(query, values | limits)))

    def latest_actions(self, project: str) -> list[int]:
        """Return the keys of a project's latest runs and changes, in order."""
        query = f"""SELECT key FROM steps WHERE {self._within(project)} AND kind IN ('run', 'change')
                    ORDER BY key DESC LIMIT {_ACTIONS_COUNTED}"""
        return sorted(key for (key,) in self._db.execute(query, {"project": project, "session": self._session}))

    def last_step(self, project: str) -> tuple[int, str] | None:
        """Return the key and id of a project's last step."""
        query = f"SELECT key, id FROM steps WHERE {self._within(project)} ORDER BY key DESC LIMIT 1"
        row = self._db.execute(query, {"project": project, "session": self._session}).fetchone()
        return (row[0], row[1]) if row else None

    def failures_among(self, ids: Iterable[str]) -> list[Candidate]:
        """Return those of these steps that failed."""
        query = "SELECT key FROM steps WHERE id IN (SELECT value FROM json_each(?)) AND outcome = 'failed'"
        keys = {key for (key,) in self._db.execute(query, [json.dumps(list(ids))])}
        return [found for found in self.candidates(keys, None, False) if found.key in keys] if keys else []

    def script_writers(self, candidate: Candidate) -> set[int]:
        """Return the keys of the earlier steps that wrote a file which the candidate's command names."""
        query = """SELECT step FROM resources CROSS JOIN changes ON resource = resources.key
                   WHERE resources.project = (SELECT number FROM projects WHERE name = ?) AND kind = 'file'
                   AND name IN (SELECT value FROM json_each(?)) AND step < ?"""
        names = json.dumps([word.removeprefix("./") for word in candidate.gist.split()])
        return {step for (step,) in self._db.execute(query, (candidate.project, names, candidate.key))}

    def surroundings(self, candidate: Candidate) -> Surroundings:
        query = """SELECT key, kind, request FROM steps WHERE session = ? AND key {} ? ORDER BY key {} LIMIT ?"""
        before, after = (
            self._db.execute(query.format(*side), (candidate.session, candidate.key, most)).fetchall()
            for *side, most in (("<", "DESC", _BEFORE), (">", "ASC", _AFTER))
        )
        said_before, said_after = (
            [key for key, kind, request in side if kind == "message" and key != request == candidate.request]
            for side in (before[:3], after)
        )
        remarks = {candidate.request, *said_before[:1], *said_after[: 3 if candidate.is_message else 1]}
        return Surroundings(
            remarks={key for key in remarks if key and key != candidate.key},
            nearby={key for key, _, _ in (*before, *after[:5])},
        )

    def _within(self, project: str | None) -> str:
        """Return a condition that SQLite has an index for."""
        if self._session is not None:
            return "session = :session AND key NOT NULL AND (:project IS NULL OR +project = :project)"
        return "TRUE" if project is None else "project = :project AND key NOT NULL"
