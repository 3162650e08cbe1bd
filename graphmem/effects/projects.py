"""Infers which sessions share a project, and the folder that each one's paths are relative to."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from graphmem.effects.paths import basename, parent, resolve
from graphmem.effects.rules import Projects, first_match, matches_whole
from graphmem.journal.store import Beginning
from graphmem.record import Record

DEFAULT = "default"


class Place(NamedTuple):
    project: str
    root: str  # "" when it is not known


class Places:
    """Clones and worktrees of a repository are one project, and so are sessions begun in its subfolders."""

    def __init__(self, beginnings: Iterable[Beginning], rules: Projects) -> None:
        self._rules = rules
        self._beginnings = {(beginning.session, beginning.project): beginning for beginning in beginnings}
        folders = {_folder(beginning) for beginning in self._beginnings.values()}
        self._roots = {folder for folder in folders if not matches_whole(rules.containers, folder)}
        self._repos = {_folder(found): found.repo for found in sorted(self._beginnings.values(), key=str) if found.repo}
        self._found: dict[tuple[str, str], Place] = {}

    def of(self, record: Record) -> Place:
        return self.of_session(record["session"], record.get("project", ""))

    def of_session(self, session: str, given: str) -> Place:
        if (session, given) not in self._found:
            beginning = self._beginnings.get((session, given))
            name, root = self._infer(beginning) if beginning else (DEFAULT, "")
            self._found[session, given] = Place(given or name, root)
        return self._found[session, given]

    def _infer(self, beginning: Beginning) -> Place:
        root = main = _folder(beginning)
        if worktree := first_match(self._rules.worktrees, root):
            root, main = worktree["root"], worktree["main"]
        elif not beginning.root:
            root = main = self._outermost(root)
        if root in self._rules.sandboxes and not beginning.repo:
            return Place(beginning.session, root)
        repo = beginning.repo or self._repos.get(main, "")
        return Place(self._name(repo if "/" in repo or beginning.repo else main), root)

    def _outermost(self, folder: str) -> str:
        """The highest folder above this one in which some session began."""
        above = parent(folder)
        outer = self._outermost(above) if above else ""
        return outer if outer in self._roots else folder

    def _name(self, location: str) -> str:
        """The last part of a folder or a repository's URL, with the one before it where that alone says little."""
        location = re.sub(r"(?:\.git)?/*$", "", location).replace(":", "/")
        name, owner = basename(location), basename(parent(location))
        return f"{owner}/{name}" if owner and name.lower() in self._rules.common_names else name or DEFAULT


def _folder(beginning: Beginning) -> str:
    return resolve("", beginning.root or beginning.cwd or "")
