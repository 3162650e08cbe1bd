"""What a journal needs of the place where it is stored. `sqlite` and `postgres` each provide it.

Statements are written once, for both. `?` stands for a value, and `IN ?` for a list. A `+` before a column keeps SQLite
off that column's index.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from graphmem.errors import GraphmemError

PATIENCE = 60  # seconds to wait for another writer


class JournalDatabase(ABC):
    """One connection, which threads take turns on."""

    FIND: str  # the SQL function that finds one text in another
    BODY = "body"  # the SQL for a record's JSON, as text
    LONGEST_NAME: int | None = None  # bytes in an id, or in the name of a session or project

    def __init__(self, name: str) -> None:
        self.name = name  # for messages, so it holds no password
        self._lock = threading.RLock()
        self._in_transaction = self._is_closed = False
        with _registering:
            _databases.add(self)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._disconnect()

    def run(self, statement: str, *values: object) -> list[Any]:
        """Run one statement and return its rows. One that writes must be in a transaction."""
        with self._lock:
            self._check_open()
            return self._run(statement, values)

    @property
    def body_has(self) -> str:
        """The SQL condition that a record's JSON contains the text given for its `?`."""
        return f"{self.FIND}({self.BODY}, ?) > 0"

    def stored_body(self, json: str) -> str | bytes:
        """Return what to put in the column `body` for a record's JSON."""
        return json

    @property
    def is_writing(self) -> bool:
        """Whether this thread is inside a transaction."""
        with self._lock:
            return self._in_transaction

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing, with no other writer of the scope in between. A nested one joins the outer."""
        with self._lock:
            if self._in_transaction:
                yield
                return
            self._check_open()
            try:
                self._begin()
                self._in_transaction = True
                yield
                self._commit()
            except BaseException:
                self._roll_back()
                raise
            finally:
                self._in_transaction = False

    @abstractmethod
    def run_many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        """Write each row, inside a transaction."""

    @abstractmethod
    def scrub(self) -> None:
        """Clear deleted rows from the files, as far as can be done."""

    @abstractmethod
    def copy_to(self, file: Path) -> None:
        """Write every scope, as it is at one moment, to a new SQLite journal. Writers are not held up."""

    @abstractmethod
    def _run(self, statement: str, values: Sequence[object]) -> list[Any]: ...
    @abstractmethod
    def _begin(self) -> None: ...
    @abstractmethod
    def _commit(self) -> None: ...
    @abstractmethod
    def _roll_back(self) -> None: ...
    @abstractmethod
    def _disconnect(self) -> None:
        """Close the connection. The next statement connects again."""

    def _check_open(self) -> None:
        if self._is_closed:
            raise GraphmemError(f"{self.name}: this memory has been closed")


def encodable(value: object) -> object:
    """Replace half characters, which UTF-8 cannot hold."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value


# No connection may cross a fork. A child would share the parent's socket, or take the parent's file locks for its own.
_databases: WeakSet[JournalDatabase] = WeakSet()
_registering = threading.RLock()
_held: list[JournalDatabase] = []


def _before_fork() -> None:
    while True:
        _registering.acquire()
        _held.extend(database for database in list(_databases) if database._lock.acquire(timeout=0.05))
        if len(_held) == len(_databases):
            break
        _after_fork()  # the thread in our way may be waiting for one that we hold
    for database in _held:
        if not database._in_transaction:
            database._disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
