"""Which steps have a question's words, by the full-text index."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graphmem.graph.index import Index, place_tokens

_MOST_HITS = 1000  # the newest, for each word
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


def word_hits(
    words: Iterable[str], index: Index, project: str | None = None, session: str | None = None
) -> list[WordHits]:
    """Return the steps that have each word.

    Naming a project or session keeps newer steps elsewhere from crowding it out.
    """
    last_row, total, hits = index.last_row, index.size, []
    for word in words:
        matches = [f'{column}: "{word}"' for column in ("said", "shown")]
        said, shown = (_newest(index, match) for match in matches)
        having = len(said.keys() | shown.keys())
        if cut_short := [min(found.values()) for found in (said, shown) if len(found) == _MOST_HITS]:
            first_row = max(cut_short)  # the word is taken to be as common before this as after it
            having = sum(row >= first_row for row in (said | shown).values()) * total // (last_row - first_row + 1)
            if project or session:
                within = (f"{match} AND place: ({place_tokens(project, session)})" for match in matches)
                said, shown = (_newest(index, match, project, session) for match in within)
        hits.append(WordHits(word, math.log(1 + total / (1 + having)), set(said), set(shown)))
    return hits


def keyword_hits(forms: Sequence[str], index: Index, project: str | None, session: str | None = None) -> WordHits:
    """Return the steps that have a keyword in any of its forms. It weighs as much as the commonest form."""
    hits = word_hits((re.sub(r'["\0]', " ", form) for form in forms), index, project, session)
    said, shown = set().union(*(hit.said for hit in hits)), set().union(*(hit.shown for hit in hits))
    return WordHits(forms[0], min(hit.weight for hit in hits), said, shown)


def _newest(index: Index, match: str, project: str | None = None, session: str | None = None) -> dict[int, int]:
    """Return the keys of the steps that match, each with its row. One JSON value is read much sooner than many rows."""
    within = "AND (?2 IS NULL OR project = ?2) AND (?3 IS NULL OR session = ?3)" if project or session else ""
    query = f"""SELECT json_group_array(key), json_group_array(row) FROM (
        SELECT key, row FROM words CROSS JOIN steps INDEXED BY keys_by_row ON row = words.rowid
        WHERE words MATCH ?1 AND key NOT NULL {within} ORDER BY words.rowid DESC LIMIT {_MOST_HITS})"""
    [lists] = index.db.execute(query, (match, project, session) if within else [match])
    return dict(zip(*map(json.loads, lists), strict=True))
