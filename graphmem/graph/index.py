"""All that is derived, in SQLite. The `.sql` files beside this one have the tables."""

import builtins
import json
import sqlite3
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from graphmem.errors import NotFound
from graphmem.graph.digests import CodeDigest
from graphmem.graph.layers import Layer
from graphmem.graph.stored_texts import StoredText, read_text
from graphmem.world.file_text import FileText


class Outdated(Exception):
    """The index cannot be mended, and everything has to be derived again."""


class Index:
    def __init__(self, file: Path) -> None:
        self.db = sqlite3.connect(file)
        try:
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -64000")
        except sqlite3.Error:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def setting(self, name: str) -> str | None:
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def set(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])

    def unset(self, *patterns: str) -> None:
        """Delete the settings whose names match these globs."""
        self.db.executemany("DELETE FROM settings WHERE name GLOB ?", zip(patterns))

    def is_made_by(self, name: str, version: CodeDigest) -> bool:
        """Return whether a part of the index was derived by code that means the same as this version."""
        known = self.db.execute("SELECT bytes, meaning FROM versions WHERE name = ?", [name]).fetchone()
        if known and known[0] != version.of_bytes and known[1] == version.of_meaning:
            with self.db:
                self.set_version(name, version)
            return True
        return bool(known and known[0] == version.of_bytes)

    def set_version(self, name: str, version: CodeDigest) -> None:
        self.db.execute("REPLACE INTO versions VALUES (?, ?, ?)", (name, version.of_bytes, version.of_meaning))

    def ensure_layer(self, layer: Layer) -> None:
        """Create a layer's tables, empty, unless this version of it has them already. Call it before each use."""
        if self.is_made_by(layer.name, layer.version):
            return
        with self.db:
            self.db.execute("BEGIN")
            self.drop_layer(layer.name)
            before = self.objects()
            self.run_script(layer.schema)
            lists = map(json.dumps, (sorted(self.objects() - before), layer.rewind, layer.forget))
            self.db.execute(
                "INSERT INTO layers VALUES (?, ?, ?, ?, ?)", (layer.name, *lists, layer.reads_only_the_journal)
            )
            self.set_version(layer.name, layer.version)

    def drop_layer(self, name: str) -> None:
        query = "SELECT value FROM layers, json_each(objects) WHERE name = ?"
        self.drop([table for (table,) in self.db.execute(query, [name])])
        self.unset(f"{name} *")
        self.db.execute("DELETE FROM versions WHERE name = ?", [name])
        self.db.execute("DELETE FROM layers WHERE name = ?", [name])

    def layer_statements(self, event: Literal["rewind", "forget"]) -> list[str]:
        query = f"SELECT value FROM layers, json_each({event}) WHERE value NOT NULL"
        return [statement for (statement,) in self.db.execute(query)]

    def objects(self) -> "builtins.set[str]":
        """Return the names of the tables, indexes and views."""
        query = "SELECT name FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        return {name for (name,) in self.db.execute(query)}

    def drop(self, names: Iterable[str]) -> None:
        for name in sorted(names):  # a text index sorts before its own tables, which go with it
            for (kind,) in self.db.execute("SELECT type FROM sqlite_master WHERE name = ?", [name]).fetchall():
                self.db.execute(f'DROP {kind} "{name}"')

    def run_script(self, script: str) -> None:
        """Run several statements inside the open transaction, which `executescript` would commit."""
        statement = ""
        for piece in script.split(";"):
            statement += f"{piece};"
            if sqlite3.complete_statement(statement):
                self.db.execute(statement)
                statement = ""

    @property
    def size(self) -> int:
        """The number of steps in the index."""
        return int(self.setting("steps") or 0)

    @property
    def last_key(self) -> int:
        return int(self.setting("last key") or 0)

    @property
    def last_row(self) -> int:
        return int(self.db.execute("SELECT max(row) FROM steps").fetchone()[0] or 0)

    def has_session(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM sessions WHERE name = ?", [name]).fetchone())

    def number_of(self, project: str) -> int:
        """Return the number that stands for a project in the tables that linking fills."""
        return int(self.db.execute("SELECT number FROM projects WHERE name = ?", [project]).fetchone()[0])

    def key_of(self, step: str) -> int | None:
        row = self.db.execute("SELECT key FROM steps WHERE id = ?", [step]).fetchone()
        return row[0] if row else None

    def whereabouts(self, step: str, project: str | None) -> tuple[int, str]:
        """Return a step's key and project. Raise `NotFound` unless it is in `project`, if that is given."""
        query = "SELECT key, project FROM steps WHERE id = ?1 AND (?2 IS NULL OR project = ?2)"
        if row := self.db.execute(query, (step, project)).fetchone():
            return row[0], row[1]
        raise NotFound(f"no step has the id {step!r}")

    def key_before(self, project: str, key: int, steps: int) -> int:
        """Return the key of the step that many before this one in its project, or 0."""
        query = "SELECT key FROM steps WHERE project = ? AND key <= ? ORDER BY key DESC LIMIT 1 OFFSET ?"
        return next((int(found) for (found,) in self.db.execute(query, (project, key, steps))), 0)

    def requests(self, steps: Iterable[str]) -> dict[str, str]:
        """Return the id of the person's message behind each step that has one. It may lie in another project."""
        query = """SELECT step.id, asked.id FROM steps step JOIN steps asked ON asked.key = coalesce(step.request, (
                       SELECT key FROM steps WHERE session = step.session AND arrival < step.arrival AND key = request
                       ORDER BY arrival DESC LIMIT 1))
                   WHERE step.id IN (SELECT value FROM json_each(?))"""
        return dict(self.db.execute(query, [json.dumps(list(steps))]))

    def file_text(self, resource: int, at: int | None = None) -> FileText:
        """Return a resource's text now, or as it was at a step."""
        return self.stored_text(resource, self.version(resource, at)).as_file_text()

    def version(self, resource: int, at: int | None = None) -> int | None:
        """Return the last step to add to a resource's text. Reads after `at` count, until the next change."""
        query = """SELECT max(step) FROM file_texts WHERE resource = ?1 AND step < coalesce(
            (SELECT min(step) FROM file_texts WHERE resource = ?1 AND step > ?2 AND changed), 1e18)"""
        version: int | None = self.db.execute(query, (resource, at)).fetchone()[0]
        return version

    def stored_text(self, resource: int, version: int | None) -> StoredText:
        return read_text(self.db, resource, version)


def place_tokens(project: str | None, session: str | None) -> str:
    """Return the text index's tokens for a project and a session, which narrow a search. Two names may share one."""
    named = (("p", project), ("s", session))
    return " ".join(f"{kind}{zlib.crc32(name.encode(errors='replace'))}" for kind, name in named if name is not None)
