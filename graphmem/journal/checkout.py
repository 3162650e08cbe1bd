"""Finds the git repository that a folder is in, by reading `.git`: a hook has no time to run git."""

import re
from functools import lru_cache
from pathlib import Path

from graphmem.record import Record

_ORIGIN = re.compile(r'^\s*\[remote "origin"\][^\[]*?^[ \t]*url[ \t]*=[ \t]*"?([^"\r\n]+)', re.MULTILINE)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


def locate(cwd: str) -> Record:
    """`root` and `repo` for a folder of this machine that is in a repository. Otherwise nothing.

    `repo` is the URL of the origin or, with none, the main checkout's folder, which its worktrees share.
    """
    return _locate(cwd).copy()


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub("", url)


@lru_cache(maxsize=1024)
def _locate(cwd: str) -> Record:
    folder = Path(cwd)
    try:
        if not folder.is_absolute() or cwd.startswith("\\\\") or not folder.is_dir():
            return {}
        for root in (folder, *folder.parents):
            if (root / ".git").exists():
                return {"root": str(root), "repo": _repository(root)}
    except (OSError, ValueError):  # not ours to read, or not a path on this system
        pass
    return {}


def _repository(root: Path) -> str:
    git = root / ".git"
    if git.is_file():  # a worktree or a submodule
        git = root / _text(git).removeprefix("gitdir:").strip()
        git = git / _text(git / "commondir").strip()
    if origin := _ORIGIN.search(_text(git / "config")):
        return without_credentials(origin[1].strip())
    return str(git.resolve()).removesuffix(".git").rstrip("/\\")


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
