"""The steps that set a key which some fact speaks of. Each change is read once, and then found by its words."""

import json
import time

from graphmem.facts.ledger import Event
from graphmem.facts.lore import Lore
from graphmem.facts.settings import Setting, cues, settings_in
from graphmem.graph.derived import Graph
from graphmem.record import opaque_id

_PAGE = 2000
_NEW = """SELECT changes.key, name, how, hunks FROM changes CROSS JOIN resources ON resources.key = resource
          WHERE changes.key > ? AND step AND hunks <> '[]' ORDER BY changes.key LIMIT ?"""
# A change that was linked again has a new key, so its old rows join nothing.
_CUED = """
    SELECT steps.id, steps.project, session, word, keys_set.value, resources.name, setting, before, after
    FROM keys_set CROSS JOIN changes ON changes.key = change CROSS JOIN steps ON steps.key = changes.step
    CROSS JOIN resources ON resources.key = changes.resource
    WHERE word IN (SELECT value FROM json_each(?)) AND +keys_set.value IN (SELECT value FROM json_each(?))
    ORDER BY moment, session, arrival, change, keys_set.rowid
"""


def doings(graph: Graph, lore: Lore, said: list[Event], deadline: float | None) -> list[Event]:
    """Only those that came after the words that they could make stale."""
    _read_new_changes(graph, lore, deadline)
    first_said: dict[str, str] = {}  # word → when
    for event in sorted(said, key=lambda event: event.time, reverse=True):
        first_said |= dict.fromkeys(event.claim.words if event.claim else (), event.time)
    words = json.dumps(list(first_said))
    rows = graph.index.db.execute(_CUED, (words, words)).fetchall()
    records = {record["id"]: record for record in graph.journal.steps(ids={row[0] for row in rows})}
    found = {}
    for step, project, session, word, value, *fields in rows:
        record, id = records[step], opaque_id(step, *fields)
        when = record.get("time", record["recorded"])
        if "tool" in record and when >= max(first_said[word], first_said[value]):
            found[id] = Event(id, step, when, record["recorded"], project, session, setting=Setting(*fields))
    return list(found.values())


def _read_new_changes(graph: Graph, lore: Lore, deadline: float | None) -> None:
    index = graph.index
    while rows := index.db.execute(_NEW, (int(index.setting("facts changes") or 0), _PAGE)).fetchall():
        with index.db:
            for change, name, how, hunks in rows:
                for setting in settings_in(name, how, hunks):
                    cued = [(*cue, change, setting.key, setting.before, setting.after) for cue in cues(setting, lore)]
                    index.db.executemany("INSERT INTO keys_set VALUES (?, ?, ?, ?, ?, ?)", cued)
            index.set("facts changes", rows[-1][0])
        if len(rows) == _PAGE and deadline is not None and time.monotonic() > deadline:
            raise TimeoutError("the facts have not caught up yet")
