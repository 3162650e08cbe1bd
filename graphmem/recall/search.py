"""The steps that hold the evidence for a question: words and meaning find the way in, and the graph leads on."""

from graphmem.errors import BadInput
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.model import Step
from graphmem.recall.catalog import Catalog
from graphmem.recall.copies import with_copy_counts
from graphmem.recall.phrasing import load_phrasing
from graphmem.recall.signals import Search, Signals

_SPARE = 40  # results beyond `k` that can take the places of copies

_WRITER_PLACE, _LIKELY_WRITER = 2, 0.5

# From a logistic fit. CONTRIBUTING.md has the method.
WEIGHTS: Signals = {
    # The question's words and meaning.
    "words": 1.9,
    "said": 1.1,
    "meaning": 3.3,
    "first to show": 0.2,
    # The graph.
    "neighbour": 0.4,
    "linked": 0.4,
    "introduced": 4.7,
    "may have introduced": 2.5,
    # Where the step stands.
    "near named": 1.5,
    "around named": 2.3,
    "between named": 0.9,
    "on the side asked for": 1.4,
    "outside the range": -1.1,
    "at the end asked for": 1.2,
    # What kind of step it is.
    "matching change": 4.5,
    "matching talk": 2.3,
    "matching summary": 0.8,
    "new action": 1.0,
    "new result": 0.9,
    "rare verb": 0.8,
    "workspace": -1.0,  # a commit repeats the words of the steps that made it, and those tell more
}


@garbage_collection_paused()
def search(catalog: Catalog, question: str, k: int, session: str | None, embedder: str | None) -> list[Step]:
    """Return the steps that the question names, in order, and then the best others."""
    if not (question := question.encode(errors="replace").decode().strip()):  # UTF-8 cannot hold half a character
        raise BadInput("the question is empty")
    asked = Search(catalog, question, catalog.session_named(session), embedder)
    found = asked.measure(k, score_of)
    named = [row.id for row, signals in found.items() if signals.get("named")]
    others = sorted((row for row in found if not found[row].get("named")), key=lambda row: -score_of(found[row]))
    # "Why is X so?" may ask for the change or for the talk about it, so the talk must not push the change out.
    writer = max(others, key=lambda row: found[row].get("may have introduced", 0), default=None)
    if writer and found[writer].get("may have introduced", 0) >= _LIKELY_WRITER and writer in others[_WRITER_PLACE:]:
        others.remove(writer)
        others.insert(_WRITER_PLACE, writer)
    ids = [row.id for row in others[: k + _SPARE]]
    if not (named or asked.asks(load_phrasing(catalog.graph.journal.packs).repeats)):
        ids = _without_copies(catalog, ids, k)
    return catalog.steps([*named, *ids][:k])


def score_of(signals: Signals) -> float:
    return sum(weight * signals.get(name, 0) for name, weight in WEIGHTS.items())


def _without_copies(catalog: Catalog, ids: list[str], k: int) -> list[str]:
    """Keep one near-copy of a result, after all that is different, to show that it was repeated."""
    different, repeats = [], []
    records = (record for start in range(0, len(ids), 2 * k) for record in catalog.records(ids[start : start + 2 * k]))
    for record, copies in with_copy_counts(records):
        if not copies:
            different.append(record["id"])
        elif copies == 1:
            repeats.append(record["id"])
        if len(different) == k:
            break
    return different + repeats
