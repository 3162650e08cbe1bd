"""One watched folder's snapshots, in the memory's own folder."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from graphmem.errors import GraphmemError
from graphmem.journal import Journal
from graphmem.journal.moving import anchored, followed
from graphmem.record import FileChange, opaque_id
from graphmem.workspace import scrubbing
from graphmem.workspace.git import Content, Kind, Label, Repository
from graphmem.workspace.keeping import SnapshotPolicy

PATIENCE = 600.0  # seconds: another process may be taking a large folder's first snapshot
_COMMITS_IN_A_PACK = 500


@dataclass
class Notes:
    """What one snapshot leaves for the next."""

    folder: str  # as `anchored` names it
    number: int = 0  # of the last commit; 0 before the first
    commits: int = 0
    looked: int = 0  # when the last snapshot began, in nanoseconds
    step: str | None = None  # the last that was recorded
    session: str = ""  # a hash of that step's
    recent: list[str] = field(default_factory=list)  # the names of the files that steps last changed
    unowned: bool = False  # commits were made since that step
    outside: list[FileChange] = field(default_factory=list)  # found since that step, for the next one's record
    # Files that the index must not hold, since it would keep a hash of their secrets: why, and how they last looked.
    withheld: dict[str, tuple[str, str]] = field(default_factory=dict)
    rules_changed: bool = False
    interrupted: bool = False  # a snapshot did not finish, so what the next one finds may be any step's
    running: dict[str, float] = field(default_factory=dict)  # commands that began just after a snapshot, and when
    rest_until: float = 0  # hooks take no snapshot before this time, since the last one was slow
    pruning: bool = False  # erased text may still be among the objects
    redacted_by: str = ""  # the digest of the rules that every stored version has been through


def stores_folder(journal: Journal) -> Path:
    return journal.folder / "snapshots" / opaque_id(journal.scope)


def _read_notes(file: Path) -> Notes:
    try:
        return Notes(**json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise GraphmemError(f"{file} is damaged ({error}). Delete its folder, and snapshots start afresh") from None


class Store:
    def __init__(self, journal: Journal, name: str, folder: Path, notes: Notes | None = None) -> None:
        self.name, self.folder, self._journal = name, folder, journal
        self.repository = Repository(stores_folder(journal) / name, folder)
        self.notes = notes or Notes(str(folder))

    @classmethod
    def of(cls, journal: Journal, folder: Path) -> "Store":
        real = folder.resolve()
        store = cls(journal, opaque_id(str(real)), real)
        if store.repository.path.exists() or not journal.folder.resolve().is_relative_to(real):
            return store
        return next((moved for moved in cls.all(journal) if moved.folder == real), store)  # named after its old path

    @classmethod
    def all(cls, journal: Journal) -> "list[Store]":
        files = sorted(stores_folder(journal).glob("*/notes.json"))
        saved = {file.parent.name: _read_notes(file) for file in files}
        return [cls(journal, name, followed(journal.folder, notes.folder), notes) for name, notes in saved.items()]

    @cached_property
    def policy(self) -> SnapshotPolicy:
        return SnapshotPolicy(self._journal)

    @contextmanager
    def locked(self, patience: float = PATIENCE) -> Iterator[None]:
        """Keep other threads and processes out, and read the notes. SQLite has the standard library's only lock."""
        path = self.repository.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path.with_suffix(".lock"), timeout=patience, isolation_level=None)) as lock:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                raise GraphmemError(f"{path}: cannot lock the snapshots: {error}") from error
            saved = path / "notes.json"
            self.notes = _read_notes(saved) if saved.exists() else Notes(str(self.folder))
            self.notes.folder = anchored(self._journal.folder, self.folder)
            if self.notes.interrupted:
                for stale in (*path.glob("*.lock"), *path.glob("refs/heads/*.lock")):
                    stale.unlink()
            self._apply_new_rules()
            yield

    def _apply_new_rules(self) -> None:
        """Redact the stored versions again if the rules have changed, so that no step is blamed for the difference."""
        notes, rules = self.notes, self._journal.secrets.redactor.rules.digest
        is_due, notes.redacted_by = notes.number and notes.redacted_by != rules, rules
        if is_due:
            scrubbing.rewrite_versions(self.repository, lambda _, content: self.policy.cleaned(content))
            scrubbing.drop_unreachable(self.repository)
            notes.outside, notes.withheld = self._journal.as_stored({"outside": notes.outside})["outside"], {}
            self.save()

    def save(self) -> None:
        draft = self.repository.path / "notes.draft"
        draft.write_text(json.dumps(vars(self.notes)))
        draft.replace(draft.with_suffix(".json"))

    def commit(self, kind: Kind, files: Mapping[str, Content | None], step: str | None = None) -> None:
        notes = self.notes
        number = max(time.time_ns() // 1000, notes.number + 1)
        self.repository.commit([(Label(number, kind, step, notes.step), files)], anew=not notes.number)
        notes.number, notes.commits, notes.unowned, notes.step = number, notes.commits + 1, step is None, step
        if notes.commits % _COMMITS_IN_A_PACK == 0:
            self.repository.run("repack", "-d", "-q", "-n")
