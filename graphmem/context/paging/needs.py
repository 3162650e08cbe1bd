"""Follows a conversation's results, to say which are still needed and what the others are worth."""

from collections import defaultdict
from itertools import islice
from typing import TypeVar

from graphmem.context.paging.pages import Page
from graphmem.effects.paths import basename, ends_with, is_absolute, stem
from graphmem.model.effect import Write

MOST_KEPT = 5  # of each kind. An error that nobody returns to, or a file edited long ago, must leave in the end
_DEPTH = 3  # references that are followed from an error
_Value = TypeVar("_Value")
# For how many turns after its last use a result is warm. Reads are edited long after, and output is acted on at once.
_CURRENT_READ, _OUTPUT, _SPENT = 16, 4, 0.5
_WRITTEN_FILE, _OTHER_ARGUMENTS = 16, 4
_OPEN_RUN, _OPEN_OTHER = 30, 8  # turns after which the agent has left an error behind
_BEFORE_THE_REQUEST = 0.25  # of that, once the person has spoken again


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
        """Mark a result as in use when a name from it is said for the first time."""
        self._used |= {self._shown_by[name]: turn for name in names - self._said if name in self._shown_by}
        self._said |= names

    def add(self, page: Page) -> None:
        traits = page.traits
        earlier, self._latest[page.call] = self._latest.get(page.call), page
        is_repeat = earlier is not None and earlier.pair.result.stub is not None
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
        if page.is_fetch and page.step:
            _renew(self._pins, page.step, self._pins.get(page.step, {}) | {page.call: page})
        elif (is_repeat and traits.activity == "look") or (earlier and page.call in self._pins):
            _renew(self._pins, page.call, {page.call: page})

    def kept(self, turn: int) -> set[Page]:
        """Return the results that leave last: open errors, what they depend on, files being edited and refetches."""
        errors = self._open_errors(turn)
        edited = [page for path in _last(self._edited) for page in self._view_of(path)]
        pinned = [page for key in _last(self._pins) for page in self._pins[key].values()]
        return {*errors, *self._upstream(errors), *edited, *pinned}

    def warmth(self, page: Page, turn: int) -> float:
        """Return how likely a result is to be used again. Under 1 it is cold."""
        traits, used, span = page.traits, self._used.get(page, page.turn), float(_OUTPUT)
        if current := [path for path in traits.shows if page in self._reads[path]]:
            span, used = _CURRENT_READ, max(used, *(self._edited.get(path, 0) for path in current))
        elif traits.shows or self._latest[page.call] is not page or traits.activity == "change":
            span = _SPENT  # outdated, or the echo of a change
        if used < self._requested:
            span *= _BEFORE_THE_REQUEST
        return span / max(turn - used, 1)

    def warmth_of_arguments(self, page: Page, turn: int) -> float:
        """Return the warmth of a call's arguments. A call that writes a file is the model's only view of it."""
        written = [write.path for write in page.traits.effects.operations if isinstance(write, Write)]
        used = max([page.turn, *(self._edited.get(path, 0) for path in written)])
        return (_WRITTEN_FILE if written else _OTHER_ARGUMENTS) / max(turn - used, 1)

    def _open_errors(self, turn: int) -> list[Page]:
        """Return the latest few of each sort, runs first, so that mistyped paths push out no failing test."""
        sorts = defaultdict[tuple[bool, bool], list[Page]](list)
        for page in reversed(self._failures.values()):
            is_run = page.traits.activity == "run"
            if turn - page.turn <= (_OPEN_RUN if is_run else _OPEN_OTHER):
                sorts[is_run, page.is_large].append(page)
        return [page for sort in sorted(sorts, reverse=True) for page in sorts[sort][:MOST_KEPT]]

    def _view_of(self, path: str) -> list[Page]:
        """Return the latest read of a file and, if that was only a glance, the latest that was more."""
        spellings = (known for known in sorted(self._called.get(basename(path), ())) if _is_same_file(known, path))
        reads = sorted((page for known in spellings for page in self._reads[known]), key=lambda page: page.turn)
        return reads[-1:] + [page for page in reads if page.is_large and not reads[-1].traits.is_whole][-1:]

    def _upstream(self, errors: list[Page]) -> list[Page]:
        """Return the latest reads of the files that errors name, and of those that these refer to. Nearest first."""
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
        """Return the files read so far that a reference may mean. Either may lack the other's leading folders."""
        wanted = f"/{name}"
        return [
            path
            for path in sorted(self._called.get(basename(name), ()))
            for known in (f"/{path}", f"/{path.rpartition('.')[0]}")
            if known.endswith(wanted) or wanted.endswith(known)
        ]


def _is_same_file(one: str, other: str) -> bool:
    """Compare paths by their endings: a command gives a relative one, and an editing tool a full one."""
    short, full = sorted((one, other), key=len)
    return one == other or (is_absolute(full) and not is_absolute(short) and ends_with(full, short))


def _renew(latest_last: dict[str, _Value], key: str, value: _Value) -> None:
    latest_last.pop(key, None)
    latest_last[key] = value


def _last(latest_last: dict[str, _Value]) -> list[str]:
    return list(islice(reversed(latest_last), MOST_KEPT))
