"""A memory's folder: where it is, and what a new one starts with."""

import os
from pathlib import Path

from graphmem.errors import BadInput, GraphmemError
from graphmem.journal.database import PATIENCE
from graphmem.journal.store import Journal

StrPath = str | os.PathLike[str]

JOURNAL = "journal.sqlite"
HOOK_ERROR = "hook-error.json"


def open_journal(path: StrPath, scope: str, packs: StrPath | None = None, patience: float = PATIENCE) -> Journal:
    if "://" in str(path):
        raise BadInput("a memory's path must be a folder, not a URL")
    own_packs = packs_of(path, packs)
    return Journal(make_folder(path) / JOURNAL, scope, own_packs, patience)


def packs_of(path: StrPath, packs: StrPath | None = None) -> Path:
    named = packs or os.environ.get("GRAPHMEM_PACKS")
    if named and not Path(named).expanduser().is_dir():
        raise BadInput(f"{named}: the packs must be in a folder, and this is not one")
    return Path(named or Path(path, "packs")).expanduser().absolute()


def make_folder(path: StrPath) -> Path:
    """A new folder is private to its owner and ignored by git, since transcripts hold whatever the agent saw."""
    folder = Path(path).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise GraphmemError(f"{folder}: cannot keep a memory here: {error.strerror}") from error
    return folder
