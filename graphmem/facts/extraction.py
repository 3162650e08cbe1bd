"""The journal's record of what the caller's model found in one message, and the events that it amounts to."""

from dataclasses import replace

from pydantic import BaseModel, TypeAdapter, ValidationError

from graphmem.facts.claims import parse_claim
from graphmem.facts.rules import FactRules
from graphmem.facts.table import FactEvent
from graphmem.graph.derived import Graph
from graphmem.record import Record


class ExtractedFact(BaseModel):
    id: str
    quote: str
    text: str | None  # None if the words only end earlier facts
    replaces: list[str]
    personal: bool
    critical: bool
    rule: bool


# The `text` of a record of kind "extraction". None means that the model's reply was of no use.
EXTRACTION = TypeAdapter[list[ExtractedFact] | None](list[ExtractedFact] | None)


def extracted_events(graph: Graph, extractions: list[Record], rules: FactRules) -> dict[str, list[FactEvent]]:
    """Return the events of each message that the model read usably, by the message's id."""
    events: dict[str, list[FactEvent]] = {}
    for record in extractions:
        message = record["target"]
        query = "SELECT project, session FROM steps WHERE id = ? AND key = request"
        place = graph.index.db.execute(query, [message]).fetchone()
        try:
            found = EXTRACTION.validate_json(record["text"])
        except ValidationError:  # redaction or an edited export can break the JSON
            continue
        if place and found is not None and message not in events:
            events[message] = [_event(fact, record, place[0], place[1], rules) for fact in found]
    return events


def _event(fact: ExtractedFact, record: Record, project: str, session: str, rules: FactRules) -> FactEvent:
    text = fact.text or fact.quote
    claim = parse_claim(text, fact.quote, rules.language_of(text), rules)
    flags = {"is_critical": claim.is_critical or fact.critical, "is_rule": fact.rule, "is_personal": fact.personal}
    return FactEvent(
        id=fact.id,
        source=record["target"],
        time=record.get("time", record["recorded"]),
        recorded=record["recorded"],
        project=project,
        session=session,
        claim=replace(claim, withdraws=not fact.text, context=fact.quote, **flags),  # type: ignore[arg-type]
        targets=tuple(fact.replaces),
        by_llm=True,
    )
