"""Takes a folder's snapshots, and adds what they show to the records of steps."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from graphmem.errors import BadInput
from graphmem.journal import Journal
from graphmem.record import FileChange, Record, opaque_id
from graphmem.workspace import ignoring, looking
from graphmem.workspace.diffs import described
from graphmem.workspace.git import Content, TooSlow
from graphmem.workspace.package_watch import INSTALLERS, PackageWatch
from graphmem.workspace.store import PATIENCE, Store

_MOST_FILES = 500  # in one record
_MOST_RECENT = 20
_MOST_CHARACTERS = 1_000_000  # of diffs in one record
_LONGEST_COMMAND = 600  # seconds, after which one that never ended is taken to have been refused
_SLOW, _REST = 1.0, 60  # a snapshot that needs so many seconds of CPU is followed by a rest so many times as long


class _Resting(Exception):
    """No snapshot is taken now, since the last one was slow."""


class Watch:
    """A watched folder. Any number of threads and processes may watch the same one.

    Args:
        patience: Seconds to wait for another's snapshot.
        time_limit: Seconds for one's own. With a limit, a slow snapshot is also followed by a rest from them.
    """

    def __init__(
        self,
        journal: Journal,
        folder: str | os.PathLike[str],
        patience: float = PATIENCE,
        time_limit: float | None = None,
    ) -> None:
        self._journal, self._patience, self._time_limit = journal, patience, time_limit
        self.folder = Path(os.path.abspath(Path(folder).expanduser()))  # noqa: PTH100 (steps spell it with its links)
        self._store = Store.of(journal, self.folder)

    def begin(self, session: str) -> None:
        """Snapshot as a session opens, unless it took the last step: it may be back only to record its next."""
        with self._store.locked(self._patience):
            carries_on = self._store.notes.session == opaque_id(session) and self.folder.is_dir()
        if not carries_on:
            self.between_steps()

    def between_steps(self) -> None:
        """Record whatever has changed since the last step as coming from outside, and read the ignore rules anew."""
        with suppress(_Resting), self._snapshot(read_rules=True) as files:
            self._from_outside(files)
            PackageWatch(self._store).note()

    def before_command(self, key: str) -> None:
        """Snapshot just before a command runs, so that what `after` finds under the same key is the command's work."""
        store = self._store
        with store.locked(self._patience):
            if any(time.time() - began < _LONGEST_COMMAND for began in store.notes.running.values()):
                return  # what has changed may be the work of that other command
        with suppress(_Resting), self._snapshot() as files:
            self._from_outside(files)
            store.notes.running = {key: time.time()}

    def after(self, steps: Sequence[Record], key: str = "") -> None:
        """Snapshot the folder after steps that are already in the journal, and complete their records."""
        with suppress(_Resting), self._snapshot() as files:
            store, shares = self._store, _shared_out(files, steps)
            was_announced = store.notes.running.pop(key, None) is not None
            if any("role" in step for step in steps):  # a command that was refused is never heard of again
                store.notes.running = {}
            self._from_outside(shares.get(None, {}))
            records = []
            for step in steps:
                record, own = Record(id=step["id"]), shares.get(step["id"], {})
                if store.notes.outside:
                    record["outside"], store.notes.outside = _within_limits(store.notes.outside), []
                # An empty commit says whose the commits before it are, or that a step ran beside the last one's.
                if own or store.notes.unowned or any(name in _said(step) for name in store.notes.recent):
                    store.notes.recent = [path.rpartition("/")[2] for path in own][:_MOST_RECENT] or store.notes.recent
                    store.commit("step", own, step["id"])
                if own and (changed := self._last_changes()):
                    record["changed"] = _within_limits(changed)
                store.notes.step, store.notes.session = step["id"], opaque_id(step["session"])
                record["snapshot"] = {"folder": str(self.folder), "store": store.name, "state": store.notes.number}
                if was_announced:
                    record["snapshot"]["also_before"] = True
                records.append(record)
            self._journal.append(records, imported=True)
            if any(word in _said(step) for step in steps for word in INSTALLERS):
                PackageWatch(store).note()

    def left_out(self) -> dict[str, str]:
        with self._store.locked():
            return looking.left_out(self._store) if self._store.notes.number else {}

    @contextmanager
    def _snapshot(self, read_rules: bool = False) -> Iterator[dict[str, Content | None]]:
        """Yield the changed files, for the block to commit."""
        store = self._store
        if not self.folder.is_dir():
            raise BadInput(f"{self.folder}: only a folder can be watched, and this is not one")
        if store.folder.is_relative_to(self._journal.folder.resolve()):
            raise BadInput(f"{self.folder}: the memory's own folder cannot be watched")
        with store.locked(self._patience), self._within_limit():
            notes, began = store.notes, time.time_ns()
            if not notes.number:
                store.repository.create()
            was_interrupted = notes.interrupted
            notes.interrupted = True
            store.save()
            notes.interrupted = was_interrupted
            if read_rules or not notes.number:
                self._read_rules()
            found = looking.look(store)
            if not notes.number:
                found = looking.LookResult(rescoped=found.rescoped | found.changed)
            if found.rescoped or not notes.number:
                store.commit("scope", found.rescoped)
            if was_interrupted:
                self._from_outside(found.changed)
            yield {} if was_interrupted else found.changed
            notes.interrupted, notes.looked = False, began
            store.save()

    @contextmanager
    def _within_limit(self) -> Iterator[None]:
        """Keep snapshots to a small share of an agent's time, however large the folder is."""
        store, notes = self._store, self._store.notes
        if self._time_limit is None:
            notes.rest_until = 0
            yield
            return
        if time.time() < notes.rest_until:
            notes.interrupted = True  # so the next snapshot does not give this step's changes to another
            store.save()
            raise _Resting
        store.repository.deadline, before, is_first = time.monotonic() + self._time_limit, _cpu_time(), not notes.number
        try:
            yield
        except TooSlow:
            notes.interrupted, notes.rest_until = True, time.time() + _REST * self._time_limit
            store.save()
            raise
        finally:
            store.repository.deadline = None
        if (spent := _cpu_time() - before) > _SLOW and not is_first:
            notes.rest_until = time.time() + _REST * spent
            store.save()

    def _read_rules(self) -> None:
        store = self._store
        file = store.repository.path / "info/exclude"
        rules = ignoring.rules_for(store.folder, store.policy.ignore, self._journal.folder.resolve())
        if not file.exists() or file.read_bytes() != rules:
            file.write_bytes(rules)
            store.notes.rules_changed = True

    def _from_outside(self, files: Mapping[str, Content | None]) -> None:
        if files:
            self._store.commit("outside", files)
            self._store.notes.outside = _within_limits(self._store.notes.outside + self._last_changes())

    def _last_changes(self) -> list[FileChange]:
        repository = self._store.repository
        files = list(repository.commits(last=1)[0].files.items())[:_MOST_FILES]
        contents = repository.read(blob for _, pair in files for blob in pair)
        return [described(path, old and contents[old], new and contents[new]) for path, (old, new) in files]


def _shared_out(
    files: Mapping[str, Content | None], steps: Sequence[Record]
) -> dict[str | None, dict[str, Content | None]]:
    """Return the files by step, or under None. Of actions that end together, the only one to name a file gets it."""
    actions = {step["id"]: step for step in steps if "tool" in step}
    if len(actions) <= 1:
        return {next(iter(actions), None): dict(files)}
    said = {id: _said(step) for id, step in actions.items()}
    shares: dict[str | None, dict[str, Content | None]] = {}
    for path, content in files.items():
        naming = [step for step, text in said.items() if path.rpartition("/")[2] in text]
        shares.setdefault(naming[0] if len(naming) == 1 else None, {})[path] = content
    return shares


def _cpu_time() -> float:
    return sum(os.times()[:4])  # git's too


def _said(step: Record) -> str:
    return json.dumps(step.get("args", {}), ensure_ascii=False)


def _within_limits(changes: list[FileChange]) -> list[FileChange]:
    kept, room = changes[:_MOST_FILES], _MOST_CHARACTERS
    for change in kept:
        room -= len(change.get("diff", ""))
        if room < 0 and change.pop("diff", ""):
            change["note"] = "too many lines changed to show"
    return kept
