"""Follows a conversation's results, to say which must stay and what the others are worth."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from graphmem.context.paging.conversation import Result
from graphmem.context.paging.traits import Traits
from graphmem.effects.paths import basename, ends_with, is_absolute, stem

SMALLEST = 125  # tokens; a stub for less would save too little
MOST_KEPT = 5  # of each kind. An error that nobody returns to, or a file edited long ago, must leave in the end
_DEPTH = 3  # references that are followed from an error
_Value = TypeVar("_Value")
# For how many turns after its last use a result is warm. Reads are edited long after, and output is acted on at once.
_CURRENT_READ, _OUTPUT, _SPENT = 16, 4, 0.5
_BEFORE_THE_REQUEST = 0.25  # of that, once the person has spoken again


@dataclass(eq=False)
class Page:
    """A result, with all that deciding on it takes."""

    result: Result
    traits: Traits
    call: str  # the same for the same tool with the same arguments
    step: str | None  # that holds it whole. Without one it cannot leave
    is_persons: bool
    turn: int  # of the model's

    @property
    def is_large(self) -> bool:
        return self.result.tokens >= SMALLEST


class Needs:
    def __init__(self) -> None:
        # In these three the latest comes last.
        self._failures: dict[str, Page] = {}
        self._edited: dict[str, int] = {}
        self._pins: dict[str, dict[str, Page]] = {}
        self._reads: dict[str, list[Page]] = {}  # of each file, since it was last read whole
        self._latest: dict[str, Page] = {}  # of each call
        self._called: dict[str, set[str]] = {}  # a file's name, with and without its ending → its paths
        self._requested = 0
        self._said: set[str] = set()
        self._shown_by: dict[str, Page] = {}  # a name → the latest result that has it
        self._used: dict[Page, int] = {}

    def note_request(self, turn: int) -> None:
        self._requested = turn

    def note_names(self, names: set[str], turn: int) -> None:
        """A name that is said for the first time was taken from a result, which is therefore in use."""
        self._used |= {self._shown_by[name]: turn for name in names - self._said if name in self._shown_by}
        self._said |= names

    def add(self, page: Page, is_repeat: bool) -> None:
        """`is_repeat`: the same call was made before, and its result has been paged out."""
        traits = page.traits
        earlier, self._latest[page.call] = self._latest.get(page.call), page
        if page.is_large:
            self._shown_by |= dict.fromkeys(traits.names, page)
        if traits.effects.outcome == "failed":
            _renew(self._failures, traits.subject, page)
        elif traits.effects.outcome == "ok":
            self._failures = {key: error for key, error in self._failures.items() if not traits.settles(error.traits)}
        for path in traits.edits:
            _renew(self._edited, path, page.turn)
        for path in traits.shows:
            self._reads[path] = [page] if traits.is_whole else [*self._reads.get(path, []), page]
            for name in (basename(path), stem(path)):
                self._called.setdefault(name, set()).add(path)
        if page.result.is_fetch and page.step:
            _renew(self._pins, page.step, self._pins.get(page.step, {}) | {page.call: page})
        elif (is_repeat and traits.activity == "look") or (earlier and page.call in self._pins):
            _renew(self._pins, page.call, {page.call: page})

    def latest_of(self, call: str) -> Page | None:
        return self._latest.get(call)

    def kept(self) -> dict[Page, str]:
        """The results that must stay, each with the reason."""
        errors = self._open_errors()
        edited = [page for path in _last(self._edited) for page in self._view_of(path)]
        pinned = [page for key in _last(self._pins) for page in self._pins[key].values()]
        return (
            dict.fromkeys(self._upstream(errors), "files that open errors depend on")
            | dict.fromkeys(edited, "files being edited")
            | dict.fromkeys(pinned, "results fetched again")
            | dict.fromkeys(errors, "open errors")
        )

    def warmth(self, page: Page, turn: int) -> float:
        """How likely a result is to be used again. Under 1 it is cold."""
        traits, used, span = page.traits, self._used.get(page, page.turn), float(_OUTPUT)
        if current := [path for path in traits.shows if page in self._reads[path]]:
            span, used = _CURRENT_READ, max(used, *(self._edited.get(path, 0) for path in current))
        elif traits.shows or self._latest[page.call] is not page or traits.activity == "change":
            span = _SPENT  # outdated, or the echo of a change
        if used < self._requested:
            span *= _BEFORE_THE_REQUEST
        return span / max(turn - used, 1)

    def _open_errors(self) -> list[Page]:
        """The latest few of each sort, runs first, so that mistyped paths push out no failing test."""
        sorts = defaultdict[tuple[bool, bool], list[Page]](list)
        for page in reversed(self._failures.values()):
            sorts[page.traits.activity == "run", page.is_large].append(page)
        return [page for sort in sorted(sorts, reverse=True) for page in sorts[sort][:MOST_KEPT]]

    def _view_of(self, path: str) -> list[Page]:
        """The latest read of a file and, if that was only a glance, the latest that was more."""
        spellings = (known for known in sorted(self._called.get(basename(path), ())) if _is_same_file(known, path))
        reads = sorted((page for known in spellings for page in self._reads[known]), key=lambda page: page.turn)
        return reads[-1:] + [page for page in reads if page.is_large and not reads[-1].traits.is_whole][-1:]

    def _upstream(self, errors: list[Page]) -> list[Page]:
        """The latest reads of the files that they name, and of those that these refer to. Nearest first."""
        found: list[Page] = []
        frontier = errors
        for _ in range(_DEPTH):
            paths = (path for page in frontier for name in page.traits.refers_to for path in self._files(name))
            frontier = [page for page in dict.fromkeys(self._reads[path][-1] for path in paths) if page not in found]
            found += frontier
            if len(found) >= MOST_KEPT:
                break
        return found[:MOST_KEPT]

    def _files(self, name: str) -> list[str]:
        """Those read so far that a reference may mean. Either may lack the other's leading folders."""
        wanted = f"/{name}"
        return [
            path
            for path in sorted(self._called.get(basename(name), ()))
            for known in (f"/{path}", f"/{path.rpartition('.')[0]}")
            if known.endswith(wanted) or wanted.endswith(known)
        ]


def _is_same_file(one: str, other: str) -> bool:
    """A command gives a path from where it runs, and an editing tool gives it in full."""
    short, full = sorted((one, other), key=len)
    return one == other or (is_absolute(full) and not is_absolute(short) and ends_with(full, short))


def _renew(latest_last: dict[str, _Value], key: str, value: _Value) -> None:
    latest_last.pop(key, None)
    latest_last[key] = value


def _last(latest_last: dict[str, _Value]) -> list[str]:
    return list(islice(reversed(latest_last), MOST_KEPT))
