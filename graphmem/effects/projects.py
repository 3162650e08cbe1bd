"""Infers which sessions share a project, and the folder that each one's paths are relative to."""

import re
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import NamedTuple

from graphmem.effects.paths import basename, parent, resolve
from graphmem.effects.rules import Projects, first_match, matches_whole
from graphmem.journal.beginnings import Beginning
from graphmem.record import Record, opaque_id

DEFAULT = "default"


class Place(NamedTuple):
    project: str
    root: str  # "" when it is not known


class Places:
    """Clones and worktrees of a repository are one project, and so are sessions begun in its subfolders."""

    def __init__(self, beginnings: Iterable[Beginning], rules: Projects) -> None:
        self._rules = rules
        self._beginnings: dict[tuple[str, str], Beginning] = {}
        self._roots: set[str] = set()
        self._repos: dict[str, Beginning] = {}  # of those in a folder, the one that says which repository it is
        self._found: dict[tuple[str, str], Place] = {}
        self._add(beginnings)

    def updated(self, beginnings: list[Beginning]) -> "Places":
        """With these too. New sessions cost the same however many there are, so the two share their tables."""
        latest = {(beginning.session, beginning.project): beginning for beginning in beginnings}
        if any(self._beginnings.get(key, beginning) != beginning for key, beginning in latest.items()):
            return Places((self._beginnings | latest).values(), self._rules)  # the folder that it left may be no root
        places = copy(self)
        places._found = {}
        vars(places).pop("landmarks", None)
        places._add(beginnings)
        return places

    @cached_property
    def landmarks(self) -> str:
        """While this stays the same, a session's place depends only on its own beginning."""
        return opaque_id(sorted(self._roots), {folder: found.repo for folder, found in self._repos.items()})

    def of(self, record: Record) -> Place:
        return self.of_session(record["session"], record.get("project", ""))

    def of_session(self, session: str, given: str) -> Place:
        if (session, given) not in self._found:
            beginning = self._beginnings.get((session, given))
            name, root = self._infer(beginning) if beginning else (DEFAULT, "")
            self._found[session, given] = Place(given or name, root)
        return self._found[session, given]

    def _add(self, beginnings: Iterable[Beginning]) -> None:
        for beginning in beginnings:
            self._beginnings[beginning.session, beginning.project] = beginning
            folder = _folder(beginning)
            if folder not in self._roots and not matches_whole(self._rules.containers, folder):
                self._roots.add(folder)
            if beginning.repo:
                self._repos[folder] = max(self._repos.get(folder, beginning), beginning, key=str)

    def _infer(self, beginning: Beginning) -> Place:
        root = main = _folder(beginning)
        if worktree := first_match(self._rules.worktrees, root):
            root, main = worktree["root"], worktree["main"]
        elif not beginning.root:
            root = main = self._outermost(root)
        if root in self._rules.sandboxes and not beginning.repo:
            return Place(beginning.session, root)
        repo = beginning.repo or (self._repos[main].repo if main in self._repos else None) or ""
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
