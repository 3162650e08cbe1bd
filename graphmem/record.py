"""The record: what readers yield, the journal stores and `export` writes. Standard library only."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict, cast

from graphmem.errors import BadInput

Origin = Literal["person", "host", "agent", "tool"]


class Record(TypedDict, total=False):
    """A step, or the part of one that was known at the time. Records that share an `id` fold into one step."""

    kind: str  # only on records that are not steps
    id: str
    session: str
    time: str  # when it happened: ISO 8601, UTC
    recorded: str  # when the journal first heard of it
    role: str  # a message has a role and text
    text: str
    tool: str  # an action has a tool, arguments and, once it returns, an observation
    args: dict[str, Any]
    observation: str
    thought: str
    exit_code: int
    error: bool | str  # the host's failure flag, or its message
    refused: bool  # a person, hook or sandbox stopped the call
    state: Any  # the world after the step, as the caller describes it
    caused_by: list[str]
    origin: Origin  # who wrote it, whatever the role says
    call_id: str  # the host's own id; hosts reuse these
    parent: str  # the step that started this sub-agent
    via: str  # "hook" for a hook's account, which a transcript outranks
    project: str  # only when given; otherwise inferred from the next three
    repo: str  # the repository's URL, or a benchmark task's name
    root: str  # the folder that the repository is checked out in
    cwd: str
    branch: str
    file_before: str  # the edited file's earlier text, where the host keeps it


_TYPES: dict[str, tuple[type, ...]] = dict.fromkeys(Record.__annotations__, (str,)) | {
    "args": (dict,),
    "exit_code": (int,),
    "error": (bool, str),
    "refused": (bool,),
    "state": (object,),
    "caused_by": (list,),
}
_JSON_NAMES = {str: "text", dict: "an object", int: "a whole number", bool: "true or false", list: "a list"}


def checked(fields: dict[str, Any]) -> Record:
    """The known, non-null fields as a record with times in UTC. Raises `BadInput` naming a field that is wrong."""
    record = {name: fields[name] for name in _TYPES if fields.get(name) is not None}
    for name in record.keys() & {"time", "recorded"}:
        record[name] = utc(record[name])
    for name, value in record.items():
        if not isinstance(value, _TYPES[name]):
            expected = " or ".join(_JSON_NAMES[kind] for kind in _TYPES[name])
            raise BadInput(f"{name} must be {expected}, not {value!r:.60}")
    if not all(isinstance(cause, str) for cause in record.get("caused_by", ())):
        raise BadInput("caused_by must be a list of step ids")
    if record.get("origin", "host") not in ("person", "host", "agent", "tool"):
        raise BadInput(f"origin must be person, host, agent or tool, not {record['origin']!r:.60}")
    return cast(Record, record)


def utc(time: datetime | str | float) -> str:
    """One spelling for every time, which sorts as text. Text with no zone is UTC; a naive `datetime` is local.

    >>> utc("2026-03-01T12:00:00+02:00"), utc(1772359200)
    ('2026-03-01T10:00:00.000000Z', '2026-03-01T10:00:00.000000Z')
    """
    try:
        if isinstance(time, str):
            parsed = datetime.fromisoformat(time.strip())
            moment = parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        else:
            moment = time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)
        return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    except (ValueError, TypeError, OverflowError, OSError):
        raise BadInput(f"{time!r:.60} is not a time: write it as 2026-03-01T10:00:00Z") from None


def opaque_id(*parts: object) -> str:
    """A short id that is the same whenever the parts are, so that a second import finds the first one's steps."""
    digest = hashlib.blake2b(json.dumps(parts, sort_keys=True, default=str).encode(), digest_size=10).digest()
    return base64.b32encode(digest).decode().lower()[:10]
