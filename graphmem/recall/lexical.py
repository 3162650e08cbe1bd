"""Which steps have a question's words, by the full-text index."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from graphmem.graph.index import Index

_MOST_HITS = 5000  # the newest, for each word
_MOST_WORDS = 40


@dataclass
class WordHits:
    word: str
    weight: float  # higher for rarer words
    said: set[int]  # keys of the steps with it in their text or arguments
    shown: set[int]  # and in what came back


def telling_words(text: str, ignored: Iterable[str]) -> list[str]:
    """
    >>> telling_words("Why is ord_12 failing?", ["why", "is"])
    ['ord_12', 'failing']
    """
    skipped = set(ignored)
    found = (word for word in re.findall(r"[^\W_]\w*", text.lower()) if word not in skipped)
    return list(dict.fromkeys(found))[:_MOST_WORDS]


def word_hits(words: Iterable[str], index: Index) -> list[WordHits]:
    [(total,)] = index.db.execute("SELECT count(*) FROM steps")
    query = """SELECT steps.key FROM words JOIN steps ON steps.row = words.rowid
               WHERE words MATCH ? ORDER BY words.rowid DESC LIMIT ?"""
    hits = []
    for word in words:
        said, shown = (
            {key for (key,) in index.db.execute(query, (f'{column}: "{word}"', _MOST_HITS))}
            for column in ("said", "shown")
        )
        hits.append(WordHits(word, math.log(1 + total / (1 + len(said | shown))), said, shown))
    return hits
