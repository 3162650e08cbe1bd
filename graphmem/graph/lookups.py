"""The walk's lookups by key or range. They read the index, because Kuzu would scan a table for each."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from graphmem.graph.index import Index
from graphmem.world.state import How


class PastRun(NamedTuple):
    """A step that ran a check."""

    key: int
    id: str
    check: str
    outcome: str
    command_keys: str

    @property
    def commands(self) -> tuple[int, ...]:
        """The keys of the command resources that the step ran."""
        return tuple(map(int, self.command_keys.split()))


class StateRow(NamedTuple):
    """A state that differs from the one before it, with the step that made it if one was recorded."""

    key: int
    resource: int
    since: int
    how: How
    note: str
    hunks: str | bytes  # packed
    undoes: frozenset[int]
    carries: frozenset[int]
    step: str | None
    session: str | None


_STATES = """
    SELECT changes.key, resource, since, how, coalesce(note, ''), hunks, undoes, carries, steps.id, session
    FROM changes LEFT JOIN steps ON steps.key = changes.step
    WHERE changes.key IN (SELECT value FROM json_each(?)) AND since <= ? ORDER BY changes.key"""


class Lookups:
    """Lookups within one project."""

    def __init__(self, index: Index, project: str) -> None:
        self._db, self._name, self._number = index.db, project, index.number_of(project)

    def rewinds(self) -> int:
        """Return how often the project was linked again from an earlier point."""
        return int(self._db.execute("SELECT rewinds FROM projects WHERE number = ?", [self._number]).fetchone()[0])

    def runs(self, until: int, most: int) -> list[PastRun]:
        """Return the latest runs up to a step, newest first."""
        query = """SELECT key, id, command, outcome, commands FROM steps
                   WHERE project = ? AND key <= ? AND command NOT NULL ORDER BY key DESC LIMIT ?"""
        return list(map(PastRun._make, self._db.execute(query, (self._name, until, most))))

    def problems_of(self, step: int) -> list[tuple[int, str]]:
        """Return the key and text of each problem that a step showed."""
        query = "SELECT problem, text FROM showings JOIN problems ON key = problem WHERE step = ? ORDER BY problem"
        return self._db.execute(query, [step]).fetchall()

    def steps_showing(self, problem: int, until: int, most: int) -> list[tuple[int, str, str]]:
        """Return the key, id and check of the latest steps that showed a problem."""
        query = """SELECT key, id, command FROM showings JOIN steps ON key = step
                   WHERE problem = ? AND step <= ? ORDER BY step DESC LIMIT ?"""
        return self._db.execute(query, (problem, until, most)).fetchall()

    def causes_of(self, steps: Iterable[int], most: int) -> list[tuple[int, int, str, str, str]]:
        """Return the declared, stated and value edges into some steps: target, source, its id, kind and evidence."""
        query = """SELECT target, source, id, causes.kind, evidence FROM causes CROSS JOIN steps ON key = source
                   WHERE target IN (SELECT value FROM json_each(?)) AND causes.kind IN ('declared', 'stated', 'value')
                   ORDER BY source DESC, causes.kind, target DESC LIMIT ?"""
        return self._db.execute(query, (json.dumps(list(steps)), most)).fetchall()

    def unrecorded_sub_agents(self, since: int, until: int, session: str) -> list[str]:
        """Return the steps that started a sub-agent with no recorded step. If `since` is 0, search one session."""
        query = """SELECT id FROM steps start WHERE project = ?1 AND delegates AND key > ?2 AND key <= ?3
                   AND (?2 > 0 OR session = ?4) AND NOT EXISTS (SELECT 1 FROM steps WHERE parent = start.id)
                   ORDER BY key DESC"""
        return [step for (step,) in self._db.execute(query, (self._name, since, until, session))]

    def traced_files(self, steps: Iterable[int]) -> list[tuple[int, int, str]]:
        """Return the step, file and functions of each file that a proof's rerun of these steps opened."""
        query = """SELECT step, file, coalesce(functions, '') FROM traced_files
                   WHERE step IN (SELECT value FROM json_each(?))"""
        return self._db.execute(query, [json.dumps(list(steps))]).fetchall()

    def changes_between(self, first: int, last: int) -> list[tuple[int, int, int]]:
        """Return the resource, step and state of each change in a range of keys."""
        query = "SELECT resource, since, key FROM changes WHERE project = ? AND since BETWEEN ? AND ?"
        return self._db.execute(query, (self._number, first, last)).fetchall()

    def changes_before(self, resources: Iterable[int], key: int, most_each: int) -> list[tuple[int, int, int]]:
        """Return the resource, step and state of each resource's latest changes before a key."""
        query = """SELECT resource, since, changes.key FROM json_each(?1) wanted JOIN changes ON changes.key IN (
                   SELECT key FROM changes WHERE resource = wanted.value AND since < ?2 ORDER BY since DESC LIMIT ?3)"""
        return self._db.execute(query, (json.dumps(sorted(resources)), key, most_each)).fetchall()

    def states(self, keys: Iterable[int], until: int) -> list[StateRow]:
        """Return the states with these keys that began by a step, oldest first."""
        rows = self._db.execute(_STATES, (json.dumps(sorted(keys)), until))
        return [
            StateRow._make([*row[:6], frozenset(json.loads(row[6])), frozenset(json.loads(row[7])), *row[8:]])
            for row in rows
        ]
