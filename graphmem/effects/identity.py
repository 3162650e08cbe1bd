"""Decides which folders are one project, and names each project. The file system is never asked."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import NamedTuple

from graphmem.effects.paths import is_absolute
from graphmem.effects.rules import Projects
from graphmem.journal.checkout import address_of

DEFAULT = "default"


class SeenCheckout(NamedTuple):
    """A project's top folder as a step found it, whether or not git is there. What is not known is ""."""

    root: str
    repo: str
    folder_id: str
    history_id: str
    main: str  # for a worktree that is known by its path, the folder that it was made from

    @property
    def remote(self) -> str:
        return "" if is_absolute(address := address_of(self.repo)) else address

    @property
    def source(self) -> str:
        """The local folder that this one is a clone or worktree of, or else itself."""
        return address if is_absolute(address := address_of(self.repo)) else self.main or self.root


class Names(NamedTuple):
    of_checkout: dict[SeenCheckout, str]
    aliases: dict[str, str]  # the name of a renamed folder or remote → its project's


def name_projects(checkouts: list[SeenCheckout], rules: Projects) -> Names:
    """Name the project of each checkout. They come in the order recorded, so a project keeps its first name."""
    groups = _Grouping(checkouts, rules).groups()
    names, taken = Names({}, {}), set[str]()
    for group in groups:
        name = next(name for name in _names(_location(group[0]), rules) if name not in taken)
        taken.add(name)
        names.of_checkout.update(dict.fromkeys(group, name))
    for group in groups:
        for checkout in group:
            if (alias := short_name(_location(checkout), rules)) not in taken:
                names.aliases.setdefault(alias, names.of_checkout[checkout])
    return names


def short_name(location: str, rules: Projects) -> str:
    """Return the last part of a folder or URL, with the one before it where that alone says little."""
    return next(_names(location, rules))


def _location(checkout: SeenCheckout) -> str:
    return checkout.repo or checkout.source


def _names(location: str, rules: Projects) -> Iterator[str]:
    """Yield ever longer names for a folder or URL: `store`, `acme/store`, and at last numbered ones."""
    parts = re.findall(r"[^/\\:]+", re.sub(r"^[\w+]+://|^[^/@]*@|(?:\.git)?/*$", "", location)) or [DEFAULT]
    shortest = 2 if parts[1:] and parts[-1].lower() in rules.common_names else 1
    for length in range(shortest, len(parts) + 1):
        yield "/".join(parts[-length:])
    for number in count(2):
        yield f"{'/'.join(parts[-shortest:])}-{number}"


@dataclass(eq=False)
class _Group:
    remote: str
    has_history: bool
    members: list[SeenCheckout] = field(default_factory=list)


class _Grouping:
    """Joins checkouts, by the strongest evidence first. Two that have different remotes are never joined."""

    def __init__(self, checkouts: list[SeenCheckout], rules: Projects) -> None:
        self._checkouts, self._rules = checkouts, rules
        self._group_of: dict[SeenCheckout, _Group] = {}
        for same in self._sharing(lambda checkout: checkout.folder_id or checkout).values():
            # A folder goes with its latest remote, so that the copies of one template do not join each other.
            remote = next((checkout.remote for checkout in reversed(same) if checkout.remote), "")
            group = _Group(remote, any(checkout.history_id for checkout in same), list(same))
            self._group_of.update(dict.fromkeys(same, group))
        for key in (lambda checkout: self._group_of[checkout].remote, lambda checkout: checkout.history_id):
            for same in self._sharing(key).values():
                for checkout in same[1:]:
                    self._join(same[0], checkout)
        self._join_by_path()
        self._join_by_name()

    def groups(self) -> list[list[SeenCheckout]]:
        return list(self._sharing(self._group_of.get).values())

    def _join_by_path(self) -> None:
        """Join what was at one path, unless it has another history or the earlier folder had moved away."""
        at_root = self._sharing(lambda checkout: checkout.root)
        last_root = {checkout.folder_id: checkout.root for checkout in self._checkouts if checkout.folder_id}
        for root, same in at_root.items():
            for earlier, later in pairwise(same):
                had_moved = later.folder_id and last_root.get(earlier.folder_id, root) != root
                if not had_moved and not (self._group_of[earlier].has_history and self._group_of[later].has_history):
                    self._join(earlier, later)
        for source, made in self._sharing(lambda checkout: checkout.source).items():
            there = at_root.get(source, [])
            for checkout in made:
                if checkout.root != source and not any(self._group_of[c] is self._group_of[checkout] for c in there):
                    self._join(there[-1] if there else made[0], checkout)

    def _join_by_name(self) -> None:
        """Codex keeps a worktree under its project's name alone, which is enough if one project has that name."""
        for same in self._sharing(lambda checkout: short_name(checkout.source, self._rules)).values():
            loose = [checkout for checkout in same if checkout.main == checkout.root != "" and not checkout.repo]
            homes = [checkout for checkout in same if checkout not in loose]
            if len({self._group_of[checkout] for checkout in homes}) <= 1:
                for checkout in loose:
                    self._join([*homes, *loose][0], checkout)

    def _join(self, one: SeenCheckout, other: SeenCheckout) -> None:
        small, large = sorted((self._group_of[one], self._group_of[other]), key=lambda group: len(group.members))
        if small is large or (small.remote and large.remote and small.remote != large.remote):
            return
        large.remote = large.remote or small.remote
        large.has_history |= small.has_history
        large.members += small.members
        self._group_of.update(dict.fromkeys(small.members, large))

    def _sharing(self, key: Callable[[SeenCheckout], Hashable]) -> dict[Hashable, list[SeenCheckout]]:
        """Return the checkouts by a key, in order. Those whose key is empty are left out."""
        found = defaultdict(list)
        for checkout in self._checkouts:
            if value := key(checkout):
                found[value].append(checkout)
        return found
