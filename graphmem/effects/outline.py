"""Splits a file into named blocks: functions, constants, keys, rules, tests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphmem.effects.rules import Language, Patterns, first_match, matches_whole
from graphmem.effects.words import LONGEST_LINE, names, plain

_CLOSES = re.compile(r"\s*(?:[)\]}{]|end\b|done\b|fi\b)")
_TOP_LEVEL, _SECTION = -2, -1  # indentations less than any line's, so that only a section closes a section


@dataclass
class Block:
    title: str  # as written; "" for the file's top level
    parent: int | None
    start: int  # the index of its first line
    entry: bool = False  # it runs without being named
    branch: bool = False  # it runs unless the command line picks another
    lines: list[int] = field(default_factory=list)  # its own that are not blank; not those of the blocks inside it
    children: list[int] = field(default_factory=list)

    def names(self, in_data: bool) -> set[str]:
        """The names by which other text may use it. Programs often read `APP_DB_PORT` as `port` or `db_port`."""
        if "%" in self.title and "." in self.title:  # a rule for any file of a kind
            return {"*." + self.title.rpartition(".")[2]}
        if in_data and (self.title.isupper() or "." in self.title):
            parts = re.split(r"[._]+", self.title)
            return {plain("".join(parts[start:])) for start in range(len(parts))} - {""}
        paths_or_words = self.title.split() if not in_data else []
        return {plain(name.rpartition("/")[2]) for name in (self.title, *paths_or_words)} - {""}


@dataclass
class Outline:
    blocks: list[Block]  # the first is the top level
    block_of: list[int]  # for each line


def outline(lines: Sequence[str], language: Language, branches: Patterns = ()) -> Outline:
    """
    >>> from graphmem.effects.rules import load_rules
    >>> found = outline(["import a", "def f():", "    g()", "f()"], load_rules().languages["python"])
    >>> [found.blocks[block].title for block in found.block_of]
    ['', 'f', 'f', '']
    """
    blocks, block_of = [Block("", None, 0)], []
    open_blocks = [(_TOP_LEVEL, 0)]  # (indentation, block)
    for index, whole_line in enumerate(lines):
        line = whole_line[:LONGEST_LINE]
        if line.strip() and not first_match(language.comment, line):
            section, branch = first_match(language.sections, line), first_match(branches, line)
            indent = _SECTION if section else _indentation(line)
            is_last_line = bool(_CLOSES.match(line)) and not branch  # a closing bracket belongs to its block
            while open_blocks[-1][0] >= indent + is_last_line:
                open_blocks.pop()
            test = first_match(language.tests, line)
            if match := section or test or branch or first_match(language.defines, line):
                title, parent = match[1].strip(), open_blocks[-1][1]
                marked = index > 0 and first_match(language.entry_after, lines[index - 1][:LONGEST_LINE])
                blocks[parent].children.append(len(blocks))
                open_blocks.append((indent, len(blocks)))
                is_entry = bool(test or marked) or matches_whole(language.entries, title)
                blocks.append(Block(title, parent, index, is_entry, bool(branch)))
        block_of.append(open_blocks[-1][1])
        if line.strip():
            blocks[block_of[-1]].lines.append(index)
    return Outline(blocks, block_of)


def _indentation(line: str) -> int:
    """The items of a YAML list lie inside their key, even when they start in its column."""
    text = line.lstrip()
    return len(line) - len(text) + text.startswith("- ")


def names_used(line: str, language: Language, defining: str = "") -> frozenset[str]:
    """The names that a line uses. A comment uses none, and a definition does not use its own."""
    line = line[:LONGEST_LINE]
    if language.opaque or first_match(language.comment + language.inert, line):
        return frozenset()
    line = line.replace(defining, " ", 1) if defining else line
    kinds_of_file = re.findall(r"(?<=[\w%=])\.\w+\b", line) if language.default else []
    return names(line).union(f"*{ending}" for ending in kinds_of_file)
