"""Finds the steps that set a key which some fact mentions. Each change is read once, and indexed by its words."""

import json
import time

from graphmem.facts.rules import FactRules
from graphmem.facts.settings import Setting, lookup_keys, settings_in
from graphmem.facts.table import FactEvent
from graphmem.graph.derived import Graph
from graphmem.graph.stored_texts import unpacked_hunks
from graphmem.record import opaque_id

_PAGE = 2000
_NEW = """SELECT changes.key, changes.project, name, how, hunks
          FROM changes CROSS JOIN resources ON resources.key = resource
          WHERE changes.key > ? AND step AND hunks <> '[]' ORDER BY changes.key LIMIT ?"""
_MATCHING = """
    SELECT steps.id, steps.project, session, word, keys_set.value, resources.name, setting, before, after
    FROM keys_set CROSS JOIN changes ON changes.key = change CROSS JOIN steps ON steps.key = changes.step
    CROSS JOIN resources ON resources.key = changes.resource
    WHERE word IN (SELECT value FROM json_each(?)) AND +keys_set.value IN (SELECT value FROM json_each(?))
    ORDER BY moment, session, arrival, change, keys_set.rowid
"""


def setting_events(graph: Graph, said: list[FactEvent]) -> list[FactEvent]:
    """Return an event for each changed key that came after a claim which it could make stale."""
    first_said: dict[str, str] = {}  # word → when
    for event in sorted(said, key=lambda event: event.time, reverse=True):
        first_said |= dict.fromkeys(event.claim.words if event.claim else (), event.time)
    words = json.dumps(list(first_said))
    rows = graph.index.db.execute(_MATCHING, (words, words)).fetchall()
    records = {record["id"]: record for record in graph.journal.steps(ids={row[0] for row in rows})}
    found = {}
    for step, project, session, word, value, *fields in rows:
        record, id = records[step], opaque_id(step, *fields)
        when = record.get("time", record["recorded"])
        if "tool" in record and when >= max(first_said[word], first_said[value]):
            found[id] = FactEvent(id, step, when, record["recorded"], project, session, setting=Setting(*fields))
    return list(found.values())


def read_new_changes(graph: Graph, rules: FactRules, deadline: float | None) -> None:
    """Index the keys that were set since the last call. Past the deadline, raise `TimeoutError`."""
    index = graph.index
    while rows := index.db.execute(_NEW, (int(index.setting("facts changes") or 0), _PAGE)).fetchall():
        with index.db:
            for change, project, name, how, hunks in rows:
                for setting in settings_in(name, how, unpacked_hunks(hunks)):
                    fields = project, change, setting.key, setting.before, setting.after
                    keyed = [(*key, *fields) for key in lookup_keys(setting, rules)]
                    index.db.executemany("INSERT INTO keys_set VALUES (?, ?, ?, ?, ?, ?, ?)", keyed)
            index.set("facts changes", rows[-1][0])
        if len(rows) == _PAGE and deadline is not None and time.monotonic() > deadline:
            raise TimeoutError("the facts have not caught up yet")
