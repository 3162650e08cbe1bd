"""From hunks without which the check passes to what can truthfully be said. Any doubt withholds the word "proven"."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from graphmem.proof.authorship import WatchedRevision
from graphmem.proof.experiment import RunResult, listed
from graphmem.proof.history import name_of
from graphmem.proof.inquiry import Inquiry, describe
from graphmem.proof.merging import apply_change
from graphmem.proof.names import names_in, words_in
from graphmem.proof.products import Build, build_advice
from graphmem.proof.search import MOST_HUNKS, Group
from graphmem.proof.snapshots import is_inexact
from graphmem.proof.weakening import weakening_hunks
from graphmem.proof.weave import Files, WeaveHunk
from graphmem.record import utc
from graphmem.workspace.git import FILE, Content
from graphmem.workspace.keeping import text_of

BUILD_FIRST = "If the command uses something that is built, verify again with the build first in it."
_MOST_ORIGINS = 3  # that are tried
_MOST_WEAKENINGS = 3


@dataclass(frozen=True)
class Conclusion:
    """What the runs showed."""

    reason: str
    is_proven: bool = False
    hunks: tuple[WeaveHunk, ...] = ()
    """The causes or, without a proof, the suspects to put first."""
    cure: Files = field(default_factory=dict)
    """The files with which the check passes."""
    advice: str = ""

    def adding(self, sentence: str) -> "Conclusion":
        return replace(self, reason=f"{self.reason} {sentence}")


class Examiner:
    """Tests a passing group against each way in which it might not be the cause.

    Args:
        request_of: Gives the message that asked for a step.
    """

    def __init__(self, inquiry: Inquiry, request_of: Callable[[str], str | None]) -> None:
        self._inquiry, self._request_of = inquiry, request_of
        self._experiment, self._history, self._weave = inquiry.experiment, inquiry.history, inquiry.weave
        self._command = inquiry.experiment.quoted

    def conclude(self) -> Conclusion | None:
        """Search, and examine what is found. Returns None if no hunk of the code makes the check pass."""
        for _ in range(_MOST_WEAKENINGS):
            if not (group := self._inquiry.find()):
                break
            if not (tests := self._weakening(group)):
                return self.examine(group)
            self._inquiry.keep(tests)
        return None

    def only_checks_less(self) -> Conclusion | None:
        """Say so if the check passes without the hunks that added it or switched it on."""
        tests = self._weave.with_overlaps(self._inquiry.tests)
        if not tests or self._inquiry.outcome(tests) is not RunResult.PASSES:
            return None
        hunks = sorted(self._inquiry.tests, key=lambda hunk: -hunk.number)
        reason = (
            f"{self._command} passes without {self._names(hunks)} only because it then checks less ({_files(hunks)}). "
            "What that added never passed: the fault is older than the history that was read, or in the check itself."
        )
        return Conclusion(reason, hunks=tuple(hunks[:_MOST_ORIGINS]))

    def only_first_shows(self) -> Conclusion | None:
        """Say so if bisection found where the failure began, though undoing that does not end it now."""
        if not (hunks := self._inquiry.first_failing):
            return None
        reason = f"The failure first shows with {self._names(hunks)}, but taking that out now does not make it pass."
        return Conclusion(reason, hunks=tuple(hunks[:_MOST_ORIGINS]))

    def examine(self, group: Group) -> Conclusion:
        """The check passes without this group. Tell whether that is because it is the cause."""
        history, cure = self._history, self._weave.undo(group)
        was_seen_to_pass = all(history.was_in_last_pass(hunk.revision) for hunk in group)
        if was_seen_to_pass and self._inquiry.fails_as_it_last_passed():
            return self.always_fails().adding(f"Taking out {self._names(group)} only avoids it.")
        if found := self._in_an_origin(group):
            return found.adding(f"{self._names(group)} only carried it on.")
        search = self._inquiry.search
        causes = sorted(
            search.likeliest(self._roots(group)), key=lambda hunk: hunk not in search.bring_back_the_failure
        )
        if len(causes) > MOST_HUNKS and len({history.author_of(hunk) for hunk in causes}) > 1:
            reason = f"{self._command} passes without {describe(group)}, which are too entangled to tell apart."
            return Conclusion(reason, hunks=tuple(causes[:_MOST_ORIGINS]), cure=cure)
        if rewrites := [hunk for hunk in group if name_of(hunk.revision) not in {name_of(c.revision) for c in causes}]:
            return self._rewritten(causes, rewrites, cure)
        if doubt := self._doubt(causes, cure):
            return doubt
        partner = self._inquiry.partner_of(group)
        if partner and not self._is_one_piece_of_work([*causes, *partner]) and not self._weakening(partner):
            return self._harm_together(group, partner)
        return self._proven(causes, cure)

    def examine_step(self, step: str) -> Conclusion:
        """Examine all the hunks of one step, without which the check is known to pass."""
        return self.examine(frozenset(hunk for hunk in self._weave.hunks if hunk.revision.step == step))

    def always_fails(self) -> Conclusion:
        """Say that no state passes. A run with rubbish in the likeliest file shows whether that is even read."""
        reason, search = self._fails_throughout(), self._inquiry.search
        if unseen := self.unseen_settings(reason):
            return unseen
        recent = (
            hunk for hunk in search.likeliest(search.weights) if not self._history.was_in_last_pass(hunk.revision)
        )
        path = next((hunk.path for hunk in recent if self._weave.final[hunk.path]), None)
        rubbish = Content(FILE, b"\x01) spoilt by graphmem (\n")
        if path and self._experiment.trial({path: rubbish}, f"with {path} spoilt").outcome is RunResult.FAILS:
            reason += f" It takes no notice of the copy's {path}. If it should, then it uses something built from that"
            mounted = self._experiment.sandbox.mounts_copy
            reason += "." if mounted else ", or the original through an editable install or an absolute path."
        reason += f" The cause may lie outside the folder, or in an ignored file.{self._experiment.sandbox_hint}"
        return Conclusion(reason, advice=BUILD_FIRST)

    def unseen_settings(self, reason: str) -> Conclusion | None:
        """Add to the reason for having no proof that the check reads ignored settings whose past is not known."""
        if not (settings := self._unknown_settings(since="")):
            return None
        advice = "Compare it with an older copy. Once `graphmem install` has run, such changes are recorded."
        return Conclusion(
            f"{reason} It reads {listed(settings)}, which git ignores and whose past is unknown.", advice=advice
        )

    def _fails_throughout(self) -> str:
        if (last_pass := self._history.last_pass) and self._inquiry.fails_as_it_last_passed():
            return f"{self._command} now fails even on the files with which {last_pass['id']} passed."
        if self._inquiry.outcome_at_start() is RunResult.FAILS:
            return f"{self._command} fails as far back as the history goes, so it may never have passed."
        return f"No hunks were found without which {self._command} passes, and on older files it fails in another way."

    def _proven(self, causes: list[WeaveHunk], cure: Files) -> Conclusion:
        names, count = self._names(causes), len({self._history.author_of(hunk) for hunk in causes})
        self._experiment.confirm(cure, names)
        reason = f"{self._command} fails with {names} and passes without it."
        if count > 1:
            reason = f"{self._command} passes only without all of {names}, which must be undone together."
        bringers = {hunk.revision.step for hunk in causes if hunk.revision.step != self._history.author_of(hunk)}
        brought = "".join(f" {step} brought it in." for step in sorted(filter(None, bringers)))
        return Conclusion(reason + brought, True, tuple(causes), cure)

    def _weakening(self, group: Group) -> set[WeaveHunk]:
        """Return the hunks whose undoing takes away the check, and not the fault."""
        passing = self._experiment.traced_pass(self._weave.undo(group), self._names(group))
        return weakening_hunks(group, passing, self._experiment, self._history.tracked, self._history.pack)

    def _in_an_origin(self, group: Group) -> Conclusion | None:
        """Try the earlier hunks that the group may only have copied or built."""
        origins, opened = self._inquiry.origins, self._experiment.failure.coverage.opened
        for hunk in self._inquiry.search.likeliest(group)[:_MOST_ORIGINS]:
            for writer in origins.writers(hunk)[:_MOST_ORIGINS]:
                old, new = writer.revision.files[writer.path]
                undone, fits = apply_change(self._weave.final[hunk.path], new, old)
                at_its_source = self._weave.undo({writer})
                cure = at_its_source | {hunk.path: undone}
                if (
                    fits
                    and undone != self._weave.final[hunk.path]
                    and self._experiment.passes(cure, f"without {name_of(writer.revision)}")
                ):
                    return self._doubt([writer], cure) or self._proven([writer], cure)
            for source in origins.inputs(hunk, opened)[:_MOST_ORIGINS]:
                undone_source = frozenset([source])
                if undone_source.isdisjoint(group) and self._inquiry.search.passes(undone_source):
                    return self.examine(undone_source)
        return None

    def _roots(self, group: Group) -> list[WeaveHunk]:
        """Return the hunks that are in the group for their own sake, and not because they overlap an earlier one."""
        return [hunk for hunk in group if group.isdisjoint(self._weave.overlaps.predecessors(hunk))]

    def _rewritten(self, causes: list[WeaveHunk], rewrites: list[WeaveHunk], cure: Files) -> Conclusion:
        reason = (
            f"The failure begins with {self._names(causes)}, which cannot be taken out alone: {self._names(rewrites)} "
            f"changed the same words of {_files(rewrites)} again. With those lines as they were, it passes."
        )
        return Conclusion(reason, hunks=(*causes, *rewrites), cure=cure)

    def _doubt(self, causes: list[WeaveHunk], cure: Files) -> Conclusion | None:
        origins, experiment = self._inquiry.origins, self._experiment
        passes, suspects = f"{self._command} passes without {self._names(causes)}", tuple(causes)
        written = experiment.copy.ignored_files_written(self._history.began)
        if inexact := [path for path in cure if is_inexact(cure[path]) and not is_inexact(self._weave.final[path])]:
            reason = f"{passes}, but snapshots hold only a part of {listed(inexact)}, so that state is not exact."
            return Conclusion(reason, hunks=suspects)
        for hunk in causes:
            if not self._history.author_of(hunk):
                return Conclusion(f"{passes}, in {hunk.path}. No recorded step is shown to be at fault.", cure=cure)
            if inputs := origins.inputs(hunk, experiment.failure.coverage.opened):
                reason = (
                    f"{passes}, but that seems only to have built {hunk.path} from other files, which "
                    f"{self._names(inputs)} changed, and the command does not build it again."
                )
                return Conclusion(reason, hunks=(*inputs[:2], hunk), advice=_build_first(hunk))
            if ignored := origins.ignored_inputs(hunk, written):
                reason = (
                    f"{passes}, but that step may only have passed on a fault in {listed(ignored)}, which is ignored."
                )
                return Conclusion(reason, hunks=suspects, cure=cure)
            if settings := self._newer_settings(hunk):
                reason = f"{passes}, but that uses {listed(settings)}, which changed later in a way that is not known."
                return Conclusion(reason, hunks=suspects, cure=cure)
            if origins.cannot_have_written(hunk):
                reason = (
                    f"{passes}, but nothing that it ran writes files, so {hunk.path} may have changed from outside."
                )
                return Conclusion(reason, hunks=suspects, cure=cure)
        return None

    def _unknown_settings(self, since: str) -> list[str]:
        """Return the ignored settings that the check reads, and that were saved, unseen, after a time and a pass."""
        history, opened = self._history, self._experiment.failure.coverage.opened
        since = max(since, history.time_of(history.last_pass) if history.last_pass else "")
        written = self._experiment.copy.ignored_files_written(history.began)
        unknown = (written.keys() & history.settings) - self._weave.final.keys()
        return sorted(
            path for path in unknown if utc(written[path] // 1000) > since and (opened is None or path in opened)
        )

    def _newer_settings(self, hunk: WeaveHunk) -> list[str]:
        """Return those of the unknown settings that the hunk began to use, by their file's name or by a key."""
        text, history = "".join(hunk.added), self._history
        added = words_in(text) - words_in("".join(hunk.removed))

        def keys(path: str) -> frozenset[str]:
            return names_in(text_of((history.folder / path).read_bytes()).splitlines(), history.pack).defined

        return [path for path in self._unknown_settings(hunk.revision.time) if path in text or added & keys(path)]

    def _is_one_piece_of_work(self, hunks: Iterable[WeaveHunk]) -> bool:
        """Tell whether the hunks are of one step, or of steps that one message asked for."""
        steps = {self._history.author_of(hunk) or "" for hunk in hunks}
        return len({self._request_of(step) or step for step in steps}) == 1

    def _harm_together(self, group: Group, partner: Group) -> Conclusion:
        """Undoing either is enough. That does not say which is at fault, unless the check passed between them."""
        history, opened = self._history, self._experiment.failure.coverage.opened
        origins, causes = self._inquiry.origins, self._inquiry.search.likeliest(self._roots(group))
        if any(not group.isdisjoint([*origins.inputs(hunk, opened), *origins.writers(hunk)]) for hunk in partner):
            return self._proven(causes, self._weave.undo(group))
        earlier, later = sorted((group, partner), key=lambda hunks: max(hunk.number for hunk in hunks))
        first, second, cure = self._roots(earlier), self._roots(later), self._weave.undo(later)
        both = f"{self._command} fails only with both {self._names(first)} and {self._names(second)}"
        both += ", and passes without either."
        passed_with = [all(history.was_in_last_pass(hunk.revision) for hunk in hunks) for hunks in (earlier, later)]
        if history.last_pass and passed_with == [True, False] and not self._doubt(second, cure):
            self._experiment.confirm(cure, self._names(second))
            return Conclusion(f"{both} {history.last_pass['id']} passed between them.", True, (*second, *first), cure)
        self._experiment.confirm(cure, self._names(second))
        return Conclusion(f"{both} Which of them is at fault is for you to say.", False, (*first, *second), cure)

    def _names(self, hunks: Iterable[WeaveHunk]) -> str:
        ordered = sorted(hunks, key=lambda hunk: hunk.number)
        names = list(dict.fromkeys(map(self._history.author_in_words, ordered)))
        return " and ".join(names) if len(names) <= 2 else listed(names)


def _build_first(hunk: WeaveHunk) -> str:
    call = hunk.revision.call if isinstance(hunk.revision, WatchedRevision) else None
    return build_advice([Build(call, [hunk.path])]) if call else BUILD_FIRST


def _files(hunks: Iterable[WeaveHunk]) -> str:
    return listed(sorted({hunk.path for hunk in hunks}))
