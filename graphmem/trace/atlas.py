"""What the walks of one process remember of a project, so that the next one reads only what has changed."""

from collections import defaultdict
from typing import TYPE_CHECKING

from graphmem.effects import paths
from graphmem.effects.words import plain
from graphmem.graph.derived import Graph
from graphmem.trace.document import Document, References

if TYPE_CHECKING:
    from graphmem.trace.reach import Reach, Setting

_MOST_LINES = 300_000  # of text, in all of a memory's projects; about 200 MB at most


class Atlas:
    _as_of: int

    def __init__(self, build: str | None) -> None:
        self.build = build
        self.texts: dict[tuple[int, int | None], Document] = {}  # by resource and version, which never changes
        self.reaches: dict[Setting, Reach] = {}
        self._start_over(None)

    def refresh(self, graph: Graph, project: str) -> None:
        index, number = graph.index, graph.index.number_of(project)
        if (rewinds := index.setting("rewinds")) != self._rewinds:
            self._start_over(rewinds)
        if self._as_of == index.last_key:
            return
        query = "SELECT resource FROM referrers WHERE project = ? AND written > ?"
        for (resource,) in index.db.execute(query, (number, self._as_of)) if self.references else ():
            self.references.pop(resource, None)
        query = "SELECT name, key, language FROM resources WHERE project = ? AND kind = 'file' AND key > ?"
        for name, key, language in index.db.execute(query, (number, self._as_of)):
            self.files[name] = key
            self.by_basename[paths.basename(name)].append(name)
            self.by_stem[plain(paths.stem(name))].append(name)
            self.of_unknown_language += [key] * (language == "any")
        query = """SELECT member FROM members
                   WHERE project = ? AND part = '>' AND name > 'file path ' AND name < 'file path!'"""
        self.named = frozenset(name for (name,) in index.db.execute(query, [number]))
        self._as_of = index.last_key

    def _start_over(self, rewinds: str | None) -> None:
        self._rewinds, self._as_of = rewinds, 0
        self.references: dict[int, References] = {}
        self.files: dict[str, int] = {}
        self.by_basename: dict[str, list[str]] = defaultdict(list)
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        self.of_unknown_language: list[int] = []
        self.named = frozenset[str]()  # the files that some other refers to by their own name


def atlas_of(graph: Graph, project: str) -> Atlas:
    atlases: dict[str, Atlas] = graph.kept.setdefault(__name__, {})
    build = graph.index.setting("build")
    if any(atlas.build != build for atlas in atlases.values()):  # as after another process's `forget`
        atlases.clear()
    atlases[project] = atlases.pop(project, Atlas(build))  # the latest comes last
    while sum(document.size for atlas in atlases.values() for document in atlas.texts.values()) > _MOST_LINES:
        del atlases[next(iter(atlases))]
    atlas = atlases.setdefault(project, Atlas(build))
    atlas.refresh(graph, project)
    return atlas
