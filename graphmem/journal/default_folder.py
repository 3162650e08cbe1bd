"""Where a memory is kept when nobody says. Hooks follow this rule too, so it loads nothing slow."""

import os
from itertools import takewhile
from pathlib import Path

_NAME = ".graphmem"
_IN_PROJECT = "project:"  # before a path that is relative to the project, wherever that is now


def default_folder(start: Path | None = None) -> Path:
    """Return `GRAPHMEM_DB`, or else `.graphmem` at the root of the project that `start` is in."""
    named = os.environ.get("GRAPHMEM_DB")
    return Path(named).expanduser() if named else project_root(start) / _NAME


def movable(memory: Path, root: Path) -> str:
    """Return a value for `--db` that still names a project's memory after the project has moved."""
    is_inside = memory.is_relative_to(root) and memory != root and root not in (Path.home(), *Path.home().parents)
    return f"{_IN_PROJECT}{memory.relative_to(root).as_posix()}" if is_inside else str(memory)


def resolved(db: str, *starts: str | Path | None) -> str:
    """Return the folder or URL that `--db` names. The project is looked for from `starts`, or the working directory.

    >>> resolved("postgresql://host/db")
    'postgresql://host/db'
    """
    if not db.startswith(_IN_PROJECT):
        return db
    path, folders = db.removeprefix(_IN_PROJECT), _existing(starts)
    return str(_nearest(path, folders) or project_root(folders[0]) / path)


def followed(db: str, *starts: str | Path | None) -> str:
    """Return `resolved(db)` for a hook or MCP server, which may name its project's memory by the path before a move."""
    folder = Path(db := resolved(db, *starts))
    is_gone = folder.name == _NAME and folder.is_absolute() and not folder.parent.exists()
    return str((is_gone and _nearest(_NAME, _existing(starts))) or db)


def _existing(starts: tuple[str | Path | None, ...]) -> list[Path]:
    return [Path(start).absolute() for start in starts if start and Path(start).is_dir()] or [Path.cwd()]


def _nearest(path: str, starts: list[Path]) -> Path | None:
    """Return the first folder at `path` from a start, from a folder above it, or from its main checkout."""
    for start in starts:
        for folder in takewhile(lambda folder: folder != Path.home(), (start, *start.parents)):
            for root in (folder, _main_checkout(folder)):
                if (root / path).is_dir():
                    return root / path
    return None


def project_root(start: Path | None = None) -> Path:
    """Return the nearest folder, from `start` upwards, that has a memory or is a git checkout; or else `start`.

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
    """Return the checkout that a worktree was made from. Worktrees come and go, so they share its memory."""
    try:
        private = checkout / os.fsdecode((checkout / ".git").read_bytes()).removeprefix("gitdir:").strip()
        common = (private / os.fsdecode((private / "commondir").read_bytes()).strip()).resolve()
    except OSError:  # an ordinary checkout, or a submodule
        return checkout
    return common.parent if common.name == ".git" else checkout
