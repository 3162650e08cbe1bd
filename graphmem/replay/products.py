"""Ignored files that were written while the folder was watched. No snapshot has their past, but their times tell."""

from bisect import bisect
from collections import defaultdict
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.calls import Call, call_of
from graphmem.effects.rules import Rules
from graphmem.journal import Journal
from graphmem.record import Record
from graphmem.replay.history import History
from graphmem.replay.moves import Files, Move
from graphmem.workspace.store import Store


class Build(NamedTuple):
    """A command, and what it was the last to write."""

    call: Call
    files: list[str]


class Products:
    def __init__(self, journal: Journal, store: Store, rules: Rules, history: History, symptom: Record) -> None:
        self._journal, self._store, self._rules, self._history, self._symptom = journal, store, rules, history, symptom

    def builds(self, written: dict[str, int]) -> list[Build]:
        """The commands during which these files were written, the latest first. The symptom's own is no build."""
        records = [self._symptom, *(move.call.record for move in self._history.moves if move.call)]
        spans = sorted(
            (_ended(step), _ended(before), step["id"], step)
            for session in {record["session"] for record in records if "session" in record}
            for before, step in pairwise(self._journal.steps(session=session))
            if step.get("snapshot", {}).get("store") == self._store.name
        )
        found: dict[str, Build] = {}
        for path in sorted(written, key=written.__getitem__, reverse=True):
            place = bisect(spans, written[path], key=lambda span: span[0])
            for _, began, _, step in spans[place : place + 1]:
                if began < written[path] and "tool" in step and (call := call_of(step, self._rules)).commands:
                    found.setdefault(call.line, Build(call, [])).files.append(path)
        found.pop(call_of(self._symptom, self._rules).line if "tool" in self._symptom else "", None)
        return list(found.values())

    def add_copies(self, written: dict[str, int]) -> list[str]:
        """Gives the history a move for each that is an exact copy of an edited file of the same name, and lists them.

        What the copy held before is not known, so such a move is nobody's: it only lets an edit be followed.
        """
        history, added = self._history, []
        edits = (file for move in reversed(history.moves) for file in move.files.items() if all(file[1]))
        unedited = {path: old for path, (old, _) in edits}
        sources = defaultdict(list)
        for path in unedited:
            sources[paths.basename(path)].append(path)
        for path in sorted(path for path in written if paths.basename(path) in sources):
            number, kept = written[path] // 1000, self._store.keeper.keep(self._store.folder / path)
            then = history.after(place := bisect(history.numbers, number))
            for source in sources[paths.basename(path)]:
                if kept and kept.content == then[source] != unedited[source]:
                    files: Files = {path: (unedited[source], kept.content)}
                    history.insert(Move(files, whose=f"the copy to {path}", copies={path: source}), place, number)
                    added.append(path)
                    break
        return added


def _ended(step: Record) -> int:
    return int(datetime.fromisoformat(step["recorded"]).timestamp() * 10**9)
