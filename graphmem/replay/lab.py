"""Runs the command on states of the copy, and keeps count."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from graphmem.effects.output import Output
from graphmem.effects.rules import Rules
from graphmem.effects.words import shorten
from graphmem.replay import failures, running
from graphmem.replay.copy import Copy
from graphmem.replay.history import History, State

Outcome = Literal["passes", "fails", "fails in another way"]
# By which a git hook or alias would point the command at the user's repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
# Whether the change is out, for each further run. No rhythm of a flaky check fits it for long.
_REPEATS = (True, False, False, True, False, True, True, False, False, False, True, True)
_ALWAYS_REPEATED = 4
_SECONDS_FOR_MORE = 10


class Inconclusive(Exception):
    """Nothing more can be learnt. The message says why."""


class Flaky(Inconclusive):
    """One state gave two results."""


class OutOfRuns(Inconclusive):
    pass


class Trial(NamedTuple):
    outcome: Outcome
    status: int | None
    output: Output


class Limits(NamedTuple):
    seconds: float
    runs: int


def some(names: Collection[str], most: int = 3) -> str:
    return ", ".join(list(names)[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


class Lab:
    def __init__(
        self, copy: Copy, history: History, command: str, limits: Limits, rules: Rules, tell: Callable[[str], None]
    ) -> None:
        self.copy, self.history, self.command, self.limits, self.rules = copy, history, command, limits, rules
        self.quoted = f"`{shorten(copy.redacted(command), 80)}`"
        self.built: Collection[str] = ()  # files that a build should take for stale, if they are put back
        self.runs = 0
        self._tell = tell
        self._known: dict[frozenset[object], Trial] = {}
        self._lacking: frozenset[str] = frozenset()
        inherited = {name: copy.repointed(value) for name, value in os.environ.items() if name not in _GIT_PLACES}
        self._environment = inherited | {"PWD": str(copy.root)}

    @property
    def failure(self) -> Trial:
        """The run on the folder as it was at the symptom."""
        return self._known.get(frozenset()) or self.trial(self.history.end, "as it was at the symptom")

    def trial(self, state: State, label: str) -> Trial:
        """No state is tried twice this way."""
        differing = self._differing(state)
        key = self._lacking | {(path, state[path]) for path in differing}
        if key not in self._known:
            self._known[key] = self.run(state, label, differing)
        return self._known[key]

    @contextmanager
    def lacking(self, paths: Iterable[str]) -> Iterator[Outcome]:
        """Within the block the copy is without these ignored files. Gives what the symptom's state then does."""
        self._lacking = frozenset(paths)
        try:
            yield self.trial(self.history.end, f"without {some(sorted(self._lacking))}").outcome
        finally:
            self._lacking = frozenset()

    def passes(self, state: State, label: str) -> bool:
        return self.trial(state, label).outcome == "passes"

    def repeat(self, state: State, name: str) -> int:
        """Show again that it passes in this state and fails in the symptom's. Returns how often each was shown.

        The same files are touched in both, so that a rebuild cannot pass for a cure. A quick check is repeated more.
        """
        began, shown = time.monotonic(), {True: 1, False: 1}
        for done, is_out in enumerate(_REPEATS):
            is_late = done >= _ALWAYS_REPEATED and time.monotonic() - began > _SECONDS_FOR_MORE
            if is_late or (self.runs >= self.limits.runs and min(shown.values()) > 1):
                break
            label = f"{'without' if is_out else 'with'} {name} again"
            outcome = self.run(state if is_out else self.history.end, label, self._differing(state)).outcome
            if outcome != ("passes" if is_out else "fails"):
                raise Flaky(f"The check is flaky, or goes by the times of files: {label}, it {outcome}.")
            shown[is_out] += 1
        return min(shown.values())

    def run(self, state: State, label: str, touched: Collection[str] = ()) -> Trial:
        if self.runs >= self.limits.runs:
            raise OutOfRuns(f"Nothing was proven within the limit of {self.limits.runs} runs.")
        self.runs += 1
        self._tell(f"Run {self.runs}: {label}")
        self.copy.become(state, touched, oldest=[path for path in touched if path in self.built], lacking=self._lacking)
        with self.copy.original.guarded():
            result = running.run(
                self.copy.repointed(self.command), self.copy.root, self._environment, self.limits.seconds
            )
        if written := self.written_outside():
            raise Inconclusive(
                f"Replay stopped: the command seems to write to the original's {some(written)}, as it would through "
                "a link or a path set outside the folder."
            )
        if leaked := self.copy.originals_in(result.output):
            raise Inconclusive(
                f"The command still uses the original's {leaked[0]} and not the copy's, as it would through an "
                "editable install or a path set outside the folder."
            )
        output = Output.of(self.copy.redacted(result.output.replace(f"{self.copy.root}/", "")), self.rules.outcomes)
        first = self._known.get(frozenset())
        if result.status == 0:
            return Trial("passes", 0, output)
        is_same = not first or (
            (result.status is None) == (first.status is None) and failures.is_repeat(output, first.output)
        )
        return Trial("fails" if is_same else "fails in another way", result.status, output)

    def written_outside(self) -> list[str]:
        """Once may be somebody's edit. Servers write ignored files, and editors `.git`, all the time."""
        again = self.copy.original.changed_again
        return sorted(path for path in again if not self.history.is_ignored(path) and ".git" not in path.split("/"))

    def _differing(self, state: State) -> list[str]:
        return [path for path, content in state.items() if content != self.history.end.get(path)]
