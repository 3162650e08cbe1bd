"""Splits a file into named blocks: functions, constants, keys, rules, tests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphmem.effects.rules import Language, Patterns, first_match, found_in, matches_whole
from graphmem.effects.words import LONGEST_LINE, names, plain

_CLOSES = re.compile(r"[)\]}{]|end\b|done\b|fi\b")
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
        """Return the names by which other text may use it. Programs often read `APP_DB_PORT` as `port` or `db_port`."""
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
    lines = [line[:LONGEST_LINE] for line in lines]
    distinct, openers = set(lines), language.sections + language.tests + branches + language.defines
    comments, sections, arms = (found_in(kind, distinct) for kind in (language.comment, language.sections, branches))
    openings = sections | arms | found_in(language.tests + language.defines, distinct)
    for index, line in enumerate(lines):
        text = line.lstrip()
        if text and line not in comments:
            # The items of a YAML list lie inside their key, even when they start in its column.
            indent = _SECTION if line in sections else len(line) - len(text) + text.startswith("- ")
            is_last_line = bool(_CLOSES.match(text)) and line not in arms  # a closing bracket belongs to its block
            while open_blocks[-1][0] >= indent + is_last_line:
                open_blocks.pop()
            if line in openings and (match := first_match(openers, line)):
                title, parent = match[1].strip(), open_blocks[-1][1]
                marked = index > 0 and first_match(language.entry_after, lines[index - 1])
                blocks[parent].children.append(len(blocks))
                open_blocks.append((indent, len(blocks)))
                is_entry = bool(marked or first_match(language.tests, line)) or matches_whole(language.entries, title)
                blocks.append(Block(title, parent, index, is_entry, line in arms))
        block_of.append(open_blocks[-1][1])
        if text:
            blocks[block_of[-1]].lines.append(index)
    return Outline(blocks, block_of)


def names_used(line: str, language: Language, defining: str = "") -> frozenset[str]:
    """Return the names that a line uses. A comment uses none, and a definition does not use its own."""
    line = line[:LONGEST_LINE]
    if language.opaque or first_match(language.comment + language.inert, line):
        return frozenset()
    line = line.replace(defining, " ", 1) if defining else line
    if not language.default:
        return names(line)
    return names(line).union(f"*{ending}" for ending in re.findall(r"(?<=[\w%=])\.\w+\b", line))
