"""One scope's derived files: locked while in use, caught up on opening, and rebuilt when they cannot be trusted."""

import pickle
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from graphmem.effects.rules import Rules, load_rules
from graphmem.errors import GraphmemError
from graphmem.graph import stored_texts, versions
from graphmem.graph.catch_up import catch_up
from graphmem.graph.database import GraphDatabase
from graphmem.graph.index import Index, Outdated
from graphmem.graph.pace import Pace, Progress
from graphmem.journal import Journal
from graphmem.journal.files import remove_tree

_INDEX = "index.sqlite"
_RECENT = 400  # the records that stand in for the whole while it is being derived
_MOST_WORK = 3000  # steps to extract, link or compare. With more, a reader in a hurry turns to the latest at once.
_MOST_NEWS = 2000  # records. With more still to be derived, a forget leaves all linking to the next read.
_DAMAGE = (sqlite3.DatabaseError, pickle.UnpicklingError, *stored_texts.DAMAGE)


@dataclass
class Graph:
    """All that a read needs, up to date and locked."""

    journal: Journal
    index: Index
    database: GraphDatabase
    rules: Rules
    kept: dict[str, Any]  # what readers keep in memory from one read to the next
    is_partial: bool = False  # it has only the latest steps


class Derived:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._folder = journal.derived_folder
        self._kept: dict[str, Any] = {}
        self._build: str | None = None  # of the index from which all that is kept came

    @property
    def exists(self) -> bool:
        return (self._folder / _INDEX).exists()

    @contextmanager
    def open(
        self,
        progress: Progress | None = None,
        for_cypher: bool = False,
        deadline: float | None = None,
        or_recent: bool = False,
    ) -> Iterator[Graph]:
        """Yield the graph. At a deadline, by `time.monotonic`, keep what is derived and raise `TimeoutError`.

        Args:
            for_cypher: Bring Kuzu's copy up to date now. Otherwise the first query does.
            or_recent: If half the time would not be enough, yield a graph of the latest steps alone.
        """
        with self._errors(), self._lock(deadline), ExitStack() as opened:
            if or_recent and deadline is not None:
                graph = self._whole_or_recent(opened, progress, deadline)
            else:
                graph = self._whole(opened, progress, deadline)
            try:
                if for_cypher:
                    graph.database.update()
                yield graph
            except _DAMAGE as error:
                self._remove_if_unsound(error, opened, self._folder)
                raise GraphmemError(f"{self._folder} was damaged ({error}). Ask again, and it is rebuilt") from error

    @contextmanager
    def erased(self) -> Iterator[None]:
        """Erase from the journal inside this block. Afterwards no derived file has the text."""
        with self._errors(), self._lock():
            yield
            self._kept.clear()
            try:
                self._follow_erasure()
            except (Outdated, OSError, GraphmemError, *_DAMAGE):  # deleting needs no room on the disk, and no rules
                _remove(self._folder)

    def _follow_erasure(self) -> None:
        """Take the erased steps out of the index, and link those after them now, so that no hook has to."""
        if not self.exists:
            raise Outdated
        with closing(Index(self._folder / _INDEX)) as index:
            self._prepare(index, self._folder, pace := Pace(None, None))
            if self._journal.count_since(index.setting("cursor")) <= _MOST_NEWS:
                catch_up(self._journal, index, load_rules(self._journal.packs), pace)

    def _whole(
        self, opened: ExitStack, progress: Progress | None, deadline: float | None, most: int | None = None
    ) -> Graph:
        self._journal.clean(deadline)
        pace = Pace(progress, deadline)
        pace.most = most
        graph = self._caught_up(opened, self._folder, pace)
        if (recent := self._folder / "recent").exists():
            shutil.rmtree(recent)
        return graph

    def _whole_or_recent(self, opened: ExitStack, progress: Progress | None, deadline: float) -> Graph:
        with suppress(TimeoutError):
            return self._whole(opened, progress, (time.monotonic() + deadline) / 2, _MOST_WORK)
        opened.close()
        if self._journal.count_since(None) <= _RECENT:
            return self._whole(opened, progress, deadline)
        self._journal.clean_latest(_RECENT)
        return self._caught_up(opened, self._folder / "recent", Pace(progress, deadline))

    def _caught_up(self, opened: ExitStack, folder: Path, pace: Pace) -> Graph:
        try:
            self._copy_starting_index()
            return self._try_to_catch_up(opened, folder, pace)
        except (Outdated, *_DAMAGE) as error:
            self._remove_if_unsound(error, opened, folder)
            return self._try_to_catch_up(opened, folder, pace)

    def _copy_starting_index(self) -> None:
        """If there is no index yet, copy one that was derived from a part of the same records."""
        if (start := self._journal.starting_folder) and not self.exists:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with (
                suppress(sqlite3.Error),  # there is none, or it is being removed
                closing(sqlite3.connect(f"{(start / _INDEX).as_uri()}?mode=rw", uri=True)) as source,
                closing(sqlite3.connect(self._folder / _INDEX)) as copy,
            ):
                source.backup(copy)

    def _try_to_catch_up(self, opened: ExitStack, folder: Path, pace: Pace) -> Graph:
        journal, rules = self._journal, load_rules(self._journal.packs)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(exist_ok=True)
        index = opened.enter_context(closing(Index(folder / _INDEX)))
        if not (self._prepare(index, folder, pace) and catch_up(journal, index, rules, pace)):
            raise TimeoutError("the graph has not caught up yet")
        if self._build != (build := index.setting("build")):
            self._build = build
            self._kept.clear()
        database = opened.enter_context(closing(GraphDatabase(folder / "graph.kuzu", index, journal.packs)))
        return Graph(journal, index, database, rules, self._kept, is_partial=folder != self._folder)

    def _prepare(self, index: Index, folder: Path, pace: Pace) -> bool:
        """Take out of the index what an upgrade or an erasure has outdated. Return False if the deadline left work."""
        journal, current = self._journal, versions.current_versions(self._journal.packs)
        outdated, is_new = versions.outdated_parts(index, current), not index.objects()
        if "index" in outdated and not is_new:
            raise Outdated
        is_erased = not is_new and journal.since(index.setting("cursor"), 0).start_over
        is_only_a_part = folder != self._folder or journal is not journal.whole
        if is_erased and (outdated or is_only_a_part):
            raise Outdated
        if outdated or (is_erased and index.setting("compared in") != journal.since(None, 0).cursor):
            _remove(folder, but=(_INDEX,) if is_erased else (_INDEX, ".bookmark"))
            self._tidy_snapshots()
        if outdated:
            with index.db:
                index.db.execute("BEGIN")
                versions.start_again(index, outdated, current)
                if "steps" in outdated:  # a cursor from the start, so that an erasure shows even with no steps
                    skipped = 0 if folder == self._folder else max(journal.count_since(None) - _RECENT, 0)
                    index.set("cursor", journal.since(None, skipped).cursor)
        if is_erased or index.setting("unscrubbed"):
            from graphmem.graph import forgetting

            if is_erased and not forgetting.follow_erasure(journal, index, load_rules(journal.packs), pace):
                return False
            forgetting.scrub(index, pace)
        return True

    def _tidy_snapshots(self) -> None:
        """Apply new rules to the snapshots, and finish a forget that was cut short or ran on another machine."""
        if (self._journal.folder / "snapshots").exists():
            from graphmem.workspace.forgetting import clean_snapshots, prune

            clean_snapshots(self._journal)
            prune(self._journal)

    def _remove_if_unsound(self, error: Exception, opened: ExitStack, folder: Path) -> None:
        """Delete damaged files. An error that is no fault of theirs, such as a full disk, is raised again."""
        if isinstance(error, sqlite3.Error) and type(error) not in (sqlite3.DatabaseError, sqlite3.IntegrityError):
            raise error
        opened.close()
        _remove(folder)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", None) or error
            raise GraphmemError(f"{self._folder}: {cause}. A read writes here, but the journal is whole") from error

    def _lock(self, deadline: float | None = None) -> FileLock:
        """Return a new lock, so that it also excludes this process's other threads."""
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        patience = -1 if deadline is None else max(deadline - time.monotonic(), 0)
        return FileLock(self._folder.with_suffix(".lock"), patience, mode=0o600)


def _remove(folder: Path, but: tuple[str, ...] = ()) -> None:
    """Delete derived files, the index last: while it is there, the next reader can tell that the rest has to go."""
    for path in sorted(folder.glob("*"), key=lambda path: path.name == _INDEX):
        if not any(part in path.name for part in but):
            remove_tree(path) if path.is_dir() else path.unlink()
