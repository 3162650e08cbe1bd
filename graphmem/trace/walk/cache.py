"""What earlier traces loaded of a project, so that the next one reads only what has changed."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from graphmem.effects import paths
from graphmem.effects.words import plain
from graphmem.graph.derived import Graph
from graphmem.graph.lookups import Lookups, ResourceInfo
from graphmem.trace.walk.document import Document, References

_MOST_LINES = 300_000  # of text, in all of a memory's projects; about 200 MB
_MOST_GRAPHS = 100


class ProjectCache:
    """Files and dependency edges that earlier traces loaded. Cleared when the project is relinked."""

    def __init__(self, build: str | None, rewinds: int) -> None:
        self.build, self.rewinds, self._as_of = build, rewinds, 0
        self.resources: dict[int, ResourceInfo] = {}
        self.references: dict[int, References] = {}
        self.documents: dict[tuple[int, int | None], Document] = {}  # by resource and version
        self.files: dict[str, int] = {}
        self.by_basename: dict[str, list[str]] = defaultdict(list)
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        self.of_unknown_language: set[int] = set()
        self.named_files: set[int] = set()  # some other file refers to them by their own name
        # What the walk's modules worked out from the above. Each checks that an entry still holds before using it.
        self.edges: dict[Document, Any] = {}
        self.hunks: dict[tuple[Document, int], Any] = {}
        self.graphs: dict[Hashable, Any] = {}  # the most recently used last

    @property
    def size(self) -> int:
        """Roughly what the cache holds in memory, in lines of text."""
        texts = sum(document.size for document in self.documents.values())
        blocks = sum(graph.size for graph in self.graphs.values())
        return 10 + texts + blocks + 10 * len(self.hunks) + len(self.references) + len(self.resources)

    def keep_graph(self, key: Hashable, graph: object) -> None:
        self.graphs.pop(key, None)
        self.graphs[key] = graph
        if len(self.graphs) > _MOST_GRAPHS:
            del self.graphs[next(iter(self.graphs))]

    def refresh(self, lookups: Lookups, last_key: int) -> None:
        """Take in the files and edges that were linked since the last call."""
        if self._as_of == last_key:
            return
        for resource in lookups.referrers_since(self._as_of) if self.references else ():
            self.references.pop(resource, None)
        for file in lookups.files_since(self._as_of):
            self.resources[file.key], self.files[file.name] = file, file.key
            self.by_basename[paths.basename(file.name)].append(file.name)
            self.by_stem[plain(paths.stem(file.name))].append(file.name)
            if file.language == "any":
                self.of_unknown_language.add(file.key)
        self.named_files.update(self.files[name] for name in lookups.files_named_since(self._as_of))
        self._as_of = last_key


def project_cache(graph: Graph, project: str, lookups: Lookups) -> ProjectCache:
    """Return the project's cache, up to date. The caches that were used longest ago are dropped to make room."""
    caches: dict[str, ProjectCache] = graph.kept.setdefault(__name__, {})
    build, rewinds = graph.index.setting("build"), lookups.rewinds()
    if any(cache.build != build for cache in caches.values()):  # as after another process's `forget`
        caches.clear()
    cache = caches.pop(project, None)  # it stays out if the refresh is interrupted
    if not cache or cache.rewinds != rewinds or (size := cache.size) > _MOST_LINES:
        cache, size = ProjectCache(build, rewinds), 0
    size += sum(other.size for other in caches.values())
    while size > _MOST_LINES:
        size -= caches.pop(next(iter(caches))).size
    cache.refresh(lookups, graph.index.last_key)
    caches[project] = cache
    return cache
