"""Ignored files and git tags that were written while watching. No snapshot has their past, but their times tell."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.calls import Call, call_of
from graphmem.effects.rules import Rules, first_match
from graphmem.effects.watched import Patterns
from graphmem.journal import Journal
from graphmem.record import Record
from graphmem.replay import schemas
from graphmem.replay.history import History
from graphmem.replay.moves import Files, Move
from graphmem.workspace.git import FILE, TAGS, Content
from graphmem.workspace.store import Store


class Build(NamedTuple):
    """A command, and what it was the last to write."""

    call: Call
    files: list[str]

    @property
    def line(self) -> str:
        """Less the edits and moves that lead up to the build, which would fail or bring the fault back if repeated."""
        parts, commands = self.call.line.split(" && "), self.call.commands
        if len(parts) != len(commands) or not self.call.runs:
            return self.call.line
        edits = takewhile(lambda command: command.edits_in_place or command.rule.does == "move", commands)
        return " && ".join(parts[len(list(edits)) :])


class Products:
    def __init__(self, journal: Journal, store: Store, rules: Rules, history: History, symptom: Record) -> None:
        self._journal, self._store, self._rules, self._history, self._symptom = journal, store, rules, history, symptom

    def builds(self, written: dict[str, int]) -> list[Build]:
        """The commands during which these files were written, the latest first. The symptom's own is no build."""
        found: dict[str, Build] = {}
        for path, call in self._writers(written):
            found.setdefault(call.line, Build(call, [])).files.append(path)
        found.pop(call_of(self._symptom, self._rules).line if "tool" in self._symptom else "", None)
        return [build for build in found.values() if not _only_queries(build.call)]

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

    def reversals(self, written: dict[str, int]) -> Iterator[schemas.Reversal]:
        """Of the changes to a database's schema that steps spelt out before the symptom. The latest is first."""
        steps = [step for end, _, step in reversed(self._spans) if "tool" in step and end < _ended(self._symptom)]
        return schemas.reversals(steps, self._history, self._store.folder, written, self._rules)

    def add_reversal(self, reversal: schemas.Reversal) -> Move:
        return self._give(reversal.record, {reversal.path: (reversal.before, reversal.now)})

    def add_tags(self, known: Patterns) -> None:
        """Gives each step the new git tags that it made. One that it moved stays, since its old place is not known."""
        history, folder = self._history, self._store.folder
        files = {file.relative_to(folder).as_posix(): file for file in (folder / TAGS).rglob("*") if file.is_file()}
        written = {path: time for path, file in files.items() if (time := file.stat().st_mtime_ns) > history.began}
        for path, call in self._writers(written) if written else ():
            record, tag = call.record, Content(FILE, files[path].read_bytes())
            tagging = [command for command in call.commands if command.name == "git tag" and not command.says("list")]
            is_named = any(path.removeprefix(TAGS) in command.operands[:1] for command in tagging)
            is_new = not first_match(known["moves_a_tag"], f"{call.line}\n{call.output.text}")
            if is_named and is_new and _ended(record) <= _ended(self._symptom):
                self._give(record, {path: (None, tag)})

    def _give(self, step: Record, files: Files) -> Move:
        if move := self._history.of_step(step["id"]):
            self._history.extend(move, files)
        else:
            move = Move(files, step["id"])
            self._history.insert(move, self._history.count_at(step), step["snapshot"]["state"])
        return move

    @cached_property
    def _spans(self) -> list[tuple[int, int, Record]]:
        """When each step in the folder ended and began, in order. Of a session's first, only the end is known."""
        spans, ends = [], dict[str, int]()
        for step in self._journal.steps():
            if step.get("snapshot", {}).get("store") == self._store.name:
                spans.append((_ended(step), ends.get(step["session"], _ended(step)), step))
                ends[step["session"]] = _ended(step)
        return sorted(spans, key=lambda span: span[:2])

    def _writers(self, written: dict[str, int]) -> Iterator[tuple[str, Call]]:
        """Each file with the command during which it was written, if there is one. The latest is first."""
        spans = self._spans
        for path in sorted(written, key=written.__getitem__, reverse=True):
            place = bisect(spans, written[path], key=lambda span: span[0])
            for _, began, step in spans[place : place + 1]:
                if began < written[path] and "tool" in step and (call := call_of(step, self._rules)).commands:
                    yield path, call


def _only_queries(call: Call) -> bool:
    """SQL that is typed out makes nothing from the folder's files."""
    running = [command for command in call.commands if command.runs]
    return bool(running) and all(one.rule.does == "sql" and not (one.input or one.piped_from) for one in running)


def _ended(step: Record) -> int:
    """A pasted error is no step, and comes after them all."""
    return int(datetime.fromisoformat(step["recorded"]).timestamp() * 10**9) if "recorded" in step else 2**63
