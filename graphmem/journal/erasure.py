"""Puts tombstones in place of records, and keeps those records from coming back."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from graphmem.journal import tombstones
from graphmem.journal.backends.database import JournalDatabase
from graphmem.journal.beginnings import note_beginnings
from graphmem.journal.forgotten_lines import ForgottenLines
from graphmem.journal.owners import owner_key
from graphmem.journal.redaction.placeholders import PREFIX
from graphmem.journal.rows import BY_KIND, OTHER_KINDS, PAGE, Part, Rows, as_json
from graphmem.record import Record

LASTING_NOTE = "alias "  # opens the keys of the notes that outlast an erasure: a tombstone is found through them
_ABOUT_FACTS = ("fact", "restore", "pin", "unpin")  # these stay when the fact that they name is forgotten


def erase_steps(rows: Rows, steps: list[Record], lines: ForgottenLines, whole_sessions: bool, user: str | None) -> int:
    """Erase steps, the calls that name them, and the lines that they wrote. Return the number of steps.

    Args:
        whole_sessions: No import may add to the steps' sessions again.
        user: Only this user's imports are stopped, since others may have sessions of the same names.
    """
    if not steps:
        return 0
    ids, homes = {erased["id"] for erased in steps}, sorted({erased["session"] for erased in steps})
    _bury(rows, steps, tombstones.of_step)
    _bury(rows, [call for call in _all_calls(rows) if ids & _named_by(call)], tombstones.of_call)
    more = [tombstones.of_twin(erased) for erased in steps if tombstones.may_have_twin(erased)]
    more += map(tombstones.of_session, homes if whole_sessions else ())
    new = {stone["id"]: stone for stone in more}
    query = "SELECT id FROM records WHERE scope = ? AND kind = 'tombstone' AND id IN ? AND +owner IN (?, '')"
    known = {key for (key,) in rows.db.run(query, rows.scope, list(new), owner_key(user))}
    owner = Record() if user is None else Record(user=user)
    rows.insert((stone | owner, stone) for key, stone in new.items() if key not in known)
    for home in homes:
        rows.db.run("DELETE FROM beginnings WHERE scope = ? AND session = ?", rows.scope, home)
        note_beginnings(rows, remaining := rows.steps(session=home))
        if whole_sessions and not remaining:
            key = tombstones.session_key(home)
            rows.db.run("DELETE FROM fingerprints WHERE scope = ? AND owner = ?", rows.scope, key)
    # A note may quote an id.
    rows.db.run("DELETE FROM imports WHERE scope = ? AND file NOT LIKE ?", rows.scope, f"{LASTING_NOTE}%")
    for erased in steps:
        lines.add_written_by(erased)
    if lines.exist():
        _hide_lines(rows, lines, since=min(erased.get("time", "") for erased in steps))
    _note_erasure(rows)
    return len(steps)


def rewrite(rows: Rows, parts: list[Part]) -> None:
    """Replace the bodies of rows. As after any erasure, cursors are void, and the old text stays until `scrub`."""
    if not parts:
        return
    bodies = [(rows.db.stored_body(as_json(part.body)), part.position) for part in parts]
    rows.db.run_many("UPDATE records SET body = ? WHERE position = ?", bodies)
    for session in {part.session for part in parts if part.session and _has_placeholder_in_place(part.body)}:
        rows.db.run("DELETE FROM beginnings WHERE scope = ? AND session = ?", rows.scope, session)
        note_beginnings(rows, rows.steps(session=session))
    _note_erasure(rows)


def _has_placeholder_in_place(step: Record) -> bool:
    return any(PREFIX in str(step.get(name)) for name in ("cwd", "root", "repo"))


def _hide_lines(rows: Rows, lines: ForgottenLines, since: str) -> None:
    """Take forgotten lines out of every proof, and of every step from that time on."""
    query = "SELECT id FROM records WHERE scope = ? AND kind IN ('step', 'proof') GROUP BY id ORDER BY min(position)"
    ids = [id for (id,) in rows.db.run(query, rows.scope)]
    for page in (ids[start : start + PAGE] for start in range(0, len(ids), PAGE)):
        parts, steps = rows.parts(["step", "proof"], page), defaultdict[str, Record](Record)
        for part in parts:
            steps[part.id].update(part.body)
        changed = []
        for part in (part for part in parts if steps[part.id].get("time", since) >= since):
            lines.follow_copies(steps[part.id])
            if (body := lines.hidden_in(part.body, steps[part.id])) != part.body:
                changed.append(part._replace(body=body))
        rewrite(rows, changed)


def erase_calls(rows: Rows, calls: list[Record]) -> None:
    if calls:
        _bury(rows, calls, tombstones.of_call)
        _note_erasure(rows)


def scrub(db: JournalDatabase) -> None:
    if erasures := [erasure for (erasure,) in db.run("SELECT erasure FROM unscrubbed")]:
        db.scrub()
        with db.transaction():
            db.run("DELETE FROM unscrubbed WHERE erasure IN ?", erasures)


def tombstoned(rows: Rows, keys: Iterable[str]) -> set[str]:
    query = f"SELECT id FROM records WHERE scope = ? AND kind IN ({OTHER_KINDS}) AND id IN ?"
    return {key for (key,) in rows.db.run(query, rows.scope, list(keys))}


def unforgotten(rows: Rows, records: dict[int, Record]) -> dict[int, Record]:
    """Return the records that no tombstone keeps from being imported."""
    query = f"SELECT min(position) FROM records WHERE scope = ? AND kind = 'tombstone' AND {BY_KIND}"
    has_erased = rows.db.run(query, rows.scope) != [(None,)]  # if not, that spares two hashes a step
    keys = {index: _keys_against(rows, record) for index, record in records.items() if has_erased or "kind" in record}
    forgotten = tombstoned(rows, set().union(*keys.values()))
    return {index: record for index, record in records.items() if forgotten.isdisjoint(keys.get(index, ()))}


def _keys_against(rows: Rows, record: Record) -> set[str]:
    keys = tombstones.keys_against(record)
    if record.get("kind") not in (None, *_ABOUT_FACTS) and (named := _named_by(record)):
        keys |= set(map(tombstones.step_key, named - {step["id"] for step in rows.steps(named)}))  # unless in use again
    return keys


def _named_by(call: Record) -> set[str]:
    """Return the ids that a call is about. The call is erased with any of those steps."""
    return {*call.get("caused_by", ()), *([call["target"]] if "target" in call else ())}


def _all_calls(rows: Rows) -> Iterator[Record]:
    """Yield every record that is neither a step nor a tombstone, a page at a time, since they may be large."""
    query = "SELECT kind, id FROM records WHERE scope = ? AND kind NOT IN ('step', 'tombstone')"
    found = iter(rows.db.run(query, rows.scope))
    while page := list(islice(found, PAGE)):
        yield from rows.folded("kind IN ? AND id IN ?", list({kind for kind, _ in page}), [id for _, id in page])


def _bury(rows: Rows, records: list[Record], tombstone_of: Callable[[Record], Record]) -> None:
    """Replace records with tombstones, each in the position of its record's first part."""
    parts = "FROM records WHERE scope = ? AND kind = ? AND id = ?"
    replace = f"""UPDATE records SET kind = ?, id = ?, session = ?, body = ?
        WHERE position = (SELECT min(+position) {parts})"""
    names = [(rows.scope, record.get("kind", "step"), record["id"]) for record in records]
    stones = (rows.columns(stone, stone) for stone in map(tombstone_of, records))
    rows.db.run_many(replace, [(*stone, *name) for stone, name in zip(stones, names, strict=True)])
    rows.db.run_many(f"DELETE {parts}", names)


def _note_erasure(rows: Rows) -> None:
    rows.db.run("INSERT INTO erasures VALUES (?)", rows.scope)
    rows.db.run("INSERT INTO unscrubbed VALUES (?)", os.urandom(8).hex())
