"""Bring what was observed in the folder together with what recorded steps are known to have done.

A commit holds an agent's hunks along with other people's. Only those that no earlier step explains become its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from graphmem.effects.diffs import diff_blocks
from graphmem.effects.words import split_lines
from graphmem.model.effect import Copy, Delete, ObservedChange, ObservedText, Saw
from graphmem.world import edits, files
from graphmem.world.authorship import ClaimedHunk, could_be_a_formatters, split_by_author
from graphmem.world.file_text import FileText, Hunk, Line, after_read, rewritten
from graphmem.world.state import How, Resource
from graphmem.world.storage import PastChange
from graphmem.world.tracker import Tracker

FROM_ELSEWHERE = "from elsewhere"  # ends the note of a change that git only brought into the folder
MODE_NOTES = {"+x": "made executable", "-x": "no longer executable"}
_MOST_CHANGES = 200  # the latest of a file, among which a hunk's author is looked for
_MOST_FITTED = 200  # hunks of one file; beyond that they wait for the next look to be placed
_DISTINCT = 3  # so many lines in a row are not in a file twice by chance
_MOST_ORIGINS = 6


def apply(tracker: Tracker, operation: ObservedChange | ObservedText, name: Callable[[str], str]) -> None:
    """Carry out one observation. `name` gives the resource's name for a path."""
    resource = tracker.resource(name(operation.path))
    if isinstance(operation, ObservedText):
        _show_text(tracker, resource, split_lines(operation.text))
        return
    past = tracker.store.past_changes(resource.key, _MOST_CHANGES)
    if operation.renamed_from:
        source = tracker.resource(name(operation.renamed_from))
        past = sorted(past + tracker.store.past_changes(source.key, _MOST_CHANGES))
        if not source.deleted:
            files.copy(tracker, Copy(source.name, resource.name, move=True))
            resource.pending = None
    if operation.how != "deleted":
        _change(tracker, resource, operation, past)
    elif not resource.deleted:
        files.delete(tracker, Delete(resource.name))
    if operation.is_committed:  # so `git stash` and `git checkout .` leave it alone
        working = tracker.world.git.working
        while working and working[-1].state > tracker.step:
            working.pop()


def hunks_of(diff: str) -> list[Hunk]:
    """Return the hunks of a unified diff, without their context."""
    return [
        hunk._replace(line=block.new_start + (hunk.line or 1))
        for block in diff_blocks(diff)
        for hunk in rewritten(list(map(Line, block.old)), list(map(Line, block.new)), None)[1]
    ]


def unexplained(hunks: Sequence[Hunk], past: Sequence[PastChange]) -> list[Hunk]:
    """Return the parts of the hunks that none of the earlier changes made."""
    claims = [ClaimedHunk(str(change.state), hunk) for change in past for hunk in change.hunks]
    found = []
    for hunk, parts in zip(hunks, split_by_author(hunks, claims), strict=True):
        old = new = 0
        for author, removed, added in parts:
            if author is None:
                lines = hunk.removed[old : old + removed], hunk.added[new : new + added]
                found.append(Hunk((hunk.line or 1) + new, *lines, hunk.added[new - 1] if new else hunk.above))
            old, new = old + removed, new + added
    return found


def _change(tracker: Tracker, resource: Resource, change: ObservedChange, past: list[PastChange]) -> None:
    authorless = [earlier for earlier in past if earlier.how == "outside" or earlier.note.endswith(FROM_ELSEWHERE)]
    authored = [earlier for earlier in past if earlier not in authorless]
    hunks = unexplained(hunks_of(change.diff), authored)
    if resource.pending and resource.pending.state in {earlier.state for earlier in authorless}:
        resource.pending = None
    if resource.pending and hunks:  # a step rewrote the file without showing how
        only_layout = resource.pending.how == "formatted"
        theirs = [hunk for hunk in hunks if not only_layout or could_be_a_formatters(hunk, hunks)]
        if theirs:
            state = tracker.store.new_key()
            tracker.discover(resource, state, _with_hunks(tracker.file_text(resource), theirs, state), theirs)
            hunks = [hunk for hunk in hunks if hunk not in theirs]
    note = change.note or MODE_NOTES.get(change.mode, "")
    is_new = change.how == "created" and not authored
    is_opaque = bool(note) and not (authored and not authored[-1].is_observed and not authored[-1].hunks)
    if not (hunks or is_new or is_opaque):
        return
    state, before = tracker.store.new_key(), FileText(whole=True) if is_new else tracker.file_text(resource)
    how: How = "created" if is_new else "attributes" if change.mode and not (hunks or change.note) else "edited"
    text = FileText() if change.note else _with_hunks(before, hunks, state)
    taken_over = [earlier.state for earlier in authorless if not unexplained(earlier.hunks, [_as_past(hunks)])]
    tracker.change(resource, state, text, hunks, how, note, undoes=taken_over)


def _as_past(hunks: list[Hunk]) -> PastChange:
    return PastChange(0, "edited", "", hunks, is_observed=True)


def _with_hunks(text: FileText, hunks: list[Hunk], state: int) -> FileText:
    """Apply the hunks that fit what is known of the file. The lines of the others are kept without a place."""
    known, unplaced = set(text.texts()), list[Hunk]()
    for number, hunk in enumerate(hunks):
        is_anchored = hunk.removed or (hunk.above in known if hunk.line != 1 else text.whole)
        is_there = hunk.added and not hunk.removed and _is_already_in(hunk, text.texts())
        may_fit = is_anchored and not is_there and number < _MOST_FITTED
        text, done = edits.redo(text, [hunk], state) if may_fit else (text, [])
        known.update(hunk.added)
        if not done:
            unplaced.append(hunk)
    loose = [Line(line, (state,)) for hunk in unplaced for line in hunk.added]
    return FileText(text.lines, [*text.loose, *loose], text.whole and not unplaced)


def _show_text(tracker: Tracker, resource: Resource, texts: list[str]) -> None:
    """Give a file its real text, in which each line keeps the changes that wrote it."""
    known, numbered = tracker.file_text(resource), dict(enumerate(texts, 1))
    if known.whole and not resource.deleted:
        if known.texts() != texts:
            files.see(tracker, Saw(resource.name, numbered, whole=True))  # which notes the difference as a change
        return
    past = tracker.store.past_changes(resource.key, _MOST_CHANGES)
    exact = {change.state for change in past if any(hunk.line for hunk in change.hunks)}
    fragments = [line for line in known.loose if exact.isdisjoint(line.origins[-1:])]
    lines = after_read(FileText(known.lines, fragments), numbered, [], whole=True).lines
    tracker.show(resource, FileText(_blamed(lines, [change for change in past if change.state in exact]), whole=True))
    resource.deleted = False


def _blamed(lines: list[Line], past: list[PastChange]) -> list[Line]:
    """Add each change to the origins of the lines that show its hunks."""
    texts, lines, places = [line.text or "" for line in lines], list(lines), defaultdict(list)
    for index, text in enumerate(texts):
        places[text].append(index)
    for change in past:
        for hunk in change.hunks:
            for index in _lines_showing(hunk, texts, places) if hunk.added and not hunk.guessed else ():
                origins = sorted({*lines[index].origins, change.state})
                lines[index] = Line(texts[index], tuple(origins[-_MOST_ORIGINS:]))
    return lines


def _lines_showing(hunk: Hunk, texts: list[str], places: dict[str, list[int]]) -> Iterator[int]:
    size = len(hunk.added)
    starts = [at for at in places[hunk.added[0]] if texts[at : at + size] == hunk.added]
    if len(starts) > 1 and size < _DISTINCT:
        starts = [at for at in starts if at and texts[at - 1] == hunk.above] or starts
    if starts:
        start = min(starts, key=lambda at: abs(at + 1 - (hunk.line or 0)))
        yield from range(start, start + size)
    else:  # later changes cut into it
        yield from (places[text][0] for text in hunk.added if len(places[text]) == 1)


def _is_already_in(hunk: Hunk, texts: list[str]) -> bool:
    wanted = [hunk.above, *hunk.added]
    return any(text == hunk.above and texts[at : at + len(wanted)] == wanted for at, text in enumerate(texts))
