"""Every step's whole text, and the fields that filters ask about. Caught up by whoever looks next."""

import hashlib
import zlib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from graphmem.effects.steps import origin_of, read_steps
from graphmem.effects.words import with_name_parts
from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.graph.pace import Pace
from graphmem.model import Step
from graphmem.recall import terms
from graphmem.record import Record

# The text index keeps no copy of the text, so it cannot delete. A completed step takes a new row, and nothing leads
# to its old one. Marks count as letters: Khmer and Thai write their vowels with them.
_TEXT_INDEX = (
    """fts5 (text, content = '', tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'")"""
)
_SCHEMA = f"""
DROP TABLE IF EXISTS catalog;
DROP TABLE IF EXISTS said;
DROP TABLE IF EXISTS shown;
DROP VIEW IF EXISTS listed;
CREATE TABLE catalog (
    row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, tool TEXT, origin TEXT, time TEXT, has_state INTEGER,
    result INTEGER);  -- a checksum of what came back, if anything did
CREATE VIRTUAL TABLE said USING {_TEXT_INDEX};
CREATE VIRTUAL TABLE shown USING {_TEXT_INDEX};
CREATE VIEW listed AS
    SELECT catalog.*, key, session, project, moment, arrival, kind, outcome, gist, request
    FROM catalog JOIN steps USING (id);
"""
IN_ORDER = "ORDER BY moment, session, arrival"
_PAGE = 500
_SHORTEST_PREFIX = 8  # characters of a session's name


class Catalog:
    """The steps that a read may see: those of one project, or all. Query them as the view `visible`."""

    def __init__(self, graph: Graph, project: str | None) -> None:
        self.graph, self.project = graph, project
        self._catch_up()

    def rows(self, query: str, **parameters: Any) -> list[Any]:
        visible = "WITH visible AS NOT MATERIALIZED (SELECT * FROM listed WHERE :home IS NULL OR project = :home) "
        return self.graph.index.db.execute(visible + query, {"home": self.project, **parameters}).fetchall()

    def records(self, ids: list[str]) -> list[Record]:
        found = {record["id"]: record for record in self.graph.journal.steps(ids=ids)}
        return [found[id] for id in ids]

    def steps(self, ids: list[str]) -> list[Step]:
        found = read_steps(self.graph.journal, self.graph.rules, ids)
        return [found[id] for id in ids]

    def require(self, field: Literal["session", "tool"], name: str | None) -> None:
        """Raise an error if no step has this session or tool, so that a misspelt name does not give an empty result."""
        query = f"SELECT 1 FROM visible WHERE {field} = :name {'COLLATE NOCASE' * (field == 'tool')} LIMIT 1"
        if name is not None and not self.rows(query, name=name):
            query = f"SELECT {field} FROM visible WHERE {field} NOT NULL GROUP BY 1 ORDER BY max(moment) DESC LIMIT 12"
            latest = ", ".join(repr(known) for (known,) in self.rows(query))
            raise NotFound(f"no {field} is named {name!r}; the latest are: {latest or 'none'}")

    def session_named(self, name: str | None) -> str | None:
        """Return the session with this name, or the only one whose name begins so. Hosts' names are long."""
        if name and len(name) >= _SHORTEST_PREFIX:
            query = "SELECT DISTINCT session FROM visible WHERE session >= :name AND session < :name || char(1114111)"
            if len(found := self.rows(f"{query} LIMIT 2", name=name)) == 1:
                return str(found[0][0])
        self.require("session", name)
        return name

    def resources(self) -> list[dict[str, Any]]:
        """Return each visible resource, with its key, name, kind and project."""
        query = """SELECT key, resources.name, kind, projects.name FROM projects CROSS JOIN resources
                   ON project = number WHERE (:home IS NULL OR projects.name = :home)
                   AND kind NOT IN ('command', 'files') ORDER BY 4, 2"""
        return [dict(zip(("key", "name", "kind", "project"), row, strict=True)) for row in self.rows(query)]

    def _catch_up(self) -> None:
        index, journal = self.graph.index, self.graph.journal
        if index.setting("catalog maker") != _maker():
            with index.db:
                index.db.executescript(f"BEGIN; {_SCHEMA}")  # left open, to commit with the maker
                index.set("catalog maker", _maker())
                index.set("catalog cursor", "")
        pace, waiting = Pace(None, None, "indexing its text"), journal.count_since(index.setting("catalog cursor"))
        pace.expect(waiting)
        for _ in range(0, waiting, _PAGE):
            news = journal.since(index.setting("catalog cursor"), _PAGE)
            with index.db:
                for record in journal.steps(ids=news.steps):
                    self._put(record)
                index.set("catalog cursor", news.cursor)
            pace.advance(_PAGE)

    def _put(self, record: Record) -> None:
        db, said, shown = self.graph.index.db, terms.said_by(record), terms.shown_to(record)
        fields = record["id"], record.get("tool"), origin_of(record), record.get("time"), "state" in record
        result = zlib.crc32(shown.encode()) if shown else None
        row = db.execute("REPLACE INTO catalog VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*fields, result)).lastrowid
        for table, text in (("said", said), ("shown", shown)):
            db.execute(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", (row, terms.spaced(with_name_parts(text))))


@cache
def _maker() -> str:
    """Return a name for the code that fills the tables, so that they are filled again when it changes."""
    return hashlib.blake2b(Path(__file__).read_bytes() + Path(terms.__file__).read_bytes()).hexdigest()
