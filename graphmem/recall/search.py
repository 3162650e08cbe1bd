"""The steps that hold the evidence for a question: words and meaning find the way in, and the graph leads on."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from heapq import nlargest
from typing import NamedTuple

from graphmem import packs
from graphmem.errors import BadInput
from graphmem.model import Step
from graphmem.recall.anchors import Numbered, numbered
from graphmem.recall.catalog import IN_ORDER, Catalog
from graphmem.recall.embedders import load_embedder
from graphmem.recall.meaning import similarities
from graphmem.recall.scores import Scores, matches
from graphmem.record import LOOK

_BY_WORDS, _NEWEST = 100, 300  # the steps that are compared by meaning
_ENTRIES = 5
_REACH = 10  # steps to each side of a named one
_UNRELATED = 0.2  # a cosine that any two texts may reach
# What each signal is worth, where a match of every word, or of the whole meaning, is 1.
_NAMED, _NEXT_TO_NAMED, _OUT_OF_BOUNDS = 10, 1.5, -0.5
_NEIGHBOUR, _LINKED, _FIRST_TO_SHOW = 0.15, 0.1, 0.1
_NEW_ACTION = _NEW_RESULT = 0.25

_OBSERVED = -0.3  # a commit repeats the words of the steps that made it, and those tell more


class _Row(NamedTuple):
    key: int
    id: str
    session: str
    tool: str | None
    origin: str
    gist: str
    result: int | None


def search(catalog: Catalog, question: str, k: int, session: str | None, embedder: str | None) -> list[Step]:
    if not (question := question.encode(errors="replace").decode().strip()):  # UTF-8 cannot hold half a character
        raise BadInput("the question is empty")
    catalog.require("session", session)
    numbers = numbered(question, catalog.graph.journal.packs)
    matched = matches(catalog, numbers.rest, session)
    pool = _rows(catalog, [*_best(matched.words, _BY_WORDS + k), *_newest(catalog, session)])
    gists = [row.gist for row in pool]
    cosines = similarities(question, gists, load_embedder(embedder), catalog.graph.index)
    meaning = {row.key: cosine for row, cosine in zip(pool, cosines, strict=True)}
    entries = {
        key: matched.words.get(key, 0) + max(cosine, 0)
        for key, cosine in meaning.items()
        if key in matched.words or cosine >= _UNRELATED
    }

    named, near, outside = _anchored(catalog, question, numbers, session, entries)
    seeds = {key: entries[key] / max(entries.values()) for key in _best(entries, _ENTRIES)} | dict.fromkeys(named, 1.0)
    neighbours, linked = _neighbours(catalog, seeds), _linked(catalog, seeds)
    candidates = _rows(catalog, {*entries, *named, *near, *neighbours, *linked})
    novelty = _novelty(catalog, candidates)

    def score(row: _Row) -> float:
        key = row.key
        return (
            _NAMED * (key in named)
            + matched.words.get(key, 0)
            + max(meaning.get(key, 0), 0)
            + _NEXT_TO_NAMED * near.get(key, 0)
            + _OUT_OF_BOUNDS * (key in outside)
            + _NEIGHBOUR * neighbours.get(key, 0)
            + _LINKED * linked.get(key, 0)
            + _FIRST_TO_SHOW * matched.first_to_show.get(key, 0)
            + novelty[key]
            + _OBSERVED * (row.origin == "workspace")
        )

    return catalog.steps(
        [row.id for row in nlargest(k, (row for row in candidates if session in (None, row.session)), key=score)]
    )


def _anchored(
    catalog: Catalog, question: str, numbers: Numbered, session: str | None, entries: Scores
) -> tuple[set[int], Scores, set[int]]:
    """Return the steps that the question names, how close others are to them, and those on the side that it leaves
    out."""
    words = [word for word in re.findall(r"\w(?:[\w:./#-]*\w)?", numbers.rest) if _may_be_id(word)]
    query = "SELECT key FROM visible WHERE id IN (SELECT value FROM json_each(:words))"
    named = {key for (key,) in catalog.rows(query, words=json.dumps(words))}
    centres, outside = set(named), set[int]()
    if key_of := _numbering(catalog, numbers, session, entries):
        named |= {key_of[number] for number in numbers.numbers if number in key_of}
        # "Up to step 70" sets a limit. It does not say that the answer lies near it.
        centres |= named - {key_of.get(numbers.last) if numbers.last is not None else None}
        first, last = numbers.first or 0, max(key_of) if numbers.last is None else numbers.last
        outside = {key for number, key in key_of.items() if not first <= number <= last}
    near: Scores = {}
    for key in centres:
        for other, distance in _around(catalog, key, _REACH):
            near[other] = max(near.get(other, 0), 1 / distance)
    return named, near, outside


def _may_be_id(word: str) -> bool:
    """Return whether a word could be a step's id. A short word or a number could match a caller's id by chance."""
    return len(word) >= 10 or not (word.isalpha() or word.isdigit())


def _numbering(catalog: Catalog, numbers: Numbered, session: str | None, entries: Scores) -> dict[int, int]:
    """Return the keys of steps by number, in the best-matching session that is long enough, or else the latest."""
    if not numbers.numbers:
        return {}
    matching = {row.key: row.session for row in _rows(catalog, entries)}
    latest = catalog.rows("SELECT session FROM visible GROUP BY session ORDER BY max(moment) DESC LIMIT 20")
    likeliest = [*(matching[key] for key in _best(entries, _BY_WORDS)), *(name for (name,) in latest)]
    for name in [session] if session else dict.fromkeys(likeliest):
        rows = catalog.rows(f"SELECT id, key, tool FROM visible WHERE session = :name {IN_ORDER}", name=name)
        # Ids such as s4:6 are numbered already. Otherwise actions are counted, from 0.
        own = {int(found[1]): key for id, key, _ in rows if (found := re.fullmatch(r"(?:.*[\W_])?(\d{1,6})", id))}
        key_of = own if len(own) == len(rows) else dict(enumerate(key for _, key, tool in rows if tool))
        if key_of.keys() & numbers.numbers:
            return key_of
    return {}


def _neighbours(catalog: Catalog, seeds: Scores) -> Scores:
    weakest_first = sorted(seeds, key=seeds.__getitem__)
    return {other: seeds[key] for key in weakest_first for other, _ in _around(catalog, key, 1)}


def _linked(catalog: Catalog, seeds: Scores) -> Scores:
    """Return the steps that gave the seeds their values, and those that made other states of the same things."""
    queries = ("sources", "other_states") if seeds else ()
    rows = [row for name in queries for row in catalog.graph.database.ask(name, steps=list(seeds))]
    return {row["other"]: seeds[row["step"]] for row in sorted(rows, key=lambda row: seeds[row["step"]])}


def _novelty(catalog: Catalog, rows: list[_Row]) -> Scores:
    """Score steps by whether they did or showed something new, since an agent that is stuck repeats itself."""
    query = """SELECT session, gist, result, key FROM visible
               WHERE session IN (SELECT value FROM json_each(:sessions)) ORDER BY key DESC"""
    steps = catalog.rows(query, sessions=json.dumps(list({row.session for row in rows})))
    times = Counter((session, gist) for session, gist, _, _ in steps)
    first = {(session, result): key for session, _, result, key in steps if result is not None}
    return {
        row.key: _NEW_ACTION / times[row.session, row.gist]
        + _NEW_RESULT * (not row.tool or first.get((row.session, row.result)) == row.key)
        for row in rows
    }


def _around(catalog: Catalog, key: int, reach: int) -> list[tuple[int, int]]:
    """Return the steps to each side in the same session, with how far away each is."""
    query = """SELECT key FROM visible WHERE session = (SELECT session FROM visible WHERE key = :key) AND key {} :key
               ORDER BY key {} LIMIT :reach"""
    sides = (catalog.rows(query.format(*side), key=key, reach=reach) for side in (("<", "DESC"), (">", "ASC")))
    return [(other, distance) for side in sides for distance, (other,) in enumerate(side, 1)]


def _newest(catalog: Catalog, session: str | None) -> list[int]:
    query = """SELECT key FROM visible WHERE :session IS NULL OR session = :session
               ORDER BY moment DESC, session DESC, arrival DESC LIMIT :most"""
    return [key for (key,) in catalog.rows(query, session=session, most=_NEWEST)]


def _rows(catalog: Catalog, keys: Iterable[int]) -> list[_Row]:
    """Return the steps' rows in order, without what a host wrote or calls to graphmem itself: neither is evidence."""
    query = (
        f"SELECT {', '.join(_Row._fields)} FROM visible WHERE key IN (SELECT value FROM json_each(:keys)) {IN_ORDER}"
    )
    own_tools = tuple(packs.section("search", catalog.graph.journal.packs)["own_tools"])
    rows = map(_Row._make, catalog.rows(query, keys=json.dumps(list(keys))))
    return [row for row in rows if not (row.tool.endswith((*own_tools, LOOK)) if row.tool else row.origin == "host")]


def _best(scores: Scores, count: int) -> list[int]:
    return nlargest(count, scores, key=lambda key: (scores[key], key))
