"""Corrects what a step did on paper by the exact diffs of a watched folder."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.rules import first_match
from graphmem.effects.watched import patterns
from graphmem.errors import tolerated
from graphmem.model.effect import BY_A_PROGRAM, Effects, Found
from graphmem.world.file_text import FileText, Hunk, Line, glimpsed, rewritten
from graphmem.world.ledger import Ledger
from graphmem.world.state import How, Resource

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FURTHEST_LINE = 200_000


class _Block(NamedTuple):
    """One hunk of a unified diff, with its context. Lines are counted from 0."""

    start: int
    old: list[str]
    new_start: int
    new: list[str]


@contextmanager
def corrected(ledger: Ledger, step: str, effects: Effects, name: Callable[[str], str]) -> Iterator[None]:
    """Carry out the step's operations inside this block. `name` gives the resource's name for a path."""
    pending = []
    if effects.watched and not ledger.world.present.root:
        ledger.world.present.root = effects.watched  # for sessions that do not say where they ran
    for found in effects.found:
        with tolerated(step):
            resource = ledger.resource(name(paths.resolve(effects.watched, found.path)))
            _show_old_lines(ledger, resource, found)
            if found.by in ("earlier", "outside"):
                _from_outside(ledger, resource, found)
            else:
                pending.append((resource, found, ledger.file_text(resource)))
    yield
    for resource, found, before in pending:
        with tolerated(step):
            _correct(ledger, resource, found, before, only_edits=effects.activity == "change")


def _show_old_lines(ledger: Ledger, resource: Resource, found: Found) -> None:
    """The diff's context tells of lines that no step has read."""
    shown = {block.start + at: text for block in _blocks(found) for at, text in enumerate(block.old, 1)}
    if shown:
        ledger.show(resource, glimpsed(ledger.file_text(resource), shown, [], whole=False))


def _from_outside(ledger: Ledger, resource: Resource, found: Found) -> None:
    state = ledger.store.new_key()
    file_text, hunks = _applied(ledger.file_text(resource), found, state)
    _book_as_outside(ledger, resource, state, file_text, hunks or [Hunk(None, [], [f"({_note(found) or found.how})"])])
    resource.deleted = found.how == "deleted"


def _book_as_outside(ledger: Ledger, resource: Resource, state: int, file_text: FileText, hunks: list[Hunk]) -> None:
    resource.unshown, resource.known_at = None, ledger.step - 1  # a snapshot, unlike a read, says when it happened
    ledger.discover(resource, state, file_text, hunks)
    ledger.store.keep_file_text(resource.key, ledger.step, file_text, changed=True)


def _correct(ledger: Ledger, resource: Resource, found: Found, before: FileText, only_edits: bool) -> None:
    state, paper = ledger.store.new_key(), ledger.file_text(resource)
    file_text, hunks = _applied(before, found, state)
    on_paper = [made for changed, made in ledger.changed if changed is resource]
    guess = resource.unshown if resource.unshown and resource.unshown.step == ledger.step else None
    if not on_paper:
        ledger.change(resource, state, file_text, hunks, _how(ledger, resource, found), _note(found))
    elif not found.diff:
        if found.how == "deleted" and not resource.deleted:
            ledger.change(resource, state, file_text, hunks, "deleted", "deleted")
    elif guess:
        note = "replaced by a version from elsewhere" if found.how == "edited" else found.how
        resource.unshown = guess._replace(note=guess.note or note)
        ledger.discover(resource, state, file_text, hunks)
    elif not _agrees(paper, found):
        made = [(hunk.removed, hunk.added) for made in on_paper for hunk in made]
        exact = [(hunk.removed, hunk.added) for hunk in hunks]
        if only_edits and made and all(pair in exact for pair in made) and len(made) < len(exact):
            # The edit did as it said, so the rest of the diff was there before it.
            lines, _ = rewritten(paper.lines, [Line(line.text) for line in file_text.lines], state)
            rest = [hunk for hunk in hunks if (hunk.removed, hunk.added) not in made]
            _book_as_outside(ledger, resource, state, FileText(lines, file_text.loose, file_text.whole), rest)
        else:
            undoes = [resource.state] if resource.state else []
            ledger.change(resource, state, file_text, hunks, _how(ledger, resource, found), undoes=undoes)


def _agrees(file_text: FileText, found: Found) -> bool:
    texts = [line.text for line in file_text.lines]
    return all(texts[block.new_start : block.new_start + len(block.new)] == block.new for block in _blocks(found))


def _applied(file_text: FileText, found: Found, state: int) -> tuple[FileText, list[Hunk]]:
    if found.how == "deleted":
        return FileText(whole=True), [Hunk(1, file_text.texts(), [])]
    if found.note:
        return FileText(), []
    if found.how == "created":
        file_text = FileText(whole=True)
    lines, hunks, done = list[Line](), list[Hunk](), 0
    for block in _blocks(found):
        lines += file_text.lines[done : block.start]
        done = block.start + len(block.old)
        new, made = rewritten(file_text.lines[block.start : done], list(map(Line, block.new)), state)
        hunks += [hunk._replace(line=len(lines) + (hunk.line or 1)) for hunk in made]
        lines += new
    return FileText([*lines, *file_text.lines[done:]], file_text.loose, file_text.whole), hunks


def _how(ledger: Ledger, resource: Resource, found: Found) -> How:
    if found.mode and not (found.diff or found.note):
        return "attributes"
    if found.by != "program" or found.how == "deleted":
        return found.how
    if found.how == "edited" and found.diff and _same_words(found):
        return "formatted"
    top = [*ledger.file_text(resource).texts()[:3], *(line for block in _blocks(found)[:1] for line in block.new[:3])]
    is_marked = any(first_match(patterns()["generated"], line) for line in top)
    is_built = not set(found.path.split("/")[:-1]).isdisjoint(ledger.rules.builds.folders)
    return "generated" if is_marked or is_built or found.note or found.how == "created" else "edited"


def _same_words(found: Found) -> bool:
    return all("".join("".join(block.old).split()) == "".join("".join(block.new).split()) for block in _blocks(found))


def _note(found: Found) -> str:
    if found.how == "deleted":
        return "deleted"
    mode = {"+x": "made executable", "-x": "no longer executable"}.get(found.mode)
    return found.note or mode or (BY_A_PROGRAM if found.by == "program" else "")


def _blocks(found: Found) -> list[_Block]:
    blocks: list[_Block] = []
    for line in found.diff.split("\n"):
        if header := _HEADER.match(line):
            start, count, new_start, new_count = header.groups()
            if int(start) > _FURTHEST_LINE:
                break
            blocks.append(_Block(int(start) - (count != "0"), [], int(new_start) - (new_count != "0"), []))
        elif blocks and line:
            text = line[1:].removesuffix("\r")
            blocks[-1].old.extend([text] * (line[0] in " -"))
            blocks[-1].new.extend([text] * (line[0] in " +"))
    return blocks
