"""Bounds the work of following a program from a transcript, where a few lines can ask for any amount."""

import math
import re

_LONGEST_PATTERN = 2000
_MOST_REPEATS = 10_000


class Spent(Exception):
    """The program is far beyond anything that is written by hand."""


class Budget:
    """Counts work and not time, so that a step has the same effects on every machine."""

    def __init__(self) -> None:
        self._left = 5_000_000  # characters made

    def step(self) -> None:
        self.spend(100)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Spent


def is_modest(pattern: str) -> bool:
    """Whether `regex` can safely compile it: that has no time limit, and writes out every counted repeat.

    >>> is_modest(r"\\d{4}-\\d{2}"), is_modest("((a{999}){999}){999}")
    (True, False)
    """
    if len(pattern) > _LONGEST_PATTERN:
        return False
    groups = [max(int(least), 1) for least in re.findall(r"[)}]\s*\\?\{(\d+)", pattern.replace("\\}", "}"))]
    largest = max(map(int, re.findall(r"\{(\d+)", pattern)), default=1)
    return math.prod(groups) * largest <= _MOST_REPEATS
