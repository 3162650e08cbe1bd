"""Apply a step's operations to the known state of files."""

import re
from dataclasses import replace

from graphmem.effects import paths
from graphmem.effects.shell import sed
from graphmem.effects.words import shorten
from graphmem.model.effect import Alter, Copy, Delete, Replace, Saw, Sed, Write
from graphmem.world import edits
from graphmem.world.dependencies import COPY_OF
from graphmem.world.file_text import FileText, Hunk, Line, after_read, rewritten
from graphmem.world.state import How, PendingChange, Resource
from graphmem.world.tracker import Tracker

_LONGEST_FILE = 200_000  # lines
_MOST_COPIED = 2000  # then a step's further copies are left out: folders copied into each other double each time
_QUOTED = 80  # characters of a program in a note


def see(tracker: Tracker, saw: Saw) -> None:
    if not saw.path or paths.is_glob(saw.path) or max(saw.numbered, default=0) > _LONGEST_FILE:
        return
    resource = tracker.resource(saw.path)
    if saw.whole and tracker.file_text(resource).whole and not resource.deleted:
        _notice_changes(tracker, resource, saw)
    if saw.numbered or saw.unplaced or saw.whole:
        numbered = {number: text for number, text in saw.numbered.items() if number > 0}
        tracker.show(resource, after_read(tracker.file_text(resource), numbered, saw.unplaced, saw.whole))
        tracker.use(resource)
    if saw.whole:
        resource.pending = None
    resource.deleted = False


def _notice_changes(tracker: Tracker, resource: Resource, saw: Saw) -> None:
    """Record a change that a read reveals. White space alone counts only if a change was expected: tools alter it."""
    if tracker.file_text(resource).texts() == list(saw.numbered.values()):
        return
    state = tracker.store.new_key()
    lines, hunks = rewritten(tracker.file_text(resource).lines, [Line(text) for text in saw.numbered.values()], state)
    words_differ = any("".join(hunk.removed).split() != "".join(hunk.added).split() for hunk in hunks)
    if words_differ or (hunks and resource.pending):
        tracker.discover(resource, state, FileText(lines, whole=True), hunks)


def edit(tracker: Tracker, operation: Write | Replace | Sed) -> None:
    if isinstance(operation, Sed) and paths.is_glob(operation.path):
        _sweep(tracker, operation)
    excluded = operation.excluded if isinstance(operation, Sed) else []
    for resource in _targets(tracker, operation.path):
        if any(paths.matches_glob(resource.name, glob, or_a_parent=True) for glob in excluded):
            continue
        before, state = tracker.file_text(resource), tracker.store.new_key()
        how: How = "edited"
        if isinstance(operation, Write):
            file_text, hunks = edits.write(before, operation, state)
            if operation.after_line is None:
                how = "edited" if before.everything() else "created"
                resource.scratch, resource.pending = True, None
        elif isinstance(operation, Replace):
            file_text, hunks = edits.substitute(before, operation, state)
        else:
            try:
                file_text, hunks = edits.stream_edit(before, operation, state, guess=not paths.is_glob(operation.path))
            except sed.Unsupported:
                note = f"edited with `{shorten(operation.program, _QUOTED)}`"
                if not paths.is_glob(operation.path):
                    alter(tracker, Alter(resource.name, note, [operation.program]))
                continue
        if hunks or how == "created":
            tracker.change(resource, state, file_text, hunks, how)
        if not isinstance(operation, Replace) and not operation.exact:
            resource.pending = PendingChange(tracker.step, None, "edited")


def _sweep(tracker: Tracker, operation: Sed) -> None:
    """Record an edit of a glob as a change to the glob itself, since it may reach files that no step has shown."""
    files, program = tracker.resource(operation.path, "files"), [Hunk(None, [], [operation.program], guessed=True)]
    tracker.change(files, tracker.store.new_key(), FileText(), program, "edited", "edited wherever this matched")


def alter(tracker: Tracker, operation: Alter) -> None:
    if not operation.certain and (paths.is_glob(operation.path) or paths.is_unresolved(operation.path)):
        _alter_unknown_files(tracker, operation)
        return
    for resource in _targets(tracker, operation.path):
        state, changes_text = tracker.store.new_key(), operation.how != "attributes"
        hints = [Hunk(None, [], operation.hints, guessed=True)] if operation.hints and changes_text else []
        tracker.change(resource, state, tracker.file_text(resource), hints, operation.how, operation.note)
        if changes_text:
            resource.pending = PendingChange(tracker.step, state, operation.how, operation.note)


def _alter_unknown_files(tracker: Tracker, operation: Alter) -> None:
    """Record one change to the pattern itself. A file gets a change of its own only if a read shows that it differs."""
    pattern, hints = tracker.resource(operation.path, "files"), [Hunk(None, [], operation.hints, guessed=True)]
    state = tracker.store.new_key()
    tracker.change(pattern, state, FileText(), hints if operation.hints else [], operation.how, operation.note)
    if operation.how != "attributes" and not paths.is_unresolved(operation.path):
        for file in _targets(tracker, operation.path):
            file.pending = file.pending or PendingChange(tracker.step, None, operation.how, operation.note)


def delete(tracker: Tracker, operation: Delete, note: str = "deleted") -> None:
    for resource in _inside(tracker, operation.path) or _targets(tracker, operation.path, with_contents=True):
        hunk = Hunk(1, tracker.file_text(resource).texts(), [])
        tracker.change(resource, tracker.store.new_key(), FileText(whole=True), [hunk], "deleted", note)


def copy(tracker: Tracker, operation: Copy) -> None:
    if len(tracker.changed) > _MOST_COPIED or operation.path.startswith(operation.source + "/"):  # `cp` refuses that
        return
    contents = _inside(tracker, operation.source)
    into_folder = bool(_inside(tracker, operation.path)) and not contents
    for source in contents or _targets(tracker, operation.source):
        if contents:
            path = operation.path + source.name.removeprefix(operation.source)
        elif into_folder:
            path = paths.resolve(operation.path, paths.basename(source.name))
        elif paths.is_glob(operation.path):
            path = paths.resolve(paths.parent(operation.path), paths.basename(source.name))
        else:
            path = operation.path
        path = path or paths.basename(source.name)
        _copy_file(tracker, source, tracker.resource(path), "moved" if operation.move else "copied")
        if operation.move:
            delete(tracker, Delete(source.name), f"moved to {path}")


def _copy_file(tracker: Tracker, source: Resource, target: Resource, verb: str) -> None:
    tracker.use(source)
    state, before, text = tracker.store.new_key(), tracker.file_text(target), tracker.file_text(source)
    note = f"{verb} from {source.name}"
    if (
        source.pending and source.pending.state and source.pending.step == tracker.step
    ):  # rewritten through a temporary file
        hunks = [hunk for changed, made in tracker.changed if changed is source for hunk in made]
        hints = list(dict.fromkeys(line for hunk in hunks for line in hunk.added))
        generated = source.pending.how == "generated"
        alter(tracker, Alter(target.name, f"rewritten, {note}", hints, "generated" if generated else "edited"))
        return
    carries = [source.pending.state] if source.pending and source.pending.state else []
    if text.everything():
        is_new = not before.everything()
        file_text, hunks = edits.replaced_by(before, text, None if is_new else state)  # a backup writes no lines
        if hunks or carries:
            tracker.change(target, state, file_text, hunks, "created" if is_new else "edited", note, carries=carries)
        target.pending = None
    else:
        tracker.dependencies.edge(target, source, COPY_OF)
        tracker.change(target, state, replace(before, loose=[]), [], "edited", note, carries=carries)
        target.pending = PendingChange(tracker.step, state, "edited")


def _targets(tracker: Tracker, path: str, with_contents: bool = False) -> list[Resource]:
    """Return the file at a path, or the known files that a glob matches, with those in the folders that it matches."""
    if not paths.is_glob(path):
        return [tracker.resource(path)] if path else []
    files = tracker.files(re.split(r"[*?[]", path)[0])
    return [file for file in files if paths.matches_glob(file.name, path, or_a_parent=with_contents)]


def _inside(tracker: Tracker, folder: str) -> list[Resource]:
    return tracker.files(folder + "/")
