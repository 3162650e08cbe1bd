"""Appends, reads and erases one scope's records."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from graphmem.errors import BadInput
from graphmem.journal import limits, tombstones
from graphmem.journal.database import PATIENCE, Database
from graphmem.journal.folding import Contradiction, news
from graphmem.journal.redaction import redactor
from graphmem.record import CALLS, Record, mark_of, utc

_AMONG = "IN (SELECT value FROM json_each(?))"
_OTHER_KINDS = ", ".join(map(repr, ("tombstone", *CALLS)))
_AFTER = "FROM records WHERE position > ? AND +scope = ? AND +kind = 'step'"
_PAGE = 200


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

    def __init__(self, file: Path, scope: str, packs: Path | None = None, patience: float = PATIENCE) -> None:
        self.file, self.scope, self.packs = file, scope, packs
        self.folder = file.parent  # for all that stays on this machine
        self._db = Database(file, patience)

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Keeps other writers out between a read and the append that depends on it."""
        return self._db.transaction()

    def as_stored(self, record: Record) -> Record:
        """The record as it will read back: plain JSON, redacted, within the limits. Raises `BadInput` if it cannot."""
        try:  # UTF-8 cannot hold half a character
            text = json.dumps(record, ensure_ascii=False, default=str).encode(errors="replace")
            return limits.within_limits(self._redact(json.loads(text, parse_constant=str)))
        except RecursionError:
            raise BadInput(limits.TOO_DEEP) from None
        except (TypeError, ValueError) as error:
            raise error if isinstance(error, BadInput) else BadInput(f"not JSON: {error}") from None

    def append(self, records: Sequence[Record], *, imported: bool = False) -> Appended:
        """Store what is new in the records, all or nothing. Each has an id, and a step's first also a session.

        Records that are `imported` are dropped if their step or session was forgotten.
        """
        result, prepared = Appended(), dict[int, Record]()
        _ = self._redact  # a bad pack fails the call, and is not blamed on a record
        for index, record in enumerate(records):
            try:
                prepared[index] = self.as_stored(record)
            except BadInput as error:
                result.rejected[index] = str(error)
        with self.transaction():
            prepared = self._unforgotten(prepared) if imported else prepared
            steps = {step["id"]: step for step in self.steps(ids={record["id"] for record in prepared.values()})}
            known, rows, now = set(steps), dict[str, Record](), datetime.now(UTC)
            for index, record in prepared.items():
                try:
                    added = _news(steps.get(record["id"]), record, now + timedelta(microseconds=index))
                except Contradiction as contradiction:
                    result.rejected[index] = str(contradiction)
                    continue
                if added:
                    steps[record["id"]] = steps.get(record["id"], Record()) | added
                    rows[record["id"]] = rows.get(record["id"], Record()) | added
            for step_id, added in rows.items():
                self._insert(steps[step_id], added)
        result.completed = len(rows.keys() & known)
        result.added = sum("kind" not in row for row in rows.values()) - result.completed
        return result

    def steps(self, *, ids: Iterable[str] | None = None, session: str | None = None) -> list[Record]:
        """Folded steps in order of arrival: those with these ids, those of a session, or all."""
        condition, values = "kind = 'step'", []
        if ids is not None:
            condition += f" AND id {_AMONG}"
            values.append(json.dumps(list(ids)))
        if session is not None:
            condition = f"{'+' * (ids is None)}{condition} AND session = ?"  # + keeps SQLite off that index
            values.append(session)
        return self._folded(condition, *values)

    def calls(self, *kinds: str) -> list[Record]:
        """The records of these kinds, in order of arrival."""
        return self._folded(f"kind {_AMONG}", json.dumps(kinds))

    def outline(self, session: str, limit: int = -1) -> list[Record]:
        """A session's first steps in order of arrival, each with its `mark`. A forgotten one is a tombstone."""
        query = (
            "SELECT id FROM records WHERE scope = ? AND session IN (?, ?) GROUP BY +id ORDER BY min(position) LIMIT ?"
        )
        ids = [id for (id,) in self._db.run(query, self.scope, session, tombstones.session_key(session), limit)]
        return [record if "kind" in record else record | {"mark": mark_of(record)} for record in self._records(ids)]

    def everything(self) -> Iterator[Record]:
        """Steps and tombstones in order of arrival, except that no tombstone comes before a step it would stop."""
        query = "SELECT id, session FROM records WHERE scope = ? GROUP BY kind, id ORDER BY min(position)"
        rows = self._db.run(query, self.scope)
        in_use = {tombstones.step_key(id) for id, _ in rows}
        ids = [id for id, _ in sorted(rows, key=lambda row: row[1] is None or row[0] in in_use)]
        for start in range(0, len(ids), _PAGE):
            yield from self._records(ids[start : start + _PAGE])

    def field(self, session: str, name: str) -> dict[str, str]:
        """One field of a session's steps, by id, for those that have it."""
        query = """SELECT id, json_extract(body, ?) AS found FROM records
            WHERE scope = ? AND session = ? AND found IS NOT NULL ORDER BY +position"""
        return dict(self._db.run(query, f"$.{name}", self.scope, session))

    def sessions_among(self, names: list[str]) -> set[str]:
        """The names that a session has, or had until it was forgotten."""
        spellings = {spelling: name for name in names for spelling in (name, tombstones.session_key(name))}
        query = f"SELECT DISTINCT session FROM records WHERE scope = ? AND session {_AMONG}"
        return {spellings[found] for (found,) in self._db.run(query, self.scope, json.dumps(list(spellings)))}

    def sessions_of(self, ids: Iterable[str]) -> set[str]:
        query = f"SELECT DISTINCT +session FROM records WHERE scope = ? AND kind = 'step' AND id {_AMONG}"
        return {session for (session,) in self._db.run(query, self.scope, json.dumps(list(ids)))}

    def census(self) -> tuple[int, int, str | None]:
        """How many steps and sessions there are, and when the last step that a hook told of was recorded."""
        query = """SELECT count(DISTINCT id), count(DISTINCT session), max(json_extract(body, '$.recorded'))
            FILTER (WHERE id IN (SELECT id FROM records WHERE scope = ?1 AND json_extract(body, '$.via') IS NOT NULL))
            FROM records WHERE scope = ?1 AND kind = 'step'"""
        [(steps, sessions, last_hook)] = self._db.run(query, self.scope)
        return steps, sessions, last_hook

    def beginnings(self) -> list[Beginning]:
        query = "SELECT session, project, cwd, root, repo FROM beginnings WHERE scope = ?"
        return [Beginning(*row) for row in self._db.run(query, self.scope)]

    def since(self, cursor: str | None, limit: int | None = None) -> News:
        """The steps that have records after the cursor, or the next so many records of them.

        A cursor is opaque, and None stands before everything.
        """
        identity, after = self._position(cursor)
        query = f"SELECT position, id, session {_AFTER} ORDER BY position LIMIT ?"
        rows = self._db.run(query, after or 0, self.scope, -1 if limit is None else limit)
        last = rows[-1][0] if rows else after or 0
        return News({row[2] for row in rows}, {row[1] for row in rows}, f"{identity}:{last}", after is None)

    def count_since(self, cursor: str | None) -> int:
        """How many records `since` has yet to tell of."""
        [(count,)] = self._db.run(f"SELECT count(*) {_AFTER}", self._position(cursor)[1] or 0, self.scope)
        return int(count)

    def imports(self, files: Iterable[str]) -> dict[str, str]:
        """What `note_imports` was last told of each of these files."""
        query = f"SELECT file, note FROM imports WHERE scope = ? AND file {_AMONG}"
        return dict(self._db.run(query, self.scope, json.dumps(list(files))))

    def note_imports(self, notes: dict[str, str]) -> None:
        if notes:
            query = "INSERT OR REPLACE INTO imports SELECT ?, key, value FROM json_each(?)"
            self._db.run(query, self.scope, json.dumps(notes))

    def erase(self, *, session: str | None, step: str | None) -> int:
        """Put tombstones in place of a session's steps, or of one. Returns how many. Their text stays until `scrub`."""
        with self.transaction():
            if not (steps := self.steps(session=session, ids=None if step is None else [step])):
                return 0
            rows = "FROM records WHERE scope = ? AND kind = 'step' AND id = ?"
            for erased in steps:
                [(position,)] = self._db.run(f"SELECT min(position) {rows}", self.scope, erased["id"])
                self._db.run(f"DELETE {rows}", self.scope, erased["id"])
                self._insert(tombstone := tombstones.of_step(erased), tombstone, position)
                if tombstones.may_have_twin(erased):
                    self.append([tombstones.of_twin(erased)], imported=True)
            if session is not None:
                self._insert(tombstone := tombstones.of_session(session), tombstone)
            self._db.run("DELETE FROM beginnings WHERE scope = ? AND session = ?", self.scope, steps[0]["session"])
            for survivor in self.steps(session=steps[0]["session"]):
                self._note_beginning(survivor)
            self._db.run("DELETE FROM imports WHERE scope = ?", self.scope)  # a note may quote an id
            self._db.run("INSERT INTO erasures VALUES (?)", self.scope)
        return len(steps)

    def erase_calls(self, ids: Iterable[str]) -> None:
        """Put tombstones in place of calls to `remember`. Their text stays until `scrub`."""
        with self.transaction():
            for call in self._folded(f"kind = 'fact' AND id {_AMONG}", json.dumps(list(ids))):
                self._db.run("DELETE FROM records WHERE scope = ? AND kind = 'fact' AND id = ?", self.scope, call["id"])
                self._insert(tombstone := Record(kind="tombstone", id=tombstones.step_key(call["id"])), tombstone)
                self._db.run("INSERT INTO erasures VALUES (?)", self.scope)

    def tombstoned(self, keys: Iterable[str]) -> set[str]:
        """The keys that a tombstone has, or a call: either is stored only once."""
        query = f"SELECT id FROM records WHERE scope = ? AND kind IN ({_OTHER_KINDS}) AND id {_AMONG}"
        return {key for (key,) in self._db.run(query, self.scope, json.dumps(list(keys)))}

    def scrub(self) -> None:
        """Clear erased text from the journal's files."""
        self._db.scrub()

    @cached_property
    def _redact(self) -> Callable[[Record], Record]:
        return redactor(self.packs)

    def _position(self, cursor: str | None) -> tuple[str, int | None]:
        """What this journal's cursors begin with, and where this one stands, unless it is void."""
        query = "SELECT id || '.' || (SELECT count(*) FROM erasures WHERE scope = ?) FROM identity"
        [(identity,)] = self._db.run(query, self.scope)
        issuer, _, position = (cursor or "").partition(":")
        return identity, int(position) if issuer == identity else None

    def _unforgotten(self, records: dict[int, Record]) -> dict[int, Record]:
        keys = {index: tombstones.keys_against(record) for index, record in records.items()}
        forgotten = self.tombstoned(set().union(*keys.values()))
        return {index: record for index, record in records.items() if forgotten.isdisjoint(keys[index])}

    def _records(self, ids: list[str]) -> list[Record]:
        found = self._folded(f"kind IN ('step', {_OTHER_KINDS}) AND id {_AMONG}", json.dumps(ids))
        order = {id: place for place, id in enumerate(ids)}
        return sorted(found, key=lambda record: order[record["id"]])

    def _folded(self, condition: str, *values: object) -> list[Record]:
        folded: dict[str, Record] = {}
        query = f"SELECT id, body FROM records WHERE scope = ? AND {condition} ORDER BY +position"
        for step_id, body in self._db.run(query, self.scope, *values):
            folded.setdefault(step_id, {"id": step_id}).update(json.loads(body))
        return list(folded.values())

    def _insert(self, whole: Record, added: Record, position: int | None = None) -> None:
        """Append the part of a step that is new, or a tombstone."""
        row = whole.get("kind", "step"), whole["id"], whole.get("session"), json.dumps(added, ensure_ascii=False)
        self._db.run("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", position, self.scope, *row)
        self._note_beginning(whole)

    def _note_beginning(self, step: Record) -> None:
        if any(place := (step.get("cwd"), step.get("root"), step.get("repo"))):
            self._db.run(
                """INSERT INTO beginnings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scope, session, project)
                DO UPDATE SET time = excluded.time, cwd = excluded.cwd, root = excluded.root, repo = excluded.repo
                WHERE excluded.time < time""",
                *(self.scope, step["session"], step.get("project", ""), step.get("time", step["recorded"]), *place),
            )


def _news(known: Record | None, record: Record, now: datetime) -> Record:
    """What a record adds to the journal: all of it if its id is new."""
    if known:
        return Record() if "kind" in record else news(known, record)
    if "kind" in record:
        return record
    if "\0" in record["id"]:  # SQLite's JSON functions would cut it short
        raise Contradiction("its id holds a NUL character")
    if "session" not in record or not record.keys() & {"role", "tool"}:
        raise Contradiction("it completes a step that is not recorded")
    return record | {"recorded": record.get("recorded") or utc(now)}
