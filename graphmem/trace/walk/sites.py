"""Where the error lies: the files and records that it names, and the blocks of code that it comes from."""

import re
from collections import defaultdict
from dataclasses import dataclass

from graphmem.effects import paths
from graphmem.effects.code.references import mentions
from graphmem.effects.rules import first_match
from graphmem.effects.words import LONGEST_LINE
from graphmem.model.effect import Location
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.block_graph import BlockGraph
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.upstream import Upstream

_STRING = re.compile(r"""["'`]([^"'`]{6,})["'`]""")
_HOLE = re.compile(r"[$#]?\{[^}]*\}|%[-\d.]*\w|\$\w+|\\\w")
_SMALL_FOLDER = 5


@dataclass(frozen=True)
class Sites:
    lines: dict[int, list[Location]]  # by file, the lines that the error points at
    blocks: tuple[Node, ...]  # the blocks of those lines, where they are known
    named: frozenset[int]  # the resources that the error names, with a line or without
    unknown: tuple[str, ...]  # files of the project that it points at, and that no step has touched
    deepest: int  # the depth of the innermost frame in the project's own code

    def points_at(self, document: Document, line: int) -> bool:
        return any(place.line == line + 1 for place in self.lines.get(document.key, ()))


def sites_of(symptom: Symptom, upstream: Upstream) -> Sites:
    rules, lines, unknown = upstream.rules, defaultdict[int, list[Location]](list), list[str]()
    own = [place for place in symptom.locations if not first_match(rules.outcomes.libraries, place.path)]
    for place in own:
        if not (files := upstream.files_called(place.path)):
            unknown.append(place.path)
        for key in files:
            lines[key].append(place)
    named = set(lines)
    for line in symptom.around(3, 3) if symptom.failed else ():
        for form, target in (*mentions(line, "any", rules), *mentions(line, "record", rules)):
            named.update(_resources_called(form, target, upstream))
    spots = ((upstream[key], place.line - 1) for key, places in lines.items() for place in places)
    blocks = dict.fromkeys(document.node_at(line) for document, line in spots if document.is_known(line))
    deepest = min((place.depth for place in own), default=0)
    return Sites(dict(lines), tuple(blocks), frozenset(named), tuple(dict.fromkeys(unknown)), deepest)


def _resources_called(form: str, target: str, upstream: Upstream) -> list[int]:
    if form == "path":
        return upstream.files_called(target)
    if form == "exact":
        return upstream.lookups.records_named(target)
    if form == "word" and "/" in target:  # a module without its ending, or a folder
        files = sorted(file for file in upstream.cache.files.items() if target in file[0] or paths.is_glob(target))
        found = [key for name, key in files if paths.ends_with(name.rpartition(".")[0], target)]
        found = found or [key for name, key in files if paths.ends_with(paths.parent(name), target)]
        return found if len(found) <= _SMALL_FOLDER else [key for key in found if upstream[key].authorship]
    return []


def origins_of(symptom: Symptom, sites: Sites, graph: BlockGraph) -> list[Node]:
    """Return the blocks that the error points at, the tests that it names, and the code that prints it."""
    said = "\n".join(symptom.lines)
    printing = (node for phrase, node in graph.memoized(_printed_phrases) if phrase in said)
    return [node for node in dict.fromkeys([*sites.blocks, *printing]) if node in graph.distance]


def _printed_phrases(graph: BlockGraph) -> list[tuple[str, Node]]:
    """Return texts which, in an error, show that it comes from a block: a test's name, or what the code would print."""
    found: dict[tuple[str, Node], None] = {}
    for node, document, line in graph.lines():
        if document.kind == "file" and not document.language.opaque:
            block = document.outline.blocks[node.block]
            if line == block.start and block.entry and len(block.title) > 5 and block.title[0] != "_":
                found[block.title, node] = None
            for string in _STRING.findall(document.lines[line][:LONGEST_LINE]):
                pieces = map(str.strip, _HOLE.split(string))
                found.update({(piece, node): None for piece in pieces if len(piece) >= 8 and " " in piece})
    return list(found)
