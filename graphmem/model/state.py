"""What a thing was like at a step, and how it came to be so."""

from typing import Any

from graphmem.model.step import Displayed, Step, Summary
from graphmem.model.trace import Diff


class State(Displayed):
    """One version of a file, a record, a part of a recorded `state`, or a thing that steps speak of."""

    resource: str
    step: Step
    """The step that made this version or, where none is known to have, that showed it."""
    how: str
    """Such as created, edited or deleted. "seen": it was only shown. "outside": no recorded step made the change."""
    text: str
    """As far as steps have shown it. A line of "…" stands for lines that none has."""
    whole: bool = False
    """Whether `text` is known to be all of it."""
    value: Any = None
    """The value itself, if it is part of a recorded `state`."""
    diff: tuple[Diff, ...] = ()
    """From the version before."""

    def __repr_args__(self) -> Summary:
        text = self.text if len(self.text) <= 80 else self.text[:79] + "…"
        return [("resource", self.resource), ("how", self.how), ("step", self.step.id), ("text", text)]


class History(Displayed):
    """A thing's states, oldest first."""

    resource: str
    states: tuple[State, ...]
    earlier: int = 0
    """How many states before these were left out."""

    def __repr_args__(self) -> Summary:
        return [("resource", self.resource), ("states", len(self.states))]
