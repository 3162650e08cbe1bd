"""Correct the changes inferred from a step by the exact diffs of a watched folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile

from graphmem.effects import paths
from graphmem.effects.diffs import diff_blocks
from graphmem.effects.rules import first_match
from graphmem.effects.watched import patterns
from graphmem.errors import tolerated
from graphmem.model.effect import BY_A_PROGRAM, Effects, Found, Git
from graphmem.world.file_text import FileText, Hunk, Line, after_read, rewritten
from graphmem.world.observed import FROM_ELSEWHERE, MODE_NOTES, hunks_of, unexplained
from graphmem.world.state import How, Resource
from graphmem.world.tracker import Tracker

_FETCHING = ("pull", "merge", "rebase")
_MOST_CHANGES = 50


@contextmanager
def corrected(tracker: Tracker, step: str, effects: Effects, name: Callable[[str], str]) -> Iterator[None]:
    """Carry out the step's operations inside this block. `name` gives the resource's name for a path."""
    pending = []
    only_fetches = any(isinstance(done, Git) and done.action in _FETCHING for done in effects.operations)
    if effects.watched and not tracker.world.recent.root:
        tracker.world.recent.root = effects.watched  # for sessions that do not say where they ran
    for found in effects.found:
        with tolerated(step):
            resource = tracker.resource(name(paths.resolve(effects.watched, found.path)))
            is_others = found.by in ("earlier", "outside") or only_fetches
            if is_others and _was_observed(tracker, resource, found):
                continue
            _show_old_lines(tracker, resource, found)
            if found.by in ("earlier", "outside"):
                _from_outside(tracker, resource, found)
            else:
                pending.append((resource, found, tracker.file_text(resource)))
    yield
    for resource, found, before in pending:
        with tolerated(step):
            _correct(tracker, resource, found, before, effects.activity == "change", only_fetches)


def _was_observed(tracker: Tracker, resource: Resource, found: Found) -> bool:
    """Report whether the file's latest changes are commits or edits by hand that account for all of the diff."""
    past = tracker.store.past_changes(resource.key, _MOST_CHANGES)
    observed = list(takewhile(lambda change: change.is_observed, reversed(past)))[::-1]
    if not observed or resource.deleted != (found.how == "deleted"):
        return False
    return not unexplained(hunks_of(found.diff), observed)


def _show_old_lines(tracker: Tracker, resource: Resource, found: Found) -> None:
    """Record the lines that a diff shows from before the change, which no step may have read."""
    shown = {block.start + at: text for block in diff_blocks(found.diff) for at, text in enumerate(block.old, 1)}
    if shown:
        tracker.show(resource, after_read(tracker.file_text(resource), shown, [], whole=False))


def _from_outside(tracker: Tracker, resource: Resource, found: Found) -> None:
    state = tracker.store.new_key()
    file_text, hunks = _applied(tracker.file_text(resource), found, state)
    _record_outside(tracker, resource, state, file_text, hunks or [Hunk(None, [], [f"({_note(found) or found.how})"])])
    resource.deleted = found.how == "deleted"


def _record_outside(tracker: Tracker, resource: Resource, state: int, file_text: FileText, hunks: list[Hunk]) -> None:
    resource.pending, resource.known_at = None, tracker.step - 1  # a snapshot, unlike a read, says when it happened
    tracker.discover(resource, state, file_text, hunks)
    tracker.store.keep_file_text(resource.key, tracker.step, file_text, changed=True)


def _correct(
    tracker: Tracker, resource: Resource, found: Found, before: FileText, only_edits: bool, only_fetches: bool
) -> None:
    state, paper = tracker.store.new_key(), tracker.file_text(resource)
    file_text, hunks = _applied(before, found, state)
    simulated = [made for changed, made in tracker.changed if changed is resource]
    guess = resource.pending if resource.pending and resource.pending.step == tracker.step else None
    if not simulated:
        note = f"changed by commits {FROM_ELSEWHERE}" if only_fetches else _note(found)
        tracker.change(resource, state, file_text, hunks, _how(tracker, resource, found), note)
    elif not found.diff:
        if found.how == "deleted" and not resource.deleted:
            tracker.change(resource, state, file_text, hunks, "deleted", "deleted")
    elif guess:
        note = "replaced by a version from elsewhere" if found.how == "edited" else found.how
        resource.pending = guess._replace(note=guess.note or note)
        tracker.discover(resource, state, file_text, hunks)
    elif not _agrees(paper, found):
        made = [(hunk.removed, hunk.added) for made in simulated for hunk in made]
        exact = [(hunk.removed, hunk.added) for hunk in hunks]
        if only_edits and made and all(pair in exact for pair in made) and len(made) < len(exact):
            # The edit did as it said, so the rest of the diff was there before it.
            lines, _ = rewritten(paper.lines, [Line(line.text) for line in file_text.lines], state)
            rest = [hunk for hunk in hunks if (hunk.removed, hunk.added) not in made]
            _record_outside(tracker, resource, state, FileText(lines, file_text.loose, file_text.whole), rest)
        else:
            undoes = [resource.state] if resource.state else []
            tracker.change(resource, state, file_text, hunks, _how(tracker, resource, found), undoes=undoes)


def _agrees(file_text: FileText, found: Found) -> bool:
    texts = [line.text for line in file_text.lines]
    return all(
        texts[block.new_start : block.new_start + len(block.new)] == block.new for block in diff_blocks(found.diff)
    )


def _applied(file_text: FileText, found: Found, state: int) -> tuple[FileText, list[Hunk]]:
    if found.how == "deleted":
        return FileText(whole=True), [Hunk(1, file_text.texts(), [])]
    if found.note:
        return FileText(), []
    if found.how == "created":
        file_text = FileText(whole=True)
    lines, hunks, done = list[Line](), list[Hunk](), 0
    for block in diff_blocks(found.diff):
        lines += file_text.lines[done : block.start]
        done = block.start + len(block.old)
        new, made = rewritten(file_text.lines[block.start : done], list(map(Line, block.new)), state)
        hunks += [hunk._replace(line=len(lines) + (hunk.line or 1)) for hunk in made]
        lines += new
    return FileText([*lines, *file_text.lines[done:]], file_text.loose, file_text.whole), hunks


def _how(tracker: Tracker, resource: Resource, found: Found) -> How:
    if found.mode and not (found.diff or found.note):
        return "attributes"
    if found.by != "program" or found.how == "deleted":
        return found.how
    if found.how == "edited" and found.diff and _same_words(found):
        return "formatted"
    top = [
        *tracker.file_text(resource).texts()[:3],
        *(line for block in diff_blocks(found.diff)[:1] for line in block.new[:3]),
    ]
    is_marked = any(first_match(patterns()["generated"], line) for line in top)
    is_built = not set(found.path.split("/")[:-1]).isdisjoint(tracker.rules.builds.folders)
    return "generated" if is_marked or is_built or found.note or found.how == "created" else "edited"


def _same_words(found: Found) -> bool:
    return all(
        "".join("".join(block.old).split()) == "".join("".join(block.new).split()) for block in diff_blocks(found.diff)
    )


def _note(found: Found) -> str:
    if found.how == "deleted":
        return "deleted"
    mode = MODE_NOTES.get(found.mode)
    return found.note or mode or (BY_A_PROGRAM if found.by == "program" else "")
