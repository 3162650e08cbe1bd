"""One memory's facts: asking, browsing, histories, and what it takes to forget one."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from graphmem.errors import BadInput, NotFound
from graphmem.facts.judge import settle
from graphmem.facts.keeping import ledger_of
from graphmem.facts.ledger import Entry, Ledger
from graphmem.facts.ranking import ranked
from graphmem.graph.derived import Derived
from graphmem.journal import Journal
from graphmem.journal.calls import unsay, write_call
from graphmem.model.fact import Fact, FactHistory
from graphmem.record import ROOMS, utc

_MOST_VERDICTS = 20  # that one read pays for


@dataclass
class Book:
    journal: Journal
    project: str | None
    embedder: str | None
    llm: Callable[[str], str] | None

    def facts(
        self, question: str | None, k: int | None, as_of: str | None, known_at: str | None, room: str | None,
        topic: str | None, judged: int = 0,
    ) -> list[Fact]:  # fmt: skip
        """The model is asked only about conflicts in the answer, and with no lock held."""
        if room not in (None, *ROOMS):
            raise BadInput(f"room must be user, project or domain, not {room!r:.40}")
        with self._ledger(known_at) as ledger:
            time = as_of or known_at or utc(datetime.now(UTC))
            holding = [entry for entry in ledger.holding(time) if self._sees(entry)]
            filed = [e for e in holding if room in (None, e.room) and (topic or e.topic).lower() == e.topic.lower()]
            found = (ranked(question, filed, ledger) if question and question.strip() else filed[::-1])[:k]
        pairs = _conflicts(holding)
        shown = {entry.id for entry in found}
        doubts = [(new.claim, old.claim) for new, old in pairs if shown & {new.id, old.id}][: _MOST_VERDICTS - judged]
        if self.llm and doubts and not known_at:
            judged = judged + len(doubts) if settle(doubts, self.llm, self.journal) else _MOST_VERDICTS
            return self.facts(question, k, as_of, known_at, room, topic, judged)
        return [_as_fact(entry, ledger, pairs) for entry in found]

    def history(self, id: str) -> FactHistory:
        with self._ledger() as ledger:
            line = {self._named(id, ledger).id}
        links = [{entry.id, entry.successor} for entry in ledger.entries.values() if entry.successor]
        while joined := [link for link in links if len(link & line) == 1]:
            line.update(*joined)
        entries = [entry for entry in ledger.entries.values() if self._sees(entry)]
        pairs = _conflicts([entry for entry in ledger.holding(utc(datetime.now(UTC))) if self._sees(entry)])
        return FactHistory(facts=tuple(_as_fact(entry, ledger, pairs) for entry in entries if entry.id in line))

    def fact(self, id: str) -> Fact:
        with self._ledger() as ledger:
            return _as_fact(self._named(id, ledger), ledger, [])

    def restore(self, id: str) -> Fact:
        if not (fact := self.fact(id)).valid_to:
            raise BadInput(f"the fact {id!r} still holds, so there is nothing to undo")
        write_call(self.journal, "restore", target=fact.id)
        return self.fact(id)

    def forget(self, id: str) -> int:
        with self._ledger() as ledger:
            entry = self._named(id, ledger)
        quotes = defaultdict(list)
        for event in (entry.origin, *entry.repeats):
            quotes[event.source].append((event.claim or entry.claim).quote)
        with Derived(self.journal).erased():
            return unsay(self.journal, quotes)

    @contextmanager
    def _ledger(self, known_at: str | None = None) -> Iterator[Ledger]:
        with Derived(self.journal).open() as graph:
            yield ledger_of(graph, self.embedder, known_at)

    def _named(self, id: str, ledger: Ledger) -> Entry:
        if (entry := ledger.named(id)) and self._sees(entry):
            return entry
        raise NotFound(f"no fact has the id {id!r:.80}")

    def _sees(self, entry: Entry) -> bool:
        return entry.is_seen_from(self.project)


def _conflicts(holding: list[Entry]) -> list[tuple[Entry, Entry]]:
    by_id = {entry.id: entry for entry in holding}
    return [(new, by_id[old]) for new in holding for old in new.doubts if old in by_id]


def _as_fact(entry: Entry, ledger: Ledger, conflicts: list[tuple[Entry, Entry]]) -> Fact:
    end = ledger.end_of(entry)
    end = end if end and (entry.ended or end.time <= datetime.now(UTC)) else None
    return Fact(
        id=entry.id,
        text=entry.claim.text,
        valid_from=datetime.fromisoformat(entry.origin.time),
        valid_to=end.time if end else None,
        recorded=datetime.fromisoformat(entry.origin.recorded),
        retired=end.recorded if end else None,
        room=entry.room,
        topic=entry.topic,
        replaced_by=entry.successor,
        conflicts=tuple(other.id for new, old in conflicts for one, other in ((new, old), (old, new)) if one is entry),
        changes=(*entry.changes, *([end] if end and not entry.ended else [])),
    )
