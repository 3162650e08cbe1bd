"""What the walks of one process remember of a project, so that the next one reads only what has changed."""

from collections import defaultdict
from typing import TYPE_CHECKING

from graphmem.effects import paths
from graphmem.effects.words import plain
from graphmem.graph.derived import Graph
from graphmem.graph.index import Index
from graphmem.trace.walk.document import Document, References
from graphmem.trace.walk.vocabulary import Vocabulary

if TYPE_CHECKING:
    from graphmem.trace.walk.reach import Reach, Setting

_MOST_LINES = 300_000  # of text, or what weighs as much, in all of a memory's projects; about 200 MB at most


class Atlas:
    """It holds for as long as its project only grows."""

    def __init__(self, build: str | None, rewinds: int) -> None:
        self.build, self.rewinds, self._as_of = build, rewinds, 0
        self.texts: dict[tuple[int, int | None], Document] = {}  # by resource and version
        self.reaches: dict[Setting, Reach] = {}
        self.vocabulary: Vocabulary | None = None  # the last walk's
        self.references: dict[int, References] = {}
        self.files: dict[str, int] = {}
        self.by_basename: dict[str, list[str]] = defaultdict(list)
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        self.of_unknown_language: set[int] = set()
        self.named: set[int] = set()  # the files that some other refers to by their own name

    @property
    def size(self) -> int:
        texts = sum(document.size for document in self.texts.values())
        blocks = sum(len(reach.cost) for reach in self.reaches.values())
        return 10 + texts + blocks + len(self.references) + len(self.files)

    def refresh(self, index: Index, project: int) -> None:
        if self._as_of == (last_key := index.last_key):
            return
        since = project, self._as_of
        query = "SELECT resource FROM referrers WHERE project = ? AND written > ?"
        for (resource,) in index.db.execute(query, since) if self.references else ():
            self.references.pop(resource, None)
        bar = "" if self._as_of else "+"  # keeps SQLite from going through all that the project has, the first time
        query = f"SELECT name, key, language FROM resources WHERE project = ? AND kind = 'file' AND {bar}key > ?"
        for name, key, language in index.db.execute(query, since):
            self.files[name] = key
            self.by_basename[paths.basename(name)].append(name)
            self.by_stem[plain(paths.stem(name))].append(name)
            self.of_unknown_language.update([key] * (language == "any"))
        query = f"""SELECT member FROM members {"INDEXED BY members_in_order" if self._as_of else ""}
                    WHERE project = ? AND {bar}written > ?
                    AND part = '>' AND name > 'file path ' AND name < 'file path!'"""
        self.named.update(self.files[name] for (name,) in index.db.execute(query, since))
        self._as_of = last_key


def atlas_of(graph: Graph, project: str) -> Atlas:
    atlases: dict[str, Atlas] = graph.kept.setdefault(__name__, {})
    index, build = graph.index, graph.index.setting("build")
    if any(atlas.build != build for atlas in atlases.values()):  # as after another process's `forget`
        atlases.clear()
    [(number, rewinds)] = index.db.execute("SELECT number, rewinds FROM projects WHERE name = ?", [project])
    atlas = atlases.pop(project, None)  # and stays out, if refreshing it is interrupted
    if not atlas or atlas.rewinds != rewinds or (size := atlas.size) > _MOST_LINES:
        atlas, size = Atlas(build, rewinds), 0
    size += sum(other.size for other in atlases.values())
    while size > _MOST_LINES:
        size -= atlases.pop(next(iter(atlases))).size
    atlas.refresh(index, number)
    atlases[project] = atlas  # the latest comes last
    return atlas
