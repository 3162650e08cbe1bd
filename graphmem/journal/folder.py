"""A memory's folder: where it is, and what a new one starts with."""

import os
from pathlib import Path

from graphmem.errors import BadInput, GraphmemError
from graphmem.journal.store import Journal


def open_journal(path: str | os.PathLike[str], scope: str, packs: str | os.PathLike[str] | None = None) -> Journal:
    """A new folder is private to its owner and ignored by git, since transcripts hold whatever the agent saw."""
    if "://" in str(path):
        raise BadInput("a memory's path must be a folder, not a URL")
    folder, named_packs = Path(path).expanduser().absolute(), packs or os.environ.get("GRAPHMEM_PACKS")
    if named_packs and not Path(named_packs).expanduser().is_dir():
        raise BadInput(f"{named_packs}: the packs must be in a folder, and this is not one")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise GraphmemError(f"{folder}: cannot keep a memory here: {error.strerror}") from error
    return Journal(folder / "journal.sqlite", scope, Path(named_packs or folder / "packs").expanduser().absolute())
