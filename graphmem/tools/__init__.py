"""The tools that a model is given, defined once for every host."""

from graphmem.tools.toolkit import Tools

__all__ = ["Tools"]
