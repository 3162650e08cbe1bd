"""How well steps match a question's words. Steps are given by their keys."""

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from graphmem.recall.catalog import Catalog
from graphmem.recall.terms import phrase, terms

Scores = dict[int, float]
_MOST_TERMS = 60
_MOST_HITS = 1000  # for each term: the newest
_MANY = 10_000  # steps with one word
_USUAL_FREQUENCY = 1.3  # BM25's factor for how often a step has a term, and how short it is
_SHOWN = 0.5  # a step is more about what it said than about what came back


@dataclass
class WordMatches:
    """Each score is a share, from 0 to 1, of the question's terms, in which rare terms count for more."""

    words: Scores = field(default_factory=dict)
    """BM25, against what a step with all the terms would get."""
    said: Scores = field(default_factory=dict)
    """The terms in a step's own words or arguments, however long those are."""
    first_to_show: Scores = field(default_factory=dict)
    """The terms that no earlier step has."""


def word_matches(
    catalog: Catalog, question: str, synonyms: Mapping[str, Sequence[str]], within: str, **values: object
) -> WordMatches:
    """Score the steps that meet the SQL condition `within`, which takes its parameters from `values`."""
    tables = [_TextTable(catalog, name, within, values) for name in ("said", "shown")]
    words, in_said, firsts = (defaultdict[int, float](float) for _ in range(3))
    ceiling = 0.0
    for term in dict.fromkeys([*_telling(question, catalog.graph.rules.english.question_words), *synonyms]):
        said, shown = (table.scores(synonyms.get(term, [term])) for table in tables)
        if not (having := said.keys() | shown.keys()):
            continue
        best = max([*said.values(), *shown.values()])
        ceiling += best
        for key in having:
            words[key] += max(said.get(key, 0), _SHOWN * shown.get(key, 0))
        for key in said:
            in_said[key] += best
        if len(having) < _MOST_HITS:
            firsts[min(having)] += best
    return WordMatches(*({key: score / ceiling for key, score in part.items()} for part in (words, in_said, firsts)))


class _TextTable:
    """One of the catalog's text indexes, as one search reads it."""

    def __init__(self, catalog: Catalog, name: str, within: str, values: dict[str, object]) -> None:
        self._catalog, self._name = catalog, name
        steps = "steps INDEXED BY keys_by_row" if within == "TRUE" and not catalog.project else "visible"
        self._newest_hits = f"""FROM {name}(:term) CROSS JOIN {steps} ON row = {name}.rowid
            WHERE key NOT NULL AND {within} AND {name}.rowid BETWEEN :first AND :last
            ORDER BY {name}.rowid DESC LIMIT {_MOST_HITS}"""
        rows = "SELECT min(row), max(row) FROM steps WHERE session = :session"
        [(first, last)] = catalog.rows(rows, **values) if values["session"] else [(0, sys.maxsize)]
        self._values = values | {"first": first, "last": last}
        self._common_from: dict[str, int] = {}

    def scores(self, forms: Sequence[str]) -> Scores:
        """Return the BM25 score of each of the newest steps that have a term in any of its forms.

        SQLite's BM25 counts every step that has the term. So a very common term gets one score, from an estimate.
        """
        values = self._values | {"term": " OR ".join(map(phrase, forms))}
        common_from = max(min(map(self._start_of_many, form.split()), default=0) for form in forms)
        if not common_from:
            return dict(self._catalog.rows(f"SELECT key, -rank {self._newest_hits}", **values))
        keys = [key for (key,) in self._catalog.rows(f"SELECT key {self._newest_hits}", **values)]
        index = self._catalog.graph.index
        is_rare_pair = " " in forms[0] and len(keys) < _MOST_HITS  # common words may seldom stand together
        steps_for_each = index.size / (len(keys) + 1) if is_rare_pair else (index.last_row - common_from) / _MANY
        return dict.fromkeys(keys, _USUAL_FREQUENCY * math.log(max(steps_for_each - 1, 1.01)))

    def _start_of_many(self, word: str) -> int:
        """Return the row from which `_MANY` steps have a word, or 0 if fewer do."""
        if word not in self._common_from and self._catalog.graph.index.size > _MANY:
            query = f"SELECT rowid FROM {self._name}(:word) ORDER BY rowid DESC LIMIT 1 OFFSET {_MANY}"
            self._common_from[word] = next((row for (row,) in self._catalog.rows(query, word=phrase(word))), 0)
        return self._common_from.get(word, 0)


def _telling(question: str, ignored: frozenset[str]) -> list[str]:
    """Return a question's words, then its pairs of words: "shelf 2" is not any shelf.

    >>> _telling("What is on shelf 2?", frozenset({"what", "is", "on"}))
    ['shelf', '2', 'shelf 2']
    """
    found = list(terms(question))
    singles = [term for term in found if term not in ignored] or found
    pairs = [" ".join(pair) for pair in pairwise(found) if ignored.isdisjoint(pair)]
    return list(dict.fromkeys(singles + pairs))[:_MOST_TERMS]
