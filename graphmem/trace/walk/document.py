"""A resource as the walk reads it: its text at the time of the symptom, in blocks."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from graphmem.effects import paths
from graphmem.effects.code.outline import Outline, names_used, outline
from graphmem.effects.code.references import Mention, mentions
from graphmem.effects.rules import Language, Rules, first_match
from graphmem.effects.words import LONGEST_LINE, tokens
from graphmem.graph.index import Index
from graphmem.world.dependencies import language_for, language_of_line
from graphmem.world.file_text import FileText, Line

if TYPE_CHECKING:
    from graphmem.trace.walk.change import Change, Spot
    from graphmem.trace.walk.hops import Exits

_PLAIN = Language(data=True)  # records and the like


class Node(NamedTuple):
    """A block of a resource."""

    resource: int
    block: int = 0  # the top level


class References:
    """Where a resource's `DEPENDS_ON` edges lead."""

    def __init__(self, by_via: dict[str, list[int]]) -> None:
        self.by_via, self.targets = by_via, frozenset(key for keys in by_via.values() for key in keys)


@dataclass(eq=False)
class Document:
    """One version of a resource. Its text is fetched when it is first needed."""

    key: int
    version: int | None
    name: str
    kind: str
    stored_language: str
    rules: Rules
    index: Index  # that of the walk which has it now
    is_named_somewhere: bool = False  # some file refers to it by its own name
    exits: "Exits | None" = None
    changes: "dict[int, tuple[list[Spot], list[Change]]]" = field(default_factory=dict)  # by state, with its lines
    size: int = 5  # roughly what it holds in memory, in lines
    _code: dict[str, str] = field(default_factory=dict)
    _names: dict[int, dict[str, int]] = field(default_factory=dict)
    _defined: dict[int, list[tuple[str, Node]]] = field(default_factory=dict)

    @cached_property
    def file_text(self) -> FileText:
        file_text = self.index.file_text_of(self.key, self.version)
        self.size += sum(1 + len(line.text or "") // 200 for line in file_text.everything())
        return file_text

    @cached_property
    def lines(self) -> list[str]:
        return self.file_text.texts()

    @cached_property
    def language_name(self) -> str:
        texts = self.lines if self.stored_language == "any" else []  # most are known without reading them
        return language_for(self.name, self.kind, self.stored_language, texts, self.rules)

    @cached_property
    def language(self) -> Language:
        return self.rules.languages.get(self.language_name, _PLAIN)

    @cached_property
    def outline(self) -> Outline:
        has_code = self.kind == "file" and (self.is_code or self.language_name == "any")
        branches = self.shared_rules.branches if has_code else ()
        return outline(self.lines, self.language if self.kind == "file" else _PLAIN, branches)

    @cached_property
    def file_text_lines(self) -> list[Line]:
        return self.file_text.everything()

    @cached_property
    def authorship(self) -> list[tuple[int, int]]:
        """Each state with each line that it had a hand in."""
        return [(origin, index) for index, line in enumerate(self.file_text_lines) for origin in line.origins]

    @cached_property
    def unowned_text(self) -> str:
        """The lines that no recorded step wrote."""
        return "\n".join(line.text for line in self.file_text_lines if line.text and not line.origins)

    @cached_property
    def numbers_of(self) -> dict[str, list[int]]:
        """Where each line's text stands."""
        found: dict[str, list[int]] = {}
        for index, line in enumerate(self.lines):
            found.setdefault(line, []).append(index)
        return found

    @cached_property
    def tokens(self) -> set[str]:
        return {token for line in self.lines for token in tokens(self.code(line))}

    @property
    def is_code(self) -> bool:
        return self.kind == "file" and not (self.language.data or self.language.opaque or self.language.provides)

    @property
    def may_be_code(self) -> bool:
        """A file in no known language is code if it has long blocks, or no ending to say otherwise."""
        if self.kind != "file" or self.language_name != "any":
            return self.is_code
        has_long_blocks = any(block.children or len(block.lines) > 1 for block in self.outline.blocks[1:])
        return has_long_blocks or "." not in paths.basename(self.name)

    @property
    def folder(self) -> str:
        """The one that its references are relative to."""
        if self.name.startswith("$ cd "):
            return self.name.removeprefix("$ cd ").partition(" && ")[0]
        return paths.parent(self.name) if self.kind == "file" else ""

    @property
    def shared_rules(self) -> Language:
        """Those that hold in every language."""
        return self.rules.languages["any"]

    @property
    def is_index(self) -> bool:
        """It stands for its folder, and is most often empty."""
        return paths.stem(self.name) in self.language.index

    def code(self, line: str) -> str:
        """A line without its comment; nothing, if that is all it is."""
        if line not in self._code:
            self._code[line] = self._without_comment(line[:LONGEST_LINE].rstrip())
        return self._code[line]

    def _without_comment(self, line: str) -> str:
        if first_match(self.language.comment, line):
            return ""
        for remark in self.shared_rules.remarks if self.language.comment else ():
            line = remark.sub("", line)
        return line

    def mentions(self, line: int) -> tuple[Mention, ...]:
        text = self.lines[line]
        return mentions(text, language_of_line(text, self.kind, self.language_name, self.lines), self.rules)

    def node_at(self, line: int) -> Node:
        return Node(self.key, self.outline.block_of[line])

    def names_used(self, line: int) -> frozenset[str]:
        block = self.outline.blocks[self.outline.block_of[line]]
        return names_used(self.code(self.lines[line]), self.language, block.title if block.start == line else "")

    def names_in(self, block: int) -> dict[str, int]:
        """The names that a block uses, each with the first line that does."""
        if block not in self._names:
            found = self._names[block] = {}
            for line in self.outline.blocks[block].lines:
                for name in sorted(self.names_used(line)):
                    found.setdefault(name, line)
        return self._names[block]

    def defined_in(self, block: int) -> list[tuple[str, Node]]:
        """The blocks inside a block, under each name by which they may be used."""
        if block not in self._defined:
            blocks, in_data = self.outline.blocks, self.language.data
            children = (child for child in blocks[block].children if not blocks[child].branch)
            named = ((name, child) for child in children for name in sorted(blocks[child].names(in_data)))
            self._defined[block] = [(name, Node(self.key, child)) for name, child in named]
        return self._defined[block]

    def place(self, line: int) -> str:
        """`file:12`, or the name alone where the line's number is not known."""
        return f"{self.name}:{line + 1}" if self.kind == "file" and line < len(self.file_text.lines) else self.name
