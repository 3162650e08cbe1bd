"""How common each word is in a project, since only rare ones are evidence."""

import math
from collections import Counter
from collections.abc import Iterable

from graphmem.effects.rules import English
from graphmem.effects.words import LONGEST_LINE, tokens, words
from graphmem.trace.document import Document

_MOST_LINES = 1500  # of each file


class Vocabulary:
    def __init__(self, documents: Iterable[Document], english: English) -> None:
        lines = {line[:LONGEST_LINE] for document in documents for line in document.lines[:_MOST_LINES]}
        self._lines = max(len(lines), 80)
        self._tokens = Counter(token for line in lines for token in set(tokens(line)))
        self._words = Counter(word for line in lines for word in words(line))
        self._empty = english.question_words | english.failure_words | english.error_words
        self._empty_stems = words(" ".join(self._empty))

    def is_rare(self, token: str) -> bool:
        return token.lower() not in self._empty and self._tokens[token] <= max(6, self._lines / 100)

    def weight(self, word: str) -> float:
        """From 1, for a word that is on one line of the project, down to 0."""
        if word in self._empty_stems:
            return 0
        return max(0, 1 - math.log(max(self._words[word], 1)) / math.log(self._lines / 4))


def is_name(token: str) -> bool:
    return len(token) > 2 and token.isidentifier()
