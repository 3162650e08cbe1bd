"""Facts as lines of text, for a terminal or a model."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from graphmem.model.fact import Fact, FactHistory
from graphmem.views.lines import clip

_TEXT = 600


def fact_line(fact: Fact) -> str:
    notes = [f"from {fact.valid_from:%Y-%m-%d}" + (f" to {fact.valid_to:%Y-%m-%d}" if fact.valid_to else "")]
    conflicts = [clip(id, 80) for id in fact.conflicts]
    if fact.pinned:
        notes.append("pinned")
    if fact.doubted_since and conflicts:
        notes.append(f"possibly outdated by {conflicts.pop(0)} of {fact.doubted_since:%Y-%m-%d}")
    if conflicts:
        notes.append(f"may replace {', '.join(conflicts)}")
    return f"{clip(fact.id, 80)}  {clip(fact.text, _TEXT)}  ({', '.join(notes)})"


def filed_lines(facts: Sequence[Fact]) -> Iterator[str]:
    """Yield the facts under headings for their rooms and topics."""

    def place(fact: Fact) -> str:
        return f"{fact.room} / {clip(fact.topic or '', 120)}"

    for heading, filed in groupby(sorted(facts, key=place), key=place):
        yield heading
        yield from (f"  {fact_line(fact)}" for fact in filed)


def history_lines(history: FactHistory) -> Iterator[str]:
    for fact in history.facts:
        yield fact_line(fact)
        for change in fact.changes:
            source, reason = clip(change.source, 80), clip(change.reason, 300)
            yield f"  {change.time:%Y-%m-%d %H:%M}  {change.kind} by {source}: {reason}"
