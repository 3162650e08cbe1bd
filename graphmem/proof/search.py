"""Finds a smallest set of hunks without which a check passes, by undoing them in groups.

A run has three results. If the check passes, the cause is in the group. If it fails as before, the group is cleared.
If it fails in another way, undoing the group tore something, so its halves are tried later.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import accumulate

from graphmem.proof.experiment import RunResult
from graphmem.proof.weave import WeaveHunk

Group = frozenset[WeaveHunk]
Closure = Callable[[Iterable[WeaveHunk]], Group]

_FIRST_SIZE, _LARGEST_GROUP = 6, 32  # the size doubles when a group is cleared, and halves when one tears
_CLEAR_FAVOURITE = 0.25  # a hunk with this share of the weight is tried alone
MOST_HUNKS = 10  # of a larger group, the hunks are not put back one by one, so it is not known to be smallest
_TORN = 0.6  # the share of their weight that the hunks of a torn group keep


class GroupSearch:
    """One search, which remembers what its runs have shown.

    Args:
        weights: The hunks that may be undone, and how likely each is to be the cause.
        test: Runs the check without a group.
        tied: Adds the hunks that should be undone along with some, such as the uses of a definition.
        explain_tear: Gives the hunks that a torn group's error is about, undone or not, and ties them together.
    """

    def __init__(
        self,
        weights: Mapping[WeaveHunk, float],
        test: Callable[[Group], RunResult],
        tied: Closure,
        explain_tear: Callable[[Group], Collection[WeaveHunk]] = lambda _: (),
    ) -> None:
        self.weights = dict(weights)
        self.cleared: set[WeaveHunk] = set()
        self.torn: list[WeaveHunk] = []
        """The hunks that, undone with only their ties, made the check fail in another way."""
        self.bring_back_the_failure: set[WeaveHunk] = set()
        """Of hunks that must be undone together, those that are at fault and do not just keep the code whole."""
        self.passing: Group | None = None
        """The smallest group so far without which the check passes."""
        self._test, self._tied = test, tied
        self._explain_tear = explain_tear
        self._tears: list[Group] = []
        self._size = _FIRST_SIZE

    def passes(self, group: Group) -> bool:
        return self.outcome(group) is RunResult.PASSES

    def outcome(self, group: Group) -> RunResult:
        """Run the check without the group, and note what that shows."""
        outcome = self._test(group)
        if outcome is RunResult.FAILS:
            self.cleared |= group
        elif outcome is RunResult.PASSES and (self.passing is None or len(group) < len(self.passing)):
            self.passing = group
        return outcome

    def likeliest(self, hunks: Iterable[WeaveHunk]) -> list[WeaveHunk]:
        """Sort by weight, and then latest first."""
        return sorted(hunks, key=lambda hunk: (-self.weights.get(hunk, 0.0), -hunk.number))

    def try_groups(self, tries: int, within: Group | None = None) -> Group | None:
        """Undo the likelier half of what is left, again and again. Return a group that passes, if one is found."""
        whole: set[WeaveHunk] = set()  # tied to all of `within`, so that undoing them would show nothing new
        while tries and (left := self.weights.keys() - self.cleared - set(self.torn) - whole):
            if not (chosen := self._next_group(left if within is None else left & within)):
                break
            group = self._tied(chosen) if within is None else self._tied(chosen) & within
            if group == within:
                whole.add(max(chosen, key=lambda hunk: len(self._tied([hunk]) & group)))
                continue
            tries -= 1
            outcome = self.outcome(group)
            if outcome is RunResult.PASSES:
                return group
            if outcome is RunResult.OTHER:
                self._note_tear(chosen, group)
            elif len(chosen) > 1:
                self._size = min(2 * self._size, _LARGEST_GROUP)
        return None

    def shrink(self, group: Group) -> Group:
        """Reduce a group that passes, until no hunk can be put back."""
        while len(group) > 1:
            top = frozenset(self.likeliest(group)[:1])
            if self._tied(top) >= group and self.passes(top):
                group = top
            elif smaller := self.try_groups(len(group).bit_length() + 3, within=group):
                group = smaller
            else:
                return self._necessary(group)
        return group

    def _next_group(self, left: Collection[WeaveHunk]) -> list[WeaveHunk]:
        """Take the likeliest hunks up to half of the weight, as long as their ties keep the group small.

        A large group is likelier to tear, so a hunk with many ties ranks lower, and is tried by itself.
        """
        best = self.likeliest(left)[: 2 * _LARGEST_GROUP]
        ranked = sorted(best, key=lambda hunk: -self.weights[hunk] / len(self._tied([hunk])) ** 0.5)
        total = sum(self.weights[hunk] for hunk in left)
        if not ranked or self.weights[ranked[0]] >= _CLEAR_FAVOURITE * total:
            return ranked[:1]
        chosen, size, weight = ranked[:1], len(self._tied(ranked[:1])), self.weights[ranked[0]]
        for hunk in ranked[1:]:
            if weight + self.weights[hunk] / 2 > total / 2:
                break
            is_torn = any(
                hunk in tear and 2 * len(tear.intersection(chosen)) >= len(tear - self.cleared) for tear in self._tears
            )
            if not is_torn and size + len(self._tied([hunk])) <= self._size:
                chosen.append(hunk)
                size, weight = size + len(self._tied([hunk])), weight + self.weights[hunk]
        return chosen

    def _half(self, ranked: list[WeaveHunk]) -> int:
        """Return how many of the first hunks come nearest to half of their total weight."""
        sums = list(accumulate(self.weights.get(hunk, 0.0) for hunk in ranked))
        return 1 + min(range(len(sums)), key=lambda count: abs(sums[count] - sums[-1] / 2), default=0)

    def _note_tear(self, chosen: list[WeaveHunk], group: Group) -> None:
        if involved := self._explain_tear(group):
            for hunk in self.weights.keys() & involved if len(chosen) > 1 else ():
                self.weights[hunk] *= _TORN
            return
        if len(chosen) == 1:
            self.torn += chosen
            return
        self._size = max(self._size // 2, _FIRST_SIZE // 2)
        self._tears.append(frozenset(chosen))
        for hunk in chosen:
            self.weights[hunk] *= _TORN

    def _necessary(self, group: Group) -> Group:
        """Reduce a group in which no one hunk is enough.

        The shortest run of likeliest hunks that passes ends in a necessary one. That is kept, and the search goes on
        among those before it.
        """

        def closed(hunks: list[WeaveHunk]) -> Group:
            return self._tied(hunks) & group

        needed: list[WeaveHunk] = []
        rest = sorted(self.likeliest(group), key=lambda hunk: hunk not in self.torn)
        while rest and not (needed and self.passes(closed(needed))):
            low, high = 0, len(rest)
            while high - low > 1:
                middle = low + min(self._half(rest[low:high]), high - low - 1)
                low, high = (low, middle) if self.passes(closed(needed + rest[:middle])) else (middle, high)
            needed.append(rest[high - 1])
            rest = rest[: high - 1]
        bare = (frozenset(hunks) for hunks in (needed, *([hunk] for hunk in needed)))
        smallest = next(filter(self.passes, bare), closed(needed))
        for hunk in reversed(self.likeliest(smallest)) if len(smallest) <= MOST_HUNKS else ():
            if without := smallest - {hunk}:
                if (outcome := self.outcome(without)) is RunResult.PASSES:
                    smallest = without
                elif outcome is RunResult.FAILS:
                    self.bring_back_the_failure.add(hunk)
        return smallest
