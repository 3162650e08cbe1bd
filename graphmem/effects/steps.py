"""Turns folded records into `Step`s, with the fields that are judged rather than stored."""

from collections.abc import Iterable

from graphmem.effects.calls import call_of
from graphmem.effects.outcome import outcome_of
from graphmem.effects.projects import Places
from graphmem.effects.rules import Rules
from graphmem.effects.words import shorten
from graphmem.journal import Journal
from graphmem.model import SessionSummary, Step
from graphmem.record import Origin, Record

_ORIGIN_OF_ROLE: dict[str, Origin] = {"user": "person", "human": "person", "system": "host", "developer": "host"}


def origin_of(record: Record) -> Origin:
    return record.get("origin") or _ORIGIN_OF_ROLE.get(record.get("role", ""), "agent")


def places_of(journal: Journal, rules: Rules) -> Places:
    return Places(journal.beginnings(), rules.projects)


def as_steps(records: list[Record], journal: Journal, rules: Rules) -> list[Step]:
    places = places_of(journal, rules)
    return [_as_step(record, places.of(record).project, rules) for record in records]


def read_steps(journal: Journal, rules: Rules, ids: Iterable[str]) -> dict[str, Step]:
    return {step.id: step for step in as_steps(journal.steps(ids=set(ids)), journal, rules)}


def summary_of(steps: list[Step]) -> SessionSummary:
    """Of one session's steps, in order."""
    return SessionSummary(
        name=steps[0].session,
        project=steps[0].project,
        started=next((step.time for step in steps if step.time), None),
        steps=len(steps),
        failed=sum(step.outcome == "failed" for step in steps),
        request=next((step.gist for step in steps if step.role and step.origin == "person"), None),
    )


def _as_step(record: Record, project: str, rules: Rules) -> Step:
    call = call_of(record, rules) if "tool" in record else None
    judged = {"outcome": outcome_of(call), "gist": call.gist} if call else {"gist": shorten(record.get("text", ""))}
    return Step.model_validate({**record, **judged, "project": project, "origin": origin_of(record)})
