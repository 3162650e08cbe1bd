"""What is known of one project at a point in its history. Linking moves it forward a step at a time."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphmem.effects.references import Mention
from graphmem.graph.sheet import Hunk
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
    """A change as git sees it."""

    path: str
    state: int
    hunks: list[Hunk]
    how: How


@dataclass
class Commit:
    edits: list[Edit]
    hash: str = ""


@dataclass
class Repository:
    branch: str = ""  # until a step names it
    branches: dict[str, list[int]] = field(default_factory=lambda: {"": []})  # each as its commits, oldest first
    commits: list[Commit] = field(default_factory=list)
    working: list[Edit] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    stashes: list[list[Edit]] = field(default_factory=list)
    previous: str = ""  # for `git checkout -`


@dataclass
class References:
    """Both ends of every reference, by the word that they would meet on. Either end may be seen first."""

    asking: dict[str, list[tuple[int, Mention]]] = field(default_factory=dict)
    answering: dict[str, list[str]] = field(default_factory=dict)
    linked: set[str] = field(default_factory=set)


@dataclass
class Thread:
    """Where a session, or a sub-agent in it, has got to."""

    request: int | None = None
    failure: int | None = None  # its latest failed step
    running: str = ""  # the check that it last started, whose result may come later
    cd: tuple[int, str] | None = None  # the last step that tried to change folder, and where to


@dataclass
class World:
    resources: dict[str, Resource] = field(default_factory=dict)
    references: References = field(default_factory=References)
    git: Repository = field(default_factory=Repository)
    threads: dict[str, Thread] = field(default_factory=dict)
    problems: dict[str, int] = field(default_factory=dict)  # by signature
    failing: dict[str, tuple[int, list[int]]] = field(default_factory=dict)  # check → its last failure and problems
    sources: dict[str, int] = field(default_factory=dict)  # id → the step that first returned it
    recent_changes: list[tuple[int, list[str]]] = field(default_factory=list)  # steps, and the names that they touched
    recent_words: list[tuple[int, list[str]]] = field(default_factory=list)  # steps, and the words in their gists
    root: str = ""  # guessed from absolute paths, for sessions that do not say where they ran
