"""What is known of one project at a point in its history. Linking moves it forward a step at a time."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphmem.model.effect import ResourceKind
from graphmem.world.tables import TableFactory

# How a state came to be. "seen": it was so when first shown. "outside": a read showed a change that no step made.
How = Literal["seen", "created", "edited", "deleted", "restored", "formatted", "generated", "attributes", "outside"]


class PendingChange(NamedTuple):
    """A change whose lines the next read of the file will show."""

    step: int
    state: int | None  # the state that stands in for it until then, if there is one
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
    pending: PendingChange | None = None
    scratch: bool = False  # a step wrote all of it, as with a throwaway script
    deleted: bool = False


class Edit(NamedTuple):
    """A change as git sees it. Its hunks are those of its state."""

    path: str
    state: int
    how: How
    staged: bool = False
    session: str = ""


@dataclass
class GitState:
    branch: str = ""  # until a step names it
    commits: int = 0  # how many were recorded; each is known by its number
    working: list[Edit] = field(default_factory=list)
    has_other_authors: bool = False  # it has commits that no step made
    has_staged: bool = False  # `git add` ran since the last commit
    stashes: list[list[Edit]] = field(default_factory=list)
    previous: str = ""  # for `git checkout -`
    # The latest command that changed files without showing which, and its session.
    unseen_move: tuple[PendingChange, str] | None = None


@dataclass
class Thread:
    """The progress of a session, or of a sub-agent in it."""

    request: int | None = None
    failure: int | None = None  # its latest failed step
    running: str = ""  # the check that it last started, whose result may come later
    cd: tuple[int, str] | None = None  # the last step that tried to change folder, and where to


@dataclass
class Conversation:
    """A session, as far as information is followed in it."""

    start: int  # the key of its first step, by which `Sightings` knows it
    is_about_code: bool = False
    remark: int | None = None  # a person's statement that has had no answer yet


@dataclass
class Sightings:
    """The steps that had one value, each as its key and its spelling of the value."""

    first: tuple[int, str]
    latest: dict[int, tuple[int, str]] = field(default_factory=dict)  # in each of the last few sessions
    sessions: int = 0
    retold: tuple[int, str] | None = None  # the latest write or summary
    written: tuple[int, str] | None = None  # the latest write
    writes: int = 0
    known_to: list[str] = field(default_factory=list)  # tools that showed it before it was written


@dataclass
class RecentActivity:
    changes: list[tuple[int, list[str]]] = field(default_factory=list)  # recent steps, and the names that they touched
    words: list[tuple[int, list[str]]] = field(default_factory=list)  # recent steps, and the words in their gists
    failing: int = 0  # how many checks are
    root: str = ""  # guessed from absolute paths, for sessions that do not say where they ran


class World:
    def __init__(self, tables: TableFactory) -> None:
        self.resources = tables.dict_table("resources", Resource)
        self.threads = tables.dict_table("threads", Thread)
        self.problems = tables.dict_table("problems", int)  # by signature
        self.failing = tables.dict_table("failing", tuple[int, list[int]])  # check → its last failure and problems
        self.sources = tables.dict_table("sources", int)  # id → the step that first returned it
        self.sightings = tables.dict_table("sightings", Sightings)  # by the key of a value
        self.conversations = tables.dict_table("conversations", Conversation)
        self.standing = tables.set_table("standing", int)  # the steps that were a "rule", or a "setting"
        self.branches = tables.dict_table("branches", list[int])  # each as its commits, oldest first
        self.commits = tables.dict_table("commits", list[Edit])  # by number
        self.hashes = tables.dict_table("hashes", int)  # the numbers of commits
        self.subjects = tables.dict_table("subjects", str)  # the first line of each commit's message, by number
        self._git = tables.dict_table("git", GitState)
        self._recent = tables.dict_table("recent", RecentActivity)
        # Both ends of every reference are filed under a word that they share, since either may be seen first.
        self.lookups_by_word = tables.set_table("?", str)
        self.resources_by_word = tables.set_table("!", str)
        self.referrers = tables.set_table("<", int)  # lookup → the resources that make it
        self.matches = tables.set_table(">", str)  # lookup → the resources that fit it

    @property
    def git(self) -> GitState:
        return self._git.get("") or self._git.setdefault("", GitState())

    @property
    def recent(self) -> RecentActivity:
        return self._recent.get("") or self._recent.setdefault("", RecentActivity())
