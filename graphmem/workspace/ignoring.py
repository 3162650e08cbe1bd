"""The ignore rules that git would not find by itself, since its repository is not the user's."""

import os
import re
import subprocess
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from graphmem.workspace import git


def rules_for(folder: Path, defaults: list[str], memory: Path) -> bytes:
    """Return the text of `info/exclude`, weakest rule first."""
    rules = [*defaults, *_lines(_users_own(folder))]
    if root := next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None):
        inherited = [(root, _git_path(root, "rev-parse", "--git-path", "info/exclude"))]
        inherited += [(above, above / ".gitignore") for above in reversed(folder.parents) if above.is_relative_to(root)]
        for place, file in inherited:
            rules += _seen_from(folder.relative_to(place).parts, _lines(file))
    if memory.is_relative_to(folder):
        rules.append("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", memory.relative_to(folder).as_posix()) + "/")
    return os.fsencode("\n".join(rules) + "\n")


def _users_own(folder: Path) -> Path | None:
    return _git_path(folder, "config", "--path", "core.excludesFile")  # git finds the usual one by itself


def _git_path(folder: Path, *words: str) -> Path | None:
    """Ask the user's git a question that reads only its settings."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
    done = subprocess.run([git.program(), *words], cwd=folder, env=git.environment() | kept, capture_output=True)
    return None if done.returncode else folder / os.fsdecode(done.stdout).removesuffix("\n")


def _lines(file: Path | None) -> list[str]:
    return file.read_text("utf-8-sig", "surrogateescape").splitlines() if file and file.is_file() else []


def _seen_from(below: tuple[str, ...], rules: list[str]) -> Iterator[str]:
    """Yield the rules of a folder further up, as they apply in the one that lies `below` it.

    >>> list(_seen_from(("web",), ["*.log", "/web/dist/", "api/out", "!*/keep.log", "**/cache/x"]))
    ['*.log', '/dist/', '!/keep.log', '/**/cache/x']
    """
    for rule in rules:
        negation, pattern = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
        if rule.startswith("#") or "/" not in pattern.rstrip("/ "):
            yield rule
            continue
        parts = pattern.removeprefix("/").split("/")
        for name in below:
            if parts[:1] != ["**"]:
                parts = parts[1:] if parts and fnmatchcase(name, parts[0]) else []
        if any(parts):
            yield f"{negation}/{'/'.join(parts)}"
