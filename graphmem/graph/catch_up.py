"""Bring the index and the graph up to date with the journal, in transactions that an interruption cannot undo."""

import json
import uuid
from contextlib import suppress

from graphmem.effects.rules import Rules
from graphmem.graph import checkpoints
from graphmem.graph.checkpoints import Checkpoints, Order
from graphmem.graph.database import GraphDatabase, GraphFailure, RowBatch
from graphmem.graph.extraction import extract
from graphmem.graph.index import Index
from graphmem.graph.pace import Pace
from graphmem.graph.proofs import link_proofs
from graphmem.graph.store import ProjectStorage
from graphmem.journal import Journal
from graphmem.world.extracted_step import ExtractedStep
from graphmem.world.linker import Linker

_BATCH = 25_000  # steps. Each copy into Kuzu costs about a second in a large graph, whatever its size.
_SAVE_EVERY = 2000  # steps, which bounds what the world holds in memory


def catch_up(journal: Journal, index: Index, database: GraphDatabase, rules: Rules, pace: Pace) -> bool:
    """Derive what is new. Return False if the deadline left work for the next call."""
    news = journal.count_since(index.setting("cursor"))
    pace.expect(2 * news + _waiting(index))
    if not extract(journal, index, rules, pace, news):
        return False
    if _unsettled(index) or not database.is_checked:
        _reconcile(index, database)
    with index.db:
        for project in _unsettled(index):
            Checkpoints(index, project).rewind_if_needed()
    pace.expect(_waiting(index))
    while (projects := _unsettled(index)) and not pace.is_over:
        _link_batch(projects, index, database, rules, pace)
    if not projects:
        link_proofs(journal, index, database)
    return not projects


def _reconcile(index: Index, database: GraphDatabase) -> None:
    """Make the graph agree with the index.

    A graph that is a batch ahead, after a crash between the two commits, is cut back. Any other mismatch empties it,
    and everything is linked again from the effects.
    """
    stamp, stamps = index.setting("stamp") or "", _stamps(database)
    with index.db:
        if stamps and stamp and stamp == stamps[0]:
            index.db.execute("UPDATE projects SET cut = min(coalesce(cut, ?1), ?1)", [index.last_key])
        elif not stamps or stamp != stamps[1]:
            database.start_empty()
            for (project,) in index.db.execute("SELECT name FROM projects").fetchall():
                Checkpoints(index, project).rewind(0)
            index.db.execute("UPDATE projects SET cut = NULL")
            index.set("stamp", "")
    database.is_checked = True


def _stamps(database: GraphDatabase) -> tuple[str, str] | None:
    """Return the stamps of the graph's last two batches, if the graph can be read."""
    with suppress(GraphFailure):
        if database.is_sound:
            before, _, now = next((row["cursor"] for row in database.ask("cursor")), "").partition(" ")
            return before, now
    return None


def _waiting(index: Index) -> int:
    return int(index.db.execute("SELECT count(*) FROM steps WHERE key IS NULL").fetchone()[0])


def _unsettled(index: Index) -> list[str]:
    query = """SELECT name FROM projects WHERE disturbed NOT NULL OR cut NOT NULL
               UNION SELECT project FROM steps WHERE key IS NULL"""
    return [name for (name,) in index.db.execute(query)]


def _link_batch(projects: list[str], index: Index, database: GraphDatabase, rules: Rules, pace: Pace) -> None:
    """Link one batch of steps. The graph commits first, with the index's stamp and the next one."""
    with index.db, database.loading() as batch:
        cuts = "SELECT cut, json_group_array(name) FROM projects WHERE cut NOT NULL GROUP BY cut"
        for key, names in index.db.execute(cuts).fetchall():  # each query scans the graph, so as few as will do
            for query in ("cut_edges", "cut_states", "cut_nodes"):
                database.ask(query, projects=json.loads(names), key=key)
        index.db.execute("UPDATE projects SET cut = NULL WHERE cut NOT NULL")
        room = _BATCH
        for project in projects:
            if room and not pace.is_over:
                room -= _link(project, room, index, batch, rules, pace)
        stamp = uuid.uuid4().hex
        database.ask("set_cursor", cursor=f"{index.setting('stamp') or ''} {stamp}")
        index.set("stamp", stamp)


def _link(project: str, most: int, index: Index, batch: RowBatch, rules: Rules, pace: Pace) -> int:
    """Link the first of a project's waiting steps, and return how many."""
    within_reach = checkpoints.EVERY * checkpoints.KEPT
    query = """SELECT row, root, moment, session, arrival FROM steps WHERE project = ? AND key IS NULL
               ORDER BY moment, session, arrival LIMIT ?"""
    waiting = index.db.execute(query, (project, most + within_reach)).fetchall()
    store, points = ProjectStorage(project, index, batch), Checkpoints(index, project)
    if len(waiting) > within_reach:  # they would be too old by the end
        points.drop(until=store.last_key)
    store.stored.checkpoint = points.latest
    linker, done = Linker(store, rules), 0
    since_saved = points.steps_since(store.stored.checkpoint or 0)
    for done, (row, root, *order) in enumerate(waiting[:most], 1):
        [(entry,)] = index.db.execute("SELECT entry FROM entries WHERE row = ?", [row])
        linker.link(ExtractedStep.unpacked(entry), root)
        since_saved += 1
        is_near_the_end = len(waiting) - done < within_reach
        if since_saved >= (checkpoints.EVERY if is_near_the_end else _SAVE_EVERY):
            store.save()
            since_saved = 0
            if is_near_the_end:
                points.add(store.last_key, Order(*order))
                store.stored.checkpoint = store.last_key
        pace.advance()
        if pace.is_over:
            break
    store.save()
    return done
