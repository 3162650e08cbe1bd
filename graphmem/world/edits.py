"""Apply an edit to the known text of a file, however little of it is known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import regex

from graphmem.effects.shell import sed
from graphmem.effects.words import split_lines
from graphmem.model.effect import Replace, Sed, Write
from graphmem.world.file_text import FileText, Hunk, Line, rewritten

Edited = tuple[FileText, list[Hunk]]
_UNKNOWN = "\0"  # stands for a line that was never shown, while lines are joined
_MOST_GROWTH = 1_000_000  # characters; replacements that feed each other double a text
_FURTHEST_LINE = 100_000


def write(file_text: FileText, edit: Write, author: int) -> Edited:
    new = _lines(edit.text)
    if edit.after_line is None:
        return replaced_by(file_text, FileText(new, whole=True), author)
    if edit.after_line >= 0:
        old = _padded(file_text, edit.after_line)
        return _placed(replace(file_text, lines=old), [*old[: edit.after_line], *new, *old[edit.after_line :]], author)
    return (
        _placed(file_text, [*file_text.lines, *new], author)
        if file_text.whole
        else _loose(file_text, [*file_text.loose, *new], author)
    )


def replaced_by(file_text: FileText, new: FileText, author: int | None) -> Edited:
    """Replace the whole text. New lines that come with origins of their own keep them."""
    old = [line for line in file_text.everything() if line.text is not None or not new.whole]
    lines, hunks = rewritten(old, new.everything(), author)
    return FileText(lines[: len(new.lines)], lines[len(new.lines) :], new.whole), hunks


def substitute(file_text: FileText, edit: Replace, author: int) -> Edited:
    old, new = edit.old.replace("\r\n", "\n"), edit.new.replace("\r\n", "\n")

    def change(texts: sed.Lines) -> sed.Lines:
        text = "".join(f"{_UNKNOWN if line is None else line}\n" for line in texts)
        try:
            if edit.regex:
                text = regex.sub(old, new, text, flags=regex.M, timeout=sed.PATIENCE)
            elif not edit.every or text.count(old) * len(new) < _MOST_GROWTH:
                text = text.replace(old, new, -1 if edit.every else 1)
        except (regex.error, TimeoutError, IndexError):
            return texts
        if len(text) > _MOST_GROWTH + sum(len(line or "") + 1 for line in texts):
            return texts
        return [None if line == _UNKNOWN else line for line in split_lines(text)]

    if edited := _wherever_known(file_text, change, author):
        return edited
    return (file_text, []) if file_text.whole and not edit.matched else _unseen(file_text, [(old, new)], author)


def stream_edit(file_text: FileText, edit: Sed, author: int, guess: bool) -> Edited:
    """Run a sed program, or raise `sed.Unsupported`. With `guess`, assume that it matched lines that are not known."""
    program = sed.parse(edit.program, edit.dialect)
    numbers = [int(address) for step in program for address in (step.first, step.last) if address and address.isdigit()]
    file_text = replace(file_text, lines=_padded(file_text, max(numbers, default=0)))

    def change(texts: sed.Lines) -> sed.Lines:
        return sed.run(sed.parse(edit.program, edit.dialect), texts, edit.dialect)

    if edited := _wherever_known(file_text, change, author, loose_too=not numbers):
        return edited
    return _unseen(file_text, sed.as_written(program), author) if guess and not file_text.whole else (file_text, [])


def redo(file_text: FileText, hunks: Sequence[Hunk], author: int, first_author: int | None = None) -> Edited:
    """Apply hunks again where they fit, as git does. The lines that they add count as `first_author`'s too."""
    done: list[Hunk] = []
    origins = () if first_author is None else (first_author,)
    file_text = FileText(list(file_text.lines), list(file_text.loose), file_text.whole)
    parts = [(lines, [line.text or "" for line in lines]) for lines in (file_text.lines, file_text.loose)]
    last = 0
    for hunk in hunks:
        for lines, texts in parts:
            if not hunk.guessed and (start := _find(texts, hunk, last)) is not None:
                last, span = start, slice(start, start + len(hunk.removed))
                lines[span], made = rewritten(lines[span], [Line(text, origins) for text in hunk.added], author)
                texts[span] = hunk.added
                for part in made:
                    at = start + (part.line or 1) - 1
                    done.append(
                        part._replace(line=at + 1 if lines is file_text.lines else None, above=_above(texts, at))
                    )
                break
    return file_text, done


def inverse(hunks: Sequence[Hunk]) -> list[Hunk]:
    return [hunk._replace(removed=hunk.added, added=hunk.removed) for hunk in reversed(hunks)]


def _find(texts: list[str], hunk: Hunk, last: int) -> int | None:
    """Return where the hunk fits best: below the line that it was below, then nearest to its old place or the `last`
    hunk."""
    if not hunk.removed and hunk.line is None:
        return len(texts)
    if hunk.removed and hunk.removed[0] not in texts:
        return None
    expected, nearest = min(hunk.line - 1 if hunk.line else last, len(texts)), None
    has_anchor = not hunk.above or hunk.above in texts
    for at in _outwards(expected, len(texts)):
        is_anchored = _above(texts, at) == hunk.above
        if (is_anchored or nearest is None) and texts[at : at + len(hunk.removed)] == hunk.removed:
            if is_anchored or not has_anchor:
                return at
            nearest = at
    return nearest


def _outwards(start: int, last: int) -> Iterator[int]:
    """
    >>> list(_outwards(1, 4))
    [1, 0, 2, 3, 4]
    """
    pairs = zip_longest(range(start, last + 1), range(start - 1, -1, -1))
    return (at for at in chain.from_iterable(pairs) if at is not None)


def _above(texts: list[str], at: int) -> str:
    return texts[at - 1] if at else ""


def _wherever_known(
    file_text: FileText, change: Callable[[sed.Lines], sed.Lines], author: int, loose_too: bool = True
) -> Edited | None:
    parts = [(file_text.lines, _placed), (file_text.loose, _loose)]
    for lines, apply in parts if loose_too else parts[:1]:
        texts = [line.text for line in lines]
        if (changed := change(texts)) != texts:
            return apply(file_text, [Line(text) for text in changed], author)
    return None


def _unseen(file_text: FileText, pairs: list[tuple[str, str]], author: int) -> Edited:
    """Apply an edit to text that no step has shown. Its new lines are kept without a place."""
    hunks = []
    for old, new in pairs:
        lines, made = rewritten(_lines(old), _lines(new), author)
        file_text = FileText(file_text.lines, [*file_text.loose, *lines], whole=False)
        hunks += [hunk._replace(line=None) for hunk in made]
    return file_text, hunks


def _placed(file_text: FileText, new: Sequence[Line], author: int | None) -> Edited:
    lines, hunks = rewritten(file_text.lines, new, author)
    return replace(file_text, lines=lines), hunks


def _loose(file_text: FileText, new: Sequence[Line], author: int | None) -> Edited:
    loose, hunks = rewritten(file_text.loose, new, author)
    return replace(file_text, loose=loose), [hunk._replace(line=None) for hunk in hunks]


def _lines(text: str) -> list[Line]:
    return [Line(line) for line in split_lines(text)]


def _padded(file_text: FileText, length: int) -> list[Line]:
    missing = 0 if file_text.whole else min(length, _FURTHEST_LINE) - len(file_text.lines)
    return [*file_text.lines, *[Line(None)] * missing]
