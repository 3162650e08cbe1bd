"""Bounds the work of following a program from a transcript, where a few lines can ask for any amount."""

import math
import re

_LONGEST_PATTERN = 2000
_MOST_REPEATS = 10_000


class BudgetExceeded(Exception):
    """The budget ran out: the program asks for far more work than any that is written by hand."""


class Budget:
    """An allowance of work. It counts work and not time, so that a step has the same effects on every machine."""

    def __init__(self) -> None:
        self._left = 5_000_000  # characters made

    def step(self) -> None:
        self.spend(100)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise BudgetExceeded


def is_modest(pattern: str) -> bool:
    """Return whether `regex` can safely compile a pattern. Compiling has no time limit, and expands every repeat.

    >>> is_modest(r"\\d{4}-\\d{2}"), is_modest("((a{999}){999}){999}")
    (True, False)
    """
    if len(pattern) > _LONGEST_PATTERN:
        return False
    groups = [max(int(least), 1) for least in re.findall(r"[)}]\s*\\?\{(\d+)", pattern.replace("\\}", "}"))]
    largest = max(map(int, re.findall(r"\{(\d+)", pattern)), default=1)
    return math.prod(groups) * largest <= _MOST_REPEATS
