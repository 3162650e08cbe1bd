"""The journal: the only data. Everything else is derived from it. Its write path loads nothing slow."""

from graphmem.journal.store import Appended, Journal

__all__ = ["Appended", "Journal"]
