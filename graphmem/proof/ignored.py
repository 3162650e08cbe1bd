"""Where no hunk explains the failure, the search goes on among ignored files: databases, copies and builds."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from graphmem.proof.authorship import WatchedRevision
from graphmem.proof.experiment import RunResult, listed
from graphmem.proof.inquiry import Inquiry
from graphmem.proof.products import Products, build_advice
from graphmem.proof.verdict import Conclusion, Examiner

_MOST_BUILDS = 4
_MOST_REVERSALS = 6


class IgnoredFiles:
    """The ignored files that were written since the history began.

    Args:
        examiner: Makes an examiner for the history as it then is.
    """

    def __init__(self, inquiry: Inquiry, examiner: Callable[[], Examiner]) -> None:
        self._inquiry, self._new_examiner = inquiry, examiner
        self._experiment, self._history = inquiry.experiment, inquiry.history
        self._products = Products(self._history)
        written = self._experiment.copy.ignored_files_written(self._history.began)
        self._written = {
            path: time
            for path, time in written.items()
            if path not in inquiry.weave.final and not self._history.pack.search("caches", path)
        }

    def conclude(self, unexplained: Conclusion) -> Conclusion:
        if not self._written:
            return unexplained
        return self._in_a_schema() or self._through_copies() or self._in_a_build(unexplained)

    def _in_a_schema(self) -> Conclusion | None:
        weave = self._inquiry.weave
        for reversal in islice(self._products.reversals(self._written), _MOST_REVERSALS):
            step, path = reversal.record["id"], reversal.path
            own = weave.with_overlaps(hunk for hunk in weave.hunks if hunk.revision.step == step)
            cure = weave.undo(own) | {path: reversal.before}
            if any(hunk.revision.step != step for hunk in own):
                continue
            if not self._experiment.passes(cure, f"without {step}, also in {path}"):
                continue
            files = {path: (reversal.before, reversal.now)}
            self._history.insert(WatchedRevision(dict(files), step, self._history.time_of(reversal.record)))
            found = self._new_examiner().examine_step(step)
            if path not in found.cure:
                return found
            undo = f"`{'; '.join(reversal.statements)}`"
            patchable = {other: content for other, content in found.cure.items() if other != path}
            advice = f"To undo it, run {undo} on {path}, and apply the patch if there is one."
            found = found.adding(f"In the copy of {path}, {step} was undone with {undo}.")
            return replace(found, cure=patchable, advice=advice)
        return None

    def _through_copies(self) -> Conclusion | None:
        """Undo edits in the ignored copies of their files too. Their past is made up, so only a proof is told."""
        if not (copies := list(self._products.copies(self._written))):
            return None
        for revision in copies:
            self._history.insert(revision)
        found = self._new_examiner().conclude()
        self._history.revisions = [revision for revision in self._history.revisions if revision not in copies]
        if not (found and found.is_proven):
            return None
        undone = [path for revision in copies for path in revision.files if path in found.cure]
        return (
            found.adding(f"It was also taken out of {listed(undone)}, where it had been copied.") if undone else found
        )

    def _in_a_build(self, unexplained: Conclusion) -> Conclusion:
        """A database or a build that is ignored keeps a fault in every state, unless the command makes it anew."""
        names = listed(self._written)
        with self._experiment.lacking(self._written) as outcome:
            if outcome is RunResult.FAILS:
                found = self._new_examiner().conclude()
                return found.adding(f"The runs began without {names}.") if found else unexplained
        needed = []
        for build in reversed(self._products.builds(self._written)[:_MOST_BUILDS]):
            with self._experiment.lacking(build.files) as without_it:
                needed += [] if without_it is RunResult.FAILS else [build]
        if not needed:
            return unexplained.adding(f"It does depend on ignored files: without {names}, it {outcome}.")
        files = listed([path for build in needed for path in build.files])
        reason = f"No change makes {self._experiment.quoted} pass. It needs {files}, which it does not make anew."
        return Conclusion(reason, advice=build_advice(needed))
