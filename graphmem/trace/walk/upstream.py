"""The resources upstream of a step, as Cypher finds them, with their texts as they were at that step."""

from collections import defaultdict
from collections.abc import Iterable

from graphmem.effects import paths
from graphmem.graph.derived import Graph
from graphmem.graph.lookups import Lookups, ResourceInfo
from graphmem.trace.walk.cache import project_cache
from graphmem.trace.walk.document import Document, References
from graphmem.world.dependencies import REFERRED_BY

_MOST_RESOURCES, _MOST_HOPS = 5000, 32
_MOST_REFERRERS = 500  # the newest. A record that more name, as orders do a warehouse, is tied to none of them.


class Upstream:
    """One trace's view of a project. Indexing it by a resource's key gives the resource's document."""

    def __init__(self, graph: Graph, project: str, at: int) -> None:
        self.rules, self.lookups = graph.rules, Lookups(graph.index, project)
        self.cache = project_cache(graph, project, self.lookups)
        self._graph, self._at = graph, at
        self._documents: dict[int, Document] = {}

    def __getitem__(self, key: int) -> Document:
        if key not in self._documents:
            index = self._graph.index
            version = index.version(key, self._at)
            if version is None or not index.has_text(key, version):
                version = index.version(key)  # a text that was seen later is better than none
            if (key, version) not in self.cache.documents:
                text = index.file_text_of(key, version)
                self.cache.documents[key, version] = Document(self._stored(key), text, self.rules)
            self._documents[key] = self.cache.documents[key, version]
        return self._documents[key]

    def resource(self, key: int) -> ResourceInfo:
        """Return a resource's name, kind and language. Its text is read only if its name does not tell the language."""
        stored = self._stored(key)
        return stored._replace(language=self[key].language_name) if key in self.cache.of_unknown_language else stored

    def closure(self, starts: Iterable[int]) -> set[int]:
        """Return the resources and all that they may depend on. Of very many, such as linked records, the nearest."""
        found, frontier = set[int](), set(starts)
        for _ in range(_MOST_HOPS):
            self.load(frontier)
            found |= frontier
            frontier = set[int]().union(*(self.cache.references[key].targets for key in frontier)) - found
            if not frontier or len(found) + len(frontier) > _MOST_RESOURCES:
                break
        return found

    def references(self, key: int) -> References:
        if key not in self.cache.references:
            self.load({key})
        return self.cache.references[key]

    def is_named(self, key: int) -> bool:
        """Return whether some file refers to a file by its own name, and not only by its folder or a glob."""
        return key in self.cache.named_files

    def files_called(self, path: str) -> list[int]:
        """Return the files that a path in an error may mean. The path may be absolute, or relative to any folder."""
        path = paths.resolve("", path).replace("../", "")
        alike = sorted(self.cache.by_basename.get(paths.basename(path), ()))
        fitting = [name for name in alike if paths.ends_with(name, path) or paths.ends_with(path, name)]
        longest = max((min(len(name), len(path)) for name in fitting), default=0)
        return [self.cache.files[name] for name in fitting if min(len(name), len(path)) == longest]

    def files_ending(self, ending: str) -> list[Document]:
        name = paths.basename(ending)
        alike = self.cache.files if paths.is_glob(name) else self.cache.by_basename.get(name, ())
        return [self[self.cache.files[found]] for found in alike if paths.ends_with(found, ending)]

    def _stored(self, key: int) -> ResourceInfo:
        if key not in self.cache.resources:
            self.cache.resources[key] = self.lookups.resource(key)
        return self.cache.resources[key]

    def load(self, resources: set[int]) -> None:
        """Fetch the edges of the resources that are not in the cache, and of everything upstream of those."""
        if not (missing := resources - self.cache.references.keys()):
            return
        found: dict[int, dict[str, list[int]]] = defaultdict(dict, {key: {} for key in missing})
        for row in self._graph.database.ask("upstream", resources=sorted(missing), most=_MOST_RESOURCES):
            by_via, via = found[row["key"]], row["via"]
            if via:
                by_via[via] = sorted(row["targets"])[-_MOST_REFERRERS:] if via == REFERRED_BY else row["targets"]
        for key, by_via in found.items():
            self.cache.references.setdefault(key, References(by_via))
