"""Recognises two copies of one text that were redacted with different rules, keys or known values."""

import re
from typing import Any

from graphmem.journal.redaction.placeholders import PLACEHOLDER, PREFIX, TAG_LENGTH
from graphmem.record import Record

_PLACEHOLDER = re.compile(PLACEHOLDER)


def same_but_for_secrets(first: Any, second: Any) -> bool:
    """Return whether two JSON values are equal, if a placeholder may stand for what the other has in its place.

    Two placeholders of one key must be equal, since they differ only if their secrets do.

    >>> same_but_for_secrets({"command": "login REDACTED_0123456abc -v"}, {"command": "login hunter2 -v"})
    True
    >>> same_but_for_secrets("login REDACTED_0123456abc", "login REDACTED_6543210abc")
    False
    """
    if first == second:
        return True
    if isinstance(first, dict) and isinstance(second, dict):
        if first.keys() == second.keys():
            return all(same_but_for_secrets(item, second[name]) for name, item in first.items())
        return same_but_for_secrets(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(same_but_for_secrets, first, second))
    if (
        isinstance(first, str | int)
        and isinstance(second, str | int)
        and (PREFIX in str(first) or PREFIX in str(second))
    ):
        lines, others = str(first).split("\n"), str(second).split("\n")
        return len(lines) == len(others) and all(map(_same_line, lines, others))
    return False


def is_same_step(first: Record, second: Record) -> bool:
    """Return whether two steps said or called the same thing, as equal marks would if both were redacted alike."""
    return all(first.get(name) == second.get(name) for name in ("call_id", "role", "tool")) and all(
        same_but_for_secrets(first.get(name), second.get(name)) for name in ("text", "args")
    )


def starts_but_for_secrets(text: str, start: str) -> bool:
    """Return whether a text begins with another, in the sense of `same_but_for_secrets`."""
    if PREFIX not in text and PREFIX not in start:
        return text.startswith(start)
    *whole, last = start.split("\n")
    lines = text.split("\n")
    if len(lines) <= len(whole) or not all(map(_same_line, lines, whole)):
        return False
    return lines[len(whole)].startswith(last) or _same_line(lines[len(whole)], last)


def _same_line(line: str, other: str) -> bool:
    if line == other:
        return True
    if _PLACEHOLDER.split(line) == _PLACEHOLDER.split(other):
        pairs = zip(_PLACEHOLDER.findall(line), _PLACEHOLDER.findall(other), strict=True)
        return all(one == two or one[-TAG_LENGTH:] != two[-TAG_LENGTH:] for one, two in pairs)
    if _covers(line, other) or _covers(other, line):
        return True
    words, other_words = line.split(" "), other.split(" ")  # each side may hide something that the other shows
    return len(words) == len(other_words) > 1 and all(map(_same_line, words, other_words))


def _covers(redacted: str, text: str) -> bool:
    """Return whether the text is what `redacted` would be with something in place of each placeholder."""
    first, *rest = _PLACEHOLDER.split(redacted)
    if not rest or not text.startswith(first) or not text.endswith(rest[-1]):
        return False
    reached = len(first)
    for part in rest[:-1]:
        if (found := text.find(part, reached + 1)) < 0:
            return False
        reached = found + len(part)
    return reached < len(text) - len(rest[-1])
