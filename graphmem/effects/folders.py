"""The folders in which sessions have worked: the project and the root of each, and of any path below them."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import NamedTuple

from graphmem.effects.identity import SeenCheckout, name_projects
from graphmem.effects.namesakes import Namesake
from graphmem.effects.paths import basename, parent, resolve
from graphmem.effects.rules import Projects, first_match, matches_whole
from graphmem.journal.beginnings import Beginning
from graphmem.journal.checkout import address_of
from graphmem.record import opaque_id

NEVER = "~"  # the time, after all others, of a folder that only benchmark runs have used: it is a root, but no project


class Place(NamedTuple):
    project: str
    root: str  # "" when it is not known


class Folder(NamedTuple):
    """What a step's record says of the folder that it ran in. What it does not say is ""."""

    path: str
    is_root: bool  # of a git checkout
    repo: str
    folder_id: str
    history_id: str

    @classmethod
    def of(cls, step: Beginning) -> "Folder":
        path = resolve("", step.root or step.cwd or "")
        return cls(path, bool(step.root), step.repo or "", step.folder_id or "", step.history_id or "")


class Folders:
    def __init__(self, first_recorded: dict[Folder, str], starts: set[str], rules: Projects) -> None:
        """`starts` are the paths at which some session began."""
        self._rules, self._starts = rules, starts
        folders = sorted(first_recorded, key=lambda folder: (first_recorded[folder], folder))
        self._paths = {folder.path for folder in folders}
        self._git_roots = {folder.path for folder in folders if folder.is_root}
        self._repos_at = {folder.path: address_of(folder.repo) for folder in folders if folder.repo}
        self._containers = self._containers_among(folders)
        checkouts = {folder: self._checkout(folder) for folder in folders}
        names = name_projects(list(dict.fromkeys(checkouts.values())), rules)
        self.aliases, self._project_of = names.aliases, names.of_checkout
        self.places = {folder: Place(names.of_checkout[found], found.root) for folder, found in checkouts.items()}
        self._occupants: dict[str, list[tuple[str, Place]]] = defaultdict(list)  # root → its projects, over time
        for folder, place in self.places.items():
            if self.is_project(place.root) and first_recorded[folder] != NEVER:
                known = self._occupants[place.root]
                if not known or known[-1][1] != place:
                    known.append((first_recorded[folder], place))

    @cached_property
    def namesakes(self) -> list[list[Namesake]]:
        """The projects that share a name, in families in which some folder was never looked at. Earliest first."""
        checkouts = defaultdict(list)
        for checkout, project in self._project_of.items():
            if len(self._occupants.get(checkout.root, ())) == 1:  # or a step there may be either project's
                checkouts[project].append(checkout)
        families = defaultdict(list)
        for project, same in checkouts.items():
            name = basename(same[0].remote or same[0].source).lower()
            roots = tuple(dict.fromkeys(checkout.root for checkout in same))
            remote = next((checkout.remote for checkout in reversed(same) if checkout.remote), "")
            is_identified = any(checkout.remote or checkout.folder_id or checkout.history_id for checkout in same)
            beside = frozenset(
                parent(above) for above in map(parent, roots) if not matches_whole(self._rules.containers, above)
            )
            is_common = name in self._rules.common_names
            families[name].append(Namesake(project, roots, remote, is_identified, is_common, beside))
        return [family for family in families.values() if family[1:] and not all(one.is_identified for one in family)]

    def joined(self, clones: Mapping[str, str]) -> "Folders":
        """Return these folders with each project in `clones` made part of another. Its name becomes an alias."""

        def moved(place: Place) -> Place:
            return place._replace(project=clones.get(place.project, place.project))

        folders = copy(self)
        vars(folders).pop("fingerprints", None)
        folders.aliases = {alias: clones.get(name, name) for alias, name in self.aliases.items()} | dict(clones)
        folders.places = {folder: moved(place) for folder, place in self.places.items()}
        folders._occupants = {
            root: [(time, moved(place)) for time, place in known] for root, known in self._occupants.items()
        }
        return folders

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Hashes of what is known of each folder, root and alias, which show which steps may have changed project.

        Each key is a path or a name. If its hash changes, only steps whose site (as JSON) or given project contains
        the key need to be placed again.
        """
        known = defaultdict[str, list[object]](list)
        for folder, place in sorted(self.places.items()):
            kinds = self.is_project(place.root), place.root in self._git_roots, place.root in self._starts
            known[json.dumps(folder)].append((place, kinds))
        for root, occupants in sorted(self._occupants.items()):  # a step may spell its start as `~`
            known[json.dumps(basename(root))[1:-1]].append((root, occupants, root in self._starts))
        for alias, name in self.aliases.items():
            known[alias].append(name)
        return {text: opaque_id(facts) for text, facts in known.items()}

    @cached_property
    def words(self) -> set[str]:
        """A word of each root's name. A path cannot lead into a root without it."""
        return {max(words_of(basename(root)), key=len, default="") for root in self._occupants}

    def is_project(self, root: str) -> bool:
        """Return whether a root is one project's, and not a folder that holds many."""
        return bool(root) and root not in self._containers and root not in self._rules.sandboxes

    def holding(self, path: str, home: Place, recorded: str) -> Place | None:
        """Return the innermost project that holds a path, as seen by a session at `home` that was `recorded` then."""
        for folder in _upwards(path):
            if folder == home.root and self.is_project(folder):
                return home
            if (known := self._occupants.get(folder)) and not self.is_part_of(home, folder):
                return known[max(bisect_right(known, recorded, key=lambda entry: entry[0]) - 1, 0)][1]
        return None

    def is_part_of(self, home: Place, root: str) -> bool:
        """Return whether a root is a submodule or the like: inside home's checkout, and the start of no session."""
        return home.root in self._git_roots and root.startswith(f"{home.root}/") and root not in self._starts

    def _containers_among(self, folders: list[Folder]) -> set[str]:
        """Return the plain folders that hold projects: by their names, or because repositories lie below them."""
        containers = {path for path in self._paths if matches_whole(self._rules.containers, path)}
        for folder in folders:
            if folder.repo and not first_match(self._rules.worktrees, folder.path):
                address = address_of(folder.repo)
                for above in self._paths.intersection(_upwards(parent(folder.path))):
                    # Codex names the repository but not its root, which may be the folder above.
                    is_same = self._repos_at.get(above) == address or basename(above).lower() == basename(address)
                    if (folder.is_root or not is_same) and above not in self._repos_at:
                        containers.add(above)
        return containers - self._git_roots

    def _checkout(self, folder: Folder) -> SeenCheckout:
        root, main = folder.path, ""
        if worktree := first_match(self._rules.worktrees, root):
            root, main = worktree["root"], worktree["main"]
        elif not folder.is_root:
            root = self._outermost(folder)
        ids = (folder.folder_id, folder.history_id) if root == folder.path else ("", "")
        return SeenCheckout(root, folder.repo, *ids, main)

    def _outermost(self, folder: Folder) -> str:
        """Return the nearest checkout above a folder, or else the highest folder in which a session began."""
        root, address = folder.path, address_of(folder.repo)
        for above in _upwards(folder.path):
            if address and self._repos_at.get(above, address) != address:
                break
            if above in self._git_roots:
                return above
            if above in self._paths and above not in self._containers:
                root, address = above, address or self._repos_at.get(above, "")
        return root


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = parent(path)
