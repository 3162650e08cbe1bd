"""Keeps a fork from storing again the steps that it copied from another session.

The shared steps stay with whichever session was imported first. Each copy leaves a tombstone, so it stays out even if
its original is forgotten later.
"""

from collections import defaultdict, deque
from contextlib import suppress
from itertools import pairwise

from graphmem.errors import BadInput
from graphmem.formats.reader import Entry
from graphmem.journal import Journal, tombstones
from graphmem.journal.importing.lookup import sessions_begun_at, sessions_with_a_step_at
from graphmem.record import Record, mark_of, opaque_id


class _Lineage:
    """The stored steps that one session may have copied."""

    def __init__(self, is_restamped: bool) -> None:
        self.is_restamped = is_restamped  # the copies have new times, so only their order identifies them
        self.relatives: set[str] = set()
        self.has_diverged = False
        self._steps = defaultdict[tuple[str, str | None], deque[Record]](deque)
        self._successors: dict[str, Record] = {}
        self._expected: Record | None = None  # the step after the latest original

    def add(self, steps: list[Record]) -> None:
        for step in steps:
            self._steps[self._key(step)].append(step)
        self._successors |= {step["id"]: successor for step, successor in pairwise(steps)}

    def take_original(self, step: Record) -> Record | None:
        """Return the stored step that this one copies. Each is returned once."""
        if self.has_diverged:
            return None
        forgotten = mark_of(step), None  # a tombstone has only a mark
        if candidates := self._steps.get(self._key(step)) or self._steps.get(forgotten):
            self._expected = self._successors.get(candidates[0]["id"])
            return candidates.popleft()
        expected, self._expected = self._expected, None
        if expected and expected["mark"] == mark_of(step) and step.get("role") != "user":
            return expected  # the Agent SDK gives the last entry that it copies a new time
        self.has_diverged = self.is_restamped and step.get("origin") != "host"
        return None

    def _key(self, step: Record) -> tuple[str, str | None]:
        content = step.get("call_id") or step.get("mark") or mark_of(step)
        return content, None if self.is_restamped else step.get("time")


class Forks:
    """Finds the copied steps in one transcript."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._lineages: dict[str, _Lineage] = {}
        self._originals: dict[str, Record] = {}  # by the id of the copy

    def without_copies(self, batch: list[Entry], records: list[Record]) -> dict[int, Record]:
        """Return the records to store, by index. A copy's result goes to its original, if that has none.

        A fork that rewinds a copied turn leaves it standing in the other session.
        """
        steps = [(entry, step) for entry, step in zip(batch, records, strict=True) if step.keys() & {"role", "tool"}]
        for entry, step in steps:
            self._find_relatives(entry, step)
        if related := [step for _, step in steps if self._lineages[step["session"]].relatives]:
            self._find_copies(related)
        kept = {}
        for index, record in enumerate(records):
            if not (original := self._originals.get(record["id"])):
                parent = self._originals.get(record.get("parent", ""))
                kept[index] = record | {"parent": parent["id"]} if parent and "kind" not in parent else record
            elif "tool" in original and "observation" not in original and "observation" in record:
                kept[index] = record | {"id": original["id"], "session": original["session"]}
        return kept

    def _find_relatives(self, entry: Entry, step: Record) -> None:
        """A fork opens with its parent's first step, or with the summary of a compaction."""
        session, parents = step["session"], entry.run.forked_from
        is_first, is_summary = (
            session not in self._lineages,
            step.get("role") == "user" and step.get("origin") == "agent",
        )
        if is_first:
            self._lineages[session] = _Lineage(is_restamped=bool(parents))
        if not (is_first or is_summary) or step.keys() & {"agent", "parent"}:
            return
        lineage, found = self._lineages[session], set(parents)
        if is_first:
            self._note_fork(session, parents)
            found |= set(self._forks_of(session))
            lineage.is_restamped = bool(found)
        if not lineage.is_restamped and "time" in step and not self._journal.steps(ids=[step["id"]]):
            search = sessions_with_a_step_at if is_first and is_summary else sessions_begun_at
            found |= search(self._journal, step["time"])
        for relative in sorted(found - lineage.relatives - {session}):
            lineage.relatives.add(relative)
            lineage.add(self._journal.outline(relative))

    def _find_copies(self, steps: list[Record]) -> None:
        stored = {step["id"] for step in self._journal.steps(ids=[step["id"] for step in steps])}
        copies = []
        for step in steps:
            with suppress(BadInput):  # reported when the step is stored
                if step["id"] not in stored and step["id"] not in self._originals:
                    lineage = self._lineages[step["session"]]
                    if original := lineage.take_original(self._journal.as_stored(step)):
                        self._originals[step["id"]] = original
                        copies.append(Record(kind="tombstone", id=tombstones.step_key(step["id"])))
                elif step["id"] in stored:
                    self._lineages[step["session"]].take_original(self._journal.as_stored(step))
        self._journal.append(copies, imported=True)

    def _note_fork(self, session: str, parents: list[str]) -> None:
        """Leave word for a parent that is imported later, since its own file does not name its forks."""
        forks = {parent: dict.fromkeys([*self._forks_of(parent), session]) for parent in parents}
        self._journal.note_imports({opaque_id("forks of", parent): "\n".join(forks[parent]) for parent in parents})

    def _forks_of(self, session: str) -> list[str]:
        return "".join(self._journal.imports([opaque_id("forks of", session)]).values()).splitlines()
