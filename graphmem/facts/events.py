"""Gathers what bears on facts, in order of time: people's messages, explicit calls and steps that set keys."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from pydantic import TypeAdapter

from graphmem.facts.claims import Claim, claim_of
from graphmem.facts.clauses import claims_in, is_brief, title_in
from graphmem.facts.doings import doings
from graphmem.facts.ledger import SHARED, Event
from graphmem.facts.lore import Lore
from graphmem.graph.derived import Graph
from graphmem.graph.pace import Pace
from graphmem.model.fact import Room
from graphmem.record import Record, opaque_id

_PAGE = 100


@dataclass
class Reading:
    """What one message says. It depends on nothing else, so it is kept."""

    claims: list[Claim]
    title: str | None
    is_brief: bool
    time: str
    recorded: str


_READING = TypeAdapter(Reading)


def events_of(graph: Graph, lore: Lore, deadline: float | None = None) -> list[Event]:
    """With a deadline, by `time.monotonic`, keeps what it has read by then and raises `TimeoutError`."""
    _read_new_messages(graph, lore, deadline)
    events = [*_said(graph), *(_called(call, lore) for call in graph.journal.calls("fact", "restore"))]
    if events:
        events += doings(graph, lore, events, deadline)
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


def _read_new_messages(graph: Graph, lore: Lore, deadline: float | None) -> None:
    """A step that is completed takes a new row of the index, and so is read again."""
    index, done = graph.index, int(graph.index.setting("facts row") or 0)
    [(last,)] = index.db.execute("SELECT coalesce(max(row), 0) FROM steps")
    query = "SELECT row, id FROM steps WHERE row > ? AND +key = +request ORDER BY row LIMIT ?"  # people's messages
    pace = Pace(None, None, "reading messages for facts")
    pace.expect(last - done)
    while done < last:
        rows = index.db.execute(query, (done, _PAGE)).fetchall()
        before, done = done, rows[-1][0] if len(rows) == _PAGE else last
        pace.advance(done - before)
        with index.db:
            for record in graph.journal.steps(ids=[id for _, id in rows]):
                reading = reading_of(record, lore) if "text" in record and not record.get("rewound") else None
                if reading and (reading.claims or reading.title):
                    index.db.execute("REPLACE INTO readings VALUES (?, ?)", (record["id"], _READING.dump_json(reading)))
                else:
                    index.db.execute("DELETE FROM readings WHERE id = ?", [record["id"]])
            index.set("facts row", done)
        if done < last and deadline is not None and time.monotonic() > deadline:
            raise TimeoutError("the facts have not caught up yet")


def _said(graph: Graph) -> Iterator[Event]:
    db = graph.index.db
    query = """SELECT id, session, project, said FROM readings CROSS JOIN steps USING (id) WHERE key = request
               ORDER BY moment, session, arrival"""
    messages = [
        (id, session, project, _READING.validate_json(said)) for id, session, project, said in db.execute(query)
    ]
    acted = "SELECT 1 FROM steps WHERE session = ? AND kind NOT IN ('message', 'report') LIMIT 1"
    sessions = {session for _, session, _, _ in messages}
    return said_in(messages, {session for session in sessions if db.execute(acted, [session]).fetchone()})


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
