"""Take out of the index what came from steps that the journal has erased or redacted, and keep the rest."""

import json

from graphmem.effects.rules import Rules
from graphmem.graph.catch_up import rewind_unsettled
from graphmem.graph.extraction import ENTRY_TABLES, put_all
from graphmem.graph.index import Index, Outdated
from graphmem.graph.pace import Pace
from graphmem.graph.placing import unlink
from graphmem.graph.proofs import unlink_proofs
from graphmem.graph.step_rows import checksum
from graphmem.graph.versions import keep_only_layers
from graphmem.graph.words import empty_words
from graphmem.journal import Journal

_PAGE = 500
_MOST_REDACTED = 2000  # steps that are extracted again in one transaction; with more, everything is
_QUICK_TO_SCRUB = 64 << 20  # bytes
_FORGOTTEN = "row IN (SELECT row FROM forgotten)"
_TIDY = [
    "DELETE FROM places WHERE NOT EXISTS (SELECT 1 FROM steps WHERE site = number)",
    """DELETE FROM settings WHERE name GLOB 'beginning *' AND NOT EXISTS (SELECT 1 FROM places WHERE
       session = json_extract(substr(name, 11), '$[0]')
       AND given_project = json_extract(substr(name, 11), '$[1]'))""",
    "DELETE FROM projects WHERE name NOT IN (SELECT project FROM places)",
    "DELETE FROM stored_values WHERE value IS NULL",  # what a rewind leaves of the names that came after it
    "DELETE FROM vectors",
    "DELETE FROM forgotten",
]


def follow_erasure(journal: Journal, index: Index, rules: Rules, pace: Pace) -> bool:
    """Make the index agree with a journal in which its cursor is void. Return False if the deadline left work.

    The journal does not say what it changed, and may even be an older copy of itself, so every step is compared.
    """
    if (start := journal.since(None, 0).cursor) != index.setting("compared in"):
        with index.db:
            index.set("compared in", start)
            index.set("compared records", journal.count_since(start))
            index.set("compared row", 0)
    if not _find_forgotten(journal, index, pace):
        return False
    ids = [id for (id,) in index.db.execute("SELECT id FROM forgotten")]
    if len(ids) > _MOST_REDACTED and _count_present(journal, ids) > _MOST_REDACTED:
        raise Outdated
    redacted = journal.steps(ids=ids)
    index.db.execute("PRAGMA secure_delete = ON")
    with index.db:
        index.db.execute("BEGIN")
        keep_only_layers(index, "forget <> 'null'")
        unlink(index, _FORGOTTEN)
        _add_untimed_neighbours(index, {record["id"] for record in redacted})
        rewind_unsettled(index)
        for statement in index.layer_statements("forget"):
            index.db.execute(statement)
        if ids:
            empty_words(index)
        index.unset("folders", "beginning *", "copied")
        _delete_steps(index, [record["id"] for record in redacted])
        put_all([record for record in redacted if _has(index, record["id"])], journal, index, rules, pace.is_hurried)
        rewind_unsettled(index)
        unlink_proofs(index)
        for statement in _TIDY:
            index.db.execute(statement)
        index.set("cursor", _cursor_before_news(journal, index, start))
        index.unset("compared *")
        index.set("unscrubbed", 1)
    return True


def scrub(index: Index, pace: Pace) -> None:
    """Rewrite the index's file, whose free space may hold deleted text. A hook leaves a large one to the next read."""
    [(size,)] = index.db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    if size < _QUICK_TO_SCRUB or not pace.is_hurried:
        index.db.execute("VACUUM")
        index.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with index.db:
            index.unset("unscrubbed")


def _find_forgotten(journal: Journal, index: Index, pace: Pace) -> bool:
    """Put the steps whose records are gone or differ in the table `forgotten`, going on from the last call."""
    done = int(index.setting("compared row") or 0)
    pace.expect(index.size)
    query = f"SELECT row, id, checksum FROM steps JOIN entries USING (row) WHERE row > ? ORDER BY row LIMIT {_PAGE}"
    while rows := index.db.execute(query, [done]).fetchall():
        if pace.is_over:
            return False
        now = {record["id"]: checksum(record) for record in journal.steps(ids=[id for _, id, _ in rows])}
        done = rows[-1][0]
        with index.db:
            differing = [(id, row) for row, id, before in rows if now.get(id) != before]
            index.db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", differing)
            index.set("compared row", done)
        pace.advance(len(rows))
    return True


def _count_present(journal: Journal, ids: list[str]) -> int:
    return sum(len(journal.steps(ids=ids[start : start + _PAGE])) for start in range(0, len(ids), _PAGE))


def _add_untimed_neighbours(index: Index, redacted: set[str]) -> None:
    """Have a session extracted again if it loses a step from which an untimed one may have borrowed its time."""
    query = f"""INSERT OR IGNORE INTO forgotten SELECT id, row FROM steps WHERE session IN (
                    SELECT session FROM steps own WHERE {_FORGOTTEN} AND is_timed
                    AND id NOT IN (SELECT value FROM json_each(?))
                    AND EXISTS (SELECT 1 FROM steps WHERE session = own.session AND NOT is_timed))"""
    index.db.execute(query, [json.dumps(list(redacted))])
    unlink(index, _FORGOTTEN)


def _delete_steps(index: Index, but: list[str]) -> None:
    """Delete the forgotten steps but some, and number the rest of their sessions as if those had never come."""
    db, doomed = index.db, f"{_FORGOTTEN} AND id NOT IN (SELECT value FROM json_each(?))"
    kept = [json.dumps(but)]
    sessions = db.execute(f"SELECT DISTINCT session FROM steps WHERE {doomed}", kept).fetchall()
    for table in ENTRY_TABLES:
        db.execute(f"DELETE FROM {table} WHERE row IN (SELECT row FROM steps WHERE {doomed})", kept)
    index.set("steps", index.size - db.execute(f"DELETE FROM steps WHERE {doomed}", kept).rowcount)
    for (session,) in sessions:
        query = "SELECT row, iif(is_timed, moment, NULL) FROM steps WHERE session = ? ORDER BY arrival"
        rest = db.execute(query, [session]).fetchall()
        db.executemany("UPDATE steps SET arrival = ? WHERE row = ?", [(at, row) for at, (row, _) in enumerate(rest)])
        db.execute("DELETE FROM sessions WHERE name = ?", [session])
        if rest:
            time = next((time for _, time in reversed(rest) if time), None)
            db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (session, len(rest), time))


def _has(index: Index, step: str) -> bool:
    return bool(index.db.execute("SELECT 1 FROM steps WHERE id = ?", [step]).fetchone())


def _cursor_before_news(journal: Journal, index: Index, cursor: str) -> str:
    """Move a cursor past the pages whose steps were all compared. Extraction skips any others that the index has."""
    query = "SELECT count(*) FROM steps WHERE id IN (SELECT value FROM json_each(?))"
    for left in range(int(index.setting("compared records") or 0), 0, -_PAGE):
        news = journal.since(cursor, min(left, _PAGE))
        [(known,)] = index.db.execute(query, [json.dumps(list(news.steps))])
        if news.start_over or known < len(news.steps):
            break
        cursor = news.cursor
    return cursor
