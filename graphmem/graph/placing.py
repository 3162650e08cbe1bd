"""Keeps each step's project and moment in the index. When a linked step moves, its project is linked again."""

import json
from collections.abc import Iterable

from graphmem.effects.folders import Folder
from graphmem.effects.projects import Place, Places, Site
from graphmem.graph.index import Index
from graphmem.journal.clock import time_of
from graphmem.journal.folding import moments
from graphmem.record import Record

_MOST_NEW = 20  # folders. With more, one pass over all sites is quicker than a search for each.


class Placing:
    def __init__(self, index: Index, places: Places) -> None:
        self._index, self._db, self._places = index, index.db, places
        self._to_retime: set[str] = set()
        self._seen: dict[tuple[str, str, Site], tuple[Place, int]] = {}

    def place_of(self, record: Record, site: Site) -> tuple[Place, int]:
        """Return a step's place, and the number of its site, by which it is moved when more becomes known."""
        key = record["session"], record.get("project", ""), site
        if key not in self._seen:
            place, names = self._places.of_step(*key), (*key[:2], json.dumps(key[2]))
            query = "SELECT number FROM places WHERE session = ? AND given_project = ? AND site = ?"
            if not (row := self._db.execute(query, names).fetchone()):
                row = [self._db.execute("INSERT INTO places VALUES (NULL, ?, ?, ?, ?, ?)", (*names, *place)).lastrowid]
                self._db.execute("INSERT OR IGNORE INTO projects (name) VALUES (?)", [place.project])
            self._seen[key] = place, row[0]
        return self._seen[key]

    def follow_places(self, sessions: Iterable[str]) -> None:
        """Move the steps whose place has changed. A new record may move its session's, and a new folder any."""
        query = "SELECT DISTINCT session, given_project FROM places WHERE session = ?"
        for session, given in [row for name in sessions for row in self._db.execute(query, [name])]:
            key, beginning = f"beginning {json.dumps([session, given])}", self._places.fingerprint_of(session, given)
            if self._index.setting(key) != beginning:
                self._index.set(key, beginning)
                self._settle("session = ? AND given_project = ?", session, given)
        before, now = json.loads(self._index.setting("folders") or "null"), self._places.fingerprints
        if before == now:
            return
        self._index.set("folders", json.dumps(now))
        if before is None or not before.items() <= now.items() or len(now) - len(before) > _MOST_NEW:
            self._settle("TRUE")
        else:
            for text in now.keys() - before.keys():
                self._settle("instr(site, ?1) OR given_project = ?1", text)

    def arrive(self, record: Record) -> tuple[str, int]:
        """Return the moment of a new step, as `moments` would give it, and its number in its session."""
        session = record["session"]
        row = self._db.execute("SELECT steps, time FROM sessions WHERE name = ?", [session]).fetchone()
        count, before = row or (0, None)
        if count and before is None and "time" in record:
            self.retime(session)
        time = time_of(record) or before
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
                    unlink(self._index, "id = ?", id)
                    self._db.execute("UPDATE steps SET moment = ? WHERE id = ?", (now[id], id))
            self._db.execute("UPDATE sessions SET time = ? WHERE name = ?", (now[rows[-1][0]], session))
        self._to_retime.clear()

    def _settle(self, condition: str, *values: object) -> None:
        """Work out again the place of each site that meets a condition."""
        query = f"SELECT number, session, given_project, site, project, root FROM places WHERE {condition}"
        for number, session, given, site, *known in self._db.execute(query, values).fetchall():
            folder, *paths = json.loads(site)
            place = self._places.of_step(session, given, Site(Folder(*folder), *paths))
            if list(place) != known:
                unlink(self._index, "site = ?", number)
                moved = "is_skimmed = is_skimmed OR project <> ?1, project = ?1, root = ?2"
                self._db.execute(f"UPDATE steps SET {moved} WHERE site = ?3", (*place, number))
                self._db.execute("UPDATE places SET project = ?, root = ? WHERE number = ?", (*place, number))
                self._db.execute("INSERT OR IGNORE INTO projects (name) VALUES (?)", [place.project])


def unlink(index: Index, condition: str, *values: object) -> None:
    """Have the steps that meet a condition linked again, with all that came after them in their projects."""
    query = f"SELECT min(key), project FROM steps WHERE {condition} AND +key NOT NULL GROUP BY +project"
    if firsts := index.db.execute(query, values).fetchall():
        index.db.executemany("UPDATE projects SET disturbed = min(coalesce(disturbed, ?1), ?1) WHERE name = ?2", firsts)
        blank = "key = NULL, request = NULL, command = NULL, commands = NULL"
        index.db.execute(f"UPDATE steps SET {blank} WHERE {condition}", values)
