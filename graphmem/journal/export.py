"""Writes a scope's journal in the native format."""

import json
from collections.abc import Iterator

from graphmem.journal import Journal
from graphmem.record import Record

_KEY_ORDER = list(Record.__annotations__)


def export_lines(journal: Journal) -> Iterator[str]:
    """A line for each step and tombstone. Importing them gives the same memory."""
    for record in journal.everything():
        fields = sorted(record.items(), key=lambda field: _KEY_ORDER.index(field[0]))
        line = json.dumps(dict(fields), ensure_ascii=False)
        # Some tools, `str.splitlines` among them, would end the line at these.
        yield line.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").replace("\x85", r"\u0085") + "\n"
