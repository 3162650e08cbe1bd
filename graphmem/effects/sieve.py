"""Searches long texts quickly. A plain string is found many times faster than a pattern, so each pattern is tried only
on a text that has one of the strings that it cannot match without.

Only the private `re._parser` shows a pattern's parts. On a Python where it is missing or reads them differently, no
pattern is sieved out: results stay right, extraction is slower, and a test fails."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

_NO_CUE = frozenset([""])  # any text has this one
_parser: Any = getattr(re, "_parser", None)
# Each kind of part that gives a cue, and some that must give none.
_KNOWN = {r"ab(?:cde|(?i:FGH))": {"cde", "fgh"}, "[xy]": {"x", "y"}, r"(?:abc)?[^x](?!de)[a-c]": {""}, r"\Aab": {""}}


def possible(patterns: Iterable[re.Pattern[str]], folded: str) -> list[re.Pattern[str]]:
    """The patterns that may match somewhere in a text, which is given as `casefold` returns it."""
    return [pattern for pattern in patterns if any(map(folded.__contains__, cues(pattern.pattern)))]


@lru_cache(maxsize=1000)
def cues(pattern: str) -> frozenset[str]:
    r"""Case-folded strings, one of which is in every match.

    >>> sorted(cues(r"\d+ (?:Failed|errors?)|^panic"))
    ['error', 'failed', 'panic']
    """
    return _parsed_cues(pattern) if parser_is_understood() else _NO_CUE


@cache
def parser_is_understood() -> bool:
    try:
        return all(_parsed_cues(pattern) == strings for pattern, strings in _KNOWN.items())
    except Exception:  # a private module may change in any way
        return False


def _parsed_cues(pattern: str) -> frozenset[str]:
    parts = _parser.parse(pattern)
    is_tried_once = parts and parts[0] == (_parser.AT, _parser.AT_BEGINNING_STRING)  # which is quicker than any search
    return _NO_CUE if is_tried_once else _of_sequence(parts)


def _of_sequence(parts: Any) -> frozenset[str]:
    """A match has every part, so the rarest will do."""
    choices = [_NO_CUE]
    for is_literal, run in groupby(parts, lambda part: part[0] is _parser.LITERAL):
        if is_literal:
            choices.append(frozenset(["".join(chr(code) for _, code in run).casefold()]))
        else:
            choices += (_of_part(kind, inside) for kind, inside in run)
    return max(choices, key=lambda strings: (min(map(len, strings)), -len(strings)))


def _of_part(kind: Any, inside: Any) -> frozenset[str]:
    if kind is _parser.BRANCH:
        return frozenset().union(*map(_of_sequence, inside[1]))
    if kind is _parser.SUBPATTERN:
        return _of_sequence(inside[-1])
    if kind is _parser.IN and all(member is _parser.LITERAL for member, _ in inside):
        return frozenset(chr(code).casefold() for _, code in inside)
    return _NO_CUE
