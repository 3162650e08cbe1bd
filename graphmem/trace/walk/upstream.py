"""The part of the graph that lies upstream of some resources, with their texts as they were at one step."""

from collections import defaultdict
from collections.abc import Iterable

from graphmem.effects import paths
from graphmem.graph.derived import Graph
from graphmem.trace.walk.atlas import atlas_of
from graphmem.trace.walk.document import Document, Node, References
from graphmem.trace.walk.reach import MOST_LINES, Reach, Setting
from graphmem.world.dependencies import REFERRED_BY

_MOST_REACHES = 300
_MOST_UPSTREAM, _MOST_HOPS = 5000, 32
_MOST_REFERRERS = 500  # the newest. A record that more name, as orders do a warehouse, is tied to none of them.


class Upstream(dict[int, Document]):
    """Documents by key. Each is fetched when it is first asked for."""

    def __init__(self, graph: Graph, project: str, at: int) -> None:
        self._graph, self._at, self.atlas = graph, at, atlas_of(graph, project)
        self.number = graph.index.number_of(project)

    def __missing__(self, key: int) -> Document:
        self[key] = document = self._text_of(key)
        return document

    def walk(self, starts: Iterable[int]) -> set[int]:
        """What the resources may depend on, themselves included. Of very many, such as linked records, the nearest."""
        known, found, frontier = self.atlas.references, set[int](), set(starts)
        if new := frontier - known.keys():  # one query saves one for each hop
            beyond = self._graph.database.ask("upstream", resources=sorted(new), most=_MOST_UPSTREAM)
            self._fetch(new | {row["key"] for row in beyond})
        for _ in range(_MOST_HOPS):
            self._fetch(frontier)
            found |= frontier
            frontier = set[int]().union(*(known[key].targets for key in frontier)) - found
            if not frontier or len(found) + len(frontier) > _MOST_UPSTREAM:
                break
        return found

    def references(self, key: int) -> References:
        if key not in self.atlas.references:
            self._fetch({key, *self})  # those that are at hand will be asked about next
        return self.atlas.references[key]

    def reach(self, starts: Iterable[Node], guessed: Iterable[Node] = (), most_lines: int = MOST_LINES) -> Reach:
        """One that an earlier walk found is used again, unless anything that it read has changed."""
        reaches, setting = self.atlas.reaches, Setting(tuple(starts), tuple(guessed), most_lines)
        reach = reaches.pop(setting, None)
        reaches[setting] = reach = reach if reach and reach.holds_in(self) else Reach(self, setting)
        if len(reaches) > _MOST_REACHES:
            del reaches[next(iter(reaches))]
        return reach

    def surroundings(self, references: References) -> object:
        """All that the cost of a hop takes from the file at its far end, other than its name."""
        scripts = references.targets & self.atlas.of_unknown_language
        return references.targets & self.atlas.named, {key: self[key].language_name for key in scripts}

    def files_called(self, path: str) -> list[int]:
        """The files that a path in an error may mean. It may be absolute, or relative to any folder."""
        path = paths.resolve("", path).replace("../", "")
        alike = sorted(self.atlas.by_basename.get(paths.basename(path), ()))
        fitting = [name for name in alike if paths.ends_with(name, path) or paths.ends_with(path, name)]
        longest = max((min(len(name), len(path)) for name in fitting), default=0)
        return [self.atlas.files[name] for name in fitting if min(len(name), len(path)) == longest]

    def files_ending(self, ending: str) -> list[Document]:
        name = paths.basename(ending)
        alike = self.atlas.files if paths.is_glob(name) else self.atlas.by_basename.get(name, ())
        return [self[self.atlas.files[found]] for found in alike if paths.ends_with(found, ending)]

    def record_called(self, name: str) -> list[int]:
        query = "SELECT key FROM resources WHERE project = ? AND kind = 'record' AND name = ?"
        return [key for (key,) in self._graph.index.db.execute(query, (self.number, name))]

    def _text_of(self, key: int) -> Document:
        """With no text by then, the latest that was seen is better than none."""
        index = self._graph.index
        version = index.version(key, self._at)
        document = self._version(key, version)
        if version is None or not index.has_text(key, version):
            document = self._version(key, index.version(key))
        document.index, document.is_named_somewhere = index, key in self.atlas.named
        return document

    def _version(self, key: int, version: int | None) -> Document:
        if (key, version) not in self.atlas.texts:
            graph = self._graph
            [row] = graph.index.db.execute("SELECT name, kind, language FROM resources WHERE key = ?", [key])
            name, kind, language = row
            self.atlas.texts[key, version] = Document(key, version, name, kind, language, graph.rules, graph.index)
        return self.atlas.texts[key, version]

    def _fetch(self, resources: set[int]) -> None:
        if not (wanted := resources - self.atlas.references.keys()):
            return
        found: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for row in self._graph.database.ask("dependencies", resources=sorted(wanted)):
            is_capped = row["via"] == REFERRED_BY
            found[row["key"]][row["via"]] = sorted(row["targets"])[-_MOST_REFERRERS:] if is_capped else row["targets"]
        self.atlas.references.update({key: References(found[key]) for key in wanted})
