"""A proof from end to end: reproduce the symptom in a sandboxed copy, search the history, and journal the result."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from graphmem.effects.calls import call_of
from graphmem.effects.output import Output
from graphmem.effects.words import shorten, words
from graphmem.errors import BadInput, NotFound
from graphmem.journal import Journal
from graphmem.journal.calls import write_call
from graphmem.journal.live import action, write
from graphmem.model import Trace
from graphmem.proof import failures
from graphmem.proof.answer import answer
from graphmem.proof.experiment import Experiment, Flaky, Inconclusive, LimitReached, RunResult, Trial, experiment_in
from graphmem.proof.findings import cleared_changes, record_findings
from graphmem.proof.history import ProjectHistory
from graphmem.proof.investigation import Investigation
from graphmem.proof.narrowing import narrowed
from graphmem.proof.options import ProofOptions
from graphmem.proof.verdict import Conclusion
from graphmem.proof.weakening import count_tests
from graphmem.proof.weave import Weave
from graphmem.record import Record, opaque_id
from graphmem.trace.cleared import without_cleared
from graphmem.trace.proven import without_proof
from graphmem.workspace.history import project_folder
from graphmem.workspace.store import Store
from graphmem.workspace.watch import Watch

SESSION = "graphmem-verify"  # holds the failing runs that no agent recorded
_TIMED_OUT, _NOT_STARTED = 124, (126, 127)  # exit codes


class _Replay(NamedTuple):
    trace: Trace
    was_reproduced: bool


@dataclass(frozen=True)
class Prover:
    """Proves the causes of one memory's failures.

    Args:
        workspace: The folder to use for a symptom that does not say where it showed.
        request_of: Gives the message that asked for a step.
    """

    journal: Journal
    command: str
    options: ProofOptions
    workspace: Path | None
    request_of: Callable[[str], str | None]

    def __post_init__(self) -> None:
        if not isinstance(self.command, str) or not self.command.strip() or "\0" in self.command:
            raise BadInput("run must be the shell command that shows the symptom")

    def verify(self, trace: Trace) -> Trace:
        """Prove the cause of a trace's symptom."""
        return self._replay(trace).trace

    def prove(self, question: str, project: str | None, trace_cause: Callable[..., Trace]) -> Trace:
        """Prove the cause of the failure that the question names or, if the command does not show that, of its own."""
        asked = self._replay(trace_cause(question)) if question.strip() else None
        if asked and asked.was_reproduced:
            return asked.trace
        own = self._from_a_run(question, project, trace_cause)
        return asked.trace if asked and asked.trace.symptom and own.verdict == "no_symptom" else own

    def _replay(self, trace: Trace) -> _Replay:
        if trace.verdict == "no_symptom":
            return _Replay(trace, False)
        symptom = self._symptom_record(trace)
        if not (folder := project_folder(self.journal, symptom or self._a_suspect(trace), self.workspace)):
            return _not_replayed(trace, "the project's folder is not known, or is not on this machine")
        history = ProjectHistory(self.journal, folder, symptom or self._latest_snapshot(folder))
        with experiment_in(self.journal, folder, history.tracked, self.command, self.options) as experiment:
            experiment.base, experiment.settings = history.changed_since, history.settings
            return self._investigate(experiment, history, trace)

    def _from_a_run(self, question: str, project: str | None, trace_cause: Callable[..., Trace]) -> Trace:
        """Run the command on the folder as it is now, record its failure as a step, and prove what caused that."""
        if not (folder := project_folder(self.journal, None, self.workspace or Path.cwd())):
            raise BadInput(f"{self.workspace or Path.cwd()}: this is not a project's folder. Run it inside one")
        named = Record(project=project) if project else Record()
        history = ProjectHistory(self.journal, folder, self._latest_snapshot(folder) | named)
        with experiment_in(self.journal, folder, history.tracked, self.command, self.options) as experiment:
            experiment.settings = history.settings
            try:
                first = self._first_run(experiment)
            except Inconclusive as stop:
                return Trace(question=question, verdict="no_symptom", reason=str(stop), runs=experiment.runs)
            if experiment.sandbox_hint:  # the failure may be none of the project's, so it is not recorded
                return self._investigate(experiment, history, trace_cause(question, error=first.output.text)).trace
            step = action("bash", {"command": self.command}, first.output.text, exit_code=first.status, cwd=folder)
            step |= {"session": f"{SESSION}-{opaque_id(str(folder), project)}", "time": datetime.now(UTC), **named}
            history.symptom = write(self.journal, step) | history.symptom
            return self._investigate(experiment, history, trace_cause(question, step=history.symptom["id"])).trace

    def _first_run(self, experiment: Experiment) -> Trial:
        first = experiment.failure
        if first.outcome is RunResult.PASSES:
            raise Inconclusive(f"{experiment.quoted} passes, on a copy of the folder as it is now.")
        if first.status is None:
            raise Inconclusive(
                f"{experiment.quoted} did not finish within the time limit of {self.options.timeout:g} s."
            )
        if first.status in _NOT_STARTED and not first.coverage.opened:
            raise Inconclusive(f"{experiment.quoted} could not be started: {shorten(first.output.text.strip(), 200)}")
        return first

    def _investigate(self, experiment: Experiment, history: ProjectHistory, trace: Trace) -> _Replay:
        history.load(next(iter(self.journal.steps(ids=[trace.last_pass.id] if trace.last_pass else [])), None))
        investigation = Investigation(experiment, history, trace.causes + trace.runners_up, self.request_of)
        if investigation.has_nothing_to_undo():
            return _not_replayed(
                trace, f"no change to {history.folder} is known, from git, snapshots or recorded edits"
            )
        is_sound = False
        try:
            self._reproduce(experiment, history, trace)
            conclusion, is_sound = self._on_the_whole(experiment, investigation.conclude()), True
        except LimitReached as stop:
            conclusion, is_sound = investigation.learnt_so_far(str(stop)), True
        except Inconclusive as stop:
            conclusion = Conclusion(str(stop))
            if isinstance(stop, Flaky) and trace.verdict == "proven" and trace.symptom:
                write_call(self.journal, "proof", target=trace.symptom.id, text=conclusion.reason)  # takes it back
                trace = without_proof(trace)
        inquiry = investigation.inquiry
        cleared = cleared_changes(inquiry, conclusion) if inquiry and is_sound else []
        result = answer(
            without_cleared(trace, cleared),
            conclusion,
            history,
            inquiry.weave if inquiry else Weave([]),
            self.request_of,
        )
        if (inquiry or conclusion.is_proven) and is_sound and result.symptom:
            record_findings(history, result, conclusion, experiment.failure.coverage, cleared)
        return _Replay(result.model_copy(update={"runs": experiment.runs}), was_reproduced=is_sound or bool(inquiry))

    def _reproduce(self, experiment: Experiment, history: ProjectHistory, trace: Trace) -> None:
        """Leave the experiment with the narrowest command that fails as the symptom did. Raises if none does."""
        rules, symptom = history.pack.rules, history.symptom
        shown = call_of(symptom, rules).output if "tool" in symptom else Output.of(trace.error, rules.outcomes)
        narrow = narrowed(self.command, shown, trace.question, self.journal.packs)
        if narrow and count_tests(shown, history.pack) != 1:
            experiment.command = narrow.command
            trial = experiment.failure
            if trial.status and narrow.test in trial.output.text and failures.is_alike(shown, trial.output):
                return
            experiment.command = self.command
        if not _shows_the_symptom(traced := experiment.failure, shown, trace, history, self.command):
            trial = experiment.reproduce(traced=False)  # tracing itself may upset a check
            if (trial.status == 0) != (traced.status == 0) and not traced.coverage.executed:
                raise Flaky(f"The check is flaky: on the same files, {experiment.quoted} both passes and fails.")
            if not _shows_the_symptom(trial, shown, trace, history, self.command):
                raise self._why_not(experiment, history, trial)

    def _why_not(self, experiment: Experiment, history: ProjectHistory, trial: Trial) -> Inconclusive:
        command = experiment.quoted
        if trial.outcome is RunResult.PASSES:
            if experiment.run({}, "as it was at the symptom, again").outcome is not RunResult.PASSES:
                return Flaky(f"The check is flaky: on the same files, {command} both passes and fails.")
            when = "was at the symptom" if history.watched else "is now"
            return Inconclusive(
                f"{command} passes on a copy of the folder as it {when}. It may not check for the symptom, or be "
                "flaky; or the cause was a stale build, or lay outside the folder."
            )
        if trial.status is None:
            return Inconclusive(f"{command} did not finish within the time limit of {self.options.timeout:g} s.")
        stated = failures.diagnostics(trial.output)
        said = shorten(stated[0], 160) if stated else f"it exits with {trial.status}, and names no problem"
        return Inconclusive(
            f"In the copy, {command} fails, but not as the symptom did: {said}{experiment.sandbox_hint}"
        )

    def _on_the_whole(self, experiment: Experiment, conclusion: Conclusion) -> Conclusion:
        """After a proof with a narrowed command, say what the patch does to the command that was given."""
        if conclusion.is_proven and conclusion.cure and experiment.command != self.command:
            with suppress(Inconclusive), experiment.running(self.command):
                passes = experiment.passes(conclusion.cure, "the whole command, with the patch")
                return conclusion.adding(
                    f"With the patch, {experiment.quoted} {'passes' if passes else 'still fails'}."
                )
        return conclusion

    def _symptom_record(self, trace: Trace) -> Record | None:
        if not trace.symptom:
            return None
        if found := self.journal.steps(ids=[trace.symptom.id]):
            return found[0]
        raise NotFound(f"no step has the id {trace.symptom.id!r}")

    def _a_suspect(self, trace: Trace) -> Record | None:
        """A pasted error is about the caller's folder, or else its suspects', or else the only one that is watched."""
        if self.workspace:
            return None
        suspects = self.journal.steps(ids=[cause.step.id for cause in trace.causes])
        stores = Store.all(self.journal)
        return next(iter(suspects), Record(cwd=str(stores[0].folder)) if len(stores) == 1 else None)

    def _latest_snapshot(self, folder: Path) -> Record:
        """Return a stand-in for a symptom that no snapshot was taken of, which comes after all that there are."""
        store = next((store for store in Store.all(self.journal) if store.folder == folder.resolve()), None)
        if not store:
            return Record()
        Watch(self.journal, folder).between_steps()
        return Record(snapshot={"folder": str(folder), "store": store.name, "state": 2**62})


def _shows_the_symptom(trial: Trial, shown: Output, trace: Trace, history: ProjectHistory, command: str) -> bool:
    """Tell whether a run fails as the symptom did. For a wrong value or a report, any failure is taken."""
    if trial.outcome is RunResult.PASSES:
        return False
    if trial.status is None:
        return history.symptom.get("exit_code") == _TIMED_OUT or bool(history.pack.search("timed_out", shown.text))
    if trace.symptom and trace.symptom.outcome != "failed":
        return trial.status not in _NOT_STARTED
    if (stated := failures.diagnostics(trial.output)) and failures.diagnostics(shown):
        return failures.is_alike(shown, trial.output)
    ran = words(trace.symptom.gist) if trace.symptom else set()  # one says nothing, so it must be a run of the same
    return bool(ran & words(command)) if ran else not stated and not shown.text.strip()


def _not_replayed(trace: Trace, why: str) -> _Replay:
    return _Replay(trace.model_copy(update={"reason": f"{trace.reason} Nothing was replayed: {why}."}), False)
