"""No snapshot holds an ignored SQLite database, but some changes to its schema have an exact inverse."""

import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.calls import call_of
from graphmem.effects.extract import effects_of
from graphmem.effects.rules import Rules
from graphmem.effects.tools.sql import table_changes
from graphmem.model.effect import Fields
from graphmem.proof.history import ProjectHistory
from graphmem.record import Record
from graphmem.workspace.git import FILE, Content
from graphmem.workspace.keeping import text_of

_HEADER = b"SQLite format 3\0"
_LARGEST = 50_000_000  # bytes
_NAME = r'(\w+|"\w+")'
_NUMBERED = re.compile(rb"[A-Za-z]?\d+[\W_]+[A-Za-z]")  # any other name could be in a database by chance
# Of statements as sqlglot spells them. With IF NOT EXISTS none matches, since it may have changed nothing.
_INVERSES = {
    rf"ALTER TABLE {_NAME} RENAME COLUMN {_NAME} TO {_NAME}": r"ALTER TABLE \1 RENAME COLUMN \3 TO \2",
    rf"ALTER TABLE {_NAME} RENAME TO {_NAME}": r"ALTER TABLE \2 RENAME TO \1",
    rf"ALTER TABLE {_NAME} ADD COLUMN (?!IF ){_NAME}.*": r"ALTER TABLE \1 DROP COLUMN \2",
    rf"CREATE (?:UNIQUE )?INDEX {_NAME} ON .*": r"DROP INDEX \1",
}

_Script = tuple[list[str], list[str]]  # statements, and the databases that they were run on


class Reversal(NamedTuple):
    record: Record
    path: str
    statements: tuple[str, ...]  # that undo the step
    before: Content
    now: Content


def reversals(
    steps: Iterable[Record], history: ProjectHistory, written: Iterable[str], rules: Rules
) -> Iterator[Reversal]:
    """Yield one for each step that alone spells out its changes, and each written file in which they took effect."""
    databases = {path: data for path in written if (data := _database(history.folder / path))}
    if not databases:
        return
    scripts = [
        (step, *script)
        for step in steps
        for script in (_ran(step, databases, rules), *_wrote(step, databases, history))
    ]
    spelt = Counter((path, _inverse(one)) for _, statements, meant in scripts for one in statements for path in meant)
    for step, statements, meant in scripts:
        inverses = tuple(filter(None, map(_inverse, reversed(statements))))
        # What is dropped and made again, as when a table is rebuilt, was there before in a form that is not known.
        if not inverses or any("DROP" in statement.split() for statement in statements):
            continue
        for path in meant:
            if all(spelt[path, one] == 1 for one in inverses) and (before := _after(inverses, databases[path])):
                yield Reversal(step, path, inverses, Content(FILE, before), Content(FILE, databases[path]))


def _ran(step: Record, databases: dict[str, bytes], rules: Rules) -> _Script:
    """Return the statements that a step typed out for one database, if they ran with no complaint."""
    call = call_of(step, rules)
    clients = [command for command in call.commands if command.rule.does == "sql"]
    named = {command.path(word) for command in clients for word in command.operands[:1]}
    meant = [path for path in databases if named == {paths.resolve(step["snapshot"]["folder"], path)}]
    if not meant or step.get("exit_code") or any(call.output.problems()):
        return [], []
    changes = effects_of(step, rules).operations
    return _statements(change for change in changes if isinstance(change, Fields) and change.kind == "table"), meant


def _wrote(step: Record, databases: dict[str, bytes], history: ProjectHistory) -> Iterator[_Script]:
    """Yield each migration that a step wrote. It took effect in the databases that have a record of its name."""
    own = (file for revision in history.revisions if revision.step == step["id"] for file in revision.files.items())
    for path, (old, new) in own:
        name = os.fsencode(Path(path).stem)
        if new and not old and path.endswith(".sql") and _NUMBERED.match(name):
            meant = [database for database, data in databases.items() if name in data]
            yield _statements(table_changes(text_of(new.data), "sqlite")), meant


def _statements(changes: Iterable[Fields]) -> list[str]:
    return [re.sub(r"/\*.*?\*/", "", text).strip() for change in changes for text in change.fields]


def _inverse(statement: str) -> str:
    return next((found.expand(to) for form, to in _INVERSES.items() if (found := re.fullmatch(form, statement))), "")


def _database(file: Path) -> bytes | None:
    """Return a SQLite file's bytes, unless a log beside it holds a part of them."""
    with suppress(OSError):
        has_log = any(Path(f"{file}-{log}").exists() for log in ("wal", "journal"))
        if not (has_log or file.is_symlink()) and file.stat().st_size <= _LARGEST:
            with file.open("rb") as stream:
                return _HEADER + stream.read() if stream.read(len(_HEADER)) == _HEADER else None
    return None


def _after(statements: Iterable[str], database: bytes) -> bytes | None:
    """Return the database after the statements, or None if they do not fit it."""
    with TemporaryDirectory(prefix="graphmem-") as scratch, suppress(sqlite3.Error):
        (file := Path(scratch, "database")).write_bytes(database)
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(";".join(statements))
        return file.read_bytes()
    return None
