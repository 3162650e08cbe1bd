"""Where a step, a line or an attempt came from, and what became of it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from graphmem.model.experience import Cited
from graphmem.model.step import Step
from graphmem.model.trace import Diff


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class StepDetails(_Frozen):
    """What the rest of the history says about a step."""

    step: Step
    number: int | None = None
    """Its place in its session, as in "step 36". Where actions are counted, a message has none."""
    request: Step | None = None
    """The person's message that led to it."""
    reason: Cited | None = None
    """For a change: what the agent said as it made it, or a commit's message."""
    diffs: tuple[Diff, ...] = ()
    errors: tuple[str, ...] = ()
    """The lines of its result that say what failed."""


class BlamedLines(_Frozen):
    """Neighbouring lines that one author wrote."""

    first_line: int | None
    """From 1. None if the lines are known to be in the file, but not where."""
    lines: tuple[str, ...]
    step: Step | None = None
    """An agent's action, a commit or an edit by hand. None if the lines are older than all of those."""
    request: Step | None = None
    reason: Cited | None = None
    commit: str | None = None
    """The commit that holds the lines, if there is one."""
    author: str | None = None
    """Of that commit, if there is no step."""
    time: datetime | None = None


class Blame(_Frozen):
    """Who wrote a file's lines, and why."""

    resource: str
    hunks: tuple[BlamedLines, ...]
    source: Literal["folder", "steps"]
    """Whether the text is the file's as it is now, or as far as recorded steps have shown it."""

    @property
    def step(self) -> Step | None:
        """The step of the first hunk, which is the only one when one line was asked about."""
        return self.hunks[0].step if self.hunks else None

    @property
    def request(self) -> Step | None:
        return self.hunks[0].request if self.hunks else None

    @property
    def reason(self) -> Cited | None:
        return self.hunks[0].reason if self.hunks else None


class Attempt(_Frozen):
    """Work that was undone or abandoned."""

    steps: tuple[Step, ...]
    what: Cited
    """The change, in one line."""
    ending: Literal["undone", "rewound", "refused", "abandoned"]
    """Undone by a later step, taken back with its turn, refused before it ran, or left after it did not help."""
    ended_by: Step | None = None
    why: Cited | None = None
    """The words, or else the failure, that ended it."""
    request: Step | None = None


class ProblemStatus(_Frozen):
    """A command that is failing or was mended, or a person's report that nothing has been done about."""

    status: Literal["open", "mended"]
    step: Step
    """Where it last showed."""
    error: str
    failures: int
    first_seen: Step
    passed: Step | None = None
    fixed_by: tuple[Cited, ...] = ()
