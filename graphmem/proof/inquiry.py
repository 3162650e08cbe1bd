"""Looks through one window of a project's history for the hunks without which the check passes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

import networkx as nx

from graphmem.model import Cause
from graphmem.proof.bisection import Bisection
from graphmem.proof.experiment import Experiment, RunResult, listed
from graphmem.proof.failures import diagnostics
from graphmem.proof.history import ProjectHistory, name_of
from graphmem.proof.names import NameIndex, syntax_ties, ties
from graphmem.proof.origins import Origins
from graphmem.proof.search import Group, GroupSearch
from graphmem.proof.weakening import adds_failing_test
from graphmem.proof.weave import Weave, WeaveHunk, reachable
from graphmem.proof.weights import Weigher
from graphmem.workspace.diffs import lines_of

_FEW_TIED, _MOST_TIED = 6, 40
_FIRST_TRIES, _BLIND_TRIES, _LAST_TRIES = 5, 2, 10  # groups
_IN_THE_LAST_PASS = 0.05  # factors of a hunk's weight
_ALREADY_SEARCHED = 0.01
_WHERE_THE_FAILURE_BEGAN = 50.0
_PARTNER_TRIES = 4
_NEGLIGIBLE = 0.02  # a weight
_MOST_TORN = 2
_FAVOURITES = 3
_MOST_PARSED = 40  # the likeliest hunks, which are tested for leaving a file that does not parse


class Inquiry:
    """The hunks of the history as far as it is loaded, their weights, and a search over them.

    Args:
        recent: An inquiry into the latest part of this history, which did not find the cause there.
    """

    def __init__(
        self,
        experiment: Experiment,
        history: ProjectHistory,
        suspects: Sequence[Cause],
        recent: "Inquiry | None" = None,
    ) -> None:
        self.experiment, self.history = experiment, history
        self.weave = weave = Weave(history.revisions)
        self.origins = Origins(history, weave)
        experiment.base, experiment.generated = experiment.base | weave.final, self.origins.generated
        failure = experiment.failure
        self.tests = {hunk for hunk in weave.hunks if adds_failing_test(hunk, failure.output, history.pack)}
        """The hunks that stay in every run, since the check would ask for less without them."""
        searched = len(recent.weave.hunks) if recent else 0
        known_tests = {(hunk.path, hunk.removed, hunk.added) for hunk in recent.tests} if recent else set()
        self.tests |= {hunk for hunk in weave.hunks if (hunk.path, hunk.removed, hunk.added) in known_tests}
        self._ties = ties(weave, history.pack)
        self._weights = Weigher(weave, failure, history.pack).weights(suspects)
        for hunk in weave.hunks:
            self._weights[hunk] *= _IN_THE_LAST_PASS if history.was_in_last_pass(hunk.revision) else 1
            self._weights[hunk] *= _ALREADY_SEARCHED if hunk.number >= len(weave.hunks) - searched else 1
        self._likely = set(sorted(weave.hunks, key=self._weights.__getitem__)[-_MOST_PARSED:])
        self._names, self._families = NameIndex(weave, history.pack), set[Group]()
        self._untied, self._needs_ties = set[WeaveHunk](), set[WeaveHunk]()
        self._closures: dict[WeaveHunk, Group] = {}
        self.search = self._search_among(weave.hunks)
        self.first_failing: list[WeaveHunk] = []
        """The hunks with which the failure first showed, if bisection found them."""

    def find(self) -> Group | None:
        """Return a smallest set of hunks without which the check passes, or None if none is found."""
        group = next(filter(None, self._attempts()), None)
        return self.search.shrink(group) if group else None

    def _attempts(self) -> Iterator[Group | None]:
        """Try one method after another, and yield the passing group of each, if it finds one.

        Without line coverage the weights say little, so bisection comes sooner.
        """
        search, has_lines = self.search, any(self.experiment.failure.coverage.executed.values())
        yield search.try_groups(_FIRST_TRIES if has_lines else _BLIND_TRIES)
        if self.fails_as_it_last_passed():
            return
        if has_lines:
            yield search.try_groups(_FIRST_TRIES)
            yield self._first_passing(self._likeliest_again())
        yield self._first_passing(self._by_bisection())
        yield self._first_passing(chain(self._likeliest_again(), self._around_tears()))
        yield search.try_groups(_LAST_TRIES)
        yield self._first_passing(self._since(start) for start in (self._first_since_the_pass(), 0))

    def _first_passing(self, groups: Iterable[Group]) -> Group | None:
        return next((group for group in groups if group and self.search.passes(group)), None)

    def keep(self, tests: Iterable[WeaveHunk]) -> None:
        """Never undo these hunks again, and begin a new search."""
        self.tests.update(tests)
        self._closures.clear()
        cleared, self.search = self.search.cleared, self._search_among(self.weave.hunks)
        self.search.cleared = cleared

    def outcome(self, group: Group) -> RunResult:
        return self.experiment.trial(self.weave.undo(group), f"without {describe(group)}").outcome

    def outcome_at_start(self) -> RunResult:
        """Run the oldest state of the window, with the tests of the newest."""
        return self.experiment.trial(self.weave.undo(self._since(0)), "on the oldest files that were read").outcome

    def fails_as_it_last_passed(self) -> bool:
        """Tell whether the symptom shows on the very files that once passed, so something else has changed."""
        if not self.history.last_pass:
            return False
        later = [hunk for hunk in self.weave.hunks if not self.history.was_in_last_pass(hunk.revision)]
        changes = self.weave.undo(self.weave.with_overlaps(later))
        return self.experiment.trial(changes, "as it last passed").outcome is RunResult.FAILS

    def partner_of(self, group: Group) -> Group | None:
        """If the group does no harm by itself, return the hunks of another step that make it harmful."""
        steps, staying = {hunk.revision.step for hunk in group}, reachable(self._ties.reverse(copy=False), group)
        staying |= reachable(self.weave.overlaps.reverse(copy=False), group)
        others = frozenset(
            hunk
            for hunk in self.search.weights.keys() - staying - self.search.cleared
            if hunk.revision.step not in steps and self._may_be_a_partner(hunk)
        )
        if not others or self.outcome(rest := self._tied(others)) is not RunResult.PASSES:
            return None
        search = self._search_among(rest)
        found = rest if len(rest) == 1 else search.try_groups(_PARTNER_TRIES, within=rest)
        return search.shrink(found) if found else None

    def _may_be_a_partner(self, hunk: WeaveHunk) -> bool:
        """Code that was simply there when the check last passed is no partner, however much the fault needs it."""
        if self.history.pack.is_test(hunk.path):
            return False
        if self.history.was_in_last_pass(hunk.revision):
            return bool(hunk.removed) and self._weights[hunk] >= _NEGLIGIBLE * _IN_THE_LAST_PASS
        return self._weights[hunk] >= _NEGLIGIBLE

    def _search_among(self, hunks: Iterable[WeaveHunk]) -> GroupSearch:
        weights = {hunk: self._weights[hunk] for hunk in hunks if hunk not in self.tests}
        return GroupSearch(weights, self.outcome, self._tied, self._explain_tear)

    def _tied(self, hunks: Iterable[WeaveHunk]) -> Group:
        return frozenset().union(*map(self._tied_to, hunks))

    def _tied_to(self, hunk: WeaveHunk) -> Group:
        if hunk not in self._closures:
            neighbours = syntax_ties(self.weave, hunk, self.history.pack) if hunk in self._likely else []
            whole = {hunk, *neighbours}.union(*(family for family in self._families if hunk in family))
            undoable = nx.restricted_view(self._ties, self.tests - {hunk}, [])
            layers = list(nx.bfs_layers(undoable, list(whole - self.tests | {hunk})))
            size = sum(map(len, layers))
            if (
                size > _FEW_TIED and hunk not in self._needs_ties
            ):  # many ties tear too, and few may matter to this check
                self._untied.add(hunk)
                layers = [list({hunk, *neighbours} - self.tests | {hunk})]
            elif size > _MOST_TIED:  # a chain of ties that long has some false ones
                layers = layers[:2]
            self._closures[hunk] = frozenset(chain.from_iterable(layers))
        return self._closures[hunk]

    def _explain_tear(self, group: Group) -> set[WeaveHunk]:
        """Tie the hunks that a new error's names lead to, or else those that went without their ties. Returns them."""
        changes = self.weave.undo(group)
        output, files = self.experiment.trial(changes, "").output, self.weave.final | changes
        places = [place for place in output.locations() if files.get(place.path)]
        quoted = [line for place in places[-1:] for line in lines_of(files[place.path])[place.line - 1 : place.line]]
        for complaint in (" ".join(diagnostics(output)), "".join(quoted)):
            family = self._names.torn_apart(group, complaint) - self.tests
            if family and frozenset(family) not in self._families:
                self._families.add(frozenset(family))
                self._needs_ties |= family & group
                self._closures.clear()
                return family
        untied = (self._untied & group) - self._needs_ties
        self._needs_ties |= untied
        self._closures = {hunk: tied for hunk, tied in self._closures.items() if hunk not in untied}
        return untied

    def _likeliest_again(self) -> Iterator[Group]:
        """Yield the cleared favourites together, as two may be needed, and alone, as a group may hide a cure."""
        best = sorted(self._likely - self.tests, key=lambda hunk: (-self._weights[hunk], -hunk.number))
        if cleared := [hunk for hunk in best if hunk in self.search.cleared]:
            yield self._tied(cleared[: 2 * _FAVOURITES])
        yield from (self._tied([hunk]) for hunk in best[:_FAVOURITES])

    def _around_tears(self) -> Iterator[Group]:
        """Yield wider groups around the hunks that changed the failure: they may be a part of its cause."""
        torn, undoable = self.search.likeliest(self.search.torn)[:_MOST_TORN], self.search.weights
        if len(torn) > 1:
            yield self._tied(torn)
        for hunk in torn:
            recent = [other for other in undoable if not self.history.was_in_last_pass(other.revision)]
            yield self._tied([hunk, *(other for other in undoable if other.revision is hunk.revision)])
            yield self._tied([hunk, *(other for other in recent if other.path == hunk.path)])

    def _by_bisection(self) -> Iterator[Group]:
        """Yield ever wider groups around the hunks with which the failure first showed."""
        bisection = Bisection(self.experiment, self.weave, self._weights, self.tests, self._tied)
        if found := bisection.first_failing_hunks(self._first_since_the_pass()):
            self.first_failing = self.search.likeliest(found)
            for hunk in found:
                self.search.weights[hunk] *= _WHERE_THE_FAILURE_BEGAN
            overlapped = self.weave.with_overlaps(found)
            yield from (found, self._tied(found), overlapped, self.weave.with_overlaps(self._tied(overlapped)))

    def _first_since_the_pass(self) -> int:
        return next((hunk.number for hunk in self.weave.hunks if not self.history.was_in_last_pass(hunk.revision)), 0)

    def _since(self, number: int) -> Group:
        return self.weave.with_overlaps(hunk for hunk in self.weave.hunks[number:] if hunk not in self.tests)


def describe(hunks: Collection[WeaveHunk]) -> str:
    """Name some hunks by their number and files, and by their step if they have only one."""
    ordered = sorted(hunks, key=lambda hunk: hunk.number)
    names, files = {name_of(hunk.revision) for hunk in ordered}, listed(dict.fromkeys(h.path for h in ordered), 2)
    places = f"1 hunk in {files}" if len(hunks) == 1 else f"{len(hunks)} hunks in {files}"
    return f"{names.pop()} ({places})" if len(names) == 1 else places
