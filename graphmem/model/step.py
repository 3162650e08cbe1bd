"""A step, and a session of them."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from graphmem.model.kinds import Outcome as Outcome
from graphmem.record import Origin

EventKind = Literal["changed", "passed", "failed", "fixed", "asked", "other"]
Summary = list[tuple[str, Any]]  # what a `repr` shows


class Displayed(BaseModel):
    """Draws itself in a notebook. Its `repr` is a summary; `model_dump` gives every field."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from graphmem.views.notebook import bundle

        return bundle(self)


class Step(Displayed):
    """A message (`role` and `text`), or an action with what came back (`tool`, `args` and `observation`)."""

    id: str
    session: str
    project: str
    """As given, or inferred from where the step worked."""
    user: str | None = None
    """Whose it is. None if it is nobody's, and for another user's change."""
    time: datetime | None = None
    not_before: datetime | None = None
    """Only if the clock had stepped back: the time by which the step sorts."""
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
    outdated: str | None = None
    """Only in a search's results: what later outdated a fact in this message, or may have, with both dates."""
    rewound: bool = False
    """Whether the person took its turn back. Such a message states no facts."""

    def __repr_args__(self) -> Summary:
        return [("id", self.id), ("role", self.role) if self.role else ("outcome", self.outcome), ("gist", self.gist)]


class _Unjudged(Step):
    """A step whose gist, outcome and project are worked out when first needed. Then it becomes a plain `Step`.

    Judging parses the command, which costs more than storing it, and most who record a step want at most its id.
    """

    def __getattribute__(self, name: str) -> Any:
        if name not in _STORED:  # pydantic's own ways in, such as `__dict__`, pass here too
            if pending := object.__getattribute__(self, "__pydantic_private__"):
                object.__getattribute__(self, "__dict__").update(pending["judge"]())
            object.__setattr__(self, "__pydantic_private__", None)
            object.__setattr__(self, "__class__", Step)
        return object.__getattribute__(self, name)

    def __copy__(self) -> Any:
        return self.model_copy()


_JUDGED = {"gist": "", "outcome": "unknown", "project": ""}  # with what stands in for each until then
_STORED = Step.model_fields.keys() - _JUDGED


def judged_later(fields: dict[str, Any], judge: Callable[[], dict[str, Any]]) -> Step:
    """Return an action with these fields, whose gist, outcome and project `judge` gives when they are first read."""
    step = Step.model_validate(fields | _JUDGED)
    object.__setattr__(step, "__pydantic_private__", {"judge": judge})
    object.__setattr__(step, "__class__", _Unjudged)
    return step


class Event(BaseModel):
    """A step, and what it amounted to."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    step: Step
    kind: EventKind
    changed: tuple[str, ...] = ()
    """The resources that it changed."""
    fixed: tuple[str, ...] = ()
    """The problems that were gone when their check next ran."""


class Timeline(Displayed):
    """Changes, passes, failures and fixes, in order of time."""

    events: tuple[Event, ...]
    whole: bool = True
    """False if earlier steps were left out."""

    def __repr_args__(self) -> Summary:
        return [("steps", len(self.events)), *Counter(event.kind for event in self.events).items()]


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
