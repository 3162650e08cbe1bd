"""Decides where to search: how far back in the history, and then among ignored files and packages."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from graphmem.model import Cause
from graphmem.proof.experiment import Experiment, LimitReached, RunResult
from graphmem.proof.history import ProjectHistory
from graphmem.proof.ignored import IgnoredFiles
from graphmem.proof.inquiry import Inquiry, describe
from graphmem.proof.packages import PackageSuspects
from graphmem.proof.products import Products
from graphmem.proof.verdict import Conclusion, Examiner

_MOST_NAMED = 5


class Investigation:
    """The search for one symptom's cause. The experiment must already fail as the symptom did."""

    def __init__(
        self,
        experiment: Experiment,
        history: ProjectHistory,
        suspects: Sequence[Cause],
        request_of: Callable[[str], str | None],
    ) -> None:
        self._experiment, self._history, self._suspects, self._request_of = experiment, history, suspects, request_of
        self.inquiry: Inquiry | None = None
        """The latest search."""
        for revision in Products(history).tags():
            history.insert(revision)

    def has_nothing_to_undo(self) -> bool:
        history = self._history
        return not (history.revisions or history.tracked or history.widen())

    def conclude(self) -> Conclusion:
        packages = PackageSuspects(self._experiment, self._history, self._suspects)
        if self._experiment.options.download:
            return packages.conclude() or self._in_files()
        conclusion = self._in_files()
        untried = packages.used_by(conclusion.hunks) if conclusion.cure else packages.hunks
        return packages.advise(conclusion, untried) if untried else conclusion

    def _in_files(self) -> Conclusion:
        examiner = self._new_examiner()
        while True:
            assert self.inquiry
            if self._history.last_pass or not self._began_earlier(self.inquiry):
                if found := examiner.conclude():
                    return found
                if self.inquiry.first_failing or self.inquiry.fails_as_it_last_passed() or not self._history.widen():
                    break
            examiner = self._new_examiner(after=self.inquiry)
        if only_checks_less := examiner.only_checks_less():
            return only_checks_less
        unexplained = examiner.only_first_shows() or examiner.always_fails()
        with suppress(LimitReached):
            return IgnoredFiles(self.inquiry, self._new_examiner).conclude(unexplained)
        return unexplained

    def learnt_so_far(self, reason: str) -> Conclusion:
        """Return what the runs showed before a limit stopped them."""
        if not self.inquiry:
            return Conclusion(reason)
        search, examiner = self.inquiry.search, Examiner(self.inquiry, self._request_of)
        if not search.passing and (first := examiner.only_first_shows()):
            return first.adding(reason)
        if group := search.passing:
            reason += f" {self._experiment.quoted} passed without {describe(group)}, which is not yet confirmed."
            hunks = tuple(search.likeliest(group - search.cleared or group)[:_MOST_NAMED])
            return Conclusion(reason, hunks=hunks, cure=self.inquiry.weave.undo(group))
        left = search.likeliest(search.weights.keys() - search.cleared)
        reason += f" Of {len(search.weights)} hunks, undoing {len(search.weights) - len(left)} did not help."
        return examiner.unseen_settings(reason) or Conclusion(
            reason, hunks=tuple(left[:_MOST_NAMED]), advice="Verify again with higher limits."
        )

    def _began_earlier(self, inquiry: Inquiry) -> bool:
        """Read older commits, and say so, if the failure is already there at the start of those that were read."""
        return self._history.may_widen and inquiry.outcome_at_start() is RunResult.FAILS and self._history.widen()

    def _new_examiner(self, after: Inquiry | None = None) -> Examiner:
        """Start a search of the history as it now is. `after` is a search of its latest part that found nothing."""
        self.inquiry = Inquiry(self._experiment, self._history, self._suspects, after)
        return Examiner(self.inquiry, self._request_of)
