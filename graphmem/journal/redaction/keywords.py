"""Finds which of many words are in a text, at a fraction of the cost of looking for each."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

_RARE = "_-k=zxqj.w"  # in code and prose. Any order gives the same answers.
_SHORT = 300  # characters, below which looking for each word is as quick


class Keywords:
    """Words that share a rare character are ruled out together, by one scan for that character."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        self._is_used = False

    def found_in(self, text: str) -> set[str]:
        """
        >>> words = Keywords(["api_key", "_pwd", "secret"])
        >>> [words.found_in("a_b " * 100 + "api_key") for _ in range(2)]
        [{'api_key'}, {'api_key'}]
        """
        was_used, self._is_used = self._is_used, True
        if len(text) < _SHORT or not was_used:  # a hook asks once, and would not earn back the compiling
            return {word for word in self._words if word in text}
        return {word for scan, words in self._groups if not scan or scan.search(text) for word in words if word in text}

    @cached_property
    def _groups(self) -> list[tuple[re.Pattern[str] | None, list[str]]]:
        groups = defaultdict(list)
        for word in self._words:
            groups[next((rare for rare in _RARE if rare in word), "")].append(word)
        return [(_scan(rare, words) if rare and len(words) > 2 else None, words) for rare, words in groups.items()]


def _scan(rare: str, words: list[str]) -> re.Pattern[str]:
    """`re` skips quickly to a pattern's first character, so the rest of each word is checked around it."""
    endings = (f"{re.escape(word.partition(rare)[2])}(?<={re.escape(word)})" for word in words)
    return re.compile(f"{re.escape(rare)}(?:{'|'.join(endings)})")
