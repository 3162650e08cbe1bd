"""Applies a step's operations on files to the ledger."""

from dataclasses import replace
from fnmatch import fnmatchcase

from graphmem.effects import paths, sed
from graphmem.effects.words import shorten
from graphmem.graph import edits
from graphmem.graph.dependencies import COPY_OF
from graphmem.graph.ledger import Ledger
from graphmem.graph.sheet import Hunk, Line, Sheet, glimpsed, rewritten
from graphmem.graph.world import How, Resource, Unshown
from graphmem.model.effect import Alter, Copy, Delete, Replace, Saw, Sed, Write

_LONGEST_FILE = 200_000  # lines


def see(ledger: Ledger, saw: Saw) -> None:
    if not saw.path or paths.is_glob(saw.path) or max(saw.numbered, default=0) > _LONGEST_FILE:
        return
    resource = ledger.resource(saw.path)
    before = ledger.sheet(resource)
    if saw.whole and before.whole and not resource.deleted:
        state = ledger.store.new_key()
        lines, hunks = rewritten(before.lines, [Line(text) for text in saw.numbered.values()], state)
        if any("".join(hunk.removed).split() != "".join(hunk.added).split() for hunk in hunks) or (
            hunks and resource.unshown
        ):
            ledger.discover(resource, state, Sheet(lines, whole=True), hunks)
            before = ledger.sheet(resource)
    if saw.numbered or saw.unplaced or saw.whole:
        ledger.show(
            resource, glimpsed(before, {n: text for n, text in saw.numbered.items() if n > 0}, saw.unplaced, saw.whole)
        )
        resource.unshown = None if saw.whole else resource.unshown
        ledger.use(resource)
    resource.deleted = False


def edit(ledger: Ledger, operation: Write | Replace | Sed) -> None:
    for resource in _targets(ledger, operation.path):
        before, state = ledger.sheet(resource), ledger.store.new_key()
        how: How = "edited"
        if isinstance(operation, Write):
            sheet, hunks = edits.write(before, operation, state)
            if operation.after_line is None:
                how = "edited" if before.everything() else "created"
                resource.scratch, resource.unshown = True, None
        elif isinstance(operation, Replace):
            sheet, hunks = edits.substitute(before, operation, state)
        else:
            try:
                sheet, hunks = edits.stream_edit(before, operation, state, guess=not paths.is_glob(operation.path))
            except sed.Unsupported:
                alter(
                    ledger, Alter(resource.name, f"edited with `{shorten(operation.program, 80)}`", [operation.program])
                )
                continue
        if hunks or how == "created":
            ledger.change(resource, state, sheet, hunks, how)


def alter(ledger: Ledger, operation: Alter) -> None:
    for resource in _targets(ledger, operation.path):
        state = ledger.store.new_key()
        hints = (
            [Hunk(None, [], operation.hints, guessed=True)] if operation.hints and operation.how != "attributes" else []
        )
        ledger.change(resource, state, ledger.sheet(resource), hints, operation.how, operation.note)
        if operation.how != "attributes":
            resource.unshown = Unshown(ledger.step, state, operation.how, operation.note)


def delete(ledger: Ledger, operation: Delete, note: str = "deleted") -> None:
    for resource in _inside(ledger, operation.path) or _targets(ledger, operation.path):
        hunk = Hunk(1, ledger.sheet(resource).texts(), [])
        ledger.change(resource, ledger.store.new_key(), Sheet(whole=True), [hunk], "deleted", note)


def copy(ledger: Ledger, operation: Copy) -> None:
    contents = _inside(ledger, operation.source)
    into_folder = bool(_inside(ledger, operation.path)) and not contents
    for source in contents or _targets(ledger, operation.source):
        if contents:
            path = operation.path + source.name.removeprefix(operation.source)
        elif into_folder or paths.is_glob(operation.path):
            path = paths.resolve(
                operation.path if into_folder else paths.parent(operation.path), paths.basename(source.name)
            )
        else:
            path = operation.path
        path = path or paths.basename(source.name)
        _copy_file(ledger, source, ledger.resource(path), "moved" if operation.move else "copied")
        if operation.move:
            delete(ledger, Delete(source.name), f"moved to {path}")


def _copy_file(ledger: Ledger, source: Resource, target: Resource, verb: str) -> None:
    ledger.use(source)
    state, before, text = ledger.store.new_key(), ledger.sheet(target), ledger.sheet(source)
    note = f"{verb} from {source.name}"
    if source.unshown and source.unshown.step == ledger.step:  # rewritten through a temporary file
        hints = [line for made in ledger.changed if made[0] is source for hunk in made[1] for line in hunk.added]
        alter(
            ledger,
            Alter(
                target.name, f"rewritten, {note}", hints, "generated" if source.unshown.how == "generated" else "edited"
            ),
        )
        return
    carries = [source.unshown.state] if source.unshown else []
    if text.everything():
        sheet, hunks = edits.replaced_by(
            before, text, state if before.everything() else None
        )  # a backup writes no lines
        if hunks or carries:
            ledger.change(
                target, state, sheet, hunks, "edited" if before.everything() else "created", note, carries=carries
            )
        target.unshown = None
    else:
        ledger.dependencies.edge(target, source, COPY_OF)
        ledger.change(target, state, replace(before, loose=()), [], "edited", note, carries=carries)
        target.unshown = Unshown(ledger.step, state, "edited")


def _targets(ledger: Ledger, path: str) -> list[Resource]:
    if not paths.is_glob(path):
        return [ledger.resource(path)] if path else []
    return [resource for resource in _files(ledger) if fnmatchcase(resource.name, path)]


def _inside(ledger: Ledger, folder: str) -> list[Resource]:
    return [resource for resource in _files(ledger) if resource.name.startswith(folder + "/")]


def _files(ledger: Ledger) -> list[Resource]:
    return [
        resource for resource in ledger.world.resources.values() if resource.kind == "file" and not resource.deleted
    ]
