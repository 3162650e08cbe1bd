"""The Kuzu database: opened briefly, filled in bulk, and asked by named queries."""

import csv
import glob
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from graphmem import packs
from graphmem.errors import BadInput, GraphmemError, NotFound
from graphmem.graph.engine import engine
from graphmem.graph.health import HealthFile
from graphmem.graph.heap import zeroed_allocations
from graphmem.graph.read_only import without_file_access

Row = dict[str, Any]
# Nodes come first, since an edge cannot be copied before its ends. Only its `OF` tells which project a state is in.
_FIRST_TABLES = ("Step", "Resource", "State", "Problem", "OF")
_OTHER_EDGES = ("PRODUCED", "USED", "DEPENDS_ON", "SHOWED", "FIXED", "CAUSED")
_LARGE = 64 << 20  # bytes, or about 250,000 steps
# The defaults reserve 8 TB of address space, and take twice as long to open.
_SIZES: dict[str, Any] = {"max_db_size": 1 << 35, "buffer_pool_size": 384 << 20, "max_num_threads": 2}


class GraphFailure(GraphmemError):
    """Kuzu could not do what graphmem asked of it."""


class GraphDatabase:
    """The graph, opened at the first query. Hold the folder's lock until it is closed: Kuzu allows one process."""

    def __init__(self, file: Path, user_queries: Path | None = None) -> None:
        self._file, self._user_queries, self._health, self._opened = file, user_queries, HealthFile(file), ExitStack()
        self._link: engine.Connection | None = None
        self._is_read_only = False
        # Kuzu's log leaves out what COPY wrote, so a commit that was cut short cannot be played again.
        self.is_sound = self._health.is_sound and file.exists() and not file.with_name(f"{file.name}.wal").exists()
        self.is_checked = self.is_sound and self._health.is_at_rest  # known to be the index's

    def close(self) -> None:
        try:
            self._shut()
        finally:
            self._health.close(self.is_checked)

    @zeroed_allocations()
    def start_empty(self) -> None:
        with suppress(GraphFailure):
            self._shut()
        for file in self._file.parent.glob(f"{self._file.name}*"):  # with its side files
            file.unlink()
        self._health.clear()
        self.ask("schema")

    def make_read_only(self) -> None:
        self._shut()
        self._is_read_only = True

    def ask(self, name: str, /, **parameters: Any) -> list[Row]:
        """Run one of the shipped queries.

        Whole numbers are written into it, since Kuzu finds a key in its index only then: 1 ms, against 70.
        """
        numbers = {name: value for name, value in parameters.items() if type(value) is int}
        query = re.sub(r"\$(\w+)", lambda found: str(numbers.get(found[1], found[0])), _shipped_query(name))
        with self._guarded():
            return self._rows(query, {name: value for name, value in parameters.items() if name not in numbers})

    def cypher(self, query: str, parameters: dict[str, Any], most: int | None = None) -> list[Row]:
        """Run a user's query, given as text or by name, and return its rows, or at `most` so many."""
        if query.strip() and len(query.split()) == 1:
            query = _query(query.removesuffix(".cypher"), self._user_queries)
        try:
            return self._rows(without_file_access(query), parameters, most)
        except RuntimeError as error:
            raise BadInput(f"the query cannot be run: {error}") from None

    @contextmanager
    def loading(self) -> Iterator["RowBatch"]:
        """Yield a batch whose rows are copied in when the block ends, in one transaction with the block's queries.

        Until it is closed, Kuzu holds 70 MB for each million nodes and each table of edges that it has copied into.
        So a large graph gets its other edges afterwards, a table at a time. Like a whole batch that the index never
        committed, one that stops halfway is cut back.
        """
        folder = self._file.with_name("rows")
        folder.mkdir(exist_ok=True)
        try:
            with self._guarded():
                self._connection.execute("BEGIN TRANSACTION")
            with ExitStack() as files:
                batch = RowBatch(folder, files)
                yield batch
            later = _OTHER_EDGES if self._file.stat().st_size > _LARGE else ()
            for table in _FIRST_TABLES + _OTHER_EDGES:
                if table in batch.writers and table not in later:
                    self._copy(table, folder)
            with self._guarded(), zeroed_allocations():
                self._connection.execute("COMMIT")
            for table in filter(batch.writers.__contains__, later):
                self._shut()
                self._copy(table, folder)
            self._health.clear()
        finally:
            shutil.rmtree(folder)

    @zeroed_allocations()
    def _copy(self, table: str, folder: Path) -> None:
        # Kuzu takes the path for a pattern, inside a string literal.
        file = re.sub(r"['\\]", r"\\\g<0>", glob.escape((folder / f"{table}.csv").as_posix()))
        with self._guarded():
            self._connection.execute(f"COPY `{table}` FROM '{file}' (header=false, auto_detect=false, parallel=false)")

    @property
    def _connection(self) -> "engine.Connection":
        if self._link is None:
            with self._guarded():
                database = engine.Database(self._file, read_only=self._is_read_only, **_SIZES)
                self._link = self._opened.enter_context(engine.Connection(self._opened.enter_context(database)))
        return self._link

    @zeroed_allocations()
    def _shut(self) -> None:
        if self._link is not None:
            self._link = None
            with self._guarded():
                self._opened.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._health.at_risk():
                yield
        except RuntimeError as error:  # Kuzu raises nothing more specific
            raise GraphFailure(f"{self._file}: {error}. Nothing that was recorded is lost") from error

    def _rows(self, query: str, parameters: dict[str, Any], most: int | None = None) -> list[Row]:
        results = self._connection.execute(query, parameters)
        result = results[-1] if isinstance(results, list) else results
        columns = result.get_column_names()
        return [dict(zip(columns, row, strict=True)) for row in (result.get_n(most) if most else result.get_all())]


def _query(name: str, user_folder: Path | None = None) -> str:
    folders = [*([user_folder] if user_folder else []), packs.shipped("queries")]
    known = {file.stem: file for folder in reversed(folders) for file in folder.glob("*.cypher")}
    if name not in known:
        raise NotFound(f"no query is named {name!r}; there are: {', '.join(sorted(known))}")
    return known[name].read_text(encoding="utf-8-sig")


_shipped_query = cache(_query)


class RowBatch:
    """Rows on their way into the graph. Copying from CSV is many times faster than any other way in."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        self._folder, self._files = folder, files
        self.writers: dict[str, Any] = {}

    def add(self, table: str, *row: object) -> None:
        if table not in self.writers:
            file = (self._folder / f"{table}.csv").open("w", encoding="utf-8", errors="replace", newline="")
            self.writers[table] = csv.writer(self._files.enter_context(file))
        self.writers[table].writerow(row)
