"""Take a project's linking back to a point in time, when a step turns up that belongs before the last one linked."""

from typing import NamedTuple

from graphmem.graph.index import Index

EVERY = 100  # steps
KEPT = 100  # of each project. A step that belongs before them all has its whole project linked again.

_BY_CHECKPOINT = ("earlier", "added_members")  # what it takes to undo the steps after each
_DROP_ENTRIES = """DELETE FROM whole_entries WHERE row IN (SELECT row FROM steps WHERE project = :name
    AND key > (SELECT abridged FROM projects WHERE number = :project) AND key <= :key)"""
_UNDO = [
    """REPLACE INTO stored_values SELECT project, part, name, value FROM earlier
       WHERE project = :project AND checkpoint >= :key ORDER BY checkpoint DESC""",
    *(f"DELETE FROM {table} WHERE project = :project AND :key = 0" for table in ("stored_values", "members")),
    *(f"DELETE FROM {table} WHERE project = :project AND checkpoint >= :key" for table in _BY_CHECKPOINT),
    "DELETE FROM checkpoints WHERE project = :project AND key > :key",
    """DELETE FROM dependencies WHERE added > :key
       AND source IN (SELECT resource FROM referrers WHERE project = :project AND written > :key)""",
    "DELETE FROM fixes WHERE project = :project AND added > :key",
    """DELETE FROM causes WHERE added > :key AND CASE WHEN source_project IS NULL THEN project = :project
       ELSE (project = :project AND target > :key) OR (source_project = :project AND source > :key) END""",
    *(f"DELETE FROM {table} WHERE project = :project AND written > :key" for table in ("file_texts", "referrers")),
    *(
        f"DELETE FROM {table} WHERE project = :project AND key > :key"
        for table in ("resources", "changes", "first_states", "problems")
    ),
    *(f"DELETE FROM {table} WHERE project = :project AND step > :key" for table in ("showings", "awaited", "uses")),
    """UPDATE steps SET key = NULL, request = NULL, command = NULL, commands = NULL
       WHERE project = :name AND key > :key""",
    """UPDATE projects SET disturbed = NULL, cut = min(coalesce(cut, :key), :key), rewinds = rewinds + 1
       WHERE number = :project""",
]


class Order(NamedTuple):
    """What a project's steps are sorted by."""

    moment: str
    session: str
    arrival: int


class Checkpoints:
    def __init__(self, index: Index, project: str) -> None:
        self._index, self._db, self._name, self._number = index, index.db, project, index.number_of(project)

    @property
    def latest(self) -> int | None:
        key: int | None = self._first("SELECT max(key) FROM checkpoints WHERE project = ?")[0]
        return key

    def steps_since(self, key: int) -> int:
        """Count the project's steps after a key, up to `EVERY`."""
        query = f"SELECT count(*) FROM (SELECT 1 FROM steps WHERE project = ? AND key > ? LIMIT {EVERY})"
        return int(self._db.execute(query, (self._name, key)).fetchone()[0])

    def add(self, key: int, after: Order) -> None:
        self._db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?)", (self._number, key, *after))
        query = f"SELECT key FROM checkpoints WHERE project = ? ORDER BY key DESC LIMIT 1 OFFSET {KEPT}"
        if too_old := self._first(query):
            self.drop(until=too_old[0])

    def drop(self, until: int) -> None:
        """Drop the checkpoints up to a key, and what it takes to link the steps before it again quickly."""
        self._db.execute(_DROP_ENTRIES, {"project": self._number, "name": self._name, "key": until})
        self._db.execute("UPDATE projects SET abridged = ? WHERE number = ?", (until, self._number))
        self._db.execute("DELETE FROM checkpoints WHERE project = ? AND key <= ?", (self._number, until))
        for table in _BY_CHECKPOINT:
            self._db.execute(f"DELETE FROM {table} WHERE project = ? AND checkpoint <= ?", (self._number, until))

    def rewind_if_needed(self) -> None:
        """Rewind to before the first step that changed or moved, and the place of the first that is not linked."""
        [disturbed] = self._first("SELECT disturbed FROM projects WHERE number = ?")
        steps = "SELECT moment, session, arrival FROM steps WHERE project = ?"
        waiting = self._db.execute(f"{steps} AND key IS NULL ORDER BY 1, 2, 3 LIMIT 1", [self._name]).fetchone()
        linked = self._db.execute(f"{steps} AND key NOT NULL ORDER BY key DESC LIMIT 1", [self._name]).fetchone()
        if disturbed is None and not (waiting and linked and waiting < linked):
            return
        query = "SELECT key, moment, session, arrival FROM checkpoints WHERE project = ? AND key < ? ORDER BY key DESC"
        earlier = self._db.execute(query, (self._number, disturbed or self._index.last_key + 1)).fetchall()
        self.rewind(next((key for key, *order in earlier if not waiting or tuple(order) < waiting), 0))

    def rewind(self, key: int) -> None:
        """Rewind to a checkpoint, or to 0. Effects stay, and Kuzu's copy is cut when it is next written."""
        added = "SELECT project, part, name, member FROM added_members WHERE project = ? AND checkpoint >= ?"
        self._db.executemany(  # as one statement, it would scan each set
            "DELETE FROM members WHERE project = ? AND part = ? AND name = ? AND member = ?",
            self._db.execute(added, (self._number, key)).fetchall(),
        )
        for statement in [*self._index.layer_statements("rewind"), *_UNDO]:
            self._db.execute(statement, {"project": self._number, "name": self._name, "key": key})

    def _first(self, query: str) -> list[int]:
        return list(self._db.execute(query, [self._number]).fetchone() or ())
