"""Earlier commands that made something on the symptom's path: a bundle, a generated file, a database."""

import re
from dataclasses import dataclass

from graphmem.effects import paths
from graphmem.effects.rules import Rules, first_match
from graphmem.trace.reach import Node, Reach
from graphmem.trace.symptom import PastRun
from graphmem.trace.upstream import Document

_PRINTED_PATH = re.compile(r"[\w.-]+(?:/[\w.-]*)+|[\w-]+\.[a-z]\w{0,7}\b")


@dataclass
class Check:
    """A command other than the symptom's, with its runs before the symptom and its own path."""

    runs: list[PastRun]  # oldest first
    reach: Reach
    printed: str  # by its last run

    def first_run_after(self, step: int) -> PastRun | None:
        return next((run for run in self.runs if run.key >= step), None)


@dataclass
class Builder:
    check: Check
    product: str
    consumer: Node  # where the product is used
    feeds: "Builder | None"  # None if the symptom's own command uses it


def find_builders(own: Reach, checks: list[Check], rules: Rules) -> list[Builder]:
    """Those that feed the symptom's path, then those that feed theirs."""
    waiting = [(check, made) for check in checks if (made := products(check, rules))]
    builders: list[Builder] = []
    consumers: list[Builder | None] = [None]
    for consumer in consumers:
        needs = _needs(consumer.check.reach if consumer else own, rules)
        for check, made in list(waiting):
            if used := next((need for need in needs if any(_is_part(need, product) for product in made)), None):
                waiting.remove((check, made))
                builders.append(Builder(check, used, needs[used], consumer))
                consumers += [] if consumer else builders[-1:]
    return builders


def products(check: Check, rules: Rules) -> set[str]:
    """What a command may write. Code seldom says so on one line, so what it names and nobody has read counts too."""
    lines = list(check.reach.lines())
    writing = [(document, line) for _, document, line in lines if _writes(document, line)]
    printed = {path.strip("./") for path in _PRINTED_PATH.findall(check.printed[-2000:])}
    if not writing and not any(document.kind == "file" and not document.lines for document in _documents(check.reach)):
        return set()
    written = {target for document, line in writing for target in _targets(document, line, rules)}
    named = {
        target
        for _, document, line in lines
        for target in _targets(document, line, rules)
        if writing and not _is_read_by_people(document, target, check.reach)
    }
    own_code = {
        document.name
        for document in _documents(check.reach)
        if document.kind == "file" and _is_program(document, check.reach)
    }
    return {made for made in written | named | printed if not any(paths.ends_with(name, made) for name in own_code)}


def _documents(reach: Reach) -> list[Document]:
    return [reach.documents[node.resource] for node in reach.cost if node.block == 0 and reach.doubt(node) == 0]


def _is_program(document: Document, reach: Reach) -> bool:
    """The script that the command line names."""
    return (
        any(reach.graph.has_edge(start, Node(document.key)) for start in reach.starts)
        and not document.language.data
        and bool(document.lines)
    )


def _writes(document: Document, line: int) -> bool:
    patterns = (
        document.graph.rules.languages["shell"].writes
        if document.kind == "command" and line == 0
        else document.language.writes
    )
    return bool(first_match(patterns, document.lines[line][:400]))


def _targets(document: Document, line: int, rules: Rules) -> list[str]:
    """The files and build folders that a line names. In code, only a string can name one."""
    text = document.lines[line]
    strings = (
        text
        if document.language.runs_commands or document.language.data or document.kind == "command"
        else " ".join(re.findall(r"""["'`][^"'`]*["'`]""", text[:400]))
    )
    return [
        target
        for form, target in document.mentions(line)
        if (form in ("path", "glob") and target.strip("*") in strings)
        or (form == "folder" and paths.basename(target) in rules.projects.built_folders)
    ]


def _is_read_by_people(document: Document, target: str, reach: Reach) -> bool:
    keys = [key for form in ("path", "glob") for key in document.references.get(f"{form} {target}", ())]
    return any(reach.documents[key].lines or reach.documents[key].kind == "files" for key in keys)


def _needs(reach: Reach, rules: Rules) -> dict[str, Node]:
    """The files on a path, and those that it names whether or not any step has shown them."""
    needs = {document.name: Node(document.key) for document in _documents(reach) if document.kind == "file"}
    for node, document, line in reach.lines():
        imported = [target for form, target in document.mentions(line) if form == "module" and "/" in target]
        for target in _targets(document, line, rules) + imported:
            needs.setdefault(target, node)
    return needs


def _is_part(need: str, product: str) -> bool:
    if len(product.strip("*.")) < 3 or (paths.is_glob(product) and "/" not in product):
        return False
    return (
        paths.ends_with(need, product)
        or ("/" in product and paths.ends_with(product, need))
        or f"/{product}/" in f"/{need}"
    )
