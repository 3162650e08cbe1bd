"""A journal in a SQLite file: opening it, transactions, and errors that name it."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from graphmem.errors import GraphmemError
from graphmem.journal.backends import migrations
from graphmem.journal.backends.database import JournalDatabase, encodable

_CACHE = 32_000  # kilobytes at most: an import's batch touches an index page for each record
_COMPRESS_FROM = 1500  # characters. Shorter records are most of the writes, but little of the file.
_LEVEL = 4  # of zlib: higher ones save little, and take twice as long
_DAMAGED = "The journal is damaged, and was left as it is: restore a backup"
_UNWRITABLE = "Nothing stored is lost. Check that the disk has room, and that you may write to this folder"
_ADVICE = {
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_FULL: _UNWRITABLE,
    sqlite3.SQLITE_IOERR: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_BUSY: "Another process is writing to it: try again",
}


class SQLite(JournalDatabase):
    FIND = "instr"
    BODY = "iif(typeof(body) = 'blob', decompressed(body), body)"

    def __init__(self, file: Path, patience: float) -> None:
        super().__init__(str(file))
        self._file, self._patience = file, patience
        self._db: sqlite3.Connection | None = None
        self.run("SELECT 1")

    def stored_body(self, json: str) -> str | bytes:
        return json if len(json) < _COMPRESS_FROM else zlib.compress(json.encode(errors="replace"), _LEVEL)

    def run_many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        try:
            self._connection().executemany(statement, map(_bound, rows))
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def scrub(self) -> None:
        """Rewrite the file and empty its log: a deleted row lingers in both."""
        self.run("VACUUM")
        deadline = time.monotonic() + self._patience
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:  # it does not wait for another's checkpoint
            if time.monotonic() > deadline:
                raise GraphmemError(f"{self.name}: in use, so erased text is still in its log: forget it again later")
            time.sleep(0.01)

    def copy_to(self, file: Path) -> None:
        with closing(SQLite(self._file, self._patience)) as source:  # so that other threads may go on with this one
            source.name = f"{self.name}, copied to {file.parent}"
            source.run("VACUUM INTO CAST(? AS TEXT)", os.fsencode(file))
        with closing(SQLite(file, self._patience)) as copy:  # from here on the two differ, and so must their cursors
            copy.run("UPDATE identity SET id = lower(hex(randomblob(8)))")

    def _run(self, statement: str, values: Sequence[object]) -> list[Any]:
        try:
            return self._connection().execute(_in_dialect(statement), _bound(values)).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _begin(self) -> None:
        self._run("BEGIN IMMEDIATE", ())
        [(version,)] = self._run("PRAGMA user_version", ())  # a later release may have upgraded it since it was opened
        migrations.is_current(version, len(migrations.MIGRATIONS), self.name)

    def _commit(self) -> None:
        self._run("COMMIT", ())

    def _roll_back(self) -> None:
        if self._db:
            with suppress(sqlite3.Error):  # the first error says more
                self._db.rollback()

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _connection(self) -> sqlite3.Connection:
        if self._db is None:
            db = sqlite3.connect(self._file, self._patience, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(db)
            except BaseException:
                db.close()
                raise
            self._db = db
        return self._db

    def _prepare(self, db: sqlite3.Connection) -> None:
        if not migrations.is_current(migrations.version_of(db), len(migrations.MIGRATIONS), self.name):
            query = "SELECT user_version = 0 AND EXISTS (SELECT 1 FROM sqlite_master) FROM pragma_user_version"
            if db.execute(query).fetchone()[0]:
                raise GraphmemError(f"{self.name} is a database, but not graphmem's: name another folder")
            with suppress(OSError):  # another user's, or on a disk with no modes. SQLite's side files follow this one.
                if (mode := self._file.stat().st_mode) & 0o007 or not migrations.version_of(db):
                    self._file.chmod(mode & 0o700)
            db.execute("BEGIN IMMEDIATE")
            with db:
                migrations.migrate(db)
        self._use_write_ahead_log(db)
        db.create_function("decompressed", 1, _decompressed, deterministic=True)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute(f"PRAGMA cache_size = -{_CACHE}")

    def _use_write_ahead_log(self, db: sqlite3.Connection) -> None:
        """Switch to the write-ahead log, and retry: SQLite does not wait for other processes to do so."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _explained(self, error: sqlite3.Error) -> GraphmemError:
        if str(error).startswith("Could not decode"):  # and goes on to quote the row
            return GraphmemError(f"{self.name}: a record is not text. {_DAMAGED}")
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        return GraphmemError(f"{self.name}: {error}" + (f". {advice}" if advice else ""))


def _decompressed(body: bytes) -> str | None:
    """Return None for a damaged body, so that its reader can say which record it is."""
    try:
        return zlib.decompress(body).decode()
    except (zlib.error, UnicodeDecodeError):
        return None


@lru_cache(maxsize=256)
def _in_dialect(statement: str) -> str:
    return statement.replace("IN ?", "IN (SELECT value FROM json_each(?))")


def _bound(values: Sequence[object]) -> list[object]:
    return [value if type(value) is str and value.isascii() else _converted(value) for value in values]


def _converted(value: object) -> object:
    if isinstance(value, list):  # `json_each` would cut a name short at a NUL, and so find another
        value = json.dumps([name for name in value if "\0" not in str(name)], ensure_ascii=False)
    return encodable(value)
