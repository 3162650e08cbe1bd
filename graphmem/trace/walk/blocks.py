"""Divide a file into blocks: by its syntax tree if the whole file is known, and otherwise by patterns."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby, pairwise
from operator import is_
from typing import NamedTuple, cast

from graphmem.effects.code.outline import Block, Outline, outline
from graphmem.effects.code.symbols import SourceFile
from graphmem.effects.rules import Language, Patterns, first_match, found_in, matches_whole
from graphmem.effects.words import LONGEST_LINE

_GAP = "…"  # stands at the left margin where lines were never shown, and so ends every block before it


class _Span(NamedTuple):
    first: int
    last: int
    heading: int
    title: str
    entry: bool
    branch: bool = False


def outline_of_fragments(lines: Sequence[str | None], language: Language, branches: Patterns) -> Outline:
    """Return the blocks of a text in which unknown lines are None. No block of code runs on across such a gap."""
    # A read near the end of a long file leaves a wide gap. Only its first and last lines are outlined.
    places, texts, place = list[int](), list[str](), 0
    for is_gap, run in groupby(lines, key=partial(is_, None)):
        found = list(run)
        if is_gap:
            places += dict.fromkeys([place, place + len(found) - 1])
            follows_a_line = lines[place - 1] is not None
            texts += [_GAP if follows_a_line and not language.data else "", ""][: len(found)]
        else:
            places += range(place, place + len(found))
            texts += cast(list[str], found)
        place += len(found)
    short = outline(texts, language, branches)
    if len(places) == len(lines):
        return short
    for block in short.blocks:
        block.start, block.lines = places[block.start], [places[line] for line in block.lines]
    block_of: list[int] = []
    for index, (first, following) in zip(short.block_of, pairwise([*places, len(lines)]), strict=True):
        block_of += [index] * (following - first)
    return Outline(short.blocks, block_of)


def outline_of_source(lines: Sequence[str], source: SourceFile, language: Language, branches: Patterns) -> Outline:
    """Return the blocks of a parsed file: its definitions, and the arms of switches that a command line may pick."""
    blocks, block_of = [Block("", None, 0)], [0] * len(lines)
    spans = [*_definitions(lines, source, language), *_patterned(lines, language, branches)]
    distinct = {span.heading: span for span in reversed(spans)}
    for span in sorted(distinct.values(), key=lambda span: (span.first, -span.last)):
        parent = block_of[span.first]
        blocks[parent].children.append(len(blocks))
        for index in range(span.first, min(span.last + 1, len(lines))):
            if block_of[index] == parent:
                block_of[index] = len(blocks)
        blocks.append(Block(span.title, parent, span.heading, span.entry, span.branch))
    for index, line in enumerate(lines):
        if line.strip():
            blocks[block_of[index]].lines.append(index)
    return Outline(blocks, block_of)


def _definitions(lines: Sequence[str], source: SourceFile, language: Language) -> list[_Span]:
    spans = []
    for found in source.definitions:
        first, last = found.first_line - 1, min(found.last_line, len(lines)) - 1
        heading = next((index for index in range(first, last + 1) if found.name in lines[index]), first)
        is_marked = any(first_match(language.entry_after, line) for line in lines[max(first - 1, 0) : heading])
        is_entry = found.kind in ("test", "module") or is_marked or matches_whole(language.entries, found.name)
        if not first_match(language.imports, lines[heading]) or found.kind != "variable":
            spans.append(_Span(first, last, heading, found.name, is_entry))
    return spans


def _patterned(lines: Sequence[str], language: Language, branches: Patterns) -> list[_Span]:
    """Return the arms of switches, and the tests that are titled in words. The grammars' queries find neither."""
    if not found_in(language.tests + branches, {line[:LONGEST_LINE] for line in lines}):
        return []
    found = outline(lines, language.replace(defines=(), sections=()), branches)
    blocks = (block for block in found.blocks[1:] if block.lines)
    return [
        _Span(block.start, block.lines[-1], block.start, block.title, block.entry, block.branch) for block in blocks
    ]
