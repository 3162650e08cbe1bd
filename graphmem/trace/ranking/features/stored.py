"""What a stored chain of `CAUSED` edges says of its first step. A chain is as strong as its weakest link."""

from graphmem.trace.ranking.context import Finding
from graphmem.trace.walk.stored_causes import StoredCause


def was_declared(cause: StoredCause) -> Finding | None:
    """Report a cause that the caller declared. The start of a declared chain comes first."""
    return Finding(cause.chain[0].evidence, 1 + len(cause.chain) / 20) if cause.kinds == {"declared"} else None


def was_stated(cause: StoredCause) -> Finding | None:
    return _less_for_each_hop(cause) if "stated" in cause.kinds else None


def gave_a_value(cause: StoredCause) -> Finding | None:
    return _less_for_each_hop(cause) if "value" in cause.kinds and "stated" not in cause.kinds else None


def _less_for_each_hop(cause: StoredCause) -> Finding:
    return Finding(cause.chain[0].evidence, 1.2 - 0.2 * len(cause.chain))
