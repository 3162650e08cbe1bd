"""Takes a folder's snapshots, and adds what they show to the records of steps."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from graphmem.errors import BadInput
from graphmem.journal import Journal
from graphmem.record import FileChange, Record, opaque_id
from graphmem.workspace import ignoring, looking
from graphmem.workspace.diffs import described
from graphmem.workspace.git import Content
from graphmem.workspace.store import PATIENCE, Store

_MOST_FILES = 500  # in one record
_MOST_RECENT = 20
_MOST_CHARACTERS = 1_000_000  # of diffs in one record


class Watch:
    """Any number of threads and processes may watch the same folder."""

    def __init__(self, journal: Journal, folder: str | os.PathLike[str], patience: float = PATIENCE) -> None:
        self._journal, self._patience = journal, patience
        self.folder = Path(os.path.abspath(Path(folder).expanduser()))  # noqa: PTH100 (steps spell it with its links)
        self._store = Store.of(journal, self.folder)

    def begin(self, session: str) -> None:
        """A session that took the last step may be opened again just to record its next, whose changes must wait."""
        with self._store.locked(self._patience):
            carries_on = self._store.notes.session == opaque_id(session) and self.folder.is_dir()
        if not carries_on:
            self.between_steps()

    def between_steps(self) -> None:
        """Whatever has changed since the last step came from outside. The ignore rules are read anew."""
        with self._snapshot(read_rules=True) as files:
            self._from_outside(files)

    def after(self, steps: Sequence[Record]) -> None:
        """Snapshot the folder after steps that are already in the journal, and complete their records."""
        with self._snapshot() as files:
            store, shares = self._store, _shared_out(files, steps)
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
                records.append(record)
            self._journal.append(records, imported=True)

    def left_out(self) -> dict[str, str]:
        with self._store.locked():
            return looking.left_out(self._store) if self._store.notes.number else {}

    @contextmanager
    def _snapshot(self, read_rules: bool = False) -> Iterator[dict[str, Content | None]]:
        """Gives the changed files, for the block to commit."""
        store = self._store
        if not self.folder.is_dir():
            raise BadInput(f"{self.folder}: only a folder can be watched, and this is not one")
        if store.folder.is_relative_to(self._journal.folder.resolve()):
            raise BadInput(f"{self.folder}: the memory's own folder cannot be watched")
        with store.locked(self._patience):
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
                found = looking.Found(rescoped=found.rescoped | found.changed)
            if found.rescoped or not notes.number:
                store.commit("scope", found.rescoped)
            if was_interrupted:
                self._from_outside(found.changed)
            yield {} if was_interrupted else found.changed
            notes.interrupted, notes.looked = False, began
            store.save()

    def _read_rules(self) -> None:
        store = self._store
        file = store.repository.path / "info/exclude"
        rules = ignoring.rules_for(store.folder, store.keeper.ignore, self._journal.folder.resolve())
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
    """By step, or None for no step. Of several actions that end together, a file goes to the only one that names it."""
    actions = {step["id"]: step for step in steps if "tool" in step}
    if len(actions) <= 1:
        return {next(iter(actions), None): dict(files)}
    said = {id: _said(step) for id, step in actions.items()}
    shares: dict[str | None, dict[str, Content | None]] = {}
    for path, content in files.items():
        naming = [step for step, text in said.items() if path.rpartition("/")[2] in text]
        shares.setdefault(naming[0] if len(naming) == 1 else None, {})[path] = content
    return shares


def _said(step: Record) -> str:
    return json.dumps(step.get("args", {}), ensure_ascii=False)


def _within_limits(changes: list[FileChange]) -> list[FileChange]:
    kept, room = changes[:_MOST_FILES], _MOST_CHARACTERS
    for change in kept:
        room -= len(change.get("diff", ""))
        if room < 0 and change.pop("diff", ""):
            change["note"] = "too many lines changed to show"
    return kept
