"""Finds the hunks with which a failure first shows, among states that really existed and so do not tear."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from itertools import accumulate, groupby

from graphmem.proof.experiment import Experiment, RunResult
from graphmem.proof.failures import is_alike
from graphmem.proof.history import name_of
from graphmem.proof.search import Closure, Group, GroupSearch
from graphmem.proof.weave import Weave, WeaveHunk

_MOST_RUNS_WITHIN = 10  # one revision


class _Entangled(Exception):
    """A revision's hunks have taken their share of the runs."""


class Bisection:
    """A search over a weave's revisions.

    Args:
        tests: The hunks that may have added the failing test.
        tied: Adds the hunks that should be undone along with some.
    """

    def __init__(
        self,
        experiment: Experiment,
        weave: Weave,
        weights: Mapping[WeaveHunk, float],
        tests: Set[WeaveHunk],
        tied: Closure,
    ) -> None:
        self._experiment, self._weave, self._weights, self._tests, self._tied = experiment, weave, weights, tests, tied

    def first_failing_hunks(self, start: int) -> Group | None:
        """Return the fewest hunks of the first failing revision without which the check passed at that time.

        The search begins at the hunk numbered `start`. If that revision only added the test, the earlier ones are
        searched again with the test in place.
        """
        revisions = [list(own) for _, own in groupby(self._weave.hunks[start:], lambda hunk: hunk.revision)]
        for kept in (frozenset[WeaveHunk](), frozenset(self._tests)):
            if not revisions or self._fails_after(revisions, kept, 0):
                return None
            weights = [max(self._weights[hunk] for hunk in own) ** 0.5 for own in revisions]
            first = bisect(weights, partial(self._fails_after, revisions, kept)) - 1
            if found := self._within(revisions[first], kept):
                return found
            if self._tests.isdisjoint(revisions[first]):
                return None
            revisions = revisions[:first]
        return None

    def _within(self, revision: list[WeaveHunk], kept: Set[WeaveHunk]) -> Group | None:
        """Search among one revision's hunks, on the files as they were just after it."""
        later, own = self._since(revision[-1].number + 1, kept), frozenset(revision) - self._tests
        label = f"as it was after {name_of(revision[0].revision)}, less some of that"

        last_run = self._experiment.runs + _MOST_RUNS_WITHIN

        def test(group: Group) -> RunResult:
            if self._experiment.runs >= last_run:
                raise _Entangled
            return self._outcome(self._weave.with_overlaps(group) | later, label)

        search = GroupSearch({hunk: self._weights[hunk] for hunk in own}, test, lambda hunks: self._tied(hunks) & own)
        if own and search.passes(own):
            with suppress(_Entangled):
                return search.shrink(own)
            return search.passing
        return own if own and self._tests.isdisjoint(revision) else None  # it failed in another way before

    def _since(self, number: int, kept: Set[WeaveHunk]) -> Group:
        return self._weave.with_overlaps(hunk for hunk in self._weave.hunks[number:] if hunk not in kept)

    def _fails_after(self, revisions: list[list[WeaveHunk]], kept: Set[WeaveHunk], count: int) -> bool:
        hunk = revisions[count][0]
        label = f"as it was before {name_of(hunk.revision)}"
        return self._outcome(self._since(hunk.number, kept), label) is RunResult.FAILS

    def _outcome(self, undone: Group, label: str) -> RunResult:
        """An older state may show the symptom among fewer or other tests."""
        trial = self._experiment.trial(self._weave.undo(undone), label)
        is_symptom = trial.outcome is RunResult.OTHER and is_alike(trial.output, self._experiment.failure.output)
        return RunResult.FAILS if is_symptom else trial.outcome


def bisect(weights: Sequence[float], is_bad: Callable[[int], bool]) -> int:
    """Return after how many changes a good state first turns bad. Each run halves the weight of those in doubt.

    >>> bisect([1] * 10, lambda count: count > 6)
    7
    """
    sums, low, high = [0, *accumulate(weights)], 0, len(weights)
    while high - low > 1:
        half = (sums[low] + sums[high]) / 2
        middle = min((abs(sums[count] - half), count) for count in range(low + 1, high))[1]
        low, high = (low, middle) if is_bad(middle) else (middle, high)
    return high
