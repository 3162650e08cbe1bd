"""Gathers what bears on facts, in order of time: people's messages, explicit calls and steps that set keys."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from pydantic import TypeAdapter

from graphmem.effects.steps import origin_of
from graphmem.facts.claims import Claim, claim_of
from graphmem.facts.clauses import claims_in, is_brief, title_in
from graphmem.facts.ledger import SHARED, Event
from graphmem.facts.lore import Lore
from graphmem.facts.settings import settings_in
from graphmem.graph.derived import Graph
from graphmem.model.fact import Room
from graphmem.record import Record, opaque_id

_PAGE = 500


@dataclass
class Reading:
    """What one message says. It depends on nothing else, so it is kept."""

    claims: list[Claim]
    title: str | None
    is_brief: bool
    time: str
    recorded: str


_READING = TypeAdapter(Reading)


def events_of(graph: Graph, lore: Lore) -> list[Event]:
    _read_new_messages(graph, lore)
    events = [*_said(graph), *(_called(call, lore) for call in graph.journal.calls("fact", "restore"))]
    if events:
        events += _done(graph, since=min(event.time for event in events))
    return sorted(events, key=lambda event: event.time)


def reading_of(message: Record, lore: Lore) -> Reading:
    text, recorded = message["text"], message["recorded"]
    return Reading(claims_in(text, lore), title_in(text, lore), is_brief(text), message.get("time", recorded), recorded)


def said_in(messages: list[tuple[str, str, str, Reading]], at_work: set[str]) -> Iterator[Event]:
    """Of messages in order, each with its id, session and project. `at_work` are the sessions that have actions."""
    titles: dict[str, str | None] = {}
    for step, session, project, reading in messages:
        title = titles[session] = None if session in at_work else reading.title or titles.get(session)
        for claim in reading.claims:
            if session not in at_work or (claim.lasting and reading.is_brief and claim.text in claim.quote):
                id = opaque_id("fact", session, reading.time, claim.text)
                yield Event(id, step, reading.time, reading.recorded, project, session, claim, title=title)


def _read_new_messages(graph: Graph, lore: Lore) -> None:
    index = graph.index
    news = graph.journal.since(index.setting("facts cursor"))
    query = "SELECT id FROM steps WHERE id IN (SELECT value FROM json_each(?))"
    ids = [id for (id,) in index.db.execute(query, [json.dumps(list(news.steps))])]
    with index.db:
        for start in range(0, len(ids), _PAGE):
            for record in graph.journal.steps(ids=ids[start : start + _PAGE]):
                is_typed = "text" in record and origin_of(record) == "person"
                reading = reading_of(record, lore) if is_typed else None
                said = _READING.dump_json(reading) if reading and (reading.claims or reading.title) else None
                row = record["id"], "tool" in record, record.get("time", record["recorded"]), record["recorded"], said
                index.db.execute("REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", row)
        if len(ids) == len(news.steps):  # otherwise a step was written just now, which the graph does not have yet
            index.set("facts cursor", news.cursor)


def _said(graph: Graph) -> Iterator[Event]:
    db, joined = graph.index.db, "FROM readings JOIN steps USING (id)"
    at_work = {session for (session,) in db.execute(f"SELECT DISTINCT session {joined} WHERE is_action")}
    rows = db.execute(
        f"SELECT id, session, project, said {joined} WHERE said NOT NULL ORDER BY moment, session, arrival"
    )
    return said_in(
        [(id, session, project, _READING.validate_json(said)) for id, session, project, said in rows], at_work
    )


def _called(call: Record, lore: Lore) -> Event:
    """What the caller asks to be remembered is one fact, however it is worded."""
    text = call.get("text")
    return Event(
        id=call["id"],
        source=call["id"],
        time=call.get("time", call["recorded"]),
        recorded=call["recorded"],
        project=call.get("project", SHARED),
        claim=claim_of(text, text, lore.language_of(text), lore) if text else None,
        target=call.get("target"),
        title=call.get("topic"),
        room=cast(Room | None, call.get("room")),
    )


def _done(graph: Graph, since: str) -> Iterator[Event]:
    query = "SELECT id, time, recorded FROM readings WHERE is_action AND time >= ?"
    times = {id: (time, recorded) for id, time, recorded in graph.index.db.execute(query, [since])}
    for state in graph.database.ask("edits") if times else []:
        for setting in settings_in(state) if (step := state["step"]) in times else []:
            id = opaque_id(step, setting.resource, setting.key, setting.before, setting.after)
            yield Event(id, step, *times[step], state["project"], state["session"], setting=setting)
