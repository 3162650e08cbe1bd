"""What a thing was like at a step, and how it came to be so."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from graphmem.model.step import Step
from graphmem.model.trace import Diff


class State(BaseModel):
    """One version of a file, a record, a part of a recorded `state`, or a thing that steps speak of."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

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


class History(BaseModel):
    """A thing's states, oldest first."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    resource: str
    states: tuple[State, ...]
    earlier: int = 0
    """How many states before these were left out."""
