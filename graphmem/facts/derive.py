"""Keeps the fact table in the index, and applies only new events to it."""

import hashlib
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from graphmem.effects.steps import places_of
from graphmem.facts.events import all_events, read_new_messages
from graphmem.facts.rules import FactRules, load_fact_rules
from graphmem.facts.setting_events import read_new_changes
from graphmem.facts.table import FactEvent, FactTable, StoredFact
from graphmem.facts.vectors import NoModel, TextVectors
from graphmem.facts.weights import WEIGHTS_FILE
from graphmem.graph.derived import Graph
from graphmem.recall import terms
from graphmem.recall.embedders import load_embedder
from graphmem.record import Record, opaque_id

_SCHEMA = """
DROP TABLE IF EXISTS readings;
DROP TABLE IF EXISTS keys_set;
CREATE TABLE readings (id TEXT PRIMARY KEY, reading BLOB);
CREATE TABLE keys_set (word TEXT, value TEXT, change INTEGER, setting TEXT, before TEXT, after TEXT);
CREATE INDEX keys_set_by_word ON keys_set (word, value);
DELETE FROM settings WHERE name LIKE 'facts%';
"""
# This changes whenever a reading or a changed key is added, dropped, or filed under another project.
_INPUTS = """
    SELECT (SELECT group_concat(readings.rowid || ' ' || row || project) FROM readings CROSS JOIN steps USING (id)),
           (SELECT max(rowid) FROM keys_set), (SELECT total(rewinds) FROM projects)"""
_CALLS = ("fact", "restore", "pin", "unpin", "verdict", "extraction")
_FACTS = TypeAdapter(dict[str, StoredFact])


def load_facts(graph: Graph, known_at: str | None = None, deadline: float | None = None) -> FactTable:
    """Bring the fact table up to date and return it. If nothing is new, this loads no model.

    Args:
        known_at: Derive the table afresh from what had been recorded by this time.
        deadline: By `time.monotonic`. Past it, the work done so far is kept, and `TimeoutError` is raised.
    """
    rules = load_fact_rules(graph.journal.packs)
    was_offline = graph.index.setting("facts version") == _version(has_model=False)
    try:
        return _derive(graph, rules, not was_offline or bool(load_embedder(None)), known_at, deadline)
    except NoModel:
        return _derive(graph, rules, False, known_at, deadline)


def _derive(graph: Graph, rules: FactRules, has_model: bool, known_at: str | None, deadline: float | None) -> FactTable:
    index = graph.index
    if index.setting("facts version") != _version(has_model):
        with index.db:
            index.db.executescript(f"BEGIN; {_SCHEMA}")
            index.set("facts version", _version(has_model))
    vectors = TextVectors(index.db, rules, enabled=has_model)
    read_new_messages(graph, rules, vectors, deadline)
    calls = [call for call in _calls(graph) if not known_at or call["recorded"] <= known_at]
    if not calls and not index.db.execute("SELECT 1 FROM readings LIMIT 1").fetchone():
        return FactTable({}, {}, rules, vectors)
    read_new_changes(graph, rules, deadline)
    inputs = opaque_id(index.db.execute(_INPUTS).fetchone(), [(call["id"], call.get("project")) for call in calls])
    verdicts = {call["id"]: call["text"] == "replaces" for call in calls if call["kind"] == "verdict"}
    if not known_at and index.setting("facts inputs") == inputs:
        return FactTable(_stored_facts(graph), verdicts, rules, vectors)

    events = all_events(graph, calls, rules, vectors, known_at)
    applied = int(index.setting("facts applied") or 0)
    if index.setting("facts events") != _digest(events[:applied], verdicts):  # something was backdated or judged
        applied = 0
    table = FactTable(_stored_facts(graph) if applied else {}, verdicts, rules, vectors)
    claims = [event.claim for event in events[applied:] if event.claim and vectors.understands(event.claim.language)]
    vectors.load(text for claim in claims for text in (claim.text, claim.context or claim.text))
    for event in events[applied:]:
        table.apply(event)
    if not known_at:
        with index.db:
            index.set("facts", _FACTS.dump_json(table.facts).decode())
            index.set("facts applied", len(events))
            index.set("facts events", _digest(events, verdicts))
            index.set("facts inputs", inputs)
    return table


def _calls(graph: Graph) -> list[Record]:
    """Return the calls that bear on facts. One made under another name of a renamed project is filed under its own."""
    calls, places = graph.journal.calls(*_CALLS), places_of(graph.journal, graph.rules)
    return [call | {"project": places.current_name(call["project"])} if "project" in call else call for call in calls]


def _stored_facts(graph: Graph) -> dict[str, StoredFact]:
    return _FACTS.validate_json(graph.index.setting("facts") or "{}")


def _digest(events: list[FactEvent], verdicts: dict[str, bool]) -> str:
    return opaque_id(verdicts, [(event.id, event.project, event.title, event.by_llm) for event in events])


@cache
def _version(has_model: bool) -> str:
    """Return a hash of the code and weights that derive facts, so that a change to either derives them again."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(terms.__file__), WEIGHTS_FILE]
    return hashlib.blake2b(b"".join(file.read_bytes() for file in files) + bytes([has_model])).hexdigest()
