"""Keeps graphmem's own words out of the journal: a memory that learns from its answers only repeats itself."""

import re
from typing import cast

from graphmem.journal.stubs import stub_in
from graphmem.record import Record

_OPENING, _CLOSING = "[graphmem note]", "[end of graphmem note]"  # no angle brackets, which Gemini CLI escapes
_NOTE = re.compile(rf"\s*{re.escape(_OPENING)}\n.*?(?:\n{re.escape(_CLOSING)}|\Z)", re.DOTALL)
_OWN_TOOL = re.compile(r"mcp_+graphmem_")
_LEFT_OUT = "[graphmem's own answer]"


def as_note(text: str) -> str:
    """Text for an agent, marked so that it is known when it comes back in a transcript."""
    return f"{_OPENING}\n{text.replace(_CLOSING, '')}\n{_CLOSING}"


def unmarked_length(text: str) -> int:
    """How much of a text a note can carry unchanged: it stops short of the end of anything like its closing mark."""
    return found + len(_CLOSING) - 1 if (found := text.find(_CLOSING)) >= 0 else len(text)


def without_notes(observation: str) -> str:
    """A result that is nothing but a note came from one of graphmem's tools, whatever the caller has named it."""
    if _OPENING not in observation:
        return observation
    rest = _NOTE.sub("", observation)
    return _LEFT_OUT if observation.startswith(_OPENING) and not rest.strip() else rest


class Echoes:
    """For one transcript. Hosts wrap and cut an MCP tool's answer, so those are known by the tool's name."""

    def __init__(self) -> None:
        self._own_calls: set[str] = set()

    def removed(self, record: Record) -> Record | None:
        """The record without notes, stubs or the results of graphmem's tools. None for a message that held no more."""
        if _OWN_TOOL.match(record.get("tool", "")):
            self._own_calls.add(record["id"])
        if stub_in(record.get("observation", "")):
            return cast(Record, {name: value for name, value in record.items() if name != "observation"})
        if record.get("role") == "tool" and stub_in(record.get("text", "")):
            return None
        if "observation" in record:
            kept = _LEFT_OUT if record["id"] in self._own_calls else without_notes(record["observation"])
            return record | {"observation": kept}
        if _OPENING in record.get("text", ""):
            rest = _NOTE.sub("", record["text"])
            return record | {"text": rest} if rest and record.get("origin") != "host" else None
        return record
