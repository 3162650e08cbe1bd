"""`Journal`: the one way to a scope's records, in SQLite or PostgreSQL."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from pathlib import Path
from typing import Any, Self

from graphmem.errors import BadInput, GraphmemError
from graphmem.journal import cleaning, cursors, erasure, tombstones
from graphmem.journal.appending import Appended, Appender, as_stored
from graphmem.journal.backends.database import PATIENCE, JournalDatabase, encodable
from graphmem.journal.backends.server import Server
from graphmem.journal.backends.sqlite import SQLite
from graphmem.journal.beginnings import Beginning, Beginnings, beginnings_since
from graphmem.journal.copies import Copies
from graphmem.journal.forgotten_lines import ForgottenLines
from graphmem.journal.owners import limited_to, owner_key, user_name
from graphmem.journal.rows import BY_KIND, NO_LIMIT, PAGE, Rows, as_json
from graphmem.journal.secrets import Secrets
from graphmem.record import CALLS, Record, mark_of, opaque_id

__all__ = ["Appended", "Beginning", "Journal"]

VIEW_LOCKS = 64


class Journal:
    """One scope's view of the journal. Safe across threads, processes and forks.

    With no `user` it is the operator's, and reads everything. `of_user` gives one that reads only that user's records
    and nobody's. Reads go through `_db` and `_rows`, which keep to that. `_every_row` is for writing and erasing.
    """

    user: str | None = None
    starting_folder: Path | None = None  # derived from some of the same records, with cursors that hold here too

    def __init__(
        self,
        place: Path | Server,
        scope: str,
        packs: Path | None = None,
        patience: float = PATIENCE,
        create: bool = True,
    ) -> None:
        self.scope, self.packs = str(scope), packs
        if scope is None or encodable(self.scope) != self.scope:  # or two tenants could end up with one name
            raise BadInput(f"{scope!r} cannot be the name of a scope")
        self.server = place if isinstance(place, Server) else None
        # The journal or, for one on a server, a note that says which.
        self.file = place.folder / "server" if isinstance(place, Server) else place
        self.folder = self.file.parent  # for all that stays on this machine
        self._db = _on_server(self.server, self.scope, patience, create) if self.server else SQLite(self.file, patience)
        self._rows = self._every_row = Rows(self._db, self.scope)
        self.secrets, self.copies = Secrets(self._rows, packs), Copies(self._rows)
        self.whole: Journal = self  # the operator's, which owns the connection

    def close(self) -> None:
        if self.whole is self:
            self._db.close()

    def of_user(self, user: object) -> Self:
        """Return the journal as one user reads and writes it, on the same connection. None changes nothing."""
        if user is None or (name := user_name(user)) == self.user:
            return self
        if self.user is not None:
            raise BadInput(f"this memory is kept to the user {self.user!r}, and cannot act for another")
        limited = copy(self)
        limited.user, limited._db = name, limited_to(self._db, None, name)
        limited._rows = Rows(limited._db, self.scope)
        return limited

    @property
    def derived_folder(self) -> Path:
        """Where everything that is derived from this journal's reads is kept."""
        if self.user is None:
            return self.folder / "derived" / opaque_id(self.scope)
        return self.view_folder(owner_key(self.user))

    def view_folder(self, key: str) -> Path:
        # A folder's lock is named by what precedes the dot, so any number of users share a few lock files.
        return self.views_folder / f"{zlib.crc32(key.encode()) % VIEW_LOCKS}.{key}"

    @property
    def views_folder(self) -> Path:
        """Holds the derived folders that each hold a part of the scope: a user's, or one project's."""
        return self.folder / "derived" / f"{opaque_id(self.scope)}-views"

    def name_from(self, *parts: object) -> str:
        """Return an id that is the same whenever the parts are, but differs from user to user."""
        return opaque_id(*parts) if self.user is None else opaque_id(*parts, self.user)

    def has_users(self) -> bool:
        """Return whether any record in the scope is a user's."""
        query = f"SELECT 1 FROM records WHERE owner >= '0' AND +scope = ? AND {BY_KIND} LIMIT 1"
        return bool(self._every_row.db.run(query, self.scope))

    def transaction(self) -> AbstractContextManager[None]:
        """Keep other writers out between a read and the append that depends on it."""
        return self._db.transaction()

    def as_stored(self, record: Record) -> Record:
        """Return the record as plain JSON, redacted and within the limits, or raise `BadInput`. Nothing is stored."""
        return as_stored(record, self.secrets)

    def redacted(self, text: str) -> str:
        """Return a text without what the rules find, or what the scope's sessions lately showed to be secret."""
        return self.secrets.redacted({"text": text})["text"]

    def append(self, records: Sequence[Record], *, imported: bool = False) -> Appended:
        """Store what is new in the records, all or nothing. Each has an id, and a step's first also a session.

        Records that are `imported` are dropped if their step or session was forgotten.
        """
        return Appender(self._rows, self._every_row, self.user, self.secrets, self.copies).append(records, imported)

    def steps(self, *, ids: Iterable[str] | None = None, session: str | None = None) -> list[Record]:
        """Return folded steps in order of arrival: those with these ids, those of a session, or all."""
        return self._rows.steps(ids, session)

    def latest_steps(self, limit: int, containing: Iterable[str] = ()) -> list[Record]:
        """Return the steps of the last `limit` records, or those of them that hold one of some texts."""
        spelt = [as_json(text)[1:-1] for text in containing]
        holds = " OR ".join([f"{self._db.FIND}(body, ?) > 0"] * len(spelt)) or "TRUE"
        own = f"SELECT id, {self._db.BODY} AS body FROM records WHERE scope = ? AND kind = 'step' AND {BY_KIND}"
        query = f"SELECT DISTINCT id FROM ({own} ORDER BY position DESC LIMIT ?) AS latest WHERE {holds}"
        return self.steps(ids=[id for (id,) in self._db.run(query, self.scope, limit, *spelt)])

    def last_written(self, session: str) -> Record:
        """Return the last record of a session that gives a time, or else an empty one."""
        return next((part for part in self._rows.newest_first(session, '"time": ') if "time" in part), Record())

    def calls(self, *kinds: str) -> list[Record]:
        """Return the records of these kinds, in order of arrival."""
        return self._rows.folded(f"kind IN ? AND {BY_KIND}", list(kinds))

    def outline(self, session: str, limit: int = -1) -> list[Record]:
        """Return a session's first steps, or their tombstones, in order of arrival, each with its `mark`."""
        query = "SELECT id FROM records WHERE scope = ? AND session IN (?, ?) GROUP BY +id ORDER BY min(position)"
        names = session, tombstones.session_key(session)
        found = self._db.run(f"{query} LIMIT ?", self.scope, *names, NO_LIMIT if limit < 0 else limit)
        records = self._rows.named([id for (id,) in found])
        return [record if "kind" in record else record | {"mark": mark_of(record)} for record in records]

    def everything(self) -> Iterator[Record]:
        """Yield every record in order of arrival, except that no tombstone comes before a step it would stop."""
        self.clean()
        # The tombstones that are nobody's would tell a user how much others have had forgotten.
        kept = "" if self.user is None else "AND (kind <> 'tombstone' OR owner <> '')"
        query = f"SELECT id, min(session) FROM records WHERE scope = ? {kept} GROUP BY kind, id ORDER BY min(position)"
        found = self._db.run(query, self.scope)
        in_use = {tombstones.step_key(id) for id, _ in found}
        ids = [id for id, _ in sorted(found, key=lambda row: row[1] is None or row[0] in in_use)]
        for start in range(0, len(ids), PAGE):
            yield from self._rows.named(ids[start : start + PAGE])

    def field(self, session: str, name: str) -> dict[str, str]:
        """Return one field of a session's steps, by id, for those that have it."""
        parts: list[Any] = self._rows.folded(f"session = ? AND {self._db.body_has}", session, f'"{name}": ')
        return {part["id"]: part[name] for part in parts if name in part}

    def sessions_among(self, names: list[str]) -> set[str]:
        """Return the names that a session has, or had until it was forgotten."""
        spellings = {spelling: name for name in names for spelling in (name, tombstones.session_key(name))}
        query = "SELECT DISTINCT session FROM records WHERE scope = ? AND session IN ?"
        return {spellings[found] for (found,) in self._db.run(query, self.scope, list(spellings))}

    def census(self) -> tuple[int, int, str | None]:
        """Return how many steps and sessions there are, and when a hook last recorded a step."""
        own = f"FROM records WHERE scope = ? AND kind = 'step' AND {BY_KIND}"
        [(steps, sessions)] = self._db.run(f"SELECT count(DISTINCT id), count(DISTINCT session) {own}", self.scope)
        query = f"SELECT id {own} AND {self._db.body_has} ORDER BY position DESC LIMIT ?"
        latest = self.steps(ids=[id for (id,) in self._db.run(query, self.scope, '"via": ', 10 * PAGE)])
        return steps, sessions, max((step["recorded"] for step in latest if "via" in step), default=None)

    def beginnings(self) -> list[Beginning]:
        return self.beginnings_since(None).beginnings

    def beginnings_since(self, cursor: str | None) -> Beginnings:
        """Return the beginnings that are new. The cursor differs from that of `since`, and must not be stored."""
        return beginnings_since(self._rows, cursor)

    def since(self, cursor: str | None, limit: int | None = None) -> cursors.News:
        """Return the steps that have records after the cursor, or those of the next `limit` records.

        A cursor is opaque, and None stands before everything.
        """
        return cursors.since(self._rows, cursor, limit)

    def count_since(self, cursor: str | None) -> int:
        """Return how many records lie after the cursor."""
        return cursors.count_since(self._rows, cursor)

    def imports(self, files: Iterable[str]) -> dict[str, str]:
        """Return the note that `note_imports` last stored for each of these files."""
        query = "SELECT file, note FROM imports WHERE scope = ? AND file IN ?"
        keys = {file + owner_key(self.user): file for file in files}
        return {keys[key]: note for key, note in self._db.run(query, self.scope, list(keys))}

    def note_imports(self, notes: dict[str, str]) -> None:
        if notes:
            query = "INSERT INTO imports VALUES (?, ?, ?) ON CONFLICT (scope, file) DO UPDATE SET note = excluded.note"
            with self.transaction():
                owner = owner_key(self.user)
                self._db.run_many(query, [(self.scope, file + owner, note) for file, note in notes.items()])

    def erase(self, *, session: str | None, step: str | None) -> int:
        """Put tombstones in place of a session's steps, or of one, and of the other records that name them.

        Returns how many steps that was. Their text stays until `scrub`. A user can erase only what is their own.
        """
        with self.transaction():
            steps = self._own(self._rows.steps(None if step is None else [step], session))
            return erasure.erase_steps(self._every_row, steps, self.forgotten_lines(), session is not None, self.user)

    def erase_user(self) -> int:
        """Put tombstones in place of all the records of this journal's user, and return how many there were."""
        with self.transaction():
            own = f"kind IN ? AND owner = ? AND owner <> '' AND {BY_KIND}"
            calls = self._every_row.folded(own, list(CALLS), owner_key(self.user))
            steps = self._every_row.folded(own, ["step"], owner_key(self.user))
            erasure.erase_calls(self._every_row, calls)
            erased = erasure.erase_steps(self._every_row, steps, self.forgotten_lines(), True, self.user)
            return erased + sum(call["kind"] == "fact" for call in calls)

    def erase_calls(self, ids: Iterable[str]) -> None:
        """Put tombstones in place of calls to `remember`. Their text stays until `scrub`."""
        with self.transaction():
            calls = self._own(self._rows.folded("kind = 'fact' AND id IN ?", list(ids)))
            erasure.erase_calls(self._every_row, calls)

    def tombstoned(self, keys: Iterable[str]) -> set[str]:
        """Return the keys that are the id of a tombstone or a call. Either is stored only once."""
        return erasure.tombstoned(self._rows, keys)

    def scrub(self) -> None:
        """Clear erased text from the journal's files, if any may be left there, in any scope."""
        erasure.scrub(self._db)

    def clean(self, deadline: float | None = None) -> bool:
        """Redact what was stored under other rules, and return whether anything changed. It is quick if none was.

        With a deadline, by `time.monotonic`, it keeps what it has done by then and raises `TimeoutError`.
        """
        has_changed = cleaning.clean(self._every_row, self.secrets, deadline)
        if has_changed and deadline is None:
            self.scrub()
        return has_changed

    def clean_latest(self, count: int) -> None:
        """Redact so many of the latest records now, if `clean` has not finished."""
        cleaning.clean_latest(self._every_row, self.secrets, count)

    def forgotten_lines(self) -> ForgottenLines:
        return ForgottenLines(self._rows, self.secrets.key)

    def copy_to(self, file: Path) -> None:
        """Write every scope to a new SQLite journal."""
        if self.user is not None:
            raise BadInput("a backup holds every user's steps, so a memory kept to one cannot make it: use export")
        self.clean()
        self._db.copy_to(file)

    def _own(self, records: list[Record]) -> list[Record]:
        return [record for record in records if self.user in (None, record.get("user"))]


def _on_server(server: Server, scope: str, patience: float, create: bool) -> JournalDatabase:
    try:
        from graphmem.journal.backends.postgres import PostgreSQL
    except ImportError as error:
        raise GraphmemError(f"{server} needs psycopg: pip install 'psycopg[binary]'") from error
    return PostgreSQL(server, scope, patience, create)
