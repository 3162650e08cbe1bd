"""A project's resources and the edges between them, with their texts as they were at one step."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, islice

from graphmem.effects import paths
from graphmem.effects.words import plain
from graphmem.graph.derived import Graph
from graphmem.graph.lookups import Lookups
from graphmem.graph.resources import ResourceInfo, ResourceLookups
from graphmem.trace.walk.cache import FileNames, project_cache
from graphmem.trace.walk.document import Document
from graphmem.world.dependencies import MEMBER
from graphmem.world.namesake_files import nearest_to

RECENT_STEPS = 1000  # changes that are not upstream are considered this far back
_MOST_RESOURCES = 1000  # in a closure
_MOST_SUSPECTED = 60
_MOST_TARGETS = 500  # the newest, of one reference, folder or record. A record that more name is tied to none of them.
_MOST_NAMESAKES = 1000  # the newest files with one stem
_NEWEST_FILES = 5000  # those that are searched by part of a name
_MANY_FITTING = 3  # of more files than this that fit one path, only the nearest are meant


class Upstream:
    """One trace's view of a project. Indexing it by a resource's key gives the resource's document.

    Everything is read from the index when it is first needed, so a trace costs what it visits.
    """

    def __init__(self, graph: Graph, project: str, at: int, well_at: int = 0, preferred: Sequence[int] = ()) -> None:
        self.rules, self.lookups = graph.rules, Lookups(graph.index, project)
        self.resources = ResourceLookups(graph.index, project)
        self.cache = project_cache(graph, project, self.resources, self.lookups.rewinds())
        self._index, self._project, self._at, self._preferred = graph.index, project, at, preferred
        self._well_at, self._documents = well_at, dict[int, Document]()
        self._journal, self._preferred_members = graph.journal, dict[int, list[int]]()

    def command_of(self, step: str) -> str:
        """Return the command line that a step ran, or "" if it ran none."""
        given = (self.rules.argument(found.get("args", {}), "command") for found in self._journal.steps(ids=[step]))
        return str(next(given, None) or "")

    def output_of(self, step: str) -> str:
        return next((found.get("observation", "") for found in self._journal.steps(ids=[step])), "")

    def __getitem__(self, key: int) -> Document:
        if key not in self._documents:
            version = self.resources.version(key, self._at)
            if (key, version) not in self.cache.documents:
                text = self._index.stored_text(key, version)
                self.cache.documents[key, version] = Document(self.resource(key), text, self.rules)
            self._documents[key] = self.cache.documents[key, version]
        return self._documents[key]

    @cached_property
    def recent(self) -> int:
        """The key at which the recent steps begin, or 0 if all are recent."""
        return self._index.key_before(self._project, self._at, RECENT_STEPS)

    @cached_property
    def recent_changes(self) -> list[tuple[int, int, int]]:
        """The resource, step and state of each recent change."""
        return self.lookups.changes_between(self.recent, self._at)

    @cached_property
    def preferred(self) -> Collection[int]:
        """The resources to follow where there are too many: any that were given, then those that changed last."""
        changed = sorted(self.recent_changes, key=lambda change: change[1:], reverse=True)
        return dict.fromkeys([*self._preferred, *(resource for resource, _, _ in changed)])

    @cached_property
    def suspected(self) -> set[int]:
        """The first of the preferred resources, less those that have not changed since all was well."""
        changed = {*self._preferred, *(resource for resource, step, _ in self.recent_changes if step > self._well_at)}
        return set(islice(filter(changed.__contains__, self.preferred), _MOST_SUSPECTED))

    def members_among(self, files: int, keys: Collection[int]) -> list[int]:
        """Return the keys that are members of a folder or glob, in the same order."""
        members = self.resources.targets_among(files, MEMBER, keys)
        return [key for key in keys if key in members]

    def preferred_members(self, files: int) -> list[int]:
        if files not in self._preferred_members:
            self._preferred_members[files] = self.members_among(files, self.preferred)
        return self._preferred_members[files]

    def resource(self, key: int) -> ResourceInfo:
        return self.cache.resources.get(key) or self.each_resource([key])[0]

    def each_resource(self, keys: Collection[int]) -> list[ResourceInfo]:
        known = self.cache.resources
        if missing := [key for key in keys if key not in known]:
            known.update((found.key, found) for found in self.resources.with_keys(missing))
        return [known[key] for key in keys]

    def dependencies(self, key: int) -> dict[str, list[int]]:
        """Return the targets of a resource's `DEPENDS_ON` edges, newest first, by the edges' `via`."""
        if key not in self.cache.dependencies:
            self.cache.dependencies[key] = self.resources.dependencies(key, _MOST_TARGETS)
        return self.cache.dependencies[key]

    def closure(self, starts: Iterable[int]) -> set[int]:
        """Return the resources and all that they may depend on. Of very many, such as linked records, the nearest."""
        queue = sorted(found := set(starts))
        for key in queue:  # it grows as it is read
            if (room := _MOST_RESOURCES - len(found)) <= 0:
                break
            targets = dict.fromkeys(chain.from_iterable(self.dependencies(key).values()))
            queue += (new := list(islice((target for target in targets if target not in found), room)))
            found.update(new)
        return found

    def is_named(self, key: int) -> bool:
        """Return whether some file refers to a file by its own name, and not only by its folder or a glob."""
        if key not in self.cache.is_named:
            self.cache.is_named[key] = self.resources.is_named(key)
        return self.cache.is_named[key]

    @property
    def newest_files(self) -> FileNames:
        if self.cache.newest_files is None:
            self.cache.newest_files = FileNames(self.resources.newest_files(_NEWEST_FILES))
        return self.cache.newest_files

    def files_with_stem(self, stem: str) -> list[ResourceInfo]:
        if stem not in self.cache.files_by_stem:
            self.cache.files_by_stem[stem] = self.resources.files_with_stem(stem, _MOST_NAMESAKES)
        return self.cache.files_by_stem[stem]

    def files_called(self, path: str, folder: str) -> list[int]:
        """Return the files that a path in an error may mean. The path may be absolute, or relative to any folder.

        Args:
            folder: Where the command ran, which decides among many files of one name.
        """
        path = paths.resolve("", path).replace("../", "")
        keys = {file.name: file.key for file in self._namesakes(path)}
        fitting = sorted(name for name in keys if paths.ends_with(name, path) or paths.ends_with(path, name))
        longest = max((min(len(name), len(path)) for name in fitting), default=0)
        fitting = [name for name in fitting if min(len(name), len(path)) == longest]
        return self.likeliest({name: keys[name] for name in fitting}, folder)

    def likeliest(self, files: dict[str, int], folder: str) -> list[int]:
        """Return the keys of some files. Of many, return those nearest to a folder, and then those that changed."""
        if len(files) <= _MANY_FITTING:
            return list(files.values())
        nearest = [files[name] for name in nearest_to(folder, files)]
        if len(nearest) <= _MANY_FITTING:
            return nearest
        wanted = set(nearest)
        return [key for key in self.preferred if key in wanted] or sorted(nearest)[-_MANY_FITTING:]

    def files_ending(self, ending: str, folder: str) -> Iterable[Document]:
        """Yield the files nearest to a folder whose paths end so. The ending may be a glob that some text has."""
        if not paths.is_glob(paths.basename(ending)):
            keys = {file.name: file.key for file in self._namesakes(ending) if paths.ends_with(file.name, ending)}
        elif files := self.resources.named("files", ending):
            members = self.each_resource(self.dependencies(files[0]).get(MEMBER, ()))
            keys = {member.name: member.key for member in members}
        else:
            keys = {}
        return (self[keys[path]] for path in (nearest_to(folder, keys) if len(keys) > _MANY_FITTING else keys))

    def _namesakes(self, path: str) -> list[ResourceInfo]:
        name = paths.basename(path)
        alike = self.files_with_stem(plain(paths.stem(name)))
        return [file for file in alike if file.name.endswith(name) and paths.basename(file.name) == name]
