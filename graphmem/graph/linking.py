"""The second half of a catch-up: the steps that wait are linked in order of time, a batch at a time."""

from dataclasses import replace

from graphmem.effects.rules import Rules
from graphmem.graph import checkpoints
from graphmem.graph.checkpoints import Checkpoints, Order
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.graph.index import Index, Outdated
from graphmem.graph.pace import Pace
from graphmem.graph.store import ProjectStorage
from graphmem.journal import Journal
from graphmem.world.extracted_step import ExtractedStep
from graphmem.world.linker import Linker

_BATCH = 10_000  # steps in a transaction
_SAVE_EVERY = 2000  # steps, which bounds what the world holds in memory


def link_batch(projects: list[str], journal: Journal, index: Index, rules: Rules, pace: Pace) -> None:
    with index.db, garbage_collection_paused():
        room = _BATCH
        for project in projects:
            if room and not pace.is_over:
                room -= _link(project, room, journal, index, rules, pace)


def _link(project: str, most: int, journal: Journal, index: Index, rules: Rules, pace: Pace) -> int:
    """Link the first of a project's waiting steps, and return how many."""
    within_reach = checkpoints.EVERY * checkpoints.KEPT
    query = """SELECT row, root, moment, session, arrival FROM steps WHERE project = ? AND key IS NULL
               ORDER BY moment, session, arrival LIMIT ?"""
    waiting = index.db.execute(query, (project, most + within_reach)).fetchall()
    store, points = ProjectStorage(project, index), Checkpoints(index, project)
    if len(waiting) > within_reach:  # they would be too old by the end
        points.drop(until=store.last_key)
    store.stored.checkpoint = points.latest
    linker, done = Linker(store, rules), 0
    since_saved = points.steps_since(store.stored.checkpoint or 0)
    for done, (row, root, *order) in enumerate(waiting[:most], 1):
        linker.link(_whole_entry(row, journal, index, rules), root)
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


def _whole_entry(row: int, journal: Journal, index: Index, rules: Rules) -> ExtractedStep:
    """Return a step with every line that it showed. If the index has dropped those, extract them from its record."""
    query = """SELECT coalesce(whole.entry, entries.entry) FROM entries LEFT JOIN whole_entries whole USING (row)
               WHERE row = ?"""
    [(stored,)] = index.db.execute(query, [row])
    if (entry := ExtractedStep.unpacked(stored)).left_out is None:
        return entry
    for record in journal.steps(ids=[entry.id]):
        operations = ExtractedStep.of(record | {"thought": ""}, rules).effects.operations  # sentences would load spaCy
        return replace(entry, effects=replace(entry.effects, operations=operations), left_out=None)
    raise Outdated  # another machine has just erased it
