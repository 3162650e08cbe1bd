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

_LARGEST_GROUP = 32
_TORN = 0.6  # the share of their weight that the hunks of a torn group keep


class GroupSearch:
    """One search, which remembers what its runs have shown.

    Args:
        weights: The hunks that may be undone, and how likely each is to be the cause.
        test: Runs the check without a group.
        required: Adds the hunks that a group cannot be undone without.
        tied: Also adds those that should go with it, such as the uses of a definition.
    """

    def __init__(
        self, weights: Mapping[WeaveHunk, float], test: Callable[[Group], RunResult], required: Closure, tied: Closure
    ) -> None:
        self.weights = dict(weights)
        self.cleared: set[WeaveHunk] = set()
        self.torn: list[WeaveHunk] = []
        """The hunks that, undone with only their ties, made the check fail in another way."""
        self.passing: Group | None = None
        """The smallest group so far without which the check passes."""
        self._test, self._required, self._tied = test, required, tied
        self._tears: list[Group] = []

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
            group = self._tied(chosen) if within is None else self._required(self._tied(chosen) & within)
            if group == within:
                whole.add(max(chosen, key=lambda hunk: len(self._tied([hunk]) & group)))
                continue
            tries -= 1
            outcome = self.outcome(group)
            if outcome is RunResult.PASSES:
                return group
            if outcome is RunResult.OTHER:
                self._note_tear(chosen)
        return None

    def shrink(self, group: Group) -> Group:
        """Reduce a group that passes, until no hunk can be put back."""
        while len(group) > 1:
            top = self._required(self.likeliest(group)[:1])
            if top != group and self._tied(top) >= group and self.passes(top):
                group = top
            elif smaller := self.try_groups(len(group).bit_length() + 3, within=group):
                group = smaller
            else:
                return self._necessary(group)
        return group

    def _next_group(self, left: Collection[WeaveHunk]) -> list[WeaveHunk]:
        """Take the likeliest hunks up to half of the weight, and at most half of any group that tore."""
        ranked = self.likeliest(left)
        chosen = ranked[: min(self._half(ranked), _LARGEST_GROUP)]
        for tear in self._tears:
            shared = [hunk for hunk in chosen if hunk in tear]
            excess = shared[max(len(tear - self.cleared) // 2, 1) :]
            chosen = [hunk for hunk in chosen if hunk not in excess]
        return chosen

    def _half(self, ranked: list[WeaveHunk]) -> int:
        """Return how many of the first hunks come nearest to half of their total weight."""
        sums = list(accumulate(self.weights.get(hunk, 0.0) for hunk in ranked))
        return 1 + min(range(len(sums)), key=lambda count: abs(sums[count] - sums[-1] / 2), default=0)

    def _note_tear(self, chosen: list[WeaveHunk]) -> None:
        if len(chosen) == 1:
            self.torn += chosen
            return
        self._tears.append(frozenset(chosen))
        for hunk in chosen:
            self.weights[hunk] *= _TORN

    def _necessary(self, group: Group) -> Group:
        """Reduce a group in which no one hunk is enough.

        The shortest run of likeliest hunks that passes ends in a necessary one. That is kept, and the search goes on
        among those before it.
        """
        needed: list[WeaveHunk] = []
        rest = sorted(self.likeliest(group), key=lambda hunk: hunk not in self.torn)
        while rest and not (needed and self.passes(self._required(needed))):
            low, high = 0, len(rest)
            while high - low > 1:
                middle = low + min(self._half(rest[low:high]), high - low - 1)
                low, high = (low, middle) if self.passes(self._required(needed + rest[:middle])) else (middle, high)
            needed.append(rest[high - 1])
            rest = rest[: high - 1]
        for hunk in list(needed) if len(needed) > 1 else ():
            others = [other for other in needed if other is not hunk]
            if others and hunk not in (without := self._required(others)) and self.passes(without):
                needed = others
        return self._required(needed)


def bisect(count: int, is_bad: Callable[[int], bool]) -> int:
    """Return the first bad state of `count + 1`, of which the first is good and the last bad.

    >>> bisect(10, lambda state: state > 6)
    7
    """
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_bad(middle) else (middle, high)
    return high
