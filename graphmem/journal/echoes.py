"""Keeps graphmem's own words out of the journal: a memory that learns from its answers only repeats itself."""

import re

from graphmem.record import Record

_OPENING, _CLOSING = "[graphmem note]", "[end of graphmem note]"  # no angle brackets, which Gemini CLI escapes
_NOTE = re.compile(rf"\s*{re.escape(_OPENING)}\n.*?(?:\n{re.escape(_CLOSING)}|\Z)", re.DOTALL)
_OWN_TOOL = re.compile(r"mcp_+graphmem_")
_LEFT_OUT = "[graphmem's own answer]"


def as_note(text: str) -> str:
    """Text for an agent, marked so that it is known when it comes back in a transcript."""
    return f"{_OPENING}\n{text.replace(_CLOSING, '')}\n{_CLOSING}"


class Echoes:
    def __init__(self) -> None:
        self._own_calls: set[str] = set()

    def removed(self, record: Record) -> Record | None:
        """The record without notes, or the results of graphmem's tools. None for a message that only carried a note."""
        if _OWN_TOOL.match(record.get("tool", "")):
            self._own_calls.add(record["id"])
        if "observation" in record and record["id"] in self._own_calls:
            return record | {"observation": _LEFT_OUT}
        if _OPENING in record.get("observation", ""):
            return record | {"observation": _NOTE.sub("", record["observation"])}
        if _OPENING in record.get("text", ""):
            rest = _NOTE.sub("", record["text"])
            return record | {"text": rest} if rest and record.get("origin") != "host" else None
        return record
