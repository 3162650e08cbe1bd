"""Keeps the ledger in the index, and plays only what is new into it."""

import hashlib
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from graphmem.facts.events import events_of
from graphmem.facts.ledger import Entry, Event, Ledger
from graphmem.facts.lore import load_lore
from graphmem.facts.sense import Sense
from graphmem.graph.derived import Graph
from graphmem.recall import terms
from graphmem.recall.embedders import load_embedder
from graphmem.record import opaque_id

_SCHEMA = """
DROP TABLE IF EXISTS readings;
DROP TABLE IF EXISTS keys_set;
CREATE TABLE readings (id TEXT PRIMARY KEY, said BLOB);
CREATE TABLE keys_set (word TEXT, value TEXT, change INTEGER, setting TEXT, before TEXT, after TEXT);
CREATE INDEX keys_set_by_word ON keys_set (word, value);
DELETE FROM settings WHERE name LIKE 'facts %';
"""
_ENTRIES = TypeAdapter(dict[str, Entry])


def ledger_of(graph: Graph, embedder: str | None, known_at: str | None = None, deadline: float | None = None) -> Ledger:
    """As it stands or, played afresh, as it stood when the journal had only what was recorded by `known_at`."""
    index, lore = graph.index, load_lore(graph.journal.packs)
    if index.setting("facts maker") != _maker():
        with index.db:
            index.db.executescript(f"BEGIN; {_SCHEMA}")
            index.set("facts maker", _maker())
    events, judged = events_of(graph, lore, deadline), graph.journal.calls("verdict")
    if known_at:
        events = [event for event in events if event.recorded <= known_at]
        judged = [verdict for verdict in judged if verdict["recorded"] <= known_at]
    verdicts = {verdict["id"]: verdict["text"] == "replaces" for verdict in judged}
    sense = Sense(load_embedder(embedder) if events else None, index, lore)

    def stamp(played: list[Event]) -> str:
        return opaque_id(sense.name, verdicts, [(event.id, event.project, event.title) for event in played])

    count = int(index.setting("facts played") or 0)
    if index.setting("facts stamp") != stamp(events[:count]):  # something was backdated, or judged since
        count = 0
    ledger = Ledger(_ENTRIES.validate_json(index.setting("facts") or "") if count else {}, lore, sense, verdicts)
    claims = [event.claim for event in events[count:] if event.claim]
    sense.learn(claim.text for claim in claims if sense.understands(claim.language))
    for event in events[count:]:
        ledger.play(event)
    if events[count:] and not known_at:
        with index.db:
            index.set("facts", _ENTRIES.dump_json(ledger.entries).decode())
            index.set("facts played", len(events))
            index.set("facts stamp", stamp(events))
    return ledger


@cache
def _maker() -> str:
    """Names the code that reads messages and plays them, so that both are done again when it changes."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(terms.__file__)]
    return hashlib.blake2b(b"".join(file.read_bytes() for file in files)).hexdigest()
