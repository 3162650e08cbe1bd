"""Tells whether two outputs show the same failure."""

import re

from graphmem.effects.output import Output, signature

_ALIKE = 0.75  # the share of a diagnostic's words that its repeat has


def diagnostics(output: Output) -> list[str]:
    return [problem.text for problem in output.problems()]


def shows(output: Output, diagnostic: str) -> bool:
    """Tell whether the output has the diagnostic. Runners dress a message differently, and paths differ in a copy."""
    wanted = _words(diagnostic)
    return any(len(wanted & _words(line)) >= _ALIKE * len(wanted) for line in output.lines)


def is_alike(one: Output, other: Output) -> bool:
    """Tell whether one output shows most of what the other complains of. Either may be a run of fewer tests."""
    stated = diagnostics(one), diagnostics(other)
    if not all(stated):
        return not any(stated)
    return _mostly(other, stated[0]) or _mostly(one, stated[1])


def is_repeat(output: Output, first: Output) -> bool:
    """Tell whether a command complains of all that it did at first."""
    stated = diagnostics(first)
    return all(shows(output, line) for line in stated) if stated else not diagnostics(output)


def _mostly(output: Output, stated: list[str]) -> bool:
    return 2 * sum(shows(output, line) for line in stated) > len(stated)


def _words(line: str) -> set[str]:
    """Return a line's words, without folders and numbers.

    >>> sorted(_words("/tmp/x1/app/src/a.py:12: KeyError: 'size'"))
    ['KeyError', 'a', 'py', 'size']
    """
    line = re.sub(r"\b0x[\da-fA-F]*|(?<=\.\.\.)\w+", "", line)  # addresses, and what is left of a word that was cut
    return set(re.findall(r"\w+", signature(re.sub(r"(?<![\w.~@+/-])[\w.~@+/-]*/", "", line))))
