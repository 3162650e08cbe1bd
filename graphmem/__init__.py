"""A causal memory for LLM agents.

Names load on first use, so that a process which only writes pays for nothing else.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphmem.errors import GraphmemError
    from graphmem.memory import Memory
    from graphmem.model import Cause, Fact, FactHistory, History, Impact, Link, Report, State, Step, Trace
    from graphmem.model.experience import Episode, Lesson, Procedure, WorkingSet
    from graphmem.session import Session
    from graphmem.tools import Tools

__all__ = [
    "Cause",
    "Episode",
    "Fact",
    "FactHistory",
    "GraphmemError",
    "History",
    "Impact",
    "Lesson",
    "Link",
    "Memory",
    "Procedure",
    "Report",
    "Session",
    "State",
    "Step",
    "Tools",
    "Trace",
    "WorkingSet",
]

_HOMES = {"GraphmemError": "errors", "Memory": "memory", "Session": "session", "Tools": "tools"}
_HOMES |= dict.fromkeys(("Episode", "Lesson", "Procedure", "WorkingSet"), "model.experience")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'graphmem' has no attribute {name!r}")
    return getattr(import_module(f"graphmem.{_HOMES.get(name, 'model')}"), name)


def __dir__() -> list[str]:
    return __all__
