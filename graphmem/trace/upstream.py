"""Fetches the part of the graph that lies upstream of some resources, with their text as it was at a step."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.outline import Outline, names_used, outline
from graphmem.effects.references import Mention, mentions
from graphmem.effects.rules import Language, Rules, first_match
from graphmem.effects.words import LONGEST_LINE, tokens
from graphmem.graph.dependencies import language_for, language_of_line
from graphmem.graph.derived import Graph
from graphmem.graph.sheet import Line, Sheet

_PLAIN = Language(data=True)  # records and the like


class Leads(NamedTuple):
    """What a block refers to and which names it uses, each with the first line that does."""

    mentions: dict[Mention, int]
    names: dict[str, int]


@dataclass
class Document:
    """A resource, as the walk reads it. Its text is fetched when it is first needed."""

    key: int
    name: str
    kind: str
    stored_language: str
    graph: Graph
    at: int
    references: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    is_named_somewhere: bool = False  # some file refers to it by its own name
    _leads: dict[int, Leads] = field(default_factory=dict)

    @cached_property
    def sheet(self) -> Sheet:
        """With no text by then, the latest that was seen is better than none."""
        then = self.graph.index.sheet(self.key, self.at)
        return then if then.everything() or then.whole else self.graph.index.sheet(self.key)

    @cached_property
    def lines(self) -> list[str]:
        return self.sheet.texts()

    @cached_property
    def language_name(self) -> str:
        return language_for(self.name, self.kind, self.stored_language, self.lines, self.graph.rules)

    @cached_property
    def language(self) -> Language:
        return self.graph.rules.languages.get(self.language_name, _PLAIN)

    @cached_property
    def outline(self) -> Outline:
        has_code = self.kind == "file" and (self.is_code or self.language_name == "any")
        branches = self.graph.rules.languages["any"].branches if has_code else ()
        return outline(self.lines, self.language if self.kind == "file" else _PLAIN, branches)

    @cached_property
    def sheet_lines(self) -> list[Line]:
        return self.sheet.everything()

    @cached_property
    def tokens(self) -> set[str]:
        return {token for line in self.lines for token in tokens(self.code(line))}

    @property
    def is_code(self) -> bool:
        return self.kind == "file" and not (self.language.data or self.language.opaque or self.language.provides)

    @property
    def may_be_code(self) -> bool:
        """A file in no known language is code if it defines something, or has no ending to say otherwise."""
        unknown = self.kind == "file" and self.language_name == "any"
        return self.is_code or (
            unknown
            and (
                "." not in paths.basename(self.name)
                or any(block.children or len(block.lines) > 1 for block in self.outline.blocks[1:])
            )
        )

    @property
    def is_index(self) -> bool:
        """It stands for its folder, and is most often empty."""
        return paths.stem(self.name) in self.language.index

    def code(self, line: str) -> str:
        """A line without its comment; nothing, if that is all it is."""
        line = line[:LONGEST_LINE].rstrip()
        if first_match(self.language.comment, line):
            return ""
        for remark in self.graph.rules.languages["any"].remarks if self.language.comment else ():
            line = remark.sub("", line)
        return line

    def mentions(self, line: int) -> tuple[Mention, ...]:
        rules: Rules = self.graph.rules
        return mentions(
            self.lines[line], language_of_line(self.lines[line], self.kind, self.language_name, self.lines), rules
        )

    def names_used(self, line: int) -> frozenset[str]:
        block = self.outline.blocks[self.outline.block_of[line]]
        return names_used(self.code(self.lines[line]), self.language, block.title if block.start == line else "")

    def leads(self, block: int) -> Leads:
        """The path of every command asks, so the answer is kept."""
        if block not in self._leads:
            leads = self._leads[block] = Leads({}, {})
            for line in self.outline.blocks[block].lines:
                for mention in self.mentions(line):
                    if str(mention) in self.references:
                        leads.mentions.setdefault(mention, line)
                for name in sorted(self.names_used(line)):
                    leads.names.setdefault(name, line)
        return self._leads[block]

    def place(self, line: int) -> str:
        """`file:12`, or the name alone where the line's number is not known."""
        return f"{self.name}:{line + 1}" if self.kind == "file" and line < len(self.sheet.lines) else self.name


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
