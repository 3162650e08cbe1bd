"""One version of a resource's text, divided into blocks: functions, classes, constants, keys and rules."""

from functools import cached_property
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.code.outline import Block, Outline, names_used
from graphmem.effects.code.references import Mention, import_statements, imports_by_line, mentions
from graphmem.effects.code.symbols import SourceFile, parse_source
from graphmem.effects.rules import Language, Rules, first_match
from graphmem.effects.words import LONGEST_LINE, tokens
from graphmem.graph.resources import ResourceInfo
from graphmem.graph.stored_texts import StoredText
from graphmem.trace.walk.blocks import outline_of_fragments, outline_of_source
from graphmem.world.dependencies import language_for, language_of_line
from graphmem.world.namesake_files import folder_of

_LONGEST_BLOCK = 400  # lines
_PLAIN_DATA = Language(data=True)  # records and the like


class Node(NamedTuple):
    """A block of a resource. Block 0 is the top level."""

    resource: int
    block: int = 0


def language_named(name: str, rules: Rules) -> Language:
    return rules.languages.get(name, _PLAIN_DATA)


class Document:
    """A resource's text as far as it is known. Lines are indexed from 0. It never changes, so traces can share it."""

    def __init__(self, resource: ResourceInfo, text: StoredText, rules: Rules) -> None:
        self.key, self.name, self.kind, self.rules = resource.key, resource.name, resource.kind, rules
        self.is_whole, self.numbered = text.whole, text.placed  # later lines are known, but not their places
        self._texts, self._origins = text.lines, dict(text.origins)
        self.lines = [line or "" for line in text.lines]
        self.language_name = language_for(self.name, self.kind, resource.language, self.lines, rules)
        self.language = language_named(self.language_name, rules)
        self.known_lines = len(self.lines) - text.lines.count(None)
        self.size = 5 + self.known_lines + len(self.lines) // 20 + len("".join(self.lines)) // 200
        self._code: dict[str, str] = {}
        self._mentions: dict[int, tuple[Mention, ...]] = {}
        self._names: dict[int, dict[str, int]] = {}
        self._defined: dict[int, list[tuple[str, Node]]] = {}

    @cached_property
    def source(self) -> SourceFile | None:
        """The parsed file, if all of it is known and a grammar reads it."""
        is_parsable = self.is_code and self.is_whole and self.numbered == len(self.lines)
        return parse_source(self.name, "\n".join(self.lines), self.rules) if is_parsable else None

    @cached_property
    def outline(self) -> Outline:
        has_code = self.is_code or (self.kind == "file" and self.language_name == "any")
        branches = self.shared_rules.branches if has_code else ()
        if self.source:
            return outline_of_source(self.lines, self.source, self.language, branches)
        return outline_of_fragments(self._texts, self.language if self.kind == "file" else _PLAIN_DATA, branches)

    @cached_property
    def lines_by_author(self) -> dict[int, list[int]]:
        """The lines that each state wrote or altered."""
        found: dict[int, list[int]] = {}
        for line, states in self._origins.items():
            for state in states:
                found.setdefault(state, []).append(line)
        return found

    def authors_of(self, line: int) -> list[int]:
        """Return the states that wrote or altered a line, oldest first."""
        return self._origins.get(line, [])

    @cached_property
    def unowned_text(self) -> str:
        """The lines that no recorded step wrote."""
        return "\n".join(line for index, line in enumerate(self.lines) if line and index not in self._origins)

    @cached_property
    def indexes_of(self) -> dict[str, list[int]]:
        """The places of each distinct line."""
        found: dict[str, list[int]] = {}
        for index, line in enumerate(self.lines):
            found.setdefault(line, []).append(index)
        return found

    def has_token(self, token: str) -> bool:
        """Return whether the code, without its comments, has a word, number or mark."""
        return any(token in tokens(self.code(line)) for line in self.lines if token in line)

    @cached_property
    def is_code(self) -> bool:
        return self.kind == "file" and not (self.language.data or self.language.opaque or self.language.provides)

    @cached_property
    def may_be_code(self) -> bool:
        """A file in no known language is taken for code if it has long blocks, or no ending to say otherwise."""
        if self.kind != "file" or self.language_name != "any":
            return self.is_code
        has_long_blocks = any(block.children or len(block.lines) > 1 for block in self.outline.blocks[1:])
        return has_long_blocks or "." not in paths.basename(self.name)

    @cached_property
    def folder(self) -> str:
        """The folder that the document's references are relative to."""
        return folder_of(self.name, self.kind)

    @cached_property
    def shared_rules(self) -> Language:
        """The patterns that hold in every language."""
        return self.rules.languages["any"]

    @property
    def is_index(self) -> bool:
        """Whether the file stands for its folder, as `__init__.py` does."""
        return paths.stem(self.name) in self.language.index

    def is_known(self, line: int) -> bool:
        return 0 <= line < self.numbered and self._texts[line] is not None

    def code(self, line: str) -> str:
        """Return a line without its comment."""
        if line not in self._code:
            text = line[:LONGEST_LINE].rstrip()
            if first_match(self.language.comment, text):
                text = ""
            for remark in self.shared_rules.remarks if self.language.comment else ():
                text = remark.sub("", text)
            self._code[line] = text
        return self._code[line]

    def mentions(self, line: int) -> tuple[Mention, ...]:
        if (found := self._mentions.get(line)) is None:
            text = self.lines[line]
            found = mentions(text, language_of_line(text, self.kind, self.language_name, self.lines), self.rules)
            found = self._mentions[line] = (*found, *self._parsed_imports.get(line, ()))
        return found

    @cached_property
    def _parsed_imports(self) -> dict[int, list[Mention]]:
        """Imports by line. Unlike a pattern, the parser sees one that is wrapped over several lines."""
        statements = import_statements(self.lines, self.language) if self.is_whole and self.is_code else {}
        return imports_by_line(self.name, statements, self.language, self.rules)

    def node_at(self, line: int) -> Node:
        return Node(self.key, self.outline.block_of[line])

    def block_at(self, line: int) -> Block:
        return self.outline.blocks[self.outline.block_of[line]]

    def heading_above(self, line: int) -> str:
        """Guess the title of a line's block from indentation, which spares outlining the whole file."""
        margin = LONGEST_LINE
        for index in range(line, max(line - _LONGEST_BLOCK, -1), -1):
            text = self.lines[index][:LONGEST_LINE]
            if (bare := text.lstrip()) and (indent := len(text) - len(bare)) < margin and bare[0] not in ")]}":
                if heading := first_match(self.language.tests + self.language.defines, text):
                    return heading[1].strip()
                if not (margin := indent):
                    break
        return ""

    def titles_around(self, block: int) -> list[str]:
        """Return the names of a block and of the blocks around it, innermost first."""
        titles, found = [], self.outline.blocks[block]
        while found.parent is not None:
            titles.append(found.title)
            found = self.outline.blocks[found.parent]
        return list(filter(None, titles))

    def names_used(self, line: int) -> frozenset[str]:
        block = self.block_at(line)
        return names_used(self.code(self.lines[line]), self.language, block.title if block.start == line else "")

    def names_in(self, block: int) -> dict[str, int]:
        """Return the names that a block uses, each with the first line that does."""
        if block not in self._names:
            found: dict[str, int] = {}
            start, title = (own := self.outline.blocks[block]).start, own.title
            for line in own.lines:
                if code := self.code(self.lines[line]):
                    used = names_used(code, self.language, title if line == start else "")
                    found.update(dict.fromkeys(sorted(used.difference(found)), line))
            self._names[block] = found
        return self._names[block]

    def defined_in(self, block: int) -> list[tuple[str, Node]]:
        """Return the blocks inside a block, under each name by which they may be used."""
        if block not in self._defined:
            blocks, in_data = self.outline.blocks, self.language.data
            children = (child for child in blocks[block].children if not blocks[child].branch)
            named = ((name, child) for child in children for name in sorted(blocks[child].names(in_data)))
            self._defined[block] = [(name, Node(self.key, child)) for name, child in named]
        return self._defined[block]

    def place(self, line: int) -> str:
        """Return `file:12`, or the name alone where the line's number is not known."""
        return f"{self.name}:{line + 1}" if self.kind == "file" and line < self.numbered else self.name
