"""Checks and redacts a batch of records, and stores what is new in them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import cast

from graphmem.errors import BadInput
from graphmem.journal import cleaning, erasure, limits
from graphmem.journal.attribution import with_users
from graphmem.journal.backends.database import encodable
from graphmem.journal.beginnings import note_beginnings
from graphmem.journal.copies import Copies
from graphmem.journal.folding import Contradiction, news
from graphmem.journal.forgotten_lines import ForgottenLines
from graphmem.journal.redaction import Redactor, same_but_for_secrets
from graphmem.journal.redaction.known import Fingerprint
from graphmem.journal.redaction.redactor import args_by_id
from graphmem.journal.rows import Rows, as_json
from graphmem.journal.secrets import Secrets
from graphmem.record import Record, utc

_from_json = json.JSONDecoder(parse_constant=str).decode


@dataclass
class Appended:
    """What became of a batch of records."""

    added: int = 0  # new steps
    completed: int = 0  # known steps that gained something, such as a late result
    rejected: dict[int, str] = field(default_factory=dict)  # index in the batch → why
    stored: dict[int, Record] = field(default_factory=dict, compare=False)  # index → its whole step, as it then read


class Appender:
    """Writes as one user, or as the operator. `rows` are those that the writer may read, out of `every_row`."""

    def __init__(self, rows: Rows, every_row: Rows, user: str | None, secrets: Secrets, copies: Copies) -> None:
        self._rows, self._every_row, self._user, self._secrets, self._copies = rows, every_row, user, secrets, copies

    def append(self, records: Sequence[Record], imported: bool) -> Appended:
        result, prepared, found = Appended(), dict[int, Record](), dict[int, set[Fingerprint]]()
        redactor = self._secrets.redactor  # a bad pack fails the call, and is not blamed on a record
        calls, longest_name = args_by_id(records), self._rows.db.LONGEST_NAME
        for index, record in enumerate(records):
            try:
                with _as_bad_input():
                    plain = self._copies.told_apart(_plain_record(record))
                    redacted, found[index] = redactor.by_rules(plain, calls.get(record["id"]))
                    prepared[index] = limits.with_short_names(limits.within_limits(redacted), longest_name)
            except BadInput as error:
                result.rejected[index] = str(error)
        with self._rows.db.transaction():
            prepared = erasure.unforgotten(self._rows, prepared) if imported else prepared
            ids = {record["id"] for record in prepared.values()}
            steps = {step["id"]: step for step in self._every_row.steps(ids)}
            prepared = with_users(self._every_row, prepared, steps, self._user, result.rejected)
            cleaning.note_write(self._every_row, redactor.rules.digest)
            prepared = self._without_known_text(prepared, found, steps, redactor)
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
            self._rows.insert((steps[step_id], added) for step_id, added in rows.items())
            note_beginnings(self._rows, (steps[step_id] for step_id in rows))
        result.completed = len(rows.keys() & known)
        result.added = sum("kind" not in row for row in rows.values()) - result.completed
        return result

    def _without_known_text(
        self,
        records: dict[int, Record],
        found: dict[int, set[Fingerprint]],
        steps: dict[str, Record],
        redactor: Redactor,
    ) -> dict[int, Record]:
        """Hide the secrets that each record's session has shown, and forgotten lines. `steps` are the stored ones."""
        whole = dict(steps)
        for record in records.values():
            whole[record["id"]] = record | whole.get(record["id"], Record())
        session = {index: whole[record["id"]].get("session") for index, record in records.items()}
        known = self._secrets.learn((session[i], found[i]) for i in records)
        lines = ForgottenLines(self._rows, self._secrets.key)
        has_forgotten, kept = lines.exist(), {}
        for index, record in records.items():
            step_id = record["id"]
            if step_id in steps and redactor.by_fingerprints(steps[step_id], found[index]) != steps[step_id]:
                # A late result has shown that its call held a secret.
                parts = self._rows.parts(["step"], [step_id])
                erasure.rewrite(
                    self._every_row, [p._replace(body=redactor.by_fingerprints(p.body, found[index])) for p in parts]
                )
                [steps[step_id]] = self._rows.steps([step_id])
            kept[index] = redactor.by_fingerprints(record, known[session[index]])
            if has_forgotten:
                lines.follow_copies(whole[step_id])
                kept[index] = lines.hidden_in(kept[index], whole[step_id])
            if kept[index] is not record:
                kept[index] = limits.clipped(kept[index])
        return kept


def as_stored(record: Record, secrets: Secrets) -> Record:
    with _as_bad_input():
        return limits.within_limits(secrets.redacted(_plain_record(record)))


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise BadInput(limits.TOO_DEEP) from None
    except (TypeError, ValueError) as error:
        raise error if isinstance(error, BadInput) else BadInput(f"not JSON: {error}") from None


def _plain_record(record: Record) -> Record:
    return cast(Record, {name: _plain(limits.roughly_cut(value)) for name, value in record.items()})


def _plain(value: object) -> object:
    """Return a value as it would come back from JSON. Text, or a flat table of it, need not make the trip."""
    if type(value) is str:
        return encodable(value)
    if type(value) is dict and all(type(key) is type(item) is str for key, item in value.items()):
        return {encodable(key): encodable(item) for key, item in value.items()}
    return _from_json(str(encodable(as_json(value))))


def _news(known: Record | None, record: Record, now: datetime) -> Record:
    """Return what a record adds to the journal: all of it if its id is new."""
    if known:
        if "kind" in record:
            return Record()
        # The stored text stands where the two differ only in what is redacted.
        same = {name: old for name, old in known.items() if same_but_for_secrets(old, record.get(name))}
        return news(known, record | cast(Record, same))
    if "kind" in record:
        return record
    if "\0" in record["id"]:  # SQLite's JSON functions would cut it short
        raise Contradiction("its id holds a NUL character")
    if "session" not in record or not record.keys() & {"role", "tool"}:
        raise Contradiction("it completes a step that is not recorded")
    return record | {"recorded": record.get("recorded") or utc(now)}
