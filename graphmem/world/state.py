"""What is known of one project at a point in its history. Linking moves it forward a step at a time."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphmem.graph.shelves import Sets, Shelves
from graphmem.model.effect import ResourceKind

# How a state came to be. "seen": it was so when first shown. "outside": a read showed a change that no step made.
How = Literal["seen", "created", "edited", "deleted", "restored", "formatted", "generated", "attributes", "outside"]


class Unshown(NamedTuple):
    """A change whose lines the next read of the file will show."""

    step: int
    state: int
    how: How
    note: str = ""


@dataclass
class Resource:
    key: int
    name: str
    kind: ResourceKind
    language: str = "any"
    state: int | None = None
    author: int | None = None  # the step that made the current state
    known_at: int = 0  # the last step that showed or changed it
    unshown: Unshown | None = None
    scratch: bool = False  # a step wrote all of it, as with a throwaway script
    deleted: bool = False


class Edit(NamedTuple):
    """A change as git sees it. Its hunks are those of its state."""

    path: str
    state: int
    how: How


@dataclass
class Repository:
    branch: str = ""  # until a step names it
    commits: int = 0  # how many were recorded; each is known by its number
    working: list[Edit] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    stashes: list[list[Edit]] = field(default_factory=list)
    previous: str = ""  # for `git checkout -`


@dataclass
class Thread:
    """Where a session, or a sub-agent in it, has got to."""

    request: int | None = None
    failure: int | None = None  # its latest failed step
    running: str = ""  # the check that it last started, whose result may come later
    cd: tuple[int, str] | None = None  # the last step that tried to change folder, and where to


@dataclass
class Present:
    changes: list[tuple[int, list[str]]] = field(default_factory=list)  # recent steps, and the names that they touched
    words: list[tuple[int, list[str]]] = field(default_factory=list)  # recent steps, and the words in their gists
    failing: int = 0  # how many checks are
    root: str = ""  # guessed from absolute paths, for sessions that do not say where they ran


class World:
    def __init__(self, shelves: Shelves) -> None:
        self.resources = shelves.shelf("resources", Resource)
        self.threads = shelves.shelf("threads", Thread)
        self.problems = shelves.shelf("problems", int)  # by signature
        self.failing = shelves.shelf("failing", tuple[int, list[int]])  # check → its last failure and problems
        self.sources = shelves.shelf("sources", int)  # id → the step that first returned it
        self.branches = shelves.shelf("branches", list[int])  # each as its commits, oldest first
        self.commits = shelves.shelf("commits", list[Edit])  # by number
        self.hashes = shelves.shelf("hashes", int)  # the numbers of commits
        self._git, self._present = shelves.shelf("git", Repository), shelves.shelf("present", Present)
        # Both ends of every reference, by the word that they would meet on. Either end may be seen first.
        self.asking, self.answering = Sets[str](shelves, "?"), Sets[str](shelves, "!")
        self.askers, self.fitting = Sets[int](shelves, "<"), Sets[str](shelves, ">")  # by what is sought
        self.edges = Sets[int](shelves, "-")

    @property
    def git(self) -> Repository:
        return self._git.get("") or self._git.setdefault("", Repository())

    @property
    def present(self) -> Present:
        return self._present.get("") or self._present.setdefault("", Present())
