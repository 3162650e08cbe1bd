"""A three-way merge by lines and then by words. Unlike git's, it lets neighbouring lines differ."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import bytes_of, is_text

_WORD = re.compile(r"\w+(?:\.\d+)*|\s+|.", re.DOTALL)
_MOST_WORDS = 5000


class _Edit(NamedTuple):
    start: int
    end: int
    new: list[str]
    is_ours: bool


def apply_change(
    current: Content | None, source: Content | None, target: Content | None
) -> tuple[Content | None, bool]:
    r"""Apply to `current` the change from `source` to `target`, and tell whether all of it fitted.

    Where `current` has changed the same words, they stay as they are.

    >>> def text(data): return Content("100644", data)
    >>> apply_change(text(b"f(6, 2)\nnew\n"), text(b"f(6, 1)\n"), text(b"f(24, 1)\n"))
    (Content(mode='100644', data=b'f(24, 2)\nnew\n'), True)
    >>> apply_change(text(b"f(7)\n"), text(b"f(6)\n"), text(b"f(24)\n"))
    (Content(mode='100644', data=b'f(7)\n'), False)
    """
    if current in (source, target):
        return target, True
    if current is None:
        return None, True
    if source is None or target is None:
        return current, False
    mode = target.mode if source.mode != target.mode else current.mode
    if source.data == target.data or current.data == source.data:
        return Content(mode, current.data if source.data == target.data else target.data), True
    if any(side.mode == LINK or not is_text(side.data) for side in (current, source, target)):
        return current, False
    lines, fits = _merged(lines_of(source), lines_of(target), lines_of(current), by_line=True)
    return Content(mode, bytes_of("".join(lines))), fits


def _merged(base: list[str], ours: list[str], theirs: list[str], by_line: bool) -> tuple[list[str], bool]:
    same = sum(1 for _ in takewhile(lambda lines: len(set(lines)) == 1, zip(base, ours, theirs, strict=False)))
    if by_line and same:  # comparing is slow, so a common start is left out
        merged, fits = _merged(base[same:], ours[same:], theirs[same:], by_line)
        return base[:same] + merged, fits
    edits = sorted(_edits(base, ours, True) + _edits(base, theirs, False), key=lambda edit: edit[:2])
    merged, done, fits = list[str](), 0, True
    for group in _overlapping(edits):
        start, end = group[0].start, max(edit.end for edit in group)
        mine, other = (_applied(base, start, end, [e for e in group if e.is_ours == side]) for side in (True, False))
        part = other if mine == base[start:end] else mine
        if base[start:end] not in (mine, other) and mine != other:
            words = [_WORD.findall("".join(side)) for side in (base[start:end], mine, other)]
            if by_line and max(map(len, words)) <= _MOST_WORDS:
                part, fitted = _merged(words[0], words[1], words[2], by_line=False)
                fits &= fitted
            else:
                part, fits = other, False
        merged += [*base[done:start], *part]
        done = end
    return merged + base[done:], fits


def _edits(base: list[str], other: list[str], is_ours: bool) -> list[_Edit]:
    opcodes = SequenceMatcher(None, base, other, autojunk=len(base) > _MOST_WORDS).get_opcodes()
    return [_Edit(start, end, other[a:b], is_ours) for tag, start, end, a, b in opcodes if tag != "equal"]


def _overlapping(edits: list[_Edit]) -> list[list[_Edit]]:
    """Group the edits that overlap. Two insertions at one place overlap only if they are the same."""
    groups: list[list[_Edit]] = []
    for edit in edits:
        if groups and any(edit.start < other.end or edit[:3] == other[:3] for other in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _applied(base: list[str], start: int, end: int, edits: list[_Edit]) -> list[str]:
    result = []
    for edit in edits:
        result += [*base[start : edit.start], *edit.new]
        start = edit.end
    return result + base[start:end]
