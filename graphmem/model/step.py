"""A step, and a session of them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from graphmem.record import Origin

Outcome = Literal["ok", "failed", "refused", "unknown"]


class Step(BaseModel):
    """A message (`role` and `text`), or an action with what came back (`tool`, `args` and `observation`)."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    id: str
    session: str
    project: str
    """As given, or inferred from where the session ran."""
    time: datetime | None = None
    gist: str
    """The step in one line."""
    role: str | None = None
    """None for an action."""
    text: str | None = None
    tool: str | None = None
    args: dict[str, Any] = {}
    observation: str | None = None
    """None until the call returns."""
    outcome: Outcome = "unknown"
    """Judged from the exit code, the host's flag and the output. Always "unknown" for a message."""
    thought: str | None = None
    exit_code: int | None = None
    error: bool | str | None = None
    """The host's failure flag, or its message."""
    state: Any = None
    caused_by: tuple[str, ...] = ()
    origin: Origin
    """Who wrote it. Hosts put much text of their own in the user's role."""
    call_id: str | None = None
    parent: str | None = None
    """The step that started the sub-agent which took this one."""
    cwd: str | None = None
    branch: str | None = None


class SessionSummary(BaseModel):
    """One row of `Memory.sessions()`."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    project: str
    started: datetime | None
    steps: int
    failed: int
    request: str | None
    """The first thing that a person asked for."""
