"""The edges that leave a document's blocks for other resources, and how much of a guess each is.

A stored `DEPENDS_ON` edge says that a resource may at some time have referred to another. It becomes an edge of a block
only if a line of that block still has the reference.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.code.references import Mention
from graphmem.effects.words import plain
from graphmem.graph.resources import ResourceInfo
from graphmem.trace.walk.document import Document, Node, language_named
from graphmem.trace.walk.upstream import Upstream
from graphmem.world.dependencies import COPY_OF, MEMBER, REFERRED_BY, implied
from graphmem.world.namesake_files import nearest_to

MOST_MEMBERS = 30  # of a larger folder or glob, only so many files are followed
_MANY_FITTING = 3  # of more files than this that fit one reference, only the nearest are followed
_MOST_FOLLOWED = 8  # of those that are equally near
_IMPORTED_BY_ANY_LANGUAGE = ("json", "template")


class EdgeKind(Enum):
    START = auto()  # from the root of a graph
    REFERENCE = auto()  # an import, a path or an id
    MEMBER = auto()  # from a folder or a glob to a file in it
    COPY = auto()  # from a file to the one that it was copied from
    NAME = auto()  # to the definition of a name that the block uses
    INNER = auto()  # to a block inside, which runs without being named
    OUTER = auto()  # to the block around


class Edge(NamedTuple):
    """A dependency of one block on another."""

    target: Node
    kind: EdgeKind
    guesses: int = 0  # 0 where the text leaves no doubt
    line: int | None = None  # in the block that it leaves
    is_remote: bool = False  # to one of many namesakes elsewhere in the project, which counts only if it changed


class DocumentEdges:
    """The edges that leave one document. They are found block by block, and kept while they hold."""

    def __init__(self, document: Document, upstream: Upstream) -> None:
        self.document, self._by_via = document, upstream.dependencies(document.key)
        self._has_written_references = bool(self._by_via.keys() - {MEMBER, COPY_OF, REFERRED_BY})
        self._by_block: dict[int, list[Edge]] = {}
        self._by_mention: dict[Mention, list[Edge]] = {}
        self._read_languages: dict[int, str] = {}  # of the targets whose names do not tell it

    def holds_in(self, upstream: Upstream) -> bool:
        key = self.document.key
        is_same_text = upstream[key] is self.document and upstream.dependencies(key) is self._by_via
        return is_same_text and all(upstream[key].language_name == was for key, was in self._read_languages.items())

    @property
    def member_count(self) -> int:
        return len(self._by_via.get(MEMBER, ()))

    def leaving(self, block: int, upstream: Upstream) -> list[Edge]:
        if block not in self._by_block:
            self._by_block[block] = list(self._find(block, upstream))
        return self._by_block[block]

    def to_members(self, typed: frozenset[str], folder: str, upstream: Upstream) -> list[Edge]:
        """Return the edges from a set of files to its members, given the command's words and folder."""
        keys = self._by_via[MEMBER]
        if len(keys) > MOST_MEMBERS:
            keys = self._likeliest_members(typed, folder, upstream)
        members = self._with_languages(upstream.each_resource(keys), upstream)
        return _member_edges(self.document, members, typed, folder, upstream)

    def _likeliest_members(self, typed: frozenset[str], folder: str, upstream: Upstream) -> list[int]:
        """Return the members that the command names, then those that changed last, then the newest."""
        named = (file.key for stem in sorted(typed) for file in upstream.files_with_stem(stem)[:_MANY_FITTING])
        files = self.document.key
        wanted = upstream.members_among(files, list(named)) + upstream.preferred_members(files)
        keys = dict.fromkeys([*wanted, *self._by_via[MEMBER][: 3 * MOST_MEMBERS]])
        by_name = {member.name: member.key for member in upstream.each_resource(keys)}
        # A command in one part of a large repository means the files in that part.
        return [by_name[name] for name in nearest_to(folder, by_name)[:MOST_MEMBERS]]

    def _find(self, block: int, upstream: Upstream) -> Iterator[Edge]:
        document = self.document
        if (parent := document.outline.blocks[block].parent) is not None:
            yield Edge(Node(document.key, parent), EdgeKind.OUTER)
        else:  # edges that stand on no line of text
            if siblings := implied(document.name, document.language_name, document.rules):
                yield from self._follow(siblings, None, upstream)
            for via, kind, guesses in ((REFERRED_BY, EdgeKind.REFERENCE, 1), (COPY_OF, EdgeKind.COPY, 0)):
                others = sorted(upstream.each_resource(self._by_via.get(via, ())), key=lambda other: other.name)
                yield from (Edge(Node(other.key), kind, guesses) for other in others)
        seen = set()
        for line in document.outline.blocks[block].lines if self._has_written_references else ():
            for mention in document.mentions(line):
                if mention not in seen and str(mention) in self._by_via:
                    seen.add(mention)
                    yield from self._follow(mention, line, upstream)

    def _follow(self, mention: Mention, line: int | None, upstream: Upstream) -> list[Edge]:
        if mention not in self._by_mention:
            fitting = upstream.each_resource(self._by_via.get(str(mention), ()))
            if len(fitting) > _MANY_FITTING:
                fitting = _nearest(self.document, mention, fitting)
            self._by_mention[mention] = _references(self.document, mention, self._with_languages(fitting, upstream))
        return [edge._replace(line=line) for edge in self._by_mention[mention]]

    def _with_languages(self, targets: list[ResourceInfo], upstream: Upstream) -> list[ResourceInfo]:
        """Return the targets in order of name. A file whose name does not tell its language is read for it."""
        read = {key: upstream[key].language_name for key, _, *what in targets if what == ["file", "any"]}
        self._read_languages |= read
        found = (target._replace(language=read[target.key]) if target.key in read else target for target in targets)
        return sorted(found, key=lambda target: target.name)


def edges_of(key: int, upstream: Upstream) -> DocumentEdges:
    document = upstream[key]
    edges: DocumentEdges | None = upstream.cache.edges.get(document)
    if not (edges and edges.holds_in(upstream)):
        edges = upstream.cache.edges[document] = DocumentEdges(document, upstream)
    return edges


def can_name(user: Document, owner: Document, title: str) -> bool:
    """Return whether one document can use a definition of another.

    Anything can use a setting or a variable. Code is used from its own language, a command line or a setting.
    """
    if owner.language.data or owner.language.provides or user.language_name == owner.language_name:
        return True
    if owner.language.runs_commands:
        return title.isupper() or user.kind == "command" or user.language.runs_commands
    return user.kind == "command" or user.language.data


def _nearest(source: Document, mention: Mention, fitting: list[ResourceInfo]) -> list[ResourceInfo]:
    """Return, of each ending, the files that a reference spells out, or else the newest in the nearest folder."""
    by_ending: dict[str, dict[str, ResourceInfo]] = defaultdict(dict)
    for target in fitting:
        by_ending[_ending(target)][target.name] = target
    spellings = dict.fromkeys([mention.target, paths.resolve(source.folder, mention.target)])
    return [
        alike[name]
        for alike in by_ending.values()
        for name in nearest_to(source.folder, [name for name in spellings if name in alike] or alike)[:_MOST_FOLLOWED]
    ]


def _references(source: Document, mention: Mention, fitting: list[ResourceInfo]) -> list[Edge]:
    """Return an edge to each resource that fits a reference, with how much of a guess it is."""
    spellings = mention.target, paths.resolve(source.folder, mention.target)
    elsewhere = {target for target in _elsewhere(source.folder, fitting) if target.name not in spellings}
    remote = elsewhere if len(elsewhere) > _MANY_FITTING else set()
    nearness = {target.key: _nearness(source, mention, target) for target in fitting if fitting[1:]}
    by_nearness = sorted(fitting, key=lambda target: nearness.get(target.key, ()))
    nearest = {_ending(target): nearness.get(target.key) for target in by_nearness}

    def guesses(target: ResourceInfo) -> int:
        crosses_languages = (
            mention.form == "module"
            and not source.language.runs_commands
            and target.language not in (source.language_name, *_IMPORTED_BY_ANY_LANGUAGE)
        )
        may_be_chance = mention.form == "word" and target.language == "any" and "/" not in mention.target
        has_nearer_rival = nearness.get(target.key) != nearest.get(_ending(target))
        # `git status` does not run a `status.go` in another part of the repository.
        is_code = not language_named(target.language, source.rules).data
        may_be_chance |= target in remote or (target in elsewhere and mention.form == "word" and is_code)
        return sum([2 if crosses_languages else 0, has_nearer_rival, may_be_chance])

    return [Edge(Node(target.key), EdgeKind.REFERENCE, guesses(target), None, target in remote) for target in fitting]


def _elsewhere(folder: str, resources: list[ResourceInfo]) -> list[ResourceInfo]:
    """Return the files that lie under another top-level folder than a folder does. The root has none."""
    if not folder:
        return []
    own = f"{folder.partition('/')[0]}/"
    return [file for file in resources if file.kind == "file" and "/" in file.name and not file.name.startswith(own)]


def _member_edges(
    files: Document, members: list[ResourceInfo], typed: frozenset[str], folder: str, upstream: Upstream
) -> list[Edge]:
    """Return the edges from a folder or glob to its files. `config/$1.ini` is the one that the command line names."""
    languages = {member: language_named(member.language, files.rules) for member in members}
    chosen = {
        member for member in members if plain(paths.stem(member.name)) in typed and not languages[member].siblings
    }
    elsewhere = set(_elsewhere(folder, members))
    places = {member.name.partition("/")[0] for member in elsewhere}
    remote = elsewhere if len(places) > _MANY_FITTING else set()

    def guesses(member: ResourceInfo) -> int:
        # A folder may be scanned for data. Code, and whatever is asked for by name, is only looked up in it.
        language = languages[member]
        is_scanned = (language.data or language.provides) and not upstream.is_named(member.key)
        is_only_near = files.name.endswith("/") and not is_scanned
        is_passed_over = (bool(chosen) and member not in chosen) or member in remote
        return sum([is_only_near, is_passed_over, 2 if language.prose else 0])

    return [Edge(Node(member.key), EdgeKind.MEMBER, guesses(member), None, member in remote) for member in members]


def _nearness(source: Document, mention: Mention, target: ResourceInfo) -> tuple[bool, int]:
    """The file that a reference spells out exactly is nearest; then the one in the nearest folder."""
    is_exact = target.name in (mention.target, paths.resolve(source.folder, mention.target))
    return is_exact, paths.shared_depth(source.folder, paths.parent(target.name))


def _ending(file: ResourceInfo) -> str:
    return file.name.rpartition(".")[2]
