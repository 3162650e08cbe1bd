"""Steps that a running agent reports, one at a time."""

import json
import os
from datetime import UTC, datetime, timedelta
from typing import Any

from graphmem.errors import BadInput, NotFound
from graphmem.journal.checkout import fields_of
from graphmem.journal.clock import following, time_of
from graphmem.journal.own_output import without_notes
from graphmem.journal.store import Journal
from graphmem.record import Record, checked

_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8  # a letter for each byte, so that a new id looks like any other
_JUST_NOW = timedelta(seconds=5)


def message(role: str, text: str) -> dict[str, Any]:
    if not role or text is None:
        raise BadInput("a message needs a role and a text")
    return {"role": role, "text": text}


def action(
    tool: str,
    args: Any,
    observation: Any,
    *,
    error: object = None,
    cwd: str | os.PathLike[str] | None = None,
    **rest: Any,
) -> dict[str, Any]:
    """Return a call's fields, from the values that tools really return."""
    if not tool:
        raise BadInput("an action needs the name of its tool")
    if isinstance(observation, bytes):
        observation = observation.decode(errors="replace")
    elif not isinstance(observation, str | None):
        observation = json.dumps(observation, ensure_ascii=False, default=str)
    return {
        "tool": tool,
        "args": {"input": args} if isinstance(args, str) else args or {},
        "observation": observation and without_notes(observation),
        "error": f"{type(error).__name__}: {error}" if isinstance(error, BaseException) else error,
        **(fields_of(cwd) if cwd else {}),
        **rest,
    }


def after_latest(journal: Journal, step: Record) -> Record:
    """Return a step that has just been reported, so that it sorts after its session's last even if the clock fell."""
    if "time" not in step or "session" not in step:
        return step
    last = journal.last_written(step["session"])
    if last.get("agent") != step.get("agent"):
        return step
    is_stamped_now = abs(datetime.now(UTC) - datetime.fromisoformat(step["time"])) < _JUST_NOW
    later = following(step, time_of(last), is_stamped_now)
    return step if later is step or journal.steps(ids=[step["id"]]) else later  # a late result moves no step


def write(journal: Journal, fields: dict[str, Any]) -> Record:
    """Append one step, and return it as it is stored."""
    record = checked(fields | {"id": fields.get("id") or os.urandom(10).translate(_BASE32).decode()})
    causes = record.get("caused_by", [])
    if causes and (unknown := set(causes) - {step["id"] for step in journal.steps(ids=causes)}):
        raise NotFound(f"caused_by: no step has the id {min(unknown)!r}")
    appended = journal.append([after_latest(journal, record)])
    if appended.rejected:
        raise BadInput(appended.rejected[0])
    return appended.stored[0]
