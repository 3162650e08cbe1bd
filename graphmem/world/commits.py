"""A project's branches and commits, as far as recorded steps made them.

A commit is known by its number. A negative number is a gap: any number of commits that no step showed, such as those
that a pull brought. A name that is unknown, or that reaches back over a gap, ends in a gap too.
"""

import re
from collections.abc import Sequence

from graphmem.world.state import Edit, World

_SHORT_HASH = 7
_MOST_COMMITS = 50  # that one command is followed through
_LONGEST_REF = 255
_ANCESTOR = re.compile(r"(.*?)((?:\^|~\d*)*)")
_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


class Commits:
    def __init__(self, world: World) -> None:
        self._world, self._git, self.branches = world, world.git, world.branches
        self.branches.setdefault(self._git.branch, [])

    @property
    def current(self) -> list[int]:
        """The commits of the current branch, oldest first."""
        return self.branches[self._git.branch]

    def add(self, edits: list[Edit], subject: str = "", hash: str = "") -> None:
        number = self._next_number()
        self.current.append(number)
        self._world.commits[str(number)] = edits
        if subject:
            self._world.subjects[str(number)] = subject
        if hash:
            self._world.hashes[hash[:_SHORT_HASH]] = number

    def new_gap(self) -> int:
        self._git.has_other_authors = True
        return ~self._next_number()

    def name_first_branch(self, name: str) -> None:
        """Give its name to the branch that the history began on, which is "" until a step shows it."""
        if "" in self.branches and name not in self.branches:
            self.branches[name] = self.branches.pop("")
            self._git.branch, self._git.previous = self._git.branch or name, self._git.previous or name

    def up_to(self, name: str) -> list[int]:
        """Return the commits up to the one that a name such as `main`, `HEAD~2` or `4f2a9c1` stands for."""
        match = _ANCESTOR.fullmatch(name) if len(name) <= _LONGEST_REF else None
        base, steps = match.groups() if match else (name, "")
        if base in _DEFAULT_BRANCHES and self._git.branch:
            self.name_first_branch(base)
        if base in ("HEAD", "@"):
            commits = self.current
        elif base and base in self.branches:
            commits = self.branches[base]
        elif (number := self._world.hashes.get(base[:_SHORT_HASH])) is not None:
            commits = self._up_to_number(number)
        else:
            return [*self.current, self.new_gap()]
        commits = list(commits)
        for _ in range(min(sum(int(count or 1) for count in re.findall(r"[~^](\d*)", steps)), len(commits) + 1)):
            if not commits or commits.pop() < 0:
                return [*commits, self.new_gap()]
        return commits

    def checked_by_subject(self, commits: list[int], subject: str) -> list[int]:
        """Correct `up_to` by the subject that git printed for the last commit: a person may have committed unseen."""
        expected = self._world.subjects.get(str(commits[-1])) if commits else None
        if not subject or subject == expected:
            return commits
        if (number := self._number_of(subject)) is not None:
            return self._up_to_number(number)
        return [*self.current, self.new_gap()] if expected else commits

    def is_recorded(self, subject: str) -> bool:
        return self._number_of(subject) is not None

    def edits_of(self, commits: Sequence[int]) -> list[Edit]:
        return [edit for commit in commits[-_MOST_COMMITS:] if commit >= 0 for edit in self._world.commits[str(commit)]]

    def _number_of(self, subject: str) -> int | None:
        latest = range(self._git.commits)[::-1][:_MOST_COMMITS]
        return next((number for number in latest if self._world.subjects.get(str(number)) == subject), None)

    def _up_to_number(self, number: int) -> list[int]:
        return [*(commit for commit in self.current if max(commit, ~commit) < number), number]

    def _next_number(self) -> int:
        self._git.commits += 1
        return self._git.commits - 1


def without(commits: Sequence[int], others: Sequence[int]) -> list[int]:
    excluded = set(others)
    return [commit for commit in commits if commit not in excluded]


def has_gap(commits: Sequence[int]) -> bool:
    return any(commit < 0 for commit in commits)
