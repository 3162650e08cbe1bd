"""Stores what is new in a message list that a caller passes again and again."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from graphmem.errors import BadInput
from graphmem.formats.chat import OpenAIChat
from graphmem.formats.detection import entries, reader_of
from graphmem.formats.hosts import Hosts
from graphmem.formats.source import Problem, Value
from graphmem.journal import Journal
from graphmem.journal.alignment import align
from graphmem.journal.echoes import Echoes
from graphmem.record import Record, checked, mark_of, opaque_id


def extend(journal: Journal, session: str, project: str | None, messages: Iterable[Any]) -> list[str]:
    """Returns the ids of the steps that were added or gained their result. A bad message raises, and adds nothing."""
    given = [journal.as_stored(step) for step in _steps_in(messages, Hosts(journal.packs))]
    context = checked({"session": session, "project": project})
    with journal.transaction():
        stored, now = journal.outline(session), checked({"time": datetime.now(UTC)})
        given, results = _without_strays(given, stored)
        known = align(stored, [step | {"mark": mark_of(step)} for step in given])
        results += [(known[index], given[index]) for index in sorted(known)]
        records = [
            checked({"id": old["id"]} | {name: new.get(name) for name in ("observation", "exit_code", "error")})
            for old, new in results
            if "tool" in old and "observation" in new and "observation" not in old  # so a stub replaces nothing
        ]
        fresh = (step for index, step in enumerate(given) if index not in known)
        for place, step in enumerate(fresh, len(stored)):
            records.append(now | step | context | {"id": opaque_id(session, place, mark_of(step))})
        if rejected := journal.append(records).rejected:
            raise BadInput(next(iter(rejected.values())))
    return [record["id"] for record in records]


def _without_strays(given: list[Record], stored: list[Record]) -> tuple[list[Record], list[tuple[Record, Record]]]:
    """A result whose call was trimmed away reads as a message from the tool. Take those out, each with its call."""
    calls = {step.get("call_id"): step for step in stored if "tool" in step}
    forgotten = next((step for step in stored if "kind" in step), None)  # which may have been any call
    kept, strays = [], []
    for step in given:
        if step.get("role") == "tool" and (call := calls.get(step.get("call_id"), forgotten)):
            strays.append((call, Record(observation=step["text"])))
        else:
            kept.append(step)
    return kept, strays


def _steps_in(messages: Iterable[Any], hosts: Hosts) -> list[Record]:
    if isinstance(messages, str | dict):
        raise BadInput("extend takes a list of messages")
    plain = [_plain(message) for message in messages]
    stream = (Value(f"message {number}", message, 0) for number, message in enumerate(plain, 1))
    steps: dict[str, Record] = {}
    for entry in entries(reader_of(plain) or OpenAIChat, stream, hosts):
        if isinstance(entry, Problem):
            raise BadInput(f"{entry.place}: {entry.reason}")
        steps.setdefault(entry.record["id"], {}).update(entry.record)
    return list(filter(None, map(Echoes().removed, steps.values())))


def _plain(value: Any) -> Any:
    """SDK objects as dictionaries, also where a dictionary holds them, as in `{"content": response.content}`."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
