"""Earlier commands that made something which the symptom's command uses: a bundle, a generated file, a database."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from graphmem.effects import paths
from graphmem.effects.rules import Rules, first_match
from graphmem.effects.words import LONGEST_LINE, split_lines
from graphmem.graph.lookups import PastRun
from graphmem.trace.walk.block_graph import MOST_OF_A_PROGRAM, BlockGraph, block_graph
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.hunks import ParsedHunk
from graphmem.trace.walk.upstream import Upstream

LINES_OF_A_CHECK = 1500  # what a command writes is near its start
_STRING = re.compile(r"""["'`]([^"'`]*)["'`]""")


@dataclass(frozen=True, eq=False)
class OtherCheck:
    """A command other than the symptom's, with its runs before the symptom and its own graph."""

    runs: list[PastRun]  # oldest first
    upstream: Upstream

    @cached_property
    def sure_graph(self) -> BlockGraph:
        """What it depends on without a guess, which is all that tells whether it builds anything."""
        return block_graph(self.upstream, map(Node, self.runs[-1].commands), (), LINES_OF_A_CHECK, only_sure=True)

    @cached_property
    def graph(self) -> BlockGraph:
        return block_graph(self.upstream, map(Node, self.runs[-1].commands), (), LINES_OF_A_CHECK)

    def surely_uses(self, hunk: ParsedHunk) -> bool:
        graph, key = self.sure_graph, hunk.document.key
        return key in graph.unopened or (key in graph.documents and graph.guesses(hunk.nodes[0]) == 0)

    def first_run_after(self, step: int) -> PastRun | None:
        return next((run for run in self.runs if run.key >= step and run.outcome != "failed"), None)

    def makes(self, path: str) -> bool:
        return is_among(path, self.products)

    @cached_property
    def products(self) -> set[str]:
        """The files that the check says it wrote, names as a destination, or seems to write."""
        graph, printed = self.sure_graph, split_lines(self.upstream.output_of(self.runs[-1].id))[-40:]
        said = (match for line in printed for match in _each(self.upstream.rules.builds.wrote, line))
        made = {match["path"].strip("./") for match in said} | destinations(graph) | self._inferred()
        programs = [file.name for file in graph.files if graph.starts_from(file) and file.may_be_code]
        return {product for product in made if not any(paths.ends_with(name, product) for name in programs)}

    def _inferred(self) -> set[str]:
        """Return the files that the check names and no step has edited or read, if its code writes anything.

        Code seldom writes and names a file on one line.
        """
        writers, named = self.sure_graph.memoized(_writers_and_targets)

        def is_product(target: str, document: Document, line: int) -> bool:
            known = self.upstream.files_ending(target, document.folder)
            only_writes = _writes(document, line) and "read" not in document.lines[line].lower()
            if only_writes and not document.language.runs_commands:
                return not any(file.lines_by_author for file in known)
            is_near_a_write = (
                document.key in writers or document.language.data or _is_database(target, self.upstream.rules)
            )
            return is_near_a_write and not any(file.kind == "file" and (file.lines or file.is_code) for file in known)

        return {target for target, document, line in named if is_product(target, document, line)}


def _writers_and_targets(graph: BlockGraph) -> tuple[set[int], list[tuple[str, Document, int]]]:
    if graph.unopened or len(graph.files) > MOST_OF_A_PROGRAM:  # it gets everywhere, and its code makes nothing
        return set(), []
    lines = [(document, line) for _, document, line in graph.lines()]
    writers = set[int]()
    for document, line in lines:
        if document.key not in writers and _writes(document, line):
            writers.add(document.key)
    return writers, [(name, file, line) for file, line in lines if writers for name in _targets(file, line)]


@dataclass(frozen=True, eq=False)
class Builder:
    """A check whose product the symptom's command uses, directly or through another builder."""

    check: OtherCheck
    product: str
    consumer: Node  # where the product is used
    feeds: "Builder | None"  # None if the symptom's own command uses it


def find_builders(own: BlockGraph, checks: list[OtherCheck], rules: Rules) -> list[Builder]:
    """Return the checks that feed the symptom's command, and then the checks that feed those."""
    if not (waiting := [check for check in checks if check.products]):
        return []
    builders: list[Builder] = []
    consumers: list[Builder | None] = [None]
    for consumer in consumers:
        graph = consumer.check.graph if consumer else own
        made_anew = destinations(graph)
        needs = {need: node for need, node in graph.memoized(_needs).items() if not is_among(need, made_anew)}
        for check in list(waiting):
            made = [need for need in needs if check.makes(need)]
            if used := next((need for need in made if not _is_shared_source(need, graph, check)), None):
                waiting.remove(check)
                builders.append(Builder(check, used, needs[used], consumer))
                consumers += [] if consumer or _is_database(used, rules) else builders[-1:]
    return builders


def _is_shared_source(need: str, graph: BlockGraph, check: OtherCheck) -> bool:
    """Two uses of one program share its code, and neither builds it."""
    shared = [file for file in check.sure_graph.files if graph.guesses(Node(file.key)) == 0]
    is_one_program = any(
        graph.starts_from(file) and check.sure_graph.starts_from(file) and not file.language.default for file in shared
    )
    return is_one_program and any(file.name == need and file.may_be_code for file in shared)


def destinations(graph: BlockGraph) -> set[str]:
    """Return the files that the graph's commands redirect to, copy to or name as their output."""
    return graph.memoized(_destinations)


def _destinations(graph: BlockGraph) -> set[str]:
    return {
        mention.target
        for _, document, line in graph.lines()
        if document.language.runs_commands or (document.kind == "command" and line == 0)
        for match in _each(document.rules.builds.destinations, document.lines[line])
        for mention in document.mentions(line)
        if mention.form in ("path", "glob", "folder") and mention.target.strip("*") in match["path"]
    }


def _each(patterns: tuple[re.Pattern[str], ...], line: str) -> list[re.Match[str]]:
    return [match for pattern in patterns for match in pattern.finditer(line[:LONGEST_LINE])]


def _writes(document: Document, line: int) -> bool:
    return bool(first_match(document.language.writes, document.lines[line][:LONGEST_LINE]))


def _targets(document: Document, line: int) -> list[str]:
    """Return the files and build folders that a line names. In code, only a string that is no import names one."""
    text, language = document.lines[line][:LONGEST_LINE], document.language
    if not (named := document.mentions(line)) or first_match(language.imports, text) or language.tags:
        return []
    strings = text if language.data or document.language_name in ("shell", "make") else " ".join(_STRING.findall(text))
    built = document.rules.builds.folders
    return [
        target
        for form, target in named
        if (form in ("path", "glob") and target.strip("*") in strings)
        or (form == "folder" and paths.basename(target) in built)
    ]


def _is_database(path: str, rules: Rules) -> bool:
    return path.endswith(rules.builds.databases)


def _needs(graph: BlockGraph) -> dict[str, Node]:
    """Return the files in a graph, and those that it names whether or not any step has shown them."""
    files = (document for key, document in graph.documents.items() if graph.guesses(Node(key)) in (0, 1))
    needs = {document.name: Node(document.key) for document in files if document.kind == "file"}
    for node, document, line in graph.lines():
        imported = [target for form, target in document.mentions(line) if form == "module" and "/" in target]
        for target in _targets(document, line) + imported:
            needs.setdefault(target, node)
    return needs


def is_among(need: str, products: set[str]) -> bool:
    return any(_is_or_lies_in(need, product) for product in products)


@lru_cache(maxsize=50_000)
def _is_or_lies_in(need: str, product: str) -> bool:
    if len(product.strip("*.")) < 3 or (paths.is_glob(product) and "/" not in product):
        return False
    spellings = (product, product.rpartition(".")[0] or product)  # an import leaves the ending out
    return f"/{product.removesuffix('/*')}/" in f"/{need}/" or any(
        paths.ends_with(need, made) or paths.ends_with(made, need) for made in spellings
    )
