"""Fetches the part of the graph that lies upstream of some resources."""

from collections import defaultdict
from collections.abc import Iterable

from graphmem.effects import paths
from graphmem.graph.derived import Graph
from graphmem.trace.document import Document


class Upstream:
    def __init__(self, graph: Graph, project: str, at: int) -> None:
        self._graph, self._at = graph, at
        self.documents: dict[int, Document] = {}
        self.known = {row["name"]: row for row in graph.database.ask("resources", project=project)}
        self._named: set[int] = set()
        self._by_basename = defaultdict(list)
        for name, row in self.known.items():
            if row["kind"] == "file":
                self._by_basename[paths.basename(name)].append(name)

    def walk(self, starts: Iterable[int]) -> set[int]:
        """Everything that the resources may depend on, themselves included."""
        found = set(starts)
        if found:
            found.update(row["key"] for row in self._graph.database.ask("upstream", resources=sorted(found)))
        self.fetch(found)
        return found

    def fetch(self, resources: Iterable[int]) -> None:
        if new := sorted(set(resources) - self.documents.keys()):
            for row in self._graph.database.ask("dependencies", resources=new):
                document = Document(row["key"], row["name"], row["kind"], row["language"], self._graph, self._at)
                document = self.documents.setdefault(document.key, document)
                if row["via"]:
                    document.references[row["via"]].append(row["target"])
                if row["kind"] == "file" and (row["via"] or "").startswith("path "):
                    self._named.add(row["target"])
            for key in self._named & self.documents.keys():
                self.documents[key].is_named_somewhere = True

    def files_called(self, path: str) -> list[int]:
        """The files that a path in an error may mean. It may be absolute, or relative to any folder."""
        path = paths.resolve("", path).replace("../", "")
        alike = self._by_basename.get(paths.basename(path), [])
        fitting = [name for name in alike if paths.ends_with(name, path) or paths.ends_with(path, name)]
        longest = max((min(len(name), len(path)) for name in fitting), default=0)
        return [self.known[name]["key"] for name in fitting if min(len(name), len(path)) == longest]
