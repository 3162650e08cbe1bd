"""The journal: the only data. Everything else is derived from it. Its write path needs only the standard library."""

from graphmem.journal.store import Appended, Journal

__all__ = ["Appended", "Journal"]
