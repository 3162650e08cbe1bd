"""Appends and reads one scope's records in SQLite."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.errors import GraphmemError
from graphmem.journal import migrations
from graphmem.journal.folding import Contradiction, news
from graphmem.record import Record, utc

_BUSY_SECONDS = 60


@dataclass
class Appended:
    """What became of a batch of records."""

    added: int = 0  # new steps
    completed: int = 0  # known steps that gained something, such as a late result
    rejected: dict[int, str] = field(default_factory=dict)  # index in the batch → why


class Beginning(NamedTuple):
    """Where a session began: all that is needed to infer its project."""

    session: str
    project: str  # as given, or ""
    cwd: str | None
    root: str | None
    repo: str | None


class News(NamedTuple):
    """What a reader has not seen yet."""

    sessions: set[str]  # those with new records
    steps: set[str]
    cursor: str
    start_over: bool  # the old cursor is void, and these are all the steps there are


class Journal:
    """One scope's view of the journal file. Safe across threads and processes."""

    def __init__(self, file: Path, scope: str, packs: Path | None = None) -> None:
        self.file, self.scope, self.packs = file, scope, packs
        self._lock = threading.RLock()
        with self._errors():
            self._db = sqlite3.connect(file, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            if not migrations.is_current(self._db, str(file)):
                with self._transaction():
                    migrations.migrate(self._db)
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def append(self, records: Sequence[Record]) -> Appended:
        """Store what is new in the records, all or nothing. Each has an id, and a step's first also a session."""
        result = Appended()
        with self._transaction():
            now = datetime.now(UTC)
            steps = {step["id"]: step for step in self.steps(ids={record["id"] for record in records})}
            known, rows = set(steps), dict[str, Record]()
            for index, record in enumerate(map(_as_stored, records)):
                step_id = record["id"]
                if step_id in steps:
                    try:
                        added = news(steps[step_id], record)
                    except Contradiction as contradiction:
                        result.rejected[index] = str(contradiction)
                        continue
                elif "session" in record and ("role" in record or "tool" in record):
                    added = record | {"recorded": record.get("recorded") or utc(now + timedelta(microseconds=index))}
                else:
                    result.rejected[index] = "it completes a step that is not recorded"
                    continue
                if added:
                    steps[step_id] = steps.get(step_id, Record()) | added
                    rows[step_id] = rows.get(step_id, Record()) | added
            self._insert((steps[step_id], added) for step_id, added in rows.items())
        result.completed = len(rows.keys() & known)
        result.added = len(rows) - result.completed
        return result

    def steps(self, *, ids: Iterable[str] | None = None, session: str | None = None) -> list[Record]:
        """Folded steps in order of arrival: those with these ids, those of a session, or all."""
        query, values = "SELECT id, body FROM records WHERE scope = ? AND kind = 'step'", [self.scope]
        if ids is not None:
            query += " AND id IN (SELECT value FROM json_each(?))"
            values.append(json.dumps(list(ids)))
        if session is not None:
            query += " AND session = ?"
            values.append(session)
        folded: dict[str, Record] = {}
        for step_id, body in self._rows(query + " ORDER BY +position", values):
            folded.setdefault(step_id, {"id": step_id}).update(json.loads(body))
        return list(folded.values())

    def beginnings(self) -> list[Beginning]:
        query = "SELECT session, project, cwd, root, repo FROM beginnings WHERE scope = ?"
        return [Beginning(*row) for row in self._rows(query, [self.scope])]

    def since(self, cursor: str | None) -> News:
        """The steps that have records after the cursor. A cursor is opaque, and None stands before everything."""
        [(identity,)] = self._rows("SELECT id FROM identity", [])
        issuer, _, position = (cursor or "").partition(":")
        after = int(position) if issuer == identity else 0
        query = "SELECT position, id, session FROM records WHERE position > ? AND +scope = ? AND +kind = 'step'"
        rows = self._rows(query, [after, self.scope])
        last = max((row[0] for row in rows), default=after)
        return News({row[2] for row in rows}, {row[1] for row in rows}, f"{identity}:{last}", issuer != identity)

    def _insert(self, steps: Iterable[tuple[Record, Record]]) -> None:
        """Append each (whole step, the part of it that is new)."""
        for step, added in steps:
            self._db.execute(
                "INSERT INTO records (scope, kind, id, session, body) VALUES (?, 'step', ?, ?, ?)",
                (self.scope, step["id"], step["session"], json.dumps(added, ensure_ascii=False)),
            )
            if "cwd" in step or "root" in step or "repo" in step:
                when = step.get("time", step["recorded"])
                place = step.get("cwd"), step.get("root"), step.get("repo")
                self._db.execute(
                    """INSERT INTO beginnings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scope, session, project)
                    DO UPDATE SET time = excluded.time, cwd = excluded.cwd, root = excluded.root, repo = excluded.repo
                    WHERE excluded.time < time""",
                    (self.scope, step["session"], step.get("project", ""), when, *place),
                )

    def _rows(self, query: str, values: Sequence[object]) -> list[Any]:
        with self._lock, self._errors():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._errors():
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:  # commits, or rolls back on any exception
                yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise GraphmemError(f"{self.file}: {error}") from error


def _as_stored(record: Record) -> Record:
    """The record as it will read back: plain JSON, without the half characters that UTF-8 cannot hold."""
    stored: Record = json.loads(json.dumps(record, ensure_ascii=False, default=str).encode(errors="replace"))
    return stored
