"""Moves the catalogue in and out of spreadsheets."""

import csv
import sys
from pathlib import Path

from toolshed.db import connect
from toolshed.settings import settings


def load(db, path):
    with path.open(newline="", encoding=settings["csv"]["encoding"]) as file:
        rows = csv.DictReader(file, delimiter=settings["csv"]["delimiter"])
        tools = [(row["barcode"], row["name"], row["value"]) for row in rows]
    with db:
        db.executemany("REPLACE INTO tools (barcode, name, value) VALUES (?, ?, ?)", tools)
    return len(tools)


def export(db, path):
    tools = db.execute("SELECT barcode, name, value FROM tools").fetchall()
    with path.open("w", newline="", encoding=settings["csv"]["encoding"]) as file:
        writer = csv.writer(file, delimiter=settings["csv"]["delimiter"])
        writer.writerows([("barcode", "name", "value"), *tools])
    return len(tools)


if __name__ == "__main__":
    action = {"load": load, "export": export}[sys.argv[1]]
    print(action(connect(), Path(sys.argv[2])), "tools")
