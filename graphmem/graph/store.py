"""Where linking puts what it derives: the graph's rows, the texts and the world, all in the index."""

import json
from collections.abc import Iterable

from graphmem.effects import paths
from graphmem.effects.observed import SESSION_PREFIX
from graphmem.effects.words import plain
from graphmem.graph.index import Index
from graphmem.graph.stored import StoredCollections
from graphmem.graph.stored_texts import packed_hunks, packed_text, unpacked_hunks
from graphmem.world.file_text import FileText, Hunk
from graphmem.world.state import Resource, World
from graphmem.world.storage import NewState, PastChange

_LINES_HELD = 400_000


class ProjectStorage:
    """The `Storage` of one project."""

    def __init__(self, project: str, index: Index) -> None:
        self.project, self.last_key = project, index.last_key
        self._index, self._db, self._number = index, index.db, index.number_of(project)
        self.stored = StoredCollections(index.db, self._number)
        self.world = World(self.stored)
        self._file_texts: dict[int, FileText] = {}  # the most recently used last
        self._lines = 0
        self._dependencies: list[tuple[int, int, str, int, int]] = []

    def save(self) -> None:
        self.stored.save()
        self._db.executemany("INSERT OR IGNORE INTO dependencies VALUES (?, ?, ?, ?, ?)", self._dependencies)
        referrers = {(project, added, source) for project, source, _, _, added in self._dependencies}
        self._db.executemany("INSERT OR IGNORE INTO referrers VALUES (?, ?, ?)", referrers)
        self._dependencies.clear()
        self._index.set("last key", self.last_key)

    def new_key(self) -> int:
        self.last_key += 1
        return self.last_key

    def begin_step(self) -> None:
        self.stored.now = self.last_key + 1

    def mark_linked(self, step: str, key: int, request: int | None, check: str, commands: Iterable[int]) -> None:
        ran = (check, " ".join(map(str, sorted(commands)))) if check else (None, None)
        query = "UPDATE steps SET key = ?, request = ?, command = ?, commands = ? WHERE id = ?"
        self._db.execute(query, (key, request, *ran, step))
        query = """INSERT INTO causes SELECT project, :key, step, kind, evidence, :key, :project
                   FROM awaited WHERE cause = :id AND project <> :project"""
        self._db.execute(query, {"key": key, "id": step, "project": self._number})

    def add_use(self, step: int, state: int, resource: int) -> None:
        self._db.execute("INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?)", (self._number, step, state, resource))

    def add_fix(self, step: int, problem: int) -> None:
        self._db.execute("INSERT INTO fixes VALUES (?, ?, ?, ?)", (self._number, step, problem, self.stored.now))

    def add_cause(self, source: int, target: int, kind: str, evidence: str) -> None:
        self._insert_cause(source, target, kind, evidence, None)

    def add_named_cause(self, cause: str, step: int, kind: str, evidence: str) -> None:
        """Add an edge from a cause that is given by its id.

        A cause in another project may be linked before or after.
        """
        key, project = self._db.execute("SELECT key, project FROM steps WHERE id = ?", [cause]).fetchone() or (None, "")
        if key and project == self.project:
            self.add_cause(key, step, kind, evidence)
            return
        self._db.execute("INSERT INTO awaited VALUES (?, ?, ?, ?, ?)", (self._number, step, cause, kind, evidence))
        if key:
            self._insert_cause(key, step, kind, evidence, self._index.number_of(project))

    def add_problem(self, key: int, text: str) -> None:
        self._db.execute("INSERT INTO problems VALUES (?, ?, ?)", (self._number, key, text))

    def add_showing(self, step: int, problem: int) -> None:
        self._db.execute("INSERT OR IGNORE INTO showings VALUES (?, ?, ?)", (self._number, step, problem))

    def depend(self, source: int, target: int, via: str) -> None:
        self._dependencies.append((self._number, source, via, target, self.stored.now))

    def add_resource(self, resource: Resource) -> None:
        stem = plain(paths.stem(resource.name)) if resource.kind == "file" else None
        row = self._number, resource.key, resource.name, resource.kind, resource.language, stem
        self._db.execute("INSERT INTO resources VALUES (?, ?, ?, ?, ?, ?)", row)

    def file_names(self, prefix: str) -> list[str]:
        query = """SELECT name FROM resources WHERE project = ?1 AND kind = 'file'
                   AND name BETWEEN ?2 AND ?2 || char(1114111) ORDER BY +key"""
        return [name for (name,) in self._db.execute(query, (self._number, prefix))]

    def newest_files(self, names: list[str], most: int) -> list[str]:
        query = """SELECT name FROM resources WHERE project = ? AND kind = 'file'
                   AND name IN (SELECT value FROM json_each(?)) ORDER BY +key DESC LIMIT ?"""
        return [name for (name,) in self._db.execute(query, (self._number, json.dumps(names), most))]

    def resources_under(self, prefix: str) -> set[int]:
        query = "SELECT key FROM resources WHERE project = ?1 AND kind = ?2 AND name BETWEEN ?3 AND ?3 || char(1114111)"
        starts = ("file", prefix), ("command", f"$ cd {prefix}"), ("command", f"$ cd {prefix[:-1]} && ")
        return {key for start in starts for (key,) in self._db.execute(query, (self._number, *start))}

    def add_state(self, resource: Resource, state: NewState, by: int | None = None) -> None:
        if state.how == "seen":
            first = self._number, state.key, resource.key, state.noticed
            self._db.execute("INSERT INTO first_states VALUES (?, ?, ?, ?)", first)
            return
        lists = [str(sorted(keys)) for keys in (state.undoes, state.carries)]
        row = self._number, state.key, resource.key, by, *state[1:5], *lists, packed_hunks(state.hunks)
        self._db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def hunks(self, state: int) -> list[Hunk]:
        [(hunks,)] = self._db.execute("SELECT hunks FROM changes WHERE key = ?", [state])
        return unpacked_hunks(hunks)

    def past_changes(self, resource: int, limit: int) -> list[PastChange]:
        """Return a resource's latest changes, oldest first."""
        query = """SELECT changes.key, how, note, hunks, session GLOB ? FROM changes
                   LEFT JOIN steps ON steps.key = changes.step WHERE resource = ? ORDER BY since DESC LIMIT ?"""
        rows = sorted(self._db.execute(query, (f"{SESSION_PREFIX}*", resource, limit)))
        return [
            PastChange(state, how, note or "", unpacked_hunks(hunks), bool(is_observed))
            for state, how, note, hunks, is_observed in rows
        ]

    def file_text(self, resource: int) -> FileText:
        return self._hold(resource, self._file_texts.get(resource) or self._index.file_text(resource))

    def keep_file_text(self, resource: int, step: int, file_text: FileText, changed: bool) -> None:
        self._hold(resource, file_text)
        has_text = bool(file_text.lines or file_text.loose or file_text.whole)
        base, text = packed_text(self._db, resource, step, file_text)
        self._db.execute(
            """INSERT INTO file_texts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (resource, step) DO UPDATE SET
            changed = max(changed, excluded.changed), has_text = excluded.has_text, base = excluded.base,
            text = excluded.text""",
            (self._number, resource, step, changed, self.last_key, has_text, base, text),
        )

    def _insert_cause(self, source: int, target: int, kind: str, evidence: str, source_project: int | None) -> None:
        row = self._number, source, target, kind, evidence, self.stored.now, source_project
        self._db.execute("INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def _hold(self, resource: int, file_text: FileText) -> FileText:
        self._lines += _weight(file_text) - _weight(self._file_texts.pop(resource, None))
        self._file_texts[resource] = file_text
        while self._lines > _LINES_HELD:
            self._lines -= _weight(self._file_texts.pop(next(iter(self._file_texts))))
        return file_text


def _weight(file_text: FileText | None) -> int:
    return 2 + len(file_text.lines) + len(file_text.loose) if file_text else 0
