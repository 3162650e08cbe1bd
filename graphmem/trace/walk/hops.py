"""Where a block leads whatever else is on the path. Every command's path asks, so the answers stay with the text."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from graphmem.effects import paths
from graphmem.effects.code.references import Mention
from graphmem.effects.words import plain
from graphmem.trace.walk import guesses
from graphmem.trace.walk.document import Document, Node, References
from graphmem.world.dependencies import COPY_OF, MEMBER, REFERRED_BY, implied

if TYPE_CHECKING:
    from graphmem.trace.walk.upstream import Upstream

GUESS = 100  # the cost of a guessed hop; a sure one costs 1


class Hop(NamedTuple):
    target: Node
    cost: int
    kind: str  # "refers", "uses", "member", "copy" or "inside"
    line: int | None = None  # in the source


class Exits:
    """Those of one document, for as long as its references and their far ends stay the same."""

    def __init__(self, document: Document, references: References, surroundings: object) -> None:
        self.document, self.references, self.surroundings = document, references, surroundings
        self._fixed: dict[int, list[Hop]] = {}
        self._by_mention: dict[Mention, list[tuple[int, int]]] = {}
        self._members: dict[frozenset[str], list[Hop]] = {}
        self._stems: frozenset[str] | None = None

    def fixed(self, block: int, documents: "Upstream") -> list[Hop]:
        if block not in self._fixed:
            self._fixed[block] = list(self._find(block, documents))
        return self._fixed[block]

    def members(self, typed: frozenset[str], documents: "Upstream") -> list[Hop]:
        """From a set of files to each of them, given the words on the command line."""
        if self._stems is None:
            self._stems = frozenset(plain(paths.stem(file.name)) for file in self._targets(MEMBER, documents))
        if (named := typed & self._stems) not in self._members:
            files = self._targets(MEMBER, documents)
            doubts = zip(files, guesses.in_membership(self.document, files, named), strict=True)
            self._members[named] = [_hop(Node(file.key), "member", doubt) for file, doubt in doubts]
        return self._members[named]

    @cached_property
    def _has_written_references(self) -> bool:
        return bool(self.references.by_via.keys() - {MEMBER, COPY_OF, REFERRED_BY})

    def _find(self, block: int, documents: "Upstream") -> Iterator[Hop]:
        document, by_via = self.document, self.references.by_via
        if (parent := document.outline.blocks[block].parent) is not None:
            yield _hop(Node(document.key, parent), "inside")
        else:  # edges that stand on no line of text
            if sibling := implied(document.name, document.language_name, document.rules):
                yield from self._follow(sibling, None, documents)
            yield from (_hop(Node(other.key), "refers", 1) for other in self._targets(REFERRED_BY, documents))
            yield from (_hop(Node(other.key), "copy") for other in self._targets(COPY_OF, documents))
        seen = set()
        for line in document.outline.blocks[block].lines if self._has_written_references else ():
            for mention in document.mentions(line):
                if mention not in seen and str(mention) in by_via:
                    seen.add(mention)
                    yield from self._follow(mention, line, documents)

    def _targets(self, via: str, documents: "Upstream") -> list[Document]:
        return sorted((documents[key] for key in self.references.by_via.get(via, ())), key=lambda found: found.name)

    def _follow(self, mention: Mention, line: int | None, documents: "Upstream") -> list[Hop]:
        if mention not in self._by_mention:
            fitting = self._targets(str(mention), documents)
            doubts = guesses.in_reference(self.document, mention, fitting)
            self._by_mention[mention] = list(zip((target.key for target in fitting), doubts, strict=True))
        return [_hop(Node(key), "refers", doubt, line) for key, doubt in self._by_mention[mention]]


def exits_of(key: int, documents: "Upstream") -> Exits:
    document, references = documents[key], documents.references(key)
    exits, surroundings = document.exits, documents.surroundings(references)
    if not (exits and exits.references is references and exits.surroundings == surroundings):
        exits = document.exits = Exits(document, references, surroundings)
    return exits


def _hop(target: Node, kind: str, doubt: int = 0, line: int | None = None) -> Hop:
    return Hop(target, 1 + GUESS * doubt, kind, line)
