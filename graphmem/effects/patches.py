"""Patches as operations: unified diffs, and the `*** Begin Patch` format of Codex."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from graphmem.effects.paths import resolve
from graphmem.effects.words import split_lines
from graphmem.model.effect import Alter, Copy, Delete, Operation, Replace, Saw, Write

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile

_Edit = Write | Replace | Delete | Copy | Alter

_MOST_HUNKS = 500  # in one file, since each is looked for in all of its text
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n", re.M)
_TARGET = re.compile(r"^\+\+\+ (?:b/)?(\S+)", re.M)


def is_patch(text: object) -> bool:
    return isinstance(text, str) and (text.lstrip().startswith("*** Begin Patch") or bool(_TARGET.search(text)))


def applied(patch: str, folder: str, reverse: bool = False) -> list[Operation]:
    """Return the operations that applying a patch carries out."""
    operations = list(_codex(patch, folder)) if _SECTION.search(patch) else _diffed(patch, folder, reverse)
    hunks = Counter(operation.path for operation in operations)
    shredded = [Alter(path, "patched") for path, count in hunks.items() if count > _MOST_HUNKS]
    return [*(operation for operation in operations if hunks[operation.path] <= _MOST_HUNKS), *shredded]


def _diffed(patch: str, folder: str, reverse: bool) -> list[_Edit]:
    operations: list[_Edit] = []
    for file in _unified(patch):
        path = resolve(folder, file.path)
        for hunk in file:
            old = "".join(line.value for line in hunk.source_lines())
            new = "".join(line.value for line in hunk.target_lines())
            old, new = (new, old) if reverse else (old, new)
            if file.source_file == "/dev/null" or file.target_file == "/dev/null":
                operations.append(Write(path, new) if new else Delete(path))
            else:
                operations.append(Replace(path, old, new) if old else Write(path, new, hunk.source_start))
    # Programs accept patches whose line counts are wrong, and the library does not.
    hints = [line[1:] for line in split_lines(patch) if re.match(r"[+-](?![+-]{2})", line)]
    return operations or [Alter(resolve(folder, path), "patched", hints) for path in _TARGET.findall(patch)]


def shown(diff: str, folder: str) -> list[Operation]:
    """Return the lines that a diff of the working tree shows of each file as it is now."""
    return [
        Saw(
            resolve(folder, file.path),
            {line.target_line_no: line.value.rstrip("\n") for hunk in file for line in hunk if line.target_line_no},
        )
        for file in _unified(diff)
        if not file.is_removed_file
    ]


def _unified(patch: str) -> "list[PatchedFile]":
    from unidiff.errors import UnidiffParseError  # only a catch-up needs it, and seldom
    from unidiff.patch import PatchSet

    try:
        return list(PatchSet(patch))
    except (UnidiffParseError, ValueError):  # the second, for a number of thousands of digits
        return []


def _codex(patch: str, folder: str) -> Iterator[_Edit]:
    _, *sections = _SECTION.split(patch)
    for verb, name, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        path = resolve(folder, name.strip())
        if verb == "Delete":
            yield Delete(path)
        elif verb == "Add":
            yield Write(path, _side(body, "+"))
        else:
            for hunk in re.split(r"^@@.*\n", body, flags=re.M):
                old, new = _side(hunk, " -"), _side(hunk, " +")
                if old != new:
                    yield Replace(path, old, new) if old else Write(path, new, -1)
            if moved := re.search(r"^\*\*\* Move to: (.+)", body, re.M):
                yield Copy(path, resolve(folder, moved[1].strip()), move=True)


def _side(hunk: str, marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in split_lines(hunk) if line[:1] in marks)
