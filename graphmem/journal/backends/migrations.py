"""The journal's schema, as a list of steps that is only ever appended to. Its length is the format's version."""

import os
import sqlite3
from collections.abc import Callable

from graphmem.errors import GraphmemError


def create_journal(db: sqlite3.Connection) -> None:
    # AUTOINCREMENT: a position is never reused after an erasure, so a reader's cursor stays true.
    db.execute(
        """CREATE TABLE records (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, session TEXT, body TEXT NOT NULL)"""
    )
    db.execute("CREATE INDEX records_by_id ON records (scope, kind, id)")
    db.execute("CREATE INDEX records_by_session ON records (scope, session)")
    # Where each session began, kept beside its records so that projects can be inferred without reading them.
    db.execute(
        """CREATE TABLE beginnings (
            scope TEXT NOT NULL, session TEXT NOT NULL, project TEXT NOT NULL,
            time TEXT NOT NULL, cwd TEXT, root TEXT, repo TEXT,
            PRIMARY KEY (scope, session, project)) WITHOUT ROWID"""
    )
    # Tells this journal from another one at the same path, whose cursors mean something else.
    db.execute("CREATE TABLE identity (id TEXT NOT NULL)")
    db.execute("INSERT INTO identity VALUES (lower(hex(randomblob(8))))")
    # Each erasure voids the cursors of its scope.
    db.execute("CREATE TABLE erasures (scope TEXT NOT NULL)")
    # What came of reading each file, under a hash of its path and project, so that it is not read again unchanged.
    db.execute(
        """CREATE TABLE imports (
            scope TEXT NOT NULL, file TEXT NOT NULL, note TEXT NOT NULL, PRIMARY KEY (scope, file)) WITHOUT ROWID"""
    )


def index_what_is_new(db: sqlite3.Connection) -> None:
    """Add indexes, so that asking what has changed costs the same however much has not."""
    db.execute("CREATE INDEX records_in_order ON records (scope, kind)")
    db.execute("ALTER TABLE beginnings ADD COLUMN revision INTEGER NOT NULL DEFAULT 1")
    db.execute("CREATE INDEX beginnings_by_revision ON beginnings (scope, revision)")
    db.execute("CREATE INDEX erasures_by_scope ON erasures (scope)")
    # Erasures whose text may still be in the files, so that whoever comes next can finish an interrupted `forget`.
    db.execute("CREATE TABLE unscrubbed (erasure TEXT NOT NULL)")


def key_the_placeholders(db: sqlite3.Connection) -> None:
    """Add the tables of redaction. `cleaning` then rewrites each scope's records, with that scope's own rules."""
    db.execute("CREATE TABLE secret_key (seed TEXT NOT NULL)")
    db.execute("INSERT INTO secret_key VALUES (?)", [os.urandom(32).hex()])
    # Keyed hashes of the secrets that a session has shown. The owner is a hash of the session's name.
    db.execute(
        """CREATE TABLE fingerprints (position INTEGER PRIMARY KEY,
            scope TEXT NOT NULL, owner TEXT NOT NULL, digest TEXT NOT NULL, length INTEGER NOT NULL)"""
    )
    db.execute("CREATE INDEX fingerprints_by_owner ON fingerprints (scope, owner)")
    db.execute("CREATE INDEX fingerprints_in_order ON fingerprints (scope)")
    # Keyed hashes of the lines that forgotten steps wrote. The owner is a hash of the file's path.
    db.execute("CREATE TABLE forgotten_lines (scope TEXT NOT NULL, owner TEXT NOT NULL, digest TEXT NOT NULL)")
    db.execute("CREATE INDEX forgotten_lines_by_owner ON forgotten_lines (scope, owner)")
    # How far each set of rules has been applied to a scope's records.
    db.execute(
        "CREATE TABLE cleaned (scope TEXT NOT NULL, rules TEXT NOT NULL, position INTEGER, UNIQUE (scope, rules))"
    )


def identify_folders(db: sqlite3.Connection) -> None:
    """Give a session a beginning for each checkout that it enters, and say what identifies the folder of each."""
    db.execute("ALTER TABLE beginnings RENAME TO earlier_beginnings")
    db.execute(
        """CREATE TABLE beginnings (
            scope TEXT NOT NULL, session TEXT NOT NULL, project TEXT NOT NULL,
            time TEXT NOT NULL, cwd TEXT, root TEXT, repo TEXT, revision INTEGER NOT NULL,
            checkout TEXT NOT NULL, recorded TEXT NOT NULL, folder_id TEXT, history_id TEXT,
            PRIMARY KEY (scope, session, project, checkout)) WITHOUT ROWID"""
    )
    db.execute("INSERT INTO beginnings SELECT *, '', time, NULL, NULL FROM earlier_beginnings")
    db.execute("DROP TABLE earlier_beginnings")
    db.execute("CREATE INDEX beginnings_by_revision ON beginnings (scope, revision)")


def add_owners(db: sqlite3.Connection) -> None:
    """Say whose each record and beginning is, by a hash of the user's name. What is stored so far is nobody's."""
    db.execute("ALTER TABLE records ADD COLUMN owner TEXT NOT NULL DEFAULT ''")
    db.execute("CREATE INDEX records_by_owner ON records (owner, scope, kind)")
    db.execute("ALTER TABLE beginnings RENAME TO earlier_beginnings")
    db.execute(
        """CREATE TABLE beginnings (
            scope TEXT NOT NULL, session TEXT NOT NULL, project TEXT NOT NULL,
            time TEXT NOT NULL, cwd TEXT, root TEXT, repo TEXT, revision INTEGER NOT NULL,
            checkout TEXT NOT NULL, recorded TEXT NOT NULL, folder_id TEXT, history_id TEXT, owner TEXT NOT NULL,
            PRIMARY KEY (scope, session, project, checkout, owner)) WITHOUT ROWID"""
    )
    db.execute("INSERT INTO beginnings SELECT *, '' FROM earlier_beginnings")
    db.execute("DROP TABLE earlier_beginnings")
    db.execute("CREATE INDEX beginnings_by_revision ON beginnings (scope, revision)")


def allow_compressed_bodies(db: sqlite3.Connection) -> None:
    """From this format on, a `body` may be a blob: its JSON, compressed by zlib. Stored bodies stay as they are."""


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [
    create_journal,
    index_what_is_new,
    key_the_placeholders,
    identify_folders,
    add_owners,
    allow_compressed_bodies,
]


def is_current(version: int, latest: int, name: str) -> bool:
    """Return whether a journal has the latest format. Raise an error for one from a later release."""
    if version > latest:
        raise GraphmemError(f"{name} has format {version}, and this graphmem reads up to {latest}: upgrade graphmem")
    return version == latest


def migrate(db: sqlite3.Connection) -> None:
    """Run the missing steps. Call it inside a write transaction, so that all of them apply or none."""
    for version in range(version_of(db), len(MIGRATIONS)):
        MIGRATIONS[version](db)
        db.execute(f"PRAGMA user_version = {version + 1}")


def version_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
