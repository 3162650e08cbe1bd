"""Checks a budget, which is a number of tokens."""

from graphmem.errors import BadInput

BYTES_PER_TOKEN = 4


def check_budget(budget: object) -> None:
    if isinstance(budget, bool) or not isinstance(budget, int | float) or not budget >= 1:
        raise BadInput(f"budget must be at least 1 token, not {budget!r}")
