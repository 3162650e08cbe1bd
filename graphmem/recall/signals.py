"""Gathers the steps that may answer a question, and measures each one. `search.py` weighs the measures."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from heapq import nlargest
from typing import TYPE_CHECKING, NamedTuple

from graphmem import packs
from graphmem.effects.words import words
from graphmem.recall.anchors import numbered
from graphmem.recall.catalog import IN_ORDER, Catalog
from graphmem.recall.dates import span_in
from graphmem.recall.keywords import keywords_of
from graphmem.recall.links import makers_of_other_states, sources_of
from graphmem.recall.numbering import latest_sessions, numbers_in
from graphmem.recall.origins import introductions
from graphmem.recall.phrasing import load_phrasing, says, without
from graphmem.recall.scores import Scores, WordMatches, word_matches
from graphmem.record import LOOK

if TYPE_CHECKING:
    from graphmem.recall.embedders import Embedder

Signals = dict[str, float]
_BY_WORDS, _NEWEST = 100, 300  # the candidates
_FINALISTS = 4  # older candidates that the model reads; each takes as long as a tenth of the whole search
# An older candidate's cosine until then, from a linear fit: a base, its gist's share of words, and its score by words.
_BASE, _BY_GIST, _BY_SCORE = 0.1, 0.7, 0.2
_WRITERS = 400  # the best by words, among which the one that brought something in is looked for
_ENTRIES = 5
_REACH = 10  # steps to each side of a named one
_UNRELATED = 0.2  # a cosine that any two texts may reach
_MOST_REPEATS = 400  # more make no difference
_NOVELTY = f"""
    SELECT key, (SELECT count(*) FROM (SELECT 1 FROM catalog WHERE action = own.action LIMIT {_MOST_REPEATS})),
           (SELECT count(*) FROM (SELECT 1 FROM catalog WHERE verb = own.verb LIMIT {_MOST_REPEATS})),
           result NOT NULL AND NOT EXISTS (SELECT 1 FROM catalog same CROSS JOIN steps INDEXED BY keys_by_row
               ON steps.row = same.row WHERE same.result = own.result AND steps.key < own.key)
    FROM visible own WHERE key IN (SELECT value FROM json_each(:keys))"""


class Listed(NamedTuple):
    """A step as the catalog lists it."""

    key: int
    id: str
    session: str
    tool: str | None
    origin: str
    gist: str
    request: int | None
    kind: str


class _Anchors(NamedTuple):
    named: set[int]
    near: dict[int, int]  # how many steps after the nearest named one; before it, if negative
    inside: set[int]  # on the side that the question asks about
    outside: set[int]


class Search:
    """One question, put to the steps that a catalog shows."""

    def __init__(self, catalog: Catalog, question: str, session: str | None, embedder: str | None) -> None:
        self._catalog, self._question, self._session, self._embedder = catalog, question, session, embedder
        graph = catalog.graph
        self._phrasing = phrasing = load_phrasing(graph.journal.packs)
        self._own_tools = (*packs.section("search", graph.journal.packs)["own_tools"], LOOK)
        self._numbers = numbered(question, graph.journal.packs)
        self._span = span = span_in(self._numbers.rest, phrasing, graph.index, catalog.project)
        self._within = {"session": session, "start": span and span.start, "end": span and span.end}
        conditions = ["session = :session"] if session else []
        conditions += ["(time IS NULL OR (time >= :start AND time < :end))"] if span else []
        self._condition = " AND ".join(conditions) or "TRUE"
        undated = self._numbers.rest.replace(span.phrase, " ") if span else self._numbers.rest
        self._subject = without(phrasing.origins + phrasing.attempts, undated)
        if span:
            self._subject = without(phrasing.about_work, self._subject)
        self._keywords = keywords_of(self._subject, phrasing, graph.rules.english.question_words)

    def asks(self, patterns: tuple[str, ...]) -> bool:
        return says(patterns, self._question)

    def measure(self, k: int, score: Callable[[Signals], float]) -> dict[Listed, Signals]:
        """Return the candidates, in order of time, with their signals. `score` picks those that the model reads."""
        if self._span and not self._keywords:
            return self._outline()
        synonyms = {keyword.text: keyword.forms for keyword in self._keywords if keyword.forms[1:]}
        subject = self._subject if self._keywords else self._numbers.rest
        is_by_number = bool(self._numbers.numbers) and not self._keywords  # "what happened at step 36?"
        matched, meaning, unread = WordMatches(), Scores(), set[int]()
        if not is_by_number:
            matched = word_matches(self._catalog, subject, synonyms, self._condition, **self._within)
        introduced = self._introductions(matched)
        if not is_by_number:
            newest = self._newest()
            older = self._rows({*_best(matched.words, _BY_WORDS + k), *_best(introduced, _ENTRIES * 2)} - set(newest))
            unread = {row.key for row in older}
            meaning = self._meaning(self._rows(newest)) | self._estimated_meaning(older, matched.words)
        is_by_name = bool(matched.words) and all(keyword.is_name for keyword in self._keywords) and bool(self._keywords)
        entries = {
            key: matched.words.get(key, 0) + cosine
            for key, cosine in meaning.items()
            if key in matched.words or (cosine >= _UNRELATED and not is_by_name)
        }
        anchors = self._anchors(entries)
        seeds = {key: entries[key] / max(entries.values()) for key in _best(entries, _ENTRIES)}
        seeds |= dict.fromkeys(anchors.named, 1.0)
        scores = {"words": matched.words, "said": matched.said, "first to show": matched.first_to_show}
        scores |= {"meaning": meaning, "neighbour": self._neighbours(seeds), "linked": self._linked(seeds)}
        scores["introduced" if self.asks(self._phrasing.origins) else "may have introduced"] = introduced
        inside = sorted(anchors.inside)[-_NEWEST:]
        rows = self._rows({*entries, *anchors.named, *anchors.near, *inside, *scores["neighbour"], *scores["linked"]})
        found = {row: {name: of_key.get(row.key, 0) for name, of_key in scores.items()} for row in rows}
        self._add_places(found, anchors)
        self._add_novelty(found)
        closing = self._closing_messages(rows)
        self._add_kinds(found, closing)
        leading = sorted((row for row in rows if row.key in unread), key=lambda row: -score(found[row]))
        gists = list(dict.fromkeys(row.gist for row in leading))[:_FINALISTS]
        finalists = {row: found[row] for row in leading if row.gist in gists}
        for signals, cosine in zip(finalists.values(), self._meaning(list(finalists)).values(), strict=True):
            signals["meaning"] = cosine
        self._add_kinds(finalists, closing)
        return found

    def _outline(self) -> dict[Listed, Signals]:
        """Answer a question that gives only a time: how each session opened, then other requests and their ends."""
        query = f"""SELECT min(CASE WHEN tool IS NULL AND origin <> 'host' THEN key END), count(*) FROM visible
                    WHERE {self._condition} GROUP BY session ORDER BY 2 DESC LIMIT :most"""
        opening = {key: size for key, size in self._catalog.rows(query, most=_NEWEST, **self._within) if key}
        rows = self._rows([*opening, *self._newest("tool IS NULL")]) or self._rows(self._newest())
        closing = self._closing_messages(rows)
        sizes = Counter(row.request for row in rows)

        def weight(row: Listed) -> float:
            if row.key in opening:
                return float(3 - 1 / opening[row.key])
            return 2 - 1 / sizes[row.request] if row.key in closing or row.key == row.request else 0

        return {row: {"words": weight(row)} for row in rows}

    def _introductions(self, matched: WordMatches) -> Scores:
        if not self.asks(self._phrasing.origins + self._phrasing.reasons):
            return {}
        steps = nlargest(_WRITERS, matched.said, key=lambda key: (matched.said[key], -key))
        return introductions(self._catalog.graph, self._keywords, steps, self._catalog.project)

    def _meaning(self, rows: list[Listed]) -> Scores:
        from graphmem.recall.meaning import similarities

        model, index = self._model() if rows else None, self._catalog.graph.index
        cosines = similarities(self._question, [row.gist for row in rows], model, index)
        return {row.key: max(cosine, 0) for row, cosine in zip(rows, cosines, strict=True)}

    def _estimated_meaning(self, rows: list[Listed], by_words: Scores) -> Scores:
        if not (rows and self._model()):
            return {row.key: 0 for row in rows}
        ignored = words(" ".join(self._catalog.graph.rules.english.question_words))
        asked, found = words(self._question) - ignored, {}
        for row in rows:
            own = words(row.gist) - ignored
            share = len(asked & own) / max(math.sqrt(len(asked) * len(own)), 1)
            found[row.key] = _BASE + _BY_GIST * share + _BY_SCORE * by_words.get(row.key, 0)
        return found

    def _model(self) -> "Embedder | None":
        from graphmem.recall.embedders import load_embedder

        return load_embedder(self._embedder)

    def _anchors(self, entries: Scores) -> _Anchors:
        numbers = self._numbers
        ids = [word for word in re.findall(r"\w(?:[\w:./#-]*\w)?", numbers.rest) if _may_be_id(word)]
        query = "SELECT key FROM visible WHERE id IN (SELECT value FROM json_each(:ids))"
        named = {key for (key,) in self._catalog.rows(query, ids=json.dumps(ids))}
        centres, inside, outside = set(named), set[int](), set[int]()
        if key_of := self._numbering(entries):
            named |= {key_of[number] for number in numbers.numbers if number in key_of}
            # "Up to step 70" sets a limit. It does not say that the answer lies near it.
            centres |= named - {key_of.get(numbers.last) if numbers.last is not None else None}
            if numbers.first is not None or numbers.last is not None:
                first, last = numbers.first or 0, max(key_of) if numbers.last is None else numbers.last
                inside = {key for number, key in key_of.items() if first <= number <= last}
                outside = set(key_of.values()) - inside
        distances = (pair for key in sorted(centres) for pair in self._around(key, _REACH))
        return _Anchors(named, dict(sorted(distances, key=lambda pair: -abs(pair[1]))), inside, outside)

    def _numbering(self, entries: Scores) -> dict[int, int]:
        """Return the keys of steps by number, in the best-matching session that is long enough, or else the latest."""
        if not self._numbers.numbers:
            return {}
        matching = {row.key: row.session for row in self._rows(entries)}
        likeliest = [*(matching[key] for key in _best(entries, _BY_WORDS)), *latest_sessions(self._catalog)]
        for name in [self._session] if self._session else dict.fromkeys(likeliest):
            steps = numbers_in(self._catalog, name)
            if steps.keys() & self._numbers.numbers:
                return {number: key for number, (key, _) in steps.items()}
        return {}

    def _add_kinds(self, found: dict[Listed, Signals], closing: set[int]) -> None:
        """Raise the kind of step that the question is after: a change for an origin, and talk for what was done."""
        about_origin = self.asks(self._phrasing.origins + self._phrasing.reasons)
        about_work = self.asks(self._phrasing.about_work) and not self.asks(self._phrasing.origins)
        for row, signals in found.items():
            signals["matching change"] = signals["said"] * (
                about_origin and (row.kind == "change" or row.origin == "workspace")
            )
            signals["matching talk"] = (signals["said"] + signals["meaning"]) * (about_work and not row.tool)
            signals["matching summary"] = signals["said"] * (row.key in closing)
            signals["workspace"] = row.origin == "workspace"

    def _add_places(self, found: dict[Listed, Signals], anchors: _Anchors) -> None:
        """Measure where each step stands: against the named steps, and in the order of time."""
        phrasing = self._phrasing
        side = self.asks(phrasing.looks_ahead) - self.asks(phrasing.looks_back)
        end = self.asks(phrasing.latest) - self.asks(phrasing.earliest)
        last_named = max(anchors.named, default=0)
        for place, (row, signals) in enumerate(found.items()):
            distance, lateness = anchors.near.get(row.key), (place + 1) / len(found)
            signals["named"] = row.key in anchors.named
            signals["near named"] = 1 / abs(distance) if distance else 0
            signals["on the side asked for"] = side * (0 < last_named < row.key and not anchors.inside)
            signals["outside the range"] = row.key in anchors.outside
            signals["at the end asked for"] = end * lateness
            signals["around named"] = 1 - abs(distance) / (_REACH + 1) if distance else 0
            signals["between named"] = min(anchors.named, default=0) < row.key < last_named

    def _add_novelty(self, found: dict[Listed, Signals]) -> None:
        """Measure whether each step did or showed something new, since an agent that is stuck repeats itself."""
        counts = {key: rest for key, *rest in self._catalog.rows(_NOVELTY, keys=json.dumps([row.key for row in found]))}
        sign = -1 if self.asks(self._phrasing.loops) and not self._numbers.numbers else 1
        for row, signals in found.items():
            same_action, same_verb, is_first_result = counts[row.key]
            signals["new action"] = sign / same_action
            signals["rare verb"] = sign * bool(row.tool) / same_verb**0.5
            signals["new result"] = sign * (not row.tool or is_first_result)

    def _closing_messages(self, rows: list[Listed]) -> set[int]:
        """Return the agent's messages that end a turn. They sum up what was done."""
        query = """SELECT key FROM steps said WHERE key IN (SELECT value FROM json_each(:keys)) AND coalesce((
                       SELECT request = key FROM steps WHERE session = said.session AND key > said.key
                       ORDER BY key LIMIT 1), TRUE)"""
        keys = [row.key for row in rows if not row.tool and row.origin == "agent"]
        return {key for (key,) in self._catalog.rows(query, keys=json.dumps(keys))}

    def _neighbours(self, seeds: Scores) -> Scores:
        weakest_first = sorted(seeds, key=seeds.__getitem__)
        return {other: seeds[key] for key in weakest_first for other, _ in self._around(key, 1)}

    def _linked(self, seeds: Scores) -> Scores:
        """Return the steps that gave the seeds their values, and those that made other states of the same things."""
        index = self._catalog.graph.index
        pairs = [*sources_of(index, seeds), *makers_of_other_states(index, seeds)]
        return {other: seeds[step] for step, other in sorted(pairs, key=lambda pair: seeds[pair[0]])}

    def _around(self, key: int, reach: int) -> list[tuple[int, int]]:
        """Return the steps to each side in the same session, each with its distance, which is negative before."""
        query = """SELECT key FROM visible WHERE session = (SELECT session FROM visible WHERE key = :key)
                   AND key {} :key ORDER BY key {} LIMIT :reach"""
        return [
            (other, sign * distance)
            for sign, *side in ((-1, "<", "DESC"), (1, ">", "ASC"))
            for distance, (other,) in enumerate(self._catalog.rows(query.format(*side), key=key, reach=reach), 1)
        ]

    def _newest(self, condition: str = "TRUE") -> list[int]:
        query = f"""SELECT key FROM visible WHERE {self._condition} AND {condition}
                    ORDER BY moment DESC, session DESC, arrival DESC LIMIT :most"""
        return [key for (key,) in self._catalog.rows(query, most=_NEWEST, **self._within)]

    def _rows(self, keys: Iterable[int]) -> list[Listed]:
        """Return the steps in order, without what a host wrote or calls to graphmem itself: neither is evidence."""
        query = f"""SELECT {", ".join(Listed._fields)} FROM visible
                    WHERE key IN (SELECT value FROM json_each(:keys)) AND {self._condition} {IN_ORDER}"""
        rows = map(Listed._make, self._catalog.rows(query, keys=json.dumps(list(keys)), **self._within))
        return [row for row in rows if not (row.tool.endswith(self._own_tools) if row.tool else row.origin == "host")]


def _may_be_id(word: str) -> bool:
    """Report whether a word could be a step's id. A short word or a number could match a caller's id by chance."""
    return len(word) >= 10 or not (word.isalpha() or word.isdigit())


def _best(scores: Scores, count: int) -> list[int]:
    return nlargest(count, scores, key=lambda key: (scores[key], key))
