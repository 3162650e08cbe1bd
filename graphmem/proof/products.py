"""Ignored files and git tags. No history has their past, but their times tell which step wrote them."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.calls import Call, call_of
from graphmem.effects.words import shorten
from graphmem.proof import schemas
from graphmem.proof.authorship import WatchedRevision
from graphmem.proof.experiment import listed
from graphmem.proof.history import ProjectHistory
from graphmem.record import Record, utc
from graphmem.workspace.git import FILE, TAGS, Content
from graphmem.workspace.revision import Revision


class Build(NamedTuple):
    """A command, and what it was the last to write."""

    call: Call
    files: list[str]

    @property
    def line(self) -> str:
        """The command without the edits that lead up to the build, which would bring the fault back if repeated."""
        parts, commands = self.call.line.split(" && "), self.call.commands
        if len(parts) != len(commands) or not self.call.runs:
            return self.call.line
        edits = takewhile(lambda command: command.edits_in_place or command.rule.does == "move", commands)
        return " && ".join(parts[len(list(edits)) :])


def build_advice(builds: Iterable[Build]) -> str:
    """Name the commands that built some files. They are only named: the caller decides what runs."""
    told = (f"{one.call.record['id']} wrote {listed(one.files, 1)} with `{shorten(one.line, 200)}`" for one in builds)
    return f"Verify again with the build first in the command, if it is safe to repeat: {'; then '.join(told)}."


class Products:
    """Finds the steps that wrote ignored files, and makes revisions for those whose past can be worked out."""

    def __init__(self, history: ProjectHistory) -> None:
        self._history, self._symptom, self._rules = history, history.symptom, history.pack.rules

    def builds(self, written: dict[str, int]) -> list[Build]:
        """Return the commands during which these files were written, latest first. The symptom's own is no build."""
        found: dict[str, Build] = {}
        for path, call in self._writers(written):
            found.setdefault(call.line, Build(call, [])).files.append(path)
        found.pop(call_of(self._symptom, self._rules).line if "tool" in self._symptom else "", None)
        return [build for build in found.values() if not _only_queries(build.call)]

    def copies(self, written: dict[str, int]) -> Iterator[Revision]:
        """Yield a revision that creates each of these files which is an exact copy of an edited file of its name.

        What the copy held before is not known, so the revision is nobody's: it only lets an edit be undone in both.
        """
        versions: dict[str, list[tuple[str, Content]]] = defaultdict(list)  # by file name
        for revision in self._history.revisions:
            for path, (old, new) in revision.files.items():
                if old and new:
                    versions[paths.basename(path)].append((revision.time, new))
        for path in sorted(path for path in written if paths.basename(path) in versions):
            time, data = utc(written[path] // 1000), (self._history.folder / path).read_bytes()
            held = [content for when, content in versions[paths.basename(path)] if when <= time][-1:]
            if held and held[0].data == data:
                yield WatchedRevision({path: (None, held[0])}, None, time, description=f"the copy to {path}")

    def reversals(self, written: dict[str, int]) -> Iterator[schemas.Reversal]:
        """Yield a way to undo each change to a database's schema that a step spelt out, latest first."""
        steps = [step for end, _, step in reversed(self._spans) if "tool" in step and end < _ended(self._symptom)]
        return schemas.reversals(steps, self._history, written, self._rules)

    def tags(self) -> Iterator[Revision]:
        """Yield a revision for each git tag that a step made. A moved tag stays: its old place is not known."""
        history, folder = self._history, self._history.folder
        files = {file.relative_to(folder).as_posix(): file for file in (folder / TAGS).rglob("*") if file.is_file()}
        written = {path: time for path, file in files.items() if (time := file.stat().st_mtime_ns) > history.began}
        for path, call in self._writers(written) if written else ():
            record, tag = call.record, Content(FILE, files[path].read_bytes())
            tagging = [command for command in call.commands if command.name == "git tag" and not command.says("list")]
            is_named = any(path.removeprefix(TAGS) in command.operands[:1] for command in tagging)
            is_new = not history.pack.search("moves_a_tag", f"{call.line}\n{call.output.text}")
            if is_named and is_new and _ended(record) <= _ended(self._symptom):
                yield WatchedRevision({path: (None, tag)}, record["id"], utc(_ended(record) // 1000))

    @cached_property
    def _spans(self) -> list[tuple[int, int, Record]]:
        """When each step in the folder ended and began, in order. Of a session's first, only the end is known."""
        spans, ends = [], dict[str, int]()
        store = self._history.store
        for step in self._history.journal.steps() if store else ():
            if store and step.get("snapshot", {}).get("store") == store.name:
                spans.append((_ended(step), ends.get(step["session"], _ended(step)), step))
                ends[step["session"]] = _ended(step)
        return sorted(spans, key=lambda span: span[:2])

    def _writers(self, written: dict[str, int]) -> Iterator[tuple[str, Call]]:
        """Yield each file with the command during which it was written, if there is one. The latest is first."""
        spans = self._spans
        for path in sorted(written, key=written.__getitem__, reverse=True):
            place = bisect(spans, written[path], key=lambda span: span[0])
            for _, began, step in spans[place : place + 1]:
                if began < written[path] and "tool" in step and (call := call_of(step, self._rules)).commands:
                    yield path, call


def _only_queries(call: Call) -> bool:
    """Tell whether the call only runs SQL that is typed out, which makes nothing from the folder's files."""
    running = [command for command in call.commands if command.runs]
    return bool(running) and all(one.rule.does == "sql" and not (one.input or one.piped_from) for one in running)


def _ended(step: Record) -> int:
    """Return when a step was recorded, in nanoseconds. A pasted error is no step, and comes after them all."""
    return int(datetime.fromisoformat(step["recorded"]).timestamp() * 10**9) if "recorded" in step else 2**63
