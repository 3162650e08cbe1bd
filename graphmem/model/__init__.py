"""The types that graphmem returns."""

from graphmem.model.fact import Fact, FactHistory
from graphmem.model.report import Report, Skipped
from graphmem.model.state import History, State
from graphmem.model.step import Outcome, SessionSummary, Step
from graphmem.model.trace import Cause, Diff, Impact, Link, SetAside, Trace, Verdict

__all__ = [
    "Cause",
    "Diff",
    "Fact",
    "FactHistory",
    "History",
    "Impact",
    "Link",
    "Outcome",
    "Report",
    "SessionSummary",
    "SetAside",
    "Skipped",
    "State",
    "Step",
    "Trace",
    "Verdict",
]
