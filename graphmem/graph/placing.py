"""Where each step stands: in which project, and at what moment. A linked step that moves disturbs its project."""

from collections.abc import Iterable

from graphmem.effects.projects import Place, Places
from graphmem.graph.index import Index
from graphmem.journal.folding import moments
from graphmem.record import Record


class Placing:
    def __init__(self, index: Index, places: Places) -> None:
        self._index, self._db, self._places = index, index.db, places
        self._to_retime: set[str] = set()
        self._seen: dict[tuple[str, str], Place] = {}

    def place_of(self, record: Record) -> Place:
        session, given = record["session"], record.get("project", "")
        if (session, given) not in self._seen:
            query = "SELECT project, root FROM places WHERE session = ? AND given_project = ?"
            self._seen[session, given] = self._settle(
                session, given, self._db.execute(query, (session, given)).fetchone()
            )
        return self._seen[session, given]

    def follow_places(self, sessions: Iterable[str]) -> None:
        """A new record may move its session, and a new folder or repository any session."""
        query = "SELECT session, given_project, project, root FROM places"
        if self._index.setting("landmarks") != self._places.landmarks:
            self._index.set("landmarks", self._places.landmarks)
            rows = self._db.execute(query).fetchall()
        else:
            rows = [row for session in sessions for row in self._db.execute(f"{query} WHERE session = ?", [session])]
        for session, given, *known in rows:
            self._settle(session, given, tuple(known))

    def arrive(self, record: Record) -> tuple[str, int]:
        """The moment of a new step, as `moments` would give it, and its number in its session."""
        session = record["session"]
        row = self._db.execute("SELECT steps, time FROM sessions WHERE name = ?", [session]).fetchone()
        count, before = row or (0, None)
        if count and before is None and "time" in record:
            self.retime(session)
        time = record.get("time", before)
        self._db.execute("REPLACE INTO sessions VALUES (?, ?, ?)", (session, count + 1, time))
        return time or record["recorded"], count

    def retime(self, session: str) -> None:
        """Note that a time in the session has changed, which its untimed steps may borrow."""
        self._to_retime.add(session)

    def follow_times(self) -> None:
        for session in sorted(self._to_retime):
            query = "SELECT id, moment, is_timed FROM steps WHERE session = ? ORDER BY arrival"
            rows = self._db.execute(query, [session]).fetchall()
            steps = [
                Record(id=id, session=session, recorded=moment) | (Record(time=moment) if is_timed else Record())
                for id, moment, is_timed in rows
            ]
            now = moments(steps)
            for id, moment, _ in rows:
                if now[id] != moment:
                    self.unlink("id = ?", id)
                    self._db.execute("UPDATE steps SET moment = ? WHERE id = ?", (now[id], id))
            self._db.execute("UPDATE sessions SET time = ? WHERE name = ?", (now[rows[-1][0]], session))
        self._to_retime.clear()

    def unlink(self, condition: str, *values: str) -> None:
        """Have these steps linked again, with all that came after them in their projects."""
        query = f"SELECT min(key), project FROM steps WHERE {condition} AND +key NOT NULL GROUP BY +project"
        if firsts := self._db.execute(query, values).fetchall():
            query = "UPDATE projects SET disturbed = min(coalesce(disturbed, ?1), ?1) WHERE name = ?2"
            self._db.executemany(query, firsts)
            blank = "key = NULL, request = NULL, command = NULL, commands = NULL"
            self._db.execute(f"UPDATE steps SET {blank} WHERE {condition}", values)

    def _settle(self, session: str, given: str, known: tuple[str, ...] | None) -> Place:
        place = self._places.of_session(session, given)
        if place != known:
            condition = "session = ? AND given_project = ?"
            self.unlink(condition, session, given)
            moved = "is_skimmed = is_skimmed OR project <> ?, project = ?, root = ?"
            self._db.execute(f"UPDATE steps SET {moved} WHERE {condition}", (place.project, *place, session, given))
            self._db.execute("REPLACE INTO places VALUES (?, ?, ?, ?)", (session, given, *place))
            self._db.execute("INSERT OR IGNORE INTO projects (name) VALUES (?)", [place.project])
        return place
