"""The database and its migrations."""

import sqlite3
from pathlib import Path

from toolshed.settings import settings


def connect():
    return sqlite3.connect(settings["database"]["path"])


def migrate(db):
    (version,) = db.execute("PRAGMA user_version").fetchone()
    pending = sorted(Path("migrations").glob("*.sql"))[version:]
    for script in pending:
        db.executescript(script.read_text())
    db.execute(f"PRAGMA user_version = {version + len(pending)}")
    return pending


if __name__ == "__main__":
    print(f"applied {len(migrate(connect()))} migration(s)")
