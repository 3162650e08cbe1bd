"""Infers the project that each step works in, and the folder that its paths are relative to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

from graphmem.effects.folders import NEVER, Folder, Folders, Place, words_of
from graphmem.effects.identity import DEFAULT, short_name
from graphmem.effects.namesakes import Namesake
from graphmem.effects.paths import home_of, is_absolute, resolve
from graphmem.effects.rules import Projects
from graphmem.journal.beginnings import Beginning
from graphmem.model.effect import Effects, Fields, Git, Run, Saw
from graphmem.record import Record, opaque_id

__all__ = ["Place", "Places", "Site", "site_of"]

_MOST_PATHS = 8


class Site(NamedTuple):
    """Where a step worked, as far as the step alone can tell."""

    folder: Folder
    cwd: str
    worked_on: Sequence[str] = ()  # what it changed, then where it ran
    read: Sequence[str] = ()


def site_of(record: Record, effects: Effects | None = None) -> Site:
    changed, ran_in, read = list[str](), [effects.moved_to or ""] if effects else [], list[str]()
    for operation in effects.operations if effects else ():
        match operation:
            case Run():
                ran_in.append(operation.folder)
                read.append(operation.script or "")
            case Git():
                changed += operation.paths
            case Saw():
                read.append(operation.path)
            case Fields():
                pass
            case _:
                changed.append(operation.path)
    folder = Folder.of(Beginning.of(record))
    return Site(folder, resolve("", record.get("cwd", "")), _absolute(changed + ran_in), _absolute(read))


def _absolute(paths: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(is_absolute, paths)))[:_MOST_PATHS]


def _strings(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _strings(item)]
    return [value] if isinstance(value, str) else []


class Places:
    """A step belongs to the project in which its session began, unless it works in another that is known."""

    def __init__(self, beginnings: Iterable[Beginning], rules: Projects) -> None:
        self._rules = rules
        self._beginnings: dict[tuple[str, str, str], Beginning] = {}
        self._first_recorded: dict[Folder, str] = {}
        self._starts: set[str] = set()
        self._homes: dict[tuple[str, str], Place] = {}
        self._add(beginnings)
        self._folders = Folders(self._first_recorded, self._starts, rules)

    def updated(self, beginnings: list[Beginning]) -> "Places":
        """Return these places with more beginnings. The two share their tables, so that a new session costs little."""
        latest = {beginning[:3]: beginning for beginning in beginnings}
        if any(self._beginnings.get(key, beginning) != beginning for key, beginning in latest.items()):
            return Places((self._beginnings | latest).values(), self._rules)  # the folder that it left may be no root
        places = copy(self)
        places._homes = {}
        if places._add(beginnings):
            places._folders = Folders(self._first_recorded, self._starts, self._rules)
        return places

    @property
    def namesakes(self) -> list[list[Namesake]]:
        return self._folders.namesakes

    def sessions_of_namesakes(self) -> dict[str, set[str]]:
        """Return the sessions that began in, or entered, each root of a project that may be another's clone."""
        roots = {root for family in self.namesakes for namesake in family for root in namesake.roots}
        sessions = defaultdict(set)
        for beginning in list(self._beginnings.values()) if roots else ():
            if (place := self._folders.places.get(self._folder(beginning))) and place.root in roots:
                sessions[place.root].add(beginning.session)
        return sessions

    def joined(self, clones: Mapping[str, str]) -> "Places":
        """Return these places with each project in `clones` made part of another. They cannot be `updated`."""
        if not clones:
            return self
        places = copy(self)
        places._homes, places._folders = {}, self._folders.joined(clones)
        return places

    @property
    def fingerprints(self) -> dict[str, str]:
        """The folders' hashes. While they hold, a step's place depends only on it and its session's beginning."""
        return self._folders.fingerprints

    def fingerprint_of(self, session: str, given: str) -> str:
        return opaque_id(self._beginnings.get((session, given, "")))

    def current_name(self, name: str) -> str:
        """Return the project that a name stands for. A renamed project answers to each name that it has had."""
        return self._folders.aliases.get(name, name)

    def of(self, record: Record) -> Place:
        """Return a step's place by the folder that it ran in, without parsing it."""
        return self.of_step(record["session"], record.get("project", ""), site_of(record))

    def of_session(self, session: str, given: str) -> Place:
        home = self._home(session, given)
        return home._replace(project=self.current_name(given)) if given else home

    def of_step(self, session: str, given: str, site: Site) -> Place:
        home, beginning = self._home(session, given), self._beginnings.get((session, given, ""))
        if (beginning and self._is_task(beginning)) or (given and self._folders.is_project(home.root)):
            return self.of_session(session, given)
        place = self._worked_in(site, home, beginning.recorded if beginning else "")
        return place._replace(project=self.current_name(given)) if given else place

    def may_name_another(self, record: Record, place: Place) -> bool:
        """Return False if an action's arguments cannot lead out of `place`, which spares parsing them."""
        text = "\n".join(_strings(record.get("args"))).replace("\\", "/")
        text = text.replace(f"{place.root}/", "") if place.root else text
        return ".." in text or not self._folders.words.isdisjoint(["", *words_of(text)])

    def _worked_in(self, site: Site, home: Place, recorded: str) -> Place:
        folders = self._folders
        here = folders.places.get(site.folder) if site.folder.is_root else None
        if not here or folders.is_part_of(home, here.root):
            here = folders.holding(site.cwd, home, recorded)
            here = here if here and here.project != home.project else home
        paths = site.worked_on if folders.is_project(here.root) else [*site.worked_on, *site.read]
        found = [place for path in paths if (place := self._holding(path, site.cwd, here, recorded))]
        return here if not found or any(place.project == here.project for place in found) else found[0]

    def _holding(self, path: str, cwd: str, here: Place, recorded: str) -> Place | None:
        if not path.startswith("~/") or not (home := home_of(cwd)):
            return self._folders.holding(path, here, recorded)
        place = self._folders.holding(home + path[1:], here, recorded)
        return place and place._replace(root=place.root.replace(home, "~", 1))  # as the step spells it

    def _home(self, session: str, given: str) -> Place:
        """Return the place where a session began, whatever project it was given."""
        if (session, given) not in self._homes:
            beginning = self._beginnings.get((session, given, ""))
            # Places that have been `updated` since may have a beginning in a folder that they do not know.
            place = (beginning and self._folders.places.get(self._folder(beginning))) or Place(DEFAULT, "")
            if beginning and self._is_task(beginning):
                place = Place(short_name(beginning.repo, self._rules) if beginning.repo else session, place.root)
            self._homes[session, given] = place
        return self._homes[session, given]

    def _add(self, beginnings: Iterable[Beginning]) -> bool:
        """Return whether the beginnings told anything new about folders."""
        is_new = False
        for beginning in sorted(beginnings, key=lambda beginning: beginning.checkout):
            self._beginnings[beginning[:3]] = beginning
            folder = self._folder(beginning)
            if beginning.checkout and not self._is_elsewhere(beginning):
                continue
            recorded = NEVER if self._is_task(beginning) else beginning.recorded
            if folder not in self._first_recorded or recorded < self._first_recorded[folder]:
                self._first_recorded[folder], is_new = recorded, True
            if not beginning.checkout and folder.path not in self._starts:
                self._starts.add(folder.path)
                is_new = True
        return is_new

    def _is_elsewhere(self, entered: Beginning) -> bool:
        """Return whether a folder that a session entered may be another project.

        A plain one above or below its first says nothing of where a project's root is.
        """
        first = self._beginnings.get((entered.session, entered.project, ""), entered)
        outer, inner = sorted(f"{Folder.of(step).path.rstrip('/')}/" for step in (first, entered))
        return not self._is_task(first) and bool(entered.root or not inner.startswith(outer))

    def _folder(self, beginning: Beginning) -> Folder:
        folder = Folder.of(beginning)
        return Folder(folder.path, folder.is_root, "", "", "") if self._is_task(beginning) else folder

    def _is_task(self, beginning: Beginning) -> bool:
        """Return whether a session is a benchmark's run, whose folder says nothing: every run has the same one."""
        if beginning.repo:
            return not re.search(r"[/\\@]", beginning.repo)
        sandboxes = tuple(f"{folder}/" for folder in self._rules.sandboxes)
        return f"{beginning.root or beginning.cwd}/".startswith(sandboxes)
