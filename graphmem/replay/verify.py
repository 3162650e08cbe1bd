"""`Memory.verify`: finds the symptom's snapshots, holds the inquiry in a copy, and journals what it proves."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from graphmem.effects.calls import call_of
from graphmem.effects.output import Output
from graphmem.effects.rules import Rules, first_match, load_rules
from graphmem.effects.watched import Patterns, patterns
from graphmem.effects.words import shorten, words
from graphmem.errors import BadInput, NotFound
from graphmem.journal import Journal
from graphmem.journal.calls import write_call
from graphmem.model import Trace
from graphmem.record import Record
from graphmem.replay import failures, running, sources, unwatched
from graphmem.replay.answer import answer
from graphmem.replay.copy import Copy
from graphmem.replay.history import History, history_of
from graphmem.replay.ignored import conclude
from graphmem.replay.inquiry import Finding, Inquiry
from graphmem.replay.lab import Flaky, Inconclusive, Lab, Limits, some
from graphmem.replay.products import Products
from graphmem.trace.proven import without_proof
from graphmem.workspace.store import Store

_SECOND_LOOKS = 2  # at a check that passes where it should fail


def verify(
    journal: Journal, trace: Trace, run: str, timeout: float, max_runs: int, progress: Callable[[str], None] | None
) -> Trace:
    if not isinstance(run, str) or not run.strip() or "\0" in run:
        raise BadInput("run must be the shell command that shows the symptom")
    if timeout <= 0 or max_runs < 1:
        raise BadInput("timeout and max_runs must be above 0")
    if trace.verdict == "no_symptom":
        return trace
    rules, record = load_rules(journal.packs), _anchor(journal, trace)
    if not record or "snapshot" not in record:
        return _not_replayed(trace, "no folder was watched when the symptom showed, or its snapshot failed")
    store = next((store for store in Store.all(journal) if store.name == record["snapshot"]["store"]), None)
    if store and not store.folder.is_dir():
        return _not_replayed(trace, f"{store.folder} is gone, and with it the files that snapshots leave out")
    if not store or not (history := history_of(journal, store, rules, record)):
        return _not_replayed(trace, "the snapshots are not on this machine, or were deleted")

    known = patterns(journal.packs)
    unwatched.add_edits(history, trace.causes + trace.runners_up, journal, store)
    products = Products(journal, store, rules, history, record)
    products.add_tags(known)
    with running.stoppable(), TemporaryDirectory(prefix="graphmem-replay-", ignore_cleanup_errors=True) as scratch:
        copy = Copy(Path(scratch), store, record["snapshot"]["folder"], history, journal.folder)
        lab = Lab(copy, history, run, Limits(timeout, max_runs), rules, progress or (lambda _: None))
        lab.built = sources.built_files(history, rules, known)
        suspects = (history.of_step(cause.step.id) for cause in trace.causes + trace.runners_up)
        last_pass = _last_pass(journal, trace, record, history)
        try:
            _confirm_symptom(lab, trace, record, rules, known)
            finding = conclude(Inquiry(lab, list(filter(None, suspects)), last_pass, known), products)
        except Inconclusive as stop:
            finding = Finding("uncertain", str(stop))
            if isinstance(stop, Flaky) and trace.verdict == "proven" and trace.symptom:
                write_call(journal, "proof", target=trace.symptom.id, text=finding.reason)  # takes the proof back
                trace = without_proof(trace)
    if changed := sorted(copy.original.changed.difference(lab.written_outside())):
        finding = finding._replace(reason=f"{finding.reason} While it ran, {some(changed)} changed in the original.")
    result = answer(journal, rules, trace, finding, history, lab.runs)
    if result.verdict == "proven" and result.symptom:
        causes = [move.step for move in finding.moves]
        shows_ignored = any(history.is_ignored(path) for move in finding.moves for path in move.files)
        patch = None if shows_ignored else result.patch
        write_call(journal, "proof", target=result.symptom.id, caused_by=causes, text=result.reason, patch=patch)
    return result


def _anchor(journal: Journal, trace: Trace) -> Record | None:
    """The step whose snapshot shows the symptom. A pasted error is about the latest in the suspects' folder."""
    if trace.symptom:
        if found := journal.steps(ids=[trace.symptom.id]):
            return found[0]
        raise NotFound(f"no step has the id {trace.symptom.id!r}")
    watched = [step for step in journal.steps(ids=[cause.step.id for cause in trace.causes]) if "snapshot" in step]
    stores = {store.name: str(store.folder) for store in Store.all(journal)}
    names = [step["snapshot"]["store"] for step in watched] or list(stores)[: len(stores) == 1]
    if not names or names[0] not in stores:
        return None
    return {"id": "", "snapshot": {"folder": stores[names[0]], "store": names[0], "state": 2**63}}


def _last_pass(journal: Journal, trace: Trace, symptom: Record, history: History) -> Record | None:
    """None also if its snapshot is gone."""
    for record in journal.steps(ids=[trace.last_pass.id] if trace.last_pass else []):
        seen = record.get("snapshot")
        if seen and seen["store"] == symptom["snapshot"]["store"] and seen["state"] * 1000 >= history.began:
            return record
    return None


def _confirm_symptom(lab: Lab, trace: Trace, record: Record, rules: Rules, known: Patterns) -> None:
    """Raises unless the command fails as the symptom did. Of a wrong value or a report, any failure is taken."""
    trial, command = lab.failure, lab.quoted
    shown = call_of(record, rules).output if "tool" in record else Output.of(trace.error, rules.outcomes)
    if trial.outcome == "passes":
        for _ in range(min(_SECOND_LOOKS, lab.limits.runs - lab.runs)):
            if lab.run(lab.history.end, "as it was at the symptom, again").outcome != "passes":
                raise Flaky(f"The check is flaky: on the same files, {command} both passes and fails.")
        raise Inconclusive(
            f"{command} passes on a copy of the folder as it was at the symptom. It may not check for the symptom, "
            "or be flaky; or the cause was a stale build, or lay outside the folder or in what snapshots leave out."
        )
    if trial.status is None:
        if record.get("exit_code") == 124 or first_match(known["timed_out"], shown.text):
            return
        raise Inconclusive(f"{command} did not finish within the time limit of {lab.limits.seconds:g} s.")
    stated = failures.diagnostics(trial.output)
    if trace.symptom and trace.symptom.outcome != "failed":
        is_alike = trial.status not in (126, 127)  # the shell could not start it
    elif stated and failures.diagnostics(shown):
        is_alike = failures.is_alike(shown, trial.output)
    else:  # one of them says nothing, so it must at least be a run of the same thing
        ran = words(trace.symptom.gist) if trace.symptom else set()
        is_alike = not stated and not shown.text.strip() if not ran else bool(ran & words(lab.command))
    if not is_alike:
        said = shorten(stated[0], 160) if stated else f"it exits with {trial.status}, and names no problem"
        raise Inconclusive(f"In the copy, {command} fails, but not as the symptom did: {said}")


def _not_replayed(trace: Trace, why: str) -> Trace:
    return trace.model_copy(update={"reason": f"{trace.reason} Nothing was replayed: {why}."})
