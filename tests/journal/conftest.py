"""The journal's tests run on both stores."""

import pytest
from formats.fixtures import read, save  # noqa: F401

from graphmem import Memory
from graphmem.journal.folder import open_journal


@pytest.fixture
def new_journal(place):
    """Opens an empty journal, or another connection to one. A new scope is empty, and far cheaper than a new schema."""
    opened = []

    def open_one(at=None, scope="default"):
        opened.append(open_journal(at, scope) if at else open_journal(place, f"scope {len(opened)}"))
        return opened[-1]

    yield open_one
    for journal in opened:
        journal.close()


@pytest.fixture
def journal(new_journal, place):
    return new_journal(place)


@pytest.fixture
def memory(place):
    with Memory(place) as memory:
        yield memory
