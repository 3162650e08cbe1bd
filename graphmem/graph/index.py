"""What is derived but not a graph, in SQLite: each step's effects and words, file texts, and where linking got to."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from graphmem.effects.projects import Place
from graphmem.errors import NotFound
from graphmem.graph.entry import Entry
from graphmem.graph.sheet import Line, Sheet
from graphmem.graph.world import World

_SCHEMA = """
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS steps (
    row INTEGER PRIMARY KEY, id TEXT UNIQUE, session TEXT, given_project TEXT, project TEXT, root TEXT,
    moment TEXT, arrival INTEGER, kind TEXT, outcome TEXT, gist TEXT, checked TEXT, error TEXT, entry BLOB,
    key INTEGER, request INTEGER);
CREATE INDEX IF NOT EXISTS steps_in_order ON steps (project, moment, session, arrival);
CREATE INDEX IF NOT EXISTS steps_by_session ON steps (session, given_project, project, root);
CREATE INDEX IF NOT EXISTS steps_by_key ON steps (key);
CREATE INDEX IF NOT EXISTS steps_by_request ON steps (request);
CREATE INDEX IF NOT EXISTS steps_by_check ON steps (project, checked, key);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (said, shown, tokenize = 'porter unicode61');
CREATE TABLE IF NOT EXISTS vectors (model TEXT, text TEXT, vector BLOB, PRIMARY KEY (model, text));
CREATE TABLE IF NOT EXISTS worlds (project TEXT PRIMARY KEY, world BLOB);
CREATE TABLE IF NOT EXISTS sheets (
    resource INTEGER, step INTEGER, changed INTEGER, project TEXT, sheet BLOB, PRIMARY KEY (resource, step));
"""
_MOST_ERRORS = 5
_ENTRY, _WORLD = TypeAdapter(Entry), TypeAdapter(World)


class Position(NamedTuple):
    """Where a step stands. If any of this changes, its project has to be linked again."""

    project: str
    root: str
    moment: str
    arrival: int


class Index:
    def __init__(self, file: Path) -> None:
        self.db = sqlite3.connect(file)
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _SCHEMA)

    def close(self) -> None:
        self.db.close()

    def setting(self, name: str) -> str | None:
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def set(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])

    def put(self, entry: Entry, position: Position, kind: str, said: str, shown: str) -> None:
        """Add a step that is not linked yet, or replace one that has been completed."""
        effects = entry.effects
        self.db.execute("DELETE FROM words WHERE rowid IN (SELECT row FROM steps WHERE id = ?)", [entry.id])
        error = "\n".join(problem.text for problem in effects.problems[:_MOST_ERRORS])
        values = (kind, effects.outcome, effects.gist, effects.check, error, _packed(_ENTRY.dump_json(entry)))
        row = self.db.execute(
            "REPLACE INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)",
            (entry.id, entry.session, entry.given_project, *position, *values),
        ).lastrowid
        self.db.execute("INSERT INTO words (rowid, said, shown) VALUES (?, ?, ?)", (row, said, shown))

    def positions(self, session: str) -> dict[str, Position]:
        rows = self.db.execute("SELECT id, project, root, moment, arrival FROM steps WHERE session = ?", [session])
        return {id: Position(*rest) for id, *rest in rows}

    def places(self) -> list[tuple[str, str, Place]]:
        """Each session and given project, with the place that was inferred for it."""
        rows = self.db.execute("SELECT DISTINCT session, given_project, project, root FROM steps")
        return [(session, given, Place(project, root)) for session, given, project, root in rows]

    def move(self, step: str, position: Position) -> None:
        query = "UPDATE steps SET project = ?, root = ?, moment = ?, arrival = ?, key = NULL WHERE id = ?"
        self.db.execute(query, (*position, step))

    def projects_to_link(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT project FROM steps WHERE key IS NULL ORDER BY 1")]

    def is_backdated(self, project: str) -> bool:
        """Whether a step that waits to be linked belongs before one that already is."""
        steps = "SELECT moment, session, arrival FROM steps WHERE project = ?"
        first_waiting = f"{steps} AND key IS NULL ORDER BY 1, 2, 3 LIMIT 1"
        last_linked = f"{steps} AND key IS NOT NULL ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT 1"
        waiting, linked = (self.db.execute(query, [project]).fetchone() for query in (first_waiting, last_linked))
        return bool(waiting and linked and waiting < linked)

    def unlink(self, project: str | None) -> None:
        """Forget the linking of one project, or of all. Effects stay."""
        for statement in ("UPDATE steps SET key = NULL", "DELETE FROM worlds", "DELETE FROM sheets"):
            self.db.execute(f"{statement} WHERE ?1 IS NULL OR project = ?1", [project])

    def unlinked(self, project: str) -> Iterator[tuple[Entry, str]]:
        """The project's waiting steps in order of time, each with its root."""
        query = "SELECT row FROM steps WHERE project = ? AND key IS NULL ORDER BY moment, session, arrival"
        for (row,) in self.db.execute(query, [project]).fetchall():
            entry, root = self.db.execute("SELECT entry, root FROM steps WHERE row = ?", [row]).fetchone()
            yield _ENTRY.validate_json(zlib.decompress(entry)), root

    def mark_linked(self, step: str, key: int, request: int | None) -> None:
        self.db.execute("UPDATE steps SET key = ?, request = ? WHERE id = ?", (key, request, step))

    def key_of(self, step: str) -> int | None:
        row = self.db.execute("SELECT key FROM steps WHERE id = ?", [step]).fetchone()
        return row[0] if row else None

    def whereabouts(self, step: str, project: str | None) -> tuple[int, str]:
        """A step's key and project. Raises `NotFound` unless it is in `project`, if that is given."""
        query = "SELECT key, project FROM steps WHERE id = ?1 AND (?2 IS NULL OR project = ?2)"
        if row := self.db.execute(query, (step, project)).fetchone():
            return row[0], row[1]
        raise NotFound(f"no step has the id {step!r}")

    @property
    def last_key(self) -> int:
        return int(self.setting("last key") or 0)

    def key_before(self, project: str, key: int, steps: int) -> int:
        """The key of the step that many before this one in its project, or 0."""
        query = "SELECT key FROM steps WHERE project = ? AND key <= ? ORDER BY key DESC LIMIT 1 OFFSET ?"
        return next((int(found) for (found,) in self.db.execute(query, (project, key, steps))), 0)

    def requests(self, steps: Iterable[str]) -> dict[str, str]:
        """For each step that has one, the id of the person's message behind it."""
        query = """SELECT step.id, asked.id FROM steps step JOIN steps asked ON asked.key = step.request
                   WHERE step.id IN (SELECT value FROM json_each(?))"""
        return dict(self.db.execute(query, [json.dumps(list(steps))]))

    def world(self, project: str) -> World:
        row = self.db.execute("SELECT world FROM worlds WHERE project = ?", [project]).fetchone()
        return _WORLD.validate_json(zlib.decompress(row[0])) if row else World()

    def keep_world(self, project: str, world: World) -> None:
        self.db.execute("REPLACE INTO worlds VALUES (?, ?)", (project, _packed(_WORLD.dump_json(world))))

    def keep_sheet(self, resource: int, step: int, changed: bool, project: str, sheet: Sheet) -> None:
        self.db.execute(
            """INSERT INTO sheets VALUES (?, ?, ?, ?, ?) ON CONFLICT (resource, step)
            DO UPDATE SET changed = max(changed, excluded.changed), sheet = excluded.sheet""",
            (resource, step, changed, project, _packed(json.dumps([sheet.lines, sheet.loose, sheet.whole]).encode())),
        )

    def sheet(self, resource: int, at: int | None = None) -> Sheet:
        """A resource's text now, or as it was at a step. Reads after that step count, until the next change."""
        query = """SELECT sheet FROM sheets WHERE resource = ?1 AND (?2 IS NULL OR step < coalesce(
            (SELECT min(step) FROM sheets WHERE resource = ?1 AND step > ?2 AND changed), 1e18))
            ORDER BY step DESC LIMIT 1"""
        if not (row := self.db.execute(query, (resource, at)).fetchone()):
            return Sheet()
        lines, loose, whole = json.loads(zlib.decompress(row[0]))
        return Sheet(_lines(lines), _lines(loose), whole)


def _lines(stored: list[tuple[str | None, list[int]]]) -> list[Line]:
    return [Line(text, tuple(origins)) for text, origins in stored]


def _packed(data: bytes) -> bytes:
    return zlib.compress(data, 1)
