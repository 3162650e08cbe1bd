"""A file's text as far as steps have shown it, with the changes that wrote each line."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from graphmem.effects.words import tokens

_MOST_ORIGINS = 6
_SHORTEST_FRAGMENT = 4  # shorter fragments match anywhere
_MOST_COMPARED = 50  # replaced lines among which a ancestor is looked for
_MOST_PAIRS = 4_000_000  # of an old and a new line, in one comparison
_ALIKE = 0.5  # the share of its tokens that an altered line keeps


class Line(NamedTuple):
    text: str | None  # None if no step has shown it
    origins: tuple[int, ...] = ()  # the states that wrote it or its ancestors, oldest first


class Hunk(NamedTuple):
    line: int | None  # where it starts in the new text, if that is known
    removed: list[str]
    added: list[str]
    above: str = ""  # the line before it, to find the place again
    guessed: bool = False  # `added` is the script that made the change, which itself was never shown


@dataclass(frozen=True)
class FileText:
    lines: list[Line] = field(default_factory=list)
    loose: list[Line] = field(default_factory=list)  # known to be in the file, but not where
    whole: bool = False

    def everything(self) -> list[Line]:
        return [*self.lines, *self.loose]

    def texts(self) -> list[str]:
        return _texts(self.everything())

    def origins(self) -> set[int]:
        return {origin for line in self.everything() if line.origins for origin in line.origins}


def rewritten(old: Sequence[Line], new: Sequence[Line], author: int | None) -> tuple[list[Line], list[Hunk]]:
    """Return the new lines with their origins, and the differences. A line that was only altered keeps its history.

    >>> lines, hunks = rewritten([Line("size = 2", (1,))], [Line("size = 3")], author=7)
    >>> lines, hunks[0].removed
    ([Line(text='size = 3', origins=(1, 7))], ['size = 2'])
    """
    lines, hunks = list[Line](), []
    for same, gone, come in _compare(old, new):
        if same:
            lines += gone
            continue
        above = (lines[-1].text or "") if lines else ""
        hunks.append(Hunk(len(lines) + 1, _texts(gone), _texts(come), above))
        inherited = _inheritance(gone if come else ())
        for line in come:
            history = line.origins or inherited(line)
            if author is not None:
                history += (author,)
            lines.append(Line(line.text, history[-_MOST_ORIGINS:]))
    return lines, hunks


def after_read(file_text: FileText, numbered: dict[int, str], unplaced: list[str], whole: bool) -> FileText:
    """Return the text after a read. The lines that were already known keep their origins."""
    if not (file_text.loose or unplaced or (whole and len(numbered) != len(file_text.lines))) and _is_known(
        file_text, numbered
    ):
        return FileText(file_text.lines, [], file_text.whole or whole)
    shown = _recognised(file_text, numbered)
    lines = [] if whole else list(file_text.lines)
    lines += [Line(None)] * (max(numbered, default=0) - len(lines))
    stripped = ((line, (line.text or "").strip()) for line in file_text.loose if line.origins)
    fragments = [(line, text) for line, text in stripped if len(text) >= _SHORTEST_FRAGMENT]
    found = set()
    for number, line in zip(sorted(numbered), shown, strict=True):
        if fragments and (within := [part for part, text in fragments if text in (line.text or "")]):
            found.update(within)
            line = Line(line.text, line.origins or within[0].origins)
        lines[number - 1] = line
    if whole:
        return FileText(lines, [], True)
    known = set(numbered.values())
    loose = [line for line in file_text.loose if line not in found and line.text not in known]
    known.update(_texts([*lines, *loose]) if unplaced else ())
    still_whole = file_text.whole and _is_known(file_text, numbered)
    extra = [] if still_whole else [Line(text) for text in unplaced if text not in known]
    return FileText(lines, [*loose, *extra], still_whole)


def _recognised(file_text: FileText, numbered: dict[int, str]) -> list[Line]:
    """Return the lines that a read showed, with their origins: by place if none has moved, else by comparing."""
    numbers = sorted(numbered)
    if _is_known(file_text, numbered):
        return [file_text.lines[number - 1] for number in numbers]
    known, shown = [line for line in file_text.lines if line.text is not None], [Line(numbered[at]) for at in numbers]
    return rewritten(known, shown, None)[0] if any(line.origins for line in known) else shown


def _is_known(file_text: FileText, numbered: dict[int, str]) -> bool:
    lines, length = file_text.lines, len(file_text.lines)
    return all(0 < number <= length and lines[number - 1].text == text for number, text in numbered.items())


def _texts(lines: Sequence[Line]) -> list[str]:
    return [line.text or "" for line in lines]


def _compare(old: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[bool, Sequence[Line], Sequence[Line]]]:
    """Yield runs of (are they equal, old lines, new lines). The shared ends are set aside first, for speed."""
    start, end, shortest = 0, 0, min(len(old), len(new))
    while start < shortest and old[start].text == new[start].text:
        start += 1
    while end < shortest - start and old[-1 - end].text == new[-1 - end].text:
        end += 1
    yield True, old[:start], ()
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    if len(before) * len(after) > _MOST_PAIRS and (middle := _shared_middle(before, after)):
        yield from _compare(before[: middle[0]], after[: middle[1]])  # difflib is quadratic at best
        yield from _compare(before[middle[0] :], after[middle[1] :])
    else:
        matcher = SequenceMatcher(None, [line.text for line in before], [line.text for line in after])
        for tag, first, last, new_first, new_last in matcher.get_opcodes():
            yield tag == "equal", before[first:last], after[new_first:new_last]
    yield True, old[len(old) - end :], ()


def _shared_middle(old: Sequence[Line], new: Sequence[Line]) -> tuple[int, int] | None:
    """Return where to cut two texts so that their halves correspond: at a line that each has once, else at their
    middles."""
    counts, places = Counter(line.text for line in (*old, *new)), {line.text: at for at, line in enumerate(new)}
    if not (shared := [(at, line.text) for at, line in enumerate(old) if line.text in places]):
        return None
    unique = [(at, places[text]) for at, text in shared if counts[text] == 2]
    return unique[len(unique) // 2] if unique else (len(old) // 2, len(new) // 2)


def _inheritance(replaced: Sequence[Line]) -> Callable[[Line], tuple[int, ...]]:
    """Return a function that gives a new line the origins of the most similar replaced line, if any is like it."""
    authored = list(islice((line for line in replaced if line.origins), _MOST_COMPARED))
    if not authored:
        return lambda line: ()
    ancestors, rivals = [(_tokens(line), line) for line in authored], list(map(_tokens, replaced[:_MOST_COMPARED]))

    def inherited(line: Line) -> tuple[int, ...]:
        own = _tokens(line)

        def likeness(theirs: set[str]) -> float:
            return len(own & theirs) / max(len(own), len(theirs), 1)

        best, ancestor = max(((likeness(theirs), other) for theirs, other in ancestors), key=lambda pair: pair[0])
        return ancestor.origins if best >= _ALIKE and best >= max(map(likeness, rivals)) else ()

    return inherited


def _tokens(line: Line) -> set[str]:
    return set(tokens(line.text or ""))
