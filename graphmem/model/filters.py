"""What `Memory.steps` and `Memory.count` can be narrowed by."""

from datetime import datetime
from typing import Literal, TypedDict

from graphmem.model.step import Outcome

Grouping = Literal["tool", "outcome", "session", "project", "day", "gist"]


class Filters(TypedDict, total=False):
    """A step must pass all that are given."""

    named: str | None  # a step's id, its number in its session, or a range of numbers such as "3-7"
    first: str | None  # a step's id or number: from that step on, in its session
    last: str | None  # up to and including that step, in its session
    tool: str | None
    outcome: Outcome | None  # of actions only
    since: datetime | str | None
    until: datetime | str | None  # a date alone includes that day
    contains: str | None  # exact text, in what a step said or was shown
    matches: str | None  # a regular expression, likewise
