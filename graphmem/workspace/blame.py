"""Gives each line of a file, as it is in its folder, to the step or commit that wrote it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from graphmem.errors import BadInput, GraphmemError
from graphmem.journal import Journal
from graphmem.workspace.checkout import CommitHeader
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import Content
from graphmem.workspace.history import revisions
from graphmem.workspace.keeping import is_text
from graphmem.workspace.project import ProjectFolder
from graphmem.workspace.revision import Revision
from graphmem.world.file_text import Line, rewritten

_BLAMED_LINE = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+)", re.MULTILINE)


class FolderLine(NamedTuple):
    text: str
    """With its secrets redacted."""
    step: str | None = None
    commit: CommitHeader | None = None


def folder_lines(journal: Journal, path: Path, name: str, project: str | None) -> list[FolderLine] | None:
    """Return the file's lines with their authors, or None if the folder is no repository or has no such file."""
    folder = ProjectFolder(journal, path, project)
    try:
        now = folder.present(name) if folder.checkout else None
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error}") from error
    if now is None:
        return None
    if folder.policy.is_key(name) or not is_text(now.data):
        raise BadInput(
            f"{name} {'holds secrets' if folder.policy.is_key(name) else 'is not text'}, so its lines are not shown"
        )
    redacted = "".join(lines_of(folder.without_secrets(now)))
    shown = journal.forgotten_lines().hidden_in_file(redacted, str(folder.path / name))
    texts = _texts(now._replace(data=shown.encode(errors="replace")))
    steps = _writers(revisions(journal, path, project=project), name, now)
    commits = _commits(folder, name, now)
    real = _texts(now)
    places = _earlier_places(real, texts) if len(real) != len(texts) else dict(enumerate(range(len(real))))
    return [
        FolderLine(text, steps.get(places.get(at, -1)), commits.get(places.get(at, -1)))
        for at, text in enumerate(texts)
    ]


def _writers(history: Sequence[Revision], name: str, now: Content) -> dict[int, str | None]:
    """Follow each line back through the revisions, and through renames, to the one in which it is new."""
    later = _texts(now)
    followed = {at: at for at in range(len(later))}  # a line's place in `later` → its place now
    writers: dict[int, str | None] = {}
    for revision in reversed(history):
        if name not in revision.files or not followed:
            continue
        old, new = revision.files[name]
        moved = (path for path, versions in revision.files.items() if versions == (new, None))
        if old is None and (source := next(moved, None)):
            name = source
            continue
        earlier = _texts(old)
        places = _earlier_places(earlier, later)
        writers |= {line: revision.step for at, line in followed.items() if at not in places}
        followed, later = {places[at]: line for at, line in followed.items() if at in places}, earlier
    return writers


def _earlier_places(old: list[str], new: list[str]) -> dict[int, int]:
    """Return, for the place of each line that both texts have, its place in the old one."""
    lines, _ = rewritten([Line(text, (at,)) for at, text in enumerate(old)], [Line(text) for text in new], author=-1)
    return {at: line.origins[-1] for at, line in enumerate(lines) if line.origins[-1] != -1}


def _commits(folder: ProjectFolder, name: str, now: Content) -> dict[int, CommitHeader]:
    """Ask git, which also knows the commits that are older than the revisions."""
    if (checkout := folder.checkout) and name in checkout.committed_files:
        with suppress(GraphmemError):  # a partial clone may lack the old versions
            options = "--porcelain", "--no-textconv", "--ignore-revs-file=", "--contents", "-"
            blamed = _BLAMED_LINE.findall(checkout.run("blame", *options, "--", name, given=now.data))
            ids = {int(number) - 1: id.decode() for id, number in blamed if id.strip(b"0")}
            headers = checkout.headers("--no-walk", *set(ids.values())) if ids else []
            redacted = {one.id: replace(one, message=folder.policy.redacted(one.message)) for one in headers}
            return {at: redacted[id] for at, id in ids.items()}
    return {}


def _texts(content: Content | None) -> list[str]:
    return [line.rstrip("\r\n") for line in lines_of(content)]
