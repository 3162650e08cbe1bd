"""Where the error lies: the files and records that it names, and the blocks of code that it comes from."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from graphmem.effects import paths
from graphmem.effects.code.references import mentions
from graphmem.effects.rules import Rules, first_match
from graphmem.effects.words import LONGEST_LINE, names
from graphmem.model.effect import Location
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.hops import Hop
from graphmem.trace.walk.reach import Reach
from graphmem.trace.walk.upstream import Upstream

_STRING = re.compile(r"""["'`]([^"'`]{6,})["'`]""")
_HOLE = re.compile(r"[$#]?\{[^}]*\}|%[-\d.]*\w|\$\w+|\\\w")
_ASSIGNMENT = re.compile(r"([^=(]*?)(?:=(?![=>])| in )")
_SLICE = 30  # lines
_SMALL_FOLDER = 5
_OUTWARDS = 6  # hops, from a block to the one around it


@dataclass
class Sites:
    lines: dict[int, list[Location]]  # by file, the lines that the error points at
    named: set[int]  # the resources that it names, with a line or without
    unknown: list[str]  # files of the project that it points at, and that no step has touched
    deepest: int  # the depth of the innermost frame in the project's own code

    def points_at(self, document: Document, line: int) -> bool:
        return any(place.line == line + 1 for place in self.lines.get(document.key, ()))

    def blocks(self, documents: dict[int, Document]) -> list[Node]:
        return [
            documents[key].node_at(place.line - 1)
            for key, places in self.lines.items()
            for place in places
            if 0 < place.line <= len(documents[key].file_text.lines)
        ]


def sites_of(symptom: Symptom, upstream: Upstream, rules: Rules) -> Sites:
    lines, unknown = defaultdict(list), []
    own = [place for place in symptom.locations if not first_match(rules.outcomes.libraries, place.path)]
    for place in own:
        files = upstream.files_called(place.path)
        unknown += [] if files else [place.path]
        for key in files:
            lines[key].append(place)
    named = set(lines)
    for line in symptom.around(3, 3) if symptom.failed else ():
        for form, target in (*mentions(line, "any", rules), *mentions(line, "record", rules)):
            named.update(_called(form, target, upstream))
    return Sites(dict(lines), named, list(dict.fromkeys(unknown)), min((place.depth for place in own), default=0))


def _called(form: str, target: str, upstream: Upstream) -> list[int]:
    if form == "path":
        return upstream.files_called(target)
    if form == "exact":
        return upstream.record_called(target)
    if form == "word" and "/" in target:  # a module without its ending, or a folder
        files = sorted(file for file in upstream.atlas.files.items() if target in file[0] or paths.is_glob(target))
        found = [key for name, key in files if paths.ends_with(name.rpartition(".")[0], target)]
        found = found or [key for name, key in files if paths.ends_with(paths.parent(name), target)]
        return found if len(found) <= _SMALL_FOLDER else [key for key in found if upstream[key].file_text.origins()]
    return []


def feeding_lines(sites: Sites, documents: dict[int, Document]) -> list[tuple[Document, int]]:
    """The lines where the error is, and those above in the same block that set the variables which they use."""
    found = []
    for key, places in sites.lines.items():
        document = documents[key]
        for failing in {place.line - 1 for place in places if place.depth <= sites.deepest}:
            if not 0 <= failing < len(document.file_text.lines):
                continue
            wanted = set(document.names_used(failing))
            found.append((document, failing))
            above = [
                line for line in document.outline.blocks[document.outline.block_of[failing]].lines if line < failing
            ]
            for line in above[: -_SLICE - 1 : -1]:
                assignment = _ASSIGNMENT.match(document.code(document.lines[line]))
                if assignment and names(assignment[1]) & wanted:
                    wanted.update(document.names_used(line))
                    found.append((document, line))
    return found


def nearness(symptom: Symptom, sites: Sites, reach: Reach) -> dict[Node, int]:
    """Hops from where the error arises: the blocks that it points at, tests that it names, code that prints it."""
    sources = set(sites.blocks(reach.documents))
    said = "\n".join(symptom.lines)
    sources.update(node for phrase, node in reach.kept(_telltales) if phrase in said)

    def hops(source: Node, hop: Hop) -> int | None:
        if hop.kind != "inside":
            return hop.cost
        block = reach.documents[hop.target.resource].outline.blocks[hop.target.block]
        if block.parent != source.block:
            return _OUTWARDS
        # A file does not lead to the tests in it: only the failing one counts.
        return None if block.entry and "test" in block.title.lower() else hop.cost

    sources &= reach.cost.keys()
    return reach.map.routes_from(sources, hops).lengths if sources else {}


def _telltales(reach: Reach) -> Iterable[tuple[str, Node]]:
    """Texts which, in an error, show that it comes from a block: a test's name, or what the code would print."""
    found = set[tuple[str, Node]]()
    for node, document, line in reach.lines():
        block = document.outline.blocks[node.block]
        if document.kind == "file" and not document.language.opaque:
            is_test = line == block.start and block.entry and len(block.title) > 5
            found.update((phrase, node) for phrase in [block.title] * is_test + _phrases(document.lines[line]))
    return found


def _phrases(line: str) -> list[str]:
    """The stretches of fixed text in a line's strings, which would be printed as they stand."""
    pieces = (piece.strip() for string in _STRING.findall(line[:LONGEST_LINE]) for piece in _HOLE.split(string))
    return [piece for piece in pieces if len(piece) >= 8 and " " in piece]
