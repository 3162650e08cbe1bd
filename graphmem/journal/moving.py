"""Name a folder that holds the memory in a way that still finds it after the two are moved or copied together."""

import os
from pathlib import Path


def anchored(memory: Path, folder: Path) -> str:
    """Return the folder's path from the memory if the memory is inside it, and otherwise its absolute path.

    >>> anchored(Path("/srv/shop/.graphmem"), Path("/srv/shop")), anchored(Path("/var/memory"), Path("/srv/shop"))
    ('..', '/srv/shop')
    """
    real = memory.resolve()
    return os.path.relpath(folder, real) if real.is_relative_to(folder) else str(folder)


def followed(memory: Path, saved: str) -> Path:
    """Return where the folder that `anchored` named is now."""
    return Path(os.path.normpath(memory.resolve() / saved))
