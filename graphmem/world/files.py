"""Applies a step's operations on files to the ledger."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase

from graphmem.effects import paths
from graphmem.effects.shell import sed
from graphmem.effects.words import shorten
from graphmem.model.effect import Alter, Copy, Delete, Replace, Saw, Sed, Write
from graphmem.world import edits
from graphmem.world.dependencies import COPY_OF
from graphmem.world.file_text import FileText, Hunk, Line, glimpsed, rewritten
from graphmem.world.ledger import Ledger
from graphmem.world.state import How, Resource, Unshown

_LONGEST_FILE = 200_000  # lines
_MOST_COPIED = 2000  # then a step's further copies are left out: folders copied into each other double each time
_QUOTED = 80  # characters of a program in a note


def see(ledger: Ledger, saw: Saw) -> None:
    if not saw.path or paths.is_glob(saw.path) or max(saw.numbered, default=0) > _LONGEST_FILE:
        return
    resource = ledger.resource(saw.path)
    if saw.whole and ledger.file_text(resource).whole and not resource.deleted:
        _notice_changes(ledger, resource, saw)
    if saw.numbered or saw.unplaced or saw.whole:
        numbered = {number: text for number, text in saw.numbered.items() if number > 0}
        ledger.show(resource, glimpsed(ledger.file_text(resource), numbered, saw.unplaced, saw.whole))
        ledger.use(resource)
    if saw.whole:
        resource.unshown = None
    resource.deleted = False


def _notice_changes(ledger: Ledger, resource: Resource, saw: Saw) -> None:
    """Tools show white space unreliably, so a difference in that alone counts only if a change was expected."""
    if ledger.file_text(resource).texts() == list(saw.numbered.values()):
        return
    state = ledger.store.new_key()
    lines, hunks = rewritten(ledger.file_text(resource).lines, [Line(text) for text in saw.numbered.values()], state)
    words_differ = any("".join(hunk.removed).split() != "".join(hunk.added).split() for hunk in hunks)
    if words_differ or (hunks and resource.unshown):
        ledger.discover(resource, state, FileText(lines, whole=True), hunks)


def edit(ledger: Ledger, operation: Write | Replace | Sed) -> None:
    if isinstance(operation, Sed) and paths.is_glob(operation.path):
        _sweep(ledger, operation)
    for resource in _targets(ledger, operation.path):
        before, state = ledger.file_text(resource), ledger.store.new_key()
        how: How = "edited"
        if isinstance(operation, Write):
            file_text, hunks = edits.write(before, operation, state)
            if operation.after_line is None:
                how = "edited" if before.everything() else "created"
                resource.scratch, resource.unshown = True, None
        elif isinstance(operation, Replace):
            file_text, hunks = edits.substitute(before, operation, state)
        else:
            try:
                file_text, hunks = edits.stream_edit(before, operation, state, guess=not paths.is_glob(operation.path))
            except sed.Unsupported:
                note = f"edited with `{shorten(operation.program, _QUOTED)}`"
                if not paths.is_glob(operation.path):
                    alter(ledger, Alter(resource.name, note, [operation.program]))
                continue
        if hunks or how == "created":
            ledger.change(resource, state, file_text, hunks, how)


def _sweep(ledger: Ledger, operation: Sed) -> None:
    """An edit of many files may also reach some that no step has shown, so it is a change to the set as such."""
    files, program = ledger.resource(operation.path, "files"), [Hunk(None, [], [operation.program], guessed=True)]
    ledger.change(files, ledger.store.new_key(), FileText(), program, "edited", "edited wherever this matched")


def alter(ledger: Ledger, operation: Alter) -> None:
    for resource in _targets(ledger, operation.path):
        state, changes_text = ledger.store.new_key(), operation.how != "attributes"
        hints = [Hunk(None, [], operation.hints, guessed=True)] if operation.hints and changes_text else []
        ledger.change(resource, state, ledger.file_text(resource), hints, operation.how, operation.note)
        if changes_text:
            resource.unshown = Unshown(ledger.step, state, operation.how, operation.note)


def delete(ledger: Ledger, operation: Delete, note: str = "deleted") -> None:
    for resource in _inside(ledger, operation.path) or _targets(ledger, operation.path):
        hunk = Hunk(1, ledger.file_text(resource).texts(), [])
        ledger.change(resource, ledger.store.new_key(), FileText(whole=True), [hunk], "deleted", note)


def copy(ledger: Ledger, operation: Copy) -> None:
    if len(ledger.changed) > _MOST_COPIED or operation.path.startswith(operation.source + "/"):  # `cp` refuses that
        return
    contents = _inside(ledger, operation.source)
    into_folder = bool(_inside(ledger, operation.path)) and not contents
    for source in contents or _targets(ledger, operation.source):
        if contents:
            path = operation.path + source.name.removeprefix(operation.source)
        elif into_folder:
            path = paths.resolve(operation.path, paths.basename(source.name))
        elif paths.is_glob(operation.path):
            path = paths.resolve(paths.parent(operation.path), paths.basename(source.name))
        else:
            path = operation.path
        path = path or paths.basename(source.name)
        _copy_file(ledger, source, ledger.resource(path), "moved" if operation.move else "copied")
        if operation.move:
            delete(ledger, Delete(source.name), f"moved to {path}")


def _copy_file(ledger: Ledger, source: Resource, target: Resource, verb: str) -> None:
    ledger.use(source)
    state, before, text = ledger.store.new_key(), ledger.file_text(target), ledger.file_text(source)
    note = f"{verb} from {source.name}"
    if source.unshown and source.unshown.step == ledger.step:  # rewritten through a temporary file
        hunks = [hunk for changed, made in ledger.changed if changed is source for hunk in made]
        hints = list(dict.fromkeys(line for hunk in hunks for line in hunk.added))
        generated = source.unshown.how == "generated"
        alter(ledger, Alter(target.name, f"rewritten, {note}", hints, "generated" if generated else "edited"))
        return
    carries = [source.unshown.state] if source.unshown else []
    if text.everything():
        is_new = not before.everything()
        file_text, hunks = edits.replaced_by(before, text, None if is_new else state)  # a backup writes no lines
        if hunks or carries:
            ledger.change(target, state, file_text, hunks, "created" if is_new else "edited", note, carries=carries)
        target.unshown = None
    else:
        ledger.dependencies.edge(target, source, COPY_OF)
        ledger.change(target, state, replace(before, loose=[]), [], "edited", note, carries=carries)
        target.unshown = Unshown(ledger.step, state, "edited")


def _targets(ledger: Ledger, path: str) -> list[Resource]:
    if not paths.is_glob(path):
        return [ledger.resource(path)] if path else []
    return [file for file in ledger.files(re.split(r"[*?[]", path)[0]) if fnmatchcase(file.name, path)]


def _inside(ledger: Ledger, folder: str) -> list[Resource]:
    return ledger.files(folder + "/")
