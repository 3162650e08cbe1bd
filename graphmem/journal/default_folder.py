"""Where a memory is kept when nobody says. Hooks follow this rule too, so it needs only the standard library."""

import os
from pathlib import Path

_NAME = ".graphmem"


def default_folder(start: Path | None = None) -> Path:
    """`GRAPHMEM_DB`, or else `.graphmem` at the root of the project that `start` is in."""
    named = os.environ.get("GRAPHMEM_DB")
    return Path(named).expanduser() if named else project_root(start) / _NAME


def project_root(start: Path | None = None) -> Path:
    """The nearest folder, from `start` upwards, that has a memory or is a git checkout. With none, `start` itself.

    `start` is the working directory by default. A home folder does not claim the projects in it.
    """
    start = (start or Path()).absolute()
    for folder in (start, *start.parents):
        if folder == Path.home():
            break
        if (folder / _NAME).is_dir():
            return folder
        if (folder / ".git").exists():
            return _main_checkout(folder)
    return start


def _main_checkout(checkout: Path) -> Path:
    """Worktrees come and go, so they share the memory of the checkout that they were made from."""
    try:
        private = checkout / os.fsdecode((checkout / ".git").read_bytes()).removeprefix("gitdir:").strip()
        common = (private / os.fsdecode((private / "commondir").read_bytes()).strip()).resolve()
    except OSError:  # an ordinary checkout, or a submodule
        return checkout
    return common.parent if common.name == ".git" else checkout
