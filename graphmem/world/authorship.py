"""Split the hunks of a real diff among the recorded steps that wrote them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from graphmem.world.file_text import Hunk

_SHORTEST_FRAGMENT = 4  # characters; a shorter one is in any line
_DISTINCT = 3  # lines; a claim with fewer may fit in many places, so it must also follow the same line
_WORD = re.compile(r"\w+")
_REMOVED, _ADDED = 0, 1


class ClaimedHunk(NamedTuple):
    """A hunk that a step is recorded as making. Where its line is unknown, it may begin and end inside a line."""

    author: str
    hunk: Hunk


class HunkPart(NamedTuple):
    """Consecutive lines of a hunk that have one author, or none who is known."""

    author: str | None
    removed: int
    added: int


_Sides = tuple[list[str], list[str]]
_Authors = tuple[list[str | None], list[str | None]]
_Overwritten = tuple[dict[str, str], dict[str, str]]  # the lines that later claims put back, and took out, with whose


def split_by_author(hunks: Sequence[Hunk], claims: Sequence[ClaimedHunk]) -> list[list[HunkPart]]:
    """Return the parts of each of a file's hunks. The claims come oldest first, and the latest to fit a line has it.

    >>> hunk = Hunk(1, ["rate = 2", "cap = 5"], ["rate = 3", "cap = 9"])
    >>> split_by_author([hunk], [ClaimedHunk("a", Hunk(None, ["cap = 5"], ["cap = 9"]))])
    [[HunkPart(author=None, removed=1, added=1), HunkPart(author='a', removed=1, added=1)]]
    """
    sides = [_sides(hunk) for hunk in hunks]
    authors: list[_Authors] = [([None] * len(removed), [None] * len(added)) for removed, added in sides]
    overwritten: _Overwritten = {}, {}
    replacers = set[str]()
    for author, claimed in reversed(claims):
        if claimed.guessed:
            continue
        removed, added = own = _as_whole_lines(_sides(claimed), sides) if claimed.line is None else _sides(claimed)
        if (place := _best_fit(own, claimed.above, hunks, sides, authors, overwritten)) is not None:
            _take(author, own, place, sides, authors)
            if removed:
                replacers.add(author)
        elif heir := next((overwritten[_ADDED][line] for line in added if line in overwritten[_ADDED]), None):
            for place, (_, owners) in enumerate(authors):  # a later edit replaced its lines, and stands for both
                if heir in owners:
                    _take(heir, (removed, []), place, sides[: place + 1], authors)
        overwritten[_REMOVED].update(dict.fromkeys(set(added) - set(removed), author))
        overwritten[_ADDED].update(dict.fromkeys(set(removed) - set(added), author))
    return [list(_parts(lines, owners, replacers)) for lines, owners in zip(sides, authors, strict=True)]


def could_be_a_formatters(hunk: Hunk, hunks: Sequence[Hunk]) -> bool:
    """Report whether a hunk adds only words that the file's hunks removed: a formatter moves and drops, and no more."""
    had = set(_WORD.findall("\n".join(line for other in hunks for line in other.removed)))
    return had.issuperset(_WORD.findall("\n".join(hunk.added)))


def _sides(hunk: Hunk) -> _Sides:
    return [line.rstrip() for line in hunk.removed], [line.rstrip() for line in hunk.added]


def _as_whole_lines(claim: _Sides, hunks: list[_Sides]) -> _Sides:
    """Widen the ends of an edit that quoted parts of lines to the lines of the diff that hold them."""
    removed, added = claim
    if len(removed) == len(added) == 1 and removed[0]:
        for old_lines, new_lines in hunks:
            for line in old_lines:
                if removed[0] in line and (edited := line.replace(removed[0], added[0])) in new_lines:
                    return [line], [edited]
    widened = list(removed), list(added)
    for side, lines in enumerate(widened):
        real = [line for hunk in hunks for line in hunk[side]]
        for end in (0, -1) if lines else ():
            if lines[end] not in real and len(lines[end].strip()) >= _SHORTEST_FRAGMENT:
                lines[end] = next((line for line in real if lines[end] in line), lines[end])
    return widened


def _best_fit(
    claim: _Sides,
    above: str,
    hunks: Sequence[Hunk],
    sides: list[_Sides],
    authors: list[_Authors],
    overwritten: _Overwritten,
) -> int | None:
    """Return the hunk that shows most of the claim, unless the diff as a whole shows too little of it."""
    wanted = [set(lines) for lines in claim]
    side = _ADDED if any(wanted[_ADDED] - wanted[_REMOVED]) or not claim[_REMOVED] else _REMOVED
    telling = wanted[side] - wanted[1 - side] or wanted[side]
    surviving = telling - overwritten[side].keys()
    is_slight = len(telling) < _DISTINCT
    shown, fits = set[str](), []
    for place, (lines, owners) in enumerate(zip(sides, authors, strict=True)):
        free = {line for line, owner in zip(lines[side], owners[side], strict=True) if owner is None} & surviving
        if not free:
            continue
        nearby = [hunks[place].above.rstrip(), *lines[_REMOVED], *lines[_ADDED]]
        is_in_place = any(line.endswith(above.rstrip()) for line in nearby)
        if is_in_place or not is_slight:
            shown |= free
            fits.append((_weight(free), _weight(wanted[1 - side].intersection(lines[1 - side])), is_in_place, -place))
    return -max(fits)[-1] if fits and 2 * _weight(shown) >= _weight(surviving) else None


def _weight(lines: set[str]) -> int:
    return sum(len(line.strip()) + 1 for line in lines)


def _take(author: str, claim: _Sides, best: int, sides: list[_Sides], authors: list[_Authors]) -> None:
    """Give the author each of its lines once: in the best hunk, then in its neighbours, where a diff may cut it."""
    for side in (_REMOVED, _ADDED):
        left = Counter(claim[side])
        for place in (best, *(other for other in (best + 1, best - 1) if 0 <= other < len(sides))):
            for index, line in enumerate(sides[place][side]):
                if left[line] and authors[place][side][index] is None and (place == best or _has_words(line)):
                    left[line] -= 1
                    authors[place][side][index] = author


def _has_words(line: str) -> bool:
    return any(character.isalnum() for character in line)


def _parts(lines: _Sides, authors: _Authors, replacers: set[str]) -> Iterator[HunkPart]:
    """Pair the runs of removed lines with the runs of added lines that replace them."""
    removed, added = (_runs(lines[side], authors[side]) for side in (_REMOVED, _ADDED))
    matcher = SequenceMatcher(None, [author for author, _ in removed], [author for author, _ in added], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        for old, new in zip_longest(removed[start:end], added[new_start:new_end]):
            if old and new and (old[0] == new[0] or (old[0] is None and new[0] in replacers)):
                yield HunkPart(new[0], old[1], new[1])
                continue
            if old:
                yield HunkPart(old[0], old[1], 0)
            if new:
                yield HunkPart(new[0], 0, new[1])


def _runs(lines: list[str], authors: list[str | None]) -> list[tuple[str | None, int]]:
    """Return each author's run of lines with its length. Blank lines and lone brackets go with their neighbours."""
    worded = [author for line, author in zip(lines, authors, strict=True) if _has_words(line)]
    last, settled = next(iter(worded or authors), None), []
    for line, author in zip(lines, authors, strict=True):
        last = author if _has_words(line) or (author and author in worded) else last
        settled.append(last)
    return [(author, len(list(run))) for author, run in groupby(settled)]
