"""The journal's SQLite file: opening it, transactions, and errors that name it."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphmem.errors import GraphmemError
from graphmem.journal import migrations

PATIENCE = 60  # seconds to wait for another writer


class Database:
    """One connection, which threads take turns on."""

    def __init__(self, file: Path, patience: float) -> None:
        self._file, self._lock = file, threading.RLock()
        with self._errors():
            self._db = sqlite3.connect(file, patience, isolation_level=None, check_same_thread=False)
            if not migrations.is_current(self._db, str(file)):
                with self.transaction():
                    migrations.migrate(self._db)
            self._use_write_ahead_log(patience)
            self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._errors():
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with no other writer in between. One inside another is part of it."""
        with self._lock, self._errors():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:  # commits, or rolls back on any exception
                yield

    def scrub(self) -> None:
        """Rewrite the file and empty its log: a deleted row lingers in both."""
        self.run("VACUUM")
        [(busy, _, _)] = self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise GraphmemError(f"{self._file}: in use, so erased text is still in its log: forget it again later")

    def _use_write_ahead_log(self, patience: float) -> None:
        """SQLite does not wait its turn for this switch, so processes that create a journal together must."""
        deadline = time.monotonic() + patience
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise GraphmemError(f"{self._file}: {error}") from error
