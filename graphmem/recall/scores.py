"""How well steps match a question's words. Steps are given by their keys."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from graphmem.recall.catalog import Catalog
from graphmem.recall.terms import phrase, terms

Scores = dict[int, float]
_MOST_TERMS = 60
_MOST_HITS = 1000  # for each term: the newest
_SHOWN = 0.5  # a step is more about what it said than about what came back


@dataclass
class Matches:
    words: Scores  # BM25, as a share of what a step with all the terms would get
    first_to_show: Scores  # the share of the terms, by rarity, that each step brought in


def matches(catalog: Catalog, question: str, session: str | None) -> Matches:
    query = """SELECT key, -rank FROM {0}(:term) CROSS JOIN visible ON row = {0}.rowid
               WHERE :session IS NULL OR session = :session ORDER BY {0}.rowid DESC LIMIT :most"""
    words, firsts, ceiling = defaultdict[int, float](float), defaultdict[int, float](float), 0.0
    for term in _search_terms(question, catalog.graph.rules.english.question_words):
        said, shown = (
            dict(catalog.rows(query.format(table), term=phrase(term), session=session, most=_MOST_HITS))
            for table in ("said", "shown")
        )
        if not (having := said.keys() | shown.keys()):
            continue
        best = max([*said.values(), *shown.values()])
        ceiling += best
        for key in having:
            words[key] += max(said.get(key, 0), _SHOWN * shown.get(key, 0))
        if len(having) < _MOST_HITS:
            firsts[min(having)] += best
    return Matches(*({key: score / ceiling for key, score in part.items()} for part in (words, firsts)))


def _search_terms(question: str, ignored: frozenset[str]) -> list[str]:
    """Return a question's words, then its pairs of words: "shelf 2" is not any shelf.

    >>> _search_terms("What is on shelf 2?", frozenset({"what", "is", "on"}))
    ['shelf', '2', 'shelf 2']
    """
    found = list(terms(question))
    singles = [term for term in found if term not in ignored] or found
    pairs = [" ".join(pair) for pair in pairwise(found) if ignored.isdisjoint(pair)]
    return list(dict.fromkeys(singles + pairs))[:_MOST_TERMS]
