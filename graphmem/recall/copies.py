"""Keeps a list of results from filling up with one result."""

import re
from collections.abc import Iterable, Iterator

from graphmem.recall.terms import said_by, shown_to
from graphmem.record import Record

_READ = 2000  # characters from each end
_SAME_ACTION, _SAME_RESULT = 0.7, 0.8  # shares of words
_WORD, _WORD_WITHOUT_DIGITS = re.compile(r"\w+"), re.compile(r"[^\W\d]+")


def with_copy_counts(records: Iterable[Record]) -> Iterator[tuple[Record, int]]:
    """Yield each record with how many before it did nearly the same, with nearly the same result.

    Numbers in a result are ignored, since timings and counts differ between repeats.
    """
    seen: list[tuple[set[str], set[str]]] = []
    for record in records:
        said = _words(_WORD if "tool" in record else _WORD_WITHOUT_DIGITS, said_by(record | {"thought": ""}))
        shown = _words(_WORD_WITHOUT_DIGITS, shown_to(record))
        same_action = _SAME_ACTION if shown else _SAME_RESULT
        yield (
            record,
            sum(_overlap(said, one) >= same_action and _overlap(shown, two) >= _SAME_RESULT for one, two in seen),
        )
        seen.append((said, shown))


def _words(word: re.Pattern[str], text: str) -> set[str]:
    return set(word.findall(text if len(text) <= 2 * _READ else f"{text[:_READ]} {text[-_READ:]}"))


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 1
