"""The Kuzu database: opened briefly, filled in bulk, and asked by named queries."""

import csv
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import kuzu

from graphmem import packs
from graphmem.errors import BadInput, NotFound

Row = dict[str, Any]
# Nodes come first, since an edge cannot be copied before its ends.
_TABLES = ("Step", "Resource", "State", "Problem", "PRODUCED", "USED", "OF", "DEPENDS_ON", "SHOWED", "FIXED", "CAUSED")


class Database:
    """Hold the folder's lock for as long as this is open: Kuzu allows one process at a time."""

    def __init__(self, file: Path, user_queries: Path | None = None, read_only: bool = False) -> None:
        self._user_queries, is_new = user_queries, not file.exists()
        # The defaults reserve 8 TB of address space, and take twice as long to open.
        self._db = kuzu.Database(
            file, max_db_size=1 << 34, buffer_pool_size=512 << 20, max_num_threads=2, read_only=read_only
        )
        self._connection = kuzu.Connection(self._db)
        if is_new:
            self._connection.execute(self._text("schema"))

    def close(self) -> None:
        self._connection.close()
        self._db.close()

    def ask(self, name: str, /, **parameters: Any) -> list[Row]:
        """Run one of the shipped queries."""
        return self._rows(self._text(name), parameters)

    def cypher(self, query: str, parameters: dict[str, Any], most: int | None = None) -> list[Row]:
        """Run a user's query, given as text or by name, and return its rows, or at `most` so many."""
        if query.strip() and len(query.split()) == 1:
            query = self._text(query.removesuffix(".cypher"), self._user_queries)
        try:
            return self._rows(query, parameters, most)
        except RuntimeError as error:
            raise BadInput(f"the query cannot be run: {error}") from None

    @contextmanager
    def loading(self) -> Iterator["Batch"]:
        """Rows added to the batch are copied in when the block ends, in one transaction with the block's queries."""
        with tempfile.TemporaryDirectory(dir=Path(self._db.database_path).parent) as folder:
            self._connection.execute("BEGIN TRANSACTION")
            with ExitStack() as files:
                batch = Batch(Path(folder), files)
                yield batch
            for table in filter(batch.writers.__contains__, _TABLES):
                file = Path(folder, f"{table}.csv").as_posix().replace("'", "\\'")
                self._connection.execute(
                    f"COPY `{table}` FROM '{file}' (header=false, auto_detect=false, parallel=false)"
                )
            self._connection.execute("COMMIT")

    def _rows(self, query: str, parameters: dict[str, Any], most: int | None = None) -> list[Row]:
        results = self._connection.execute(query, parameters)
        result = results[-1] if isinstance(results, list) else results
        columns = result.get_column_names()
        return [dict(zip(columns, row, strict=True)) for row in (result.get_n(most) if most else result.get_all())]

    def _text(self, name: str, user_folder: Path | None = None) -> str:
        folders = [*([user_folder] if user_folder else []), packs.shipped("queries")]
        known = {file.stem: file for folder in reversed(folders) for file in folder.glob("*.cypher")}
        if name not in known:
            raise NotFound(f"no query is named {name!r}; there are: {', '.join(sorted(known))}")
        return known[name].read_text(encoding="utf-8-sig")


class Batch:
    """Rows on their way into the graph. Copying from CSV is many times faster than any other way in."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        self._folder, self._files = folder, files
        self.writers: dict[str, Any] = {}

    def add(self, table: str, *row: object) -> None:
        if table not in self.writers:
            file = (self._folder / f"{table}.csv").open("w", encoding="utf-8", errors="replace", newline="")
            self.writers[table] = csv.writer(self._files.enter_context(file))
        self.writers[table].writerow(row)
