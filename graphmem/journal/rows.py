"""One scope's rows in the table of records, each of which holds a record or a later part of one."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from graphmem.errors import GraphmemError
from graphmem.journal.backends.database import JournalDatabase
from graphmem.journal.owners import owner_of
from graphmem.record import CALLS, Record

BY_KIND = "+position > 0"  # true of all, and lets PostgreSQL use its index of kinds
OTHER_KINDS = ", ".join(map(repr, ("tombstone", *CALLS)))
NO_LIMIT = 2**62
PAGE = 200

as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Part(NamedTuple):
    """One row: a record, or what was added to it later."""

    position: int
    id: str
    session: str | None
    body: Record


class Rows:
    def __init__(self, db: JournalDatabase, scope: str) -> None:
        self.db, self.scope = db, scope

    def steps(self, ids: Iterable[str] | None = None, session: str | None = None) -> list[Record]:
        if ids is not None:
            match list(ids):
                case [only]:  # as at every write, and much quicker than a list
                    found = self.folded("kind = 'step' AND id = ?", only)
                case several:
                    found = self.folded("kind = 'step' AND id IN ?", several)
            return found if session is None else [step for step in found if step["session"] == session]
        if session is not None:
            return self.folded("+kind = 'step' AND session = ?", session)
        return self.folded(f"kind = 'step' AND {BY_KIND}")

    def named(self, ids: list[str]) -> list[Record]:
        """Return the records of any kind that have these ids, in the same order."""
        found = self.folded(f"kind IN ('step', {OTHER_KINDS}) AND id IN ?", ids)
        order = {id: place for place, id in enumerate(ids)}
        return sorted(found, key=lambda record: order[record["id"]])

    def folded(self, condition: str, *values: object) -> list[Record]:
        """Return the rows that meet a condition, joined by id, in order of arrival."""
        folded: dict[str, Record] = {}
        query = f"SELECT position, id, {self.db.BODY} FROM records WHERE scope = ? AND {condition}"
        for position, step_id, body in sorted(self.db.run(query, self.scope, *values)):
            folded.setdefault(step_id, {"id": step_id}).update(self._parsed(position, body))
        return list(folded.values())

    def parts(self, kinds: list[str], ids: list[str]) -> list[Part]:
        """Return the rows of these records, unfolded, in order of arrival."""
        query = f"SELECT position, id, session, {self.db.BODY} FROM records WHERE scope = ? AND kind IN ? AND id IN ?"
        found = sorted(self.db.run(query, self.scope, kinds, ids))
        return [Part(position, id, session, self._parsed(position, body)) for position, id, session, body in found]

    def newest_first(self, session: str, containing: str) -> Iterator[Record]:
        """Yield the rows of a session whose JSON contains a text, unfolded. Each is read only when it is asked for."""
        query = f"""SELECT position, {self.db.BODY} FROM records WHERE scope = ? AND session = ? AND position < ?
                    AND {self.db.body_has} ORDER BY position DESC LIMIT 1"""
        position = NO_LIMIT
        while found := self.db.run(query, self.scope, session, position, containing):
            [(position, body)] = found
            yield self._parsed(position, body)

    def insert(self, parts: Iterable[tuple[Record, Record]]) -> None:
        """Add a row for each pair of a whole record and the part of it that is new."""
        statement = "INSERT INTO records (scope, owner, kind, id, session, body) VALUES (?, ?, ?, ?, ?, ?)"
        rows = [(self.scope, owner_of(whole), *self.columns(whole, added)) for whole, added in parts]
        self.db.run_many(statement, rows)

    def columns(self, whole: Record, added: Record) -> tuple[str, str, str | None, str | bytes]:
        """Return the kind, id, session and body of the row for a part of a record."""
        return whole.get("kind", "step"), whole["id"], whole.get("session"), self.db.stored_body(as_json(added))

    def user_of_session(self, session: str) -> str | None:
        """Return the user of the step that a session wrote to last.

        Another step of that user's changes no answer here, so a write can still be repeated after a lost connection.
        """
        rows = "FROM records WHERE scope = ? AND session = ?"
        query = f"SELECT coalesce((SELECT owner {rows} ORDER BY position DESC LIMIT 1), '')"
        [(owner,)] = self.db.run(query, self.scope, session)
        if not owner:
            return None
        first = self.db.run(f"SELECT id {rows} AND +owner = ? ORDER BY position LIMIT 1", self.scope, session, owner)
        return next((step.get("user") for step in self.steps([id for (id,) in first])), None)

    def _parsed(self, position: int, body: str) -> Record:
        try:
            return cast(Record, dict(json.loads(body)))
        except (TypeError, ValueError):
            raise GraphmemError(f"{self.db.name}: record {position} is damaged: restore a backup") from None
