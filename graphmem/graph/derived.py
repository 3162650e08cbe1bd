"""One scope's derived files: locked while in use, caught up on opening, and rebuilt when they cannot be trusted."""

import hashlib
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from graphmem import packs
from graphmem.effects.rules import Rules, load_rules
from graphmem.effects.statements import has_trained_pipeline
from graphmem.graph.catch_up import Progress, catch_up
from graphmem.graph.database import Database
from graphmem.graph.index import Index
from graphmem.journal import Journal
from graphmem.record import opaque_id


@dataclass
class Graph:
    """All that a read needs, up to date and locked."""

    journal: Journal
    index: Index
    database: Database
    rules: Rules


class Derived:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._user_packs = journal, journal.packs
        self._folder = journal.folder / "derived" / opaque_id(journal.scope)

    @contextmanager
    def open(
        self, progress: Progress | None = None, read_only: bool = False, deadline: float | None = None
    ) -> Iterator[Graph]:
        """With a deadline, by `time.monotonic`, keeps what it has derived by then and raises `TimeoutError`."""
        rules = load_rules(self._user_packs)
        with self._lock(deadline), ExitStack() as opened:
            try:
                index, database = self._open_files(opened)
            except (RuntimeError, sqlite3.DatabaseError):  # damaged; Kuzu raises nothing more specific
                opened.close()
                self._remove("*")
                index, database = self._open_files(opened)
            if not catch_up(self._journal, index, database, rules, progress, deadline):
                raise TimeoutError("the graph has not caught up yet")
            if read_only:
                database.close()
                database = opened.enter_context(closing(self._database(read_only=True)))
            yield Graph(self._journal, index, database, rules)

    @contextmanager
    def erased(self) -> Iterator[None]:
        """Erase from the journal inside this block. The files go whole: deleted rows leave their text in Kuzu's."""
        with self._lock():
            yield
            self._remove("*")

    def _open_files(self, opened: ExitStack) -> tuple[Index, Database]:
        self._folder.mkdir(exist_ok=True)
        index, maker = opened.enter_context(closing(Index(self._folder / "index.sqlite"))), self._maker()
        cursor = index.setting("cursor")
        if index.setting("maker") != maker or (cursor and self._journal.since(cursor, 0).start_over):
            index.close()
            self._remove("*")
            index = opened.enter_context(closing(Index(self._folder / "index.sqlite")))
            with index.db:
                index.set("maker", maker)
        database = opened.enter_context(closing(self._database()))
        if next((row["cursor"] for row in database.ask("cursor")), None) != index.setting("stamp"):
            database.close()
            self._remove("graph*")
            with index.db:
                index.unlink(None)
            database = opened.enter_context(closing(self._database()))
        return index, database

    def _database(self, read_only: bool = False) -> Database:
        return Database(self._folder / "graph.kuzu", self._user_packs, read_only)

    def _lock(self, deadline: float | None = None) -> FileLock:
        """A new lock each time, so that it also excludes this process's other threads."""
        self._folder.parent.mkdir(exist_ok=True)
        patience = -1 if deadline is None else max(deadline - time.monotonic(), 0)
        return FileLock(self._folder.with_suffix(".lock"), patience)

    def _remove(self, pattern: str) -> None:
        for path in self._folder.glob(pattern):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _maker(self) -> str:
        """Names the code and packs that derive, so that a better extractor improves old memories."""
        own = [file.read_bytes() for file in packs.user_files(self._user_packs)]
        return opaque_id(_shipped_digest(), own, has_trained_pipeline())


@cache
def _shipped_digest() -> str:
    package = Path(__file__).parent.parent
    code = [file for part in ("model", "effects", "graph") for file in (package / part).glob("*.py")]
    files = [*code, *packs.shipped("extractors").rglob("*.toml"), packs.shipped("queries") / "schema.cypher"]
    return hashlib.blake2b(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
