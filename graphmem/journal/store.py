"""Appends, reads and erases one scope's records, in SQLite or PostgreSQL."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

from graphmem.errors import BadInput, GraphmemError
from graphmem.journal import limits, tombstones
from graphmem.journal.database import PATIENCE, Database, encodable
from graphmem.journal.folding import Contradiction, news
from graphmem.journal.redaction import redactor
from graphmem.journal.server import Server
from graphmem.journal.sqlite import SQLite
from graphmem.record import CALLS, Record, mark_of, opaque_id, utc

_OTHER_KINDS = ", ".join(map(repr, ("tombstone", *CALLS)))
_BY_KIND = "+position > 0"  # true of all, and lets PostgreSQL use its index of kinds
_AFTER = f"FROM records WHERE scope = ? AND kind = 'step' AND position > ? AND {_BY_KIND}"
_ERA = "(SELECT id FROM identity) || '.' || (SELECT count(*) FROM erasures WHERE scope = ?)"  # an erasure ends one
_INSERT = "INSERT INTO records (scope, kind, id, session, body) VALUES (?, ?, ?, ?, ?)"
_NOTE_BEGINNING = """INSERT INTO beginnings
    VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM beginnings WHERE scope = ?))
    ON CONFLICT (scope, session, project) DO UPDATE
    SET time = excluded.time, cwd = excluded.cwd, root = excluded.root, repo = excluded.repo,
    revision = excluded.revision WHERE excluded.time < beginnings.time"""
_NO_LIMIT = 2**62
_PAGE = 200
_dump = json.JSONEncoder(ensure_ascii=False, default=str).encode
_load = json.JSONDecoder(parse_constant=str).decode


@dataclass
class Appended:
    """What became of a batch of records."""

    added: int = 0  # new steps
    completed: int = 0  # known steps that gained something, such as a late result
    rejected: dict[int, str] = field(default_factory=dict)  # index in the batch → why
    stored: dict[int, Record] = field(default_factory=dict, compare=False)  # index → its whole step, as it then read


class Beginning(NamedTuple):
    """Where a session began: all that is needed to infer its project."""

    session: str
    project: str  # as given, or ""
    cwd: str | None
    root: str | None
    repo: str | None


class Beginnings(NamedTuple):
    """Those that are new or have moved."""

    beginnings: list[Beginning]
    cursor: str
    start_over: bool


class News(NamedTuple):
    """What a reader has not seen yet."""

    sessions: set[str]  # those with new records
    steps: set[str]
    cursor: str
    start_over: bool  # the old cursor is void, and these are all the steps there are


class Journal:
    """One scope's view of the journal. Safe across threads, processes and forks."""

    def __init__(
        self,
        place: Path | Server,
        scope: str,
        packs: Path | None = None,
        patience: float = PATIENCE,
        create: bool = True,
    ) -> None:
        self.server = place if isinstance(place, Server) else None
        self.file = (
            place.folder / "server" if isinstance(place, Server) else place
        )  # the journal, or a note of where it is
        self.folder = self.file.parent  # for all that stays on this machine
        self.scope, self.packs = scope, packs
        self._db = _on_server(self.server, scope, patience, create) if self.server else SQLite(self.file, patience)

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Keeps other writers out between a read and the append that depends on it."""
        return self._db.transaction()

    def as_stored(self, record: Record) -> Record:
        """The record as it will read back: plain JSON, redacted, within the limits. Raises `BadInput` if it cannot."""
        try:
            plain = cast(Record, {name: _as_json(value) for name, value in record.items()})
            return limits.within_limits(self._redact(plain))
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
                prepared[index] = limits.with_short_names(self.as_stored(record), self._db.LONGEST_NAME)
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
                result.stored[index] = steps[record["id"]]
            self._db.run_many(_INSERT, [self._row(steps[step_id], added) for step_id, added in rows.items()])
            self._note_beginnings(steps[step_id] for step_id in rows)
        result.completed = len(rows.keys() & known)
        result.added = sum("kind" not in row for row in rows.values()) - result.completed
        return result

    def steps(self, *, ids: Iterable[str] | None = None, session: str | None = None) -> list[Record]:
        """Folded steps in order of arrival: those with these ids, those of a session, or all."""
        if ids is not None:
            found = self._folded("kind = 'step' AND id IN ?", list(ids))
            return found if session is None else [step for step in found if step["session"] == session]
        if session is not None:
            return self._folded("+kind = 'step' AND session = ?", session)
        return self._folded(f"kind = 'step' AND {_BY_KIND}")

    def calls(self, *kinds: str) -> list[Record]:
        """The records of these kinds, in order of arrival."""
        return self._folded(f"kind IN ? AND {_BY_KIND}", list(kinds))

    def outline(self, session: str, limit: int = -1) -> list[Record]:
        """A session's first steps in order of arrival, each with its `mark`. A forgotten one is a tombstone."""
        query = (
            "SELECT id FROM records WHERE scope = ? AND session IN (?, ?) GROUP BY +id ORDER BY min(position) LIMIT ?"
        )
        rows = self._db.run(
            query, self.scope, session, tombstones.session_key(session), _NO_LIMIT if limit < 0 else limit
        )
        records = self._records([id for (id,) in rows])
        return [record if "kind" in record else record | {"mark": mark_of(record)} for record in records]

    def everything(self) -> Iterator[Record]:
        """Steps and tombstones in order of arrival, except that no tombstone comes before a step it would stop."""
        query = "SELECT id, min(session) FROM records WHERE scope = ? GROUP BY kind, id ORDER BY min(position)"
        rows = self._db.run(query, self.scope)
        in_use = {tombstones.step_key(id) for id, _ in rows}
        ids = [id for id, _ in sorted(rows, key=lambda row: row[1] is None or row[0] in in_use)]
        for start in range(0, len(ids), _PAGE):
            yield from self._records(ids[start : start + _PAGE])

    def field(self, session: str, name: str) -> dict[str, str]:
        """One field of a session's steps, by id, for those that have it."""
        parts: list[Any] = self._folded(f"session = ? AND {self._db.FIND}(body, ?) > 0", session, f'"{name}": ')
        return {part["id"]: part[name] for part in parts if name in part}

    def sessions_among(self, names: list[str]) -> set[str]:
        """The names that a session has, or had until it was forgotten."""
        spellings = {spelling: name for name in names for spelling in (name, tombstones.session_key(name))}
        query = "SELECT DISTINCT session FROM records WHERE scope = ? AND session IN ?"
        return {spellings[found] for (found,) in self._db.run(query, self.scope, list(spellings))}

    def sessions_of(self, ids: Iterable[str]) -> set[str]:
        query = "SELECT DISTINCT +session FROM records WHERE scope = ? AND kind = 'step' AND id IN ?"
        return {session for (session,) in self._db.run(query, self.scope, list(ids))}

    def census(self) -> tuple[int, int, str | None]:
        """How many steps and sessions there are, and when the last step that a hook told of was recorded."""
        [(steps, sessions)] = self._db.run(
            f"SELECT count(DISTINCT id), count(DISTINCT session) {_AFTER}", self.scope, 0
        )
        query = f"SELECT id {_AFTER} AND {self._db.FIND}(body, ?) > 0 ORDER BY position DESC LIMIT ?"
        latest = self.steps(ids=[id for (id,) in self._db.run(query, self.scope, 0, '"via": ', 10 * _PAGE)])
        return steps, sessions, max((step["recorded"] for step in latest if "via" in step), default=None)

    def beginnings(self) -> list[Beginning]:
        return self.beginnings_since(None).beginnings

    def beginnings_since(self, cursor: str | None) -> Beginnings:
        """Its cursors are not those of `since`, and are not to be kept."""
        issuer, _, revision = (cursor or ":0").partition(":")
        query = f"""SELECT era, revision, session, project, cwd, root, repo FROM (SELECT {_ERA} AS era) AS now
            LEFT JOIN beginnings ON scope = ? AND revision > ?"""
        rows = self._db.run(query, self.scope, self.scope, int(revision))
        if cursor and issuer != rows[0][0]:
            return self.beginnings_since(None)
        latest = max(row[1] or int(revision) for row in rows)
        return Beginnings([Beginning(*row[2:]) for row in rows if row[1]], f"{rows[0][0]}:{latest}", not cursor)

    def since(self, cursor: str | None, limit: int | None = None) -> News:
        """The steps that have records after the cursor, or the next so many records of them.

        A cursor is opaque, and None stands before everything.
        """
        era, after = self._position(cursor)
        query = f"SELECT position, id, session {_AFTER} ORDER BY position LIMIT ?"
        rows = self._db.run(query, self.scope, after or 0, _NO_LIMIT if limit is None else limit)
        if rows:
            cursor = f"{era}:{rows[-1][0]}:{opaque_id(rows[-1][1])}"
        elif cursor is None or after is None:
            cursor = f"{era}:0:"
        return News({row[2] for row in rows}, {row[1] for row in rows}, cursor, after is None)

    def count_since(self, cursor: str | None) -> int:
        """How many records `since` has yet to tell of."""
        [(count,)] = self._db.run(f"SELECT count(*) {_AFTER}", self.scope, self._position(cursor)[1] or 0)
        return int(count)

    def imports(self, files: Iterable[str]) -> dict[str, str]:
        """What `note_imports` was last told of each of these files."""
        return dict(
            self._db.run("SELECT file, note FROM imports WHERE scope = ? AND file IN ?", self.scope, list(files))
        )

    def note_imports(self, notes: dict[str, str]) -> None:
        if notes:
            query = "INSERT INTO imports VALUES (?, ?, ?) ON CONFLICT (scope, file) DO UPDATE SET note = excluded.note"
            with self.transaction():
                self._db.run_many(query, [(self.scope, *note) for note in notes.items()])

    def erase(self, *, session: str | None, step: str | None) -> int:
        """Put tombstones in place of a session's steps, or of one, and of the other records that name them.

        Returns how many steps that was. Their text stays until `scrub`.
        """
        with self.transaction():
            if not (steps := self.steps(session=session, ids=None if step is None else [step])):
                return 0
            ids = {erased["id"] for erased in steps}
            self._bury(steps, tombstones.of_step)
            self._bury([call for call in self._all_calls() if ids & tombstones.named_by(call)], tombstones.of_call)
            self.append(
                [tombstones.of_twin(erased) for erased in filter(tombstones.may_have_twin, steps)], imported=True
            )
            if session is not None:
                self._db.run_many(_INSERT, [self._row(tombstone := tombstones.of_session(session), tombstone)])
            self._db.run("DELETE FROM beginnings WHERE scope = ? AND session = ?", self.scope, steps[0]["session"])
            self._note_beginnings(self.steps(session=steps[0]["session"]))
            self._db.run("DELETE FROM imports WHERE scope = ?", self.scope)  # a note may quote an id
            self._note_erasure()
        return len(steps)

    def erase_calls(self, ids: Iterable[str]) -> None:
        """Put tombstones in place of calls to `remember`. Their text stays until `scrub`."""
        with self.transaction():
            if calls := self._folded("kind = 'fact' AND id IN ?", list(ids)):
                self._bury(calls, tombstones.of_call)
                self._note_erasure()

    def tombstoned(self, keys: Iterable[str]) -> set[str]:
        """The keys that a tombstone has, or a call: either is stored only once."""
        query = f"SELECT id FROM records WHERE scope = ? AND kind IN ({_OTHER_KINDS}) AND id IN ?"
        return {key for (key,) in self._db.run(query, self.scope, list(keys))}

    def scrub(self) -> None:
        """Clear erased text from the journal's files, if any may be left there, in any scope."""
        if erasures := [erasure for (erasure,) in self._db.run("SELECT erasure FROM unscrubbed")]:
            self._db.scrub()
            with self.transaction():
                self._db.run("DELETE FROM unscrubbed WHERE erasure IN ?", erasures)

    def copy_to(self, file: Path) -> None:
        """Write every scope to a new SQLite journal."""
        self._db.copy_to(file)

    @cached_property
    def _redact(self) -> Callable[[Record], Record]:
        return redactor(self.packs)

    def _position(self, cursor: str | None) -> tuple[str, int | None]:
        """What this journal's cursors begin with, and where this one stands, unless it is void.

        A cursor also names its record. After a power cut, or a restore from backup, another may be in that position.
        """
        issuer, position, seen = [*(cursor or ":0").split(":"), ""][:3]
        query = f"SELECT {_ERA}, (SELECT id FROM records WHERE scope = ? AND position = ?)"
        [(era, step)] = self._db.run(query, self.scope, self.scope, int(position))
        return era, int(position) if issuer == era and (position == "0" or seen == opaque_id(step)) else None

    def _unforgotten(self, records: dict[int, Record]) -> dict[int, Record]:
        query = f"SELECT min(position) FROM records WHERE scope = ? AND kind = 'tombstone' AND {_BY_KIND}"
        if self._db.run(query, self.scope) == [(None,)]:  # which spares two hashes a record
            keys = {index: {record["id"]} if "kind" in record else set() for index, record in records.items()}
        else:
            keys = {index: tombstones.keys_against(record) for index, record in records.items()}
            for index, record in records.items():  # an id that is in use again was not forgotten
                if record.get("kind") not in (None, *tombstones.ABOUT_FACTS) and (named := tombstones.named_by(record)):
                    keys[index] |= set(map(tombstones.step_key, named - {step["id"] for step in self.steps(ids=named)}))
        forgotten = self.tombstoned(set().union(*keys.values()))
        return {index: record for index, record in records.items() if forgotten.isdisjoint(keys[index])}

    def _all_calls(self) -> Iterator[Record]:
        """Every record that is neither a step nor a tombstone, of whatever kind. They may be large."""
        query = "SELECT kind, id FROM records WHERE scope = ? AND kind NOT IN ('step', 'tombstone')"
        rows = iter(self._db.run(query, self.scope))
        while page := list(islice(rows, _PAGE)):
            yield from self._folded("kind IN ? AND id IN ?", *(list(set(column)) for column in zip(*page, strict=True)))

    def _bury(self, records: list[Record], tombstone_of: Callable[[Record], Record]) -> None:
        """Each tombstone takes the position of the first part of its record."""
        named = [(self.scope, record.get("kind", "step"), record["id"]) for record in records]
        parts = "FROM records WHERE scope = ? AND kind = ? AND id = ?"
        query = f"""UPDATE records SET kind = ?, id = ?, session = ?, body = ?
            WHERE scope = ? AND position = (SELECT min(+position) {parts})"""
        rows = [self._row(tombstone, tombstone)[1:] for tombstone in map(tombstone_of, records)]
        self._db.run_many(query, [(*row, self.scope, *name) for row, name in zip(rows, named, strict=True)])
        self._db.run_many(f"DELETE {parts}", named)

    def _note_erasure(self) -> None:
        self._db.run("INSERT INTO erasures VALUES (?)", self.scope)
        self._db.run("INSERT INTO unscrubbed VALUES (?)", os.urandom(8).hex())

    def _records(self, ids: list[str]) -> list[Record]:
        found = self._folded(f"kind IN ('step', {_OTHER_KINDS}) AND id IN ?", ids)
        order = {id: place for place, id in enumerate(ids)}
        return sorted(found, key=lambda record: order[record["id"]])

    def _folded(self, condition: str, *values: object) -> list[Record]:
        folded: dict[str, Record] = {}
        query = f"SELECT position, id, body FROM records WHERE scope = ? AND {condition}"
        for position, step_id, body in sorted(self._db.run(query, self.scope, *values)):
            try:
                folded.setdefault(step_id, {"id": step_id}).update(json.loads(body))
            except (TypeError, ValueError):
                raise GraphmemError(f"{self._db.name}: record {position} is damaged: restore a backup") from None
        return list(folded.values())

    def _row(self, whole: Record, added: Record) -> tuple[object, ...]:
        """For the part of a step that is new, or a tombstone."""
        return self.scope, whole.get("kind", "step"), whole["id"], whole.get("session"), _dump(added)

    def _note_beginnings(self, steps: Iterable[Record]) -> None:
        earliest: dict[tuple[str, str], tuple[str, str | None, str | None, str | None]] = {}
        for step in steps:
            if "kind" not in step and any(place := (step.get("cwd"), step.get("root"), step.get("repo"))):
                key, time = (step["session"], step.get("project", "")), step.get("time", step["recorded"])
                if key not in earliest or time < earliest[key][0]:
                    earliest[key] = time, *place
        self._db.run_many(_NOTE_BEGINNING, [(self.scope, *key, *first, self.scope) for key, first in earliest.items()])


def _on_server(server: Server, scope: str, patience: float, create: bool) -> Database:
    try:
        from graphmem.journal.postgres import PostgreSQL
    except ImportError as error:
        raise GraphmemError(f"{server} needs psycopg: pip install 'graphmem[postgres]'") from error
    return PostgreSQL(server, scope, patience, create)


def _as_json(value: object) -> object:
    return encodable(value) if type(value) is str else _load(str(encodable(_dump(value))))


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
