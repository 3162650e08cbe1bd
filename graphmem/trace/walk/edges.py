"""The edges that leave a document's blocks for other resources, and how much of a guess each is.

A stored `DEPENDS_ON` edge says that a resource may at some time have referred to another. It becomes an edge of a block
only if a line of that block still has the reference.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.code.references import Mention
from graphmem.effects.words import plain
from graphmem.graph.lookups import ResourceInfo
from graphmem.trace.walk.document import Document, Node, language_named
from graphmem.trace.walk.upstream import Upstream
from graphmem.world.dependencies import COPY_OF, MEMBER, REFERRED_BY, implied

_MANY_MEMBERS = 100
_MANY_FITTING = 3  # of more files than this that fit one reference, only the nearest are followed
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


class DocumentEdges:
    """The edges that leave one document. They are found block by block, and kept while they hold."""

    def __init__(self, document: Document, upstream: Upstream) -> None:
        self.document, self.references = document, upstream.references(document.key)
        self._target_facts = self._facts_of_targets(upstream)
        self._has_written_references = bool(self.references.by_via.keys() - {MEMBER, COPY_OF, REFERRED_BY})
        self._by_block: dict[int, list[Edge]] = {}
        self._by_mention: dict[Mention, list[tuple[int, int]]] = {}
        self._members: dict[tuple[frozenset[str], str], list[Edge]] = {}
        self._member_stems: frozenset[str] | None = None

    def holds_in(self, upstream: Upstream) -> bool:
        key = self.document.key
        is_same_text = upstream[key] is self.document and upstream.references(key) is self.references
        return is_same_text and self._facts_of_targets(upstream) == self._target_facts

    def leaving(self, block: int, upstream: Upstream) -> list[Edge]:
        if block not in self._by_block:
            self._by_block[block] = list(self._find(block, upstream))
        return self._by_block[block]

    def to_members(self, typed: frozenset[str], folder: str, upstream: Upstream) -> list[Edge]:
        """Return the edges from a set of files to each of them, given the command's words and folder."""
        if MEMBER not in self.references.by_via:
            return []
        if self._member_stems is None:
            self._member_stems = frozenset(plain(paths.stem(file.name)) for file in self._targets(MEMBER, upstream))
        key = typed & self._member_stems, folder
        if key not in self._members:
            members = self._targets(MEMBER, upstream)
            if len(members) > _MANY_MEMBERS:  # a command in one part of a large repository means the files in that part
                members = [member for member in members if member.name.startswith(f"{folder}/")] or members
            self._members[key] = _member_edges(self.document, members, key[0], upstream)
        return self._members[key]

    def _facts_of_targets(self, upstream: Upstream) -> object:
        """Return all that an edge's guesses take from its target and that can change."""
        targets, cache = self.references.targets, upstream.cache
        return targets & cache.named_files, set(map(upstream.resource, targets & cache.of_unknown_language))

    def _find(self, block: int, upstream: Upstream) -> Iterator[Edge]:
        document = self.document
        if (parent := document.outline.blocks[block].parent) is not None:
            yield Edge(Node(document.key, parent), EdgeKind.OUTER)
        else:  # edges that stand on no line of text
            if siblings := implied(document.name, document.language_name, document.rules):
                yield from self._follow(siblings, None, upstream)
            yield from (Edge(Node(other.key), EdgeKind.REFERENCE, 1) for other in self._targets(REFERRED_BY, upstream))
            yield from (Edge(Node(other.key), EdgeKind.COPY) for other in self._targets(COPY_OF, upstream))
        seen = set()
        for line in document.outline.blocks[block].lines if self._has_written_references else ():
            for mention in document.mentions(line):
                if mention not in seen and str(mention) in self.references.by_via:
                    seen.add(mention)
                    yield from self._follow(mention, line, upstream)

    def _targets(self, via: str, upstream: Upstream) -> list[ResourceInfo]:
        return sorted(map(upstream.resource, self.references.by_via.get(via, ())), key=lambda target: target.name)

    def _follow(self, mention: Mention, line: int | None, upstream: Upstream) -> list[Edge]:
        if mention not in self._by_mention:
            self._by_mention[mention] = _guesses(self.document, mention, self._targets(str(mention), upstream))
        return [Edge(Node(key), EdgeKind.REFERENCE, guesses, line) for key, guesses in self._by_mention[mention]]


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


def _guesses(source: Document, mention: Mention, fitting: list[ResourceInfo]) -> list[tuple[int, int]]:
    """Return the key of each resource that fits a reference, and how much of a guess it is."""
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
        return sum([2 if crosses_languages else 0, has_nearer_rival, may_be_chance])

    if len(fitting) > _MANY_FITTING:
        fitting = [target for target in fitting if nearness[target.key] == nearest[_ending(target)]]
    return [(target.key, guesses(target)) for target in fitting]


def _member_edges(
    files: Document, members: list[ResourceInfo], typed: frozenset[str], upstream: Upstream
) -> list[Edge]:
    """Return the edges from a folder or glob to its files. `config/$1.ini` is the one that the command line names."""
    languages = {member: language_named(member.language, files.rules) for member in members}
    chosen = {
        member for member in members if plain(paths.stem(member.name)) in typed and not languages[member].siblings
    }

    def guesses(member: ResourceInfo) -> int:
        # A folder may be scanned for data. Code, and whatever is asked for by name, is only looked up in it.
        language = languages[member]
        is_scanned = (language.data or language.provides) and not upstream.is_named(member.key)
        is_only_near = files.name.endswith("/") and not is_scanned
        is_passed_over = bool(chosen) and member not in chosen
        return sum([is_only_near, is_passed_over, 2 if language.prose else 0])

    return [Edge(Node(member.key), EdgeKind.MEMBER, guesses(member)) for member in members]


def _nearness(source: Document, mention: Mention, target: ResourceInfo) -> tuple[bool, int]:
    """The file that a reference spells out exactly is nearest; then the one in the nearest folder."""
    is_exact = target.name in (mention.target, paths.resolve(source.folder, mention.target))
    return is_exact, paths.shared_depth(source.folder, paths.parent(target.name))


def _ending(file: ResourceInfo) -> str:
    return file.name.rpartition(".")[2]
