"""What graphmem raises on purpose. Each message is written for the person or model that made the call."""

from collections.abc import Iterator
from contextlib import contextmanager


class GraphmemError(Exception):
    """The base of every error that graphmem raises on purpose."""


class BadInput(GraphmemError, ValueError):
    """An argument, record, pack or query that cannot be used as it is."""


class NotFound(GraphmemError, LookupError):
    """No step, session or resource has that name."""


@contextmanager
def tolerated(step: str) -> Iterator[None]:
    """Steps hold arbitrary text, and one that trips an extractor must not make the whole memory unreadable."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        import logging  # a hook that only records never gets here

        logging.getLogger("graphmem").warning("A bug left step %s only partly understood.", step, exc_info=True)
