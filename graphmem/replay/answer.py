"""Writes a finding into the trace that it came from."""

from graphmem.effects.rules import Rules
from graphmem.effects.steps import read_steps
from graphmem.effects.words import shorten
from graphmem.journal import Journal
from graphmem.model import Cause, Diff, Step, Trace
from graphmem.replay.history import History
from graphmem.replay.inquiry import BUILD_FIRST, Finding
from graphmem.replay.lab import some
from graphmem.replay.moves import Move
from graphmem.trace.explain.answer import PASTED
from graphmem.trace.proven import as_proven, how_to_undo, put_first
from graphmem.workspace import diffs
from graphmem.workspace.keeping import bytes_of

_MOST_LINES = 12
_MOST_NAMES = 6


def answer(journal: Journal, rules: Rules, trace: Trace, finding: Finding, history: History, runs: int) -> Trace:
    moves = {move.step: move for move in finding.moves if move.step}
    listed, steps = (
        {cause.step.id: cause for cause in trace.causes + trace.runners_up},
        read_steps(journal, rules, moves),
    )
    first = [listed.get(step) or _as_cause(steps[step], move) for step, move in moves.items()]
    if finding.verdict == "proven":
        first = [as_proven(cause, trace.symptom.id if trace.symptom else PASTED, finding.reason) for cause in first]
    cured = finding.cured or history.end
    pieces = (
        diffs.patch(path, history.end[path], cured[path]) for path in sorted(cured) if cured[path] != history.end[path]
    )
    patch = bytes_of("".join(line for piece in pieces for line in piece)).decode(errors="replace")
    advice = [finding.advice] if finding.advice else [how_to_undo(patch)] if patch else trace.next_checks[1:]
    if finding.advice == BUILD_FIRST:
        advice = [BUILD_FIRST + _builder(trace)]
    reason = finding.reason + (_untried(trace, history) if finding.advice and not finding.moves else "")
    update = {
        "verdict": finding.verdict,
        "reason": reason,
        "patch": patch,
        "runs": runs,
        "chosen_by": "replay" if first else trace.chosen_by,
        "blind_spots": () if finding.verdict == "proven" else (*_left_out(history), *trace.blind_spots),
        "next_checks": tuple(advice),
    }
    return put_first(trace, first).model_copy(update=update)


def _as_cause(step: Step, move: Move) -> Cause:
    """For a step that the walk did not list."""
    path, (old, new) = next(iter(move.files.items()))
    change = diffs.described(path, old, new)
    lines = change.get("diff", "").split("\n")
    removed, added = (tuple(line[1:400] for line in lines if line[:1] == sign)[:_MOST_LINES] for sign in "-+")
    note = change.get("note") or change.get("mode") or change["how"].replace("edited", "")
    diff = Diff(resource=path, removed=removed, added=added, note=note)
    return Cause(step=step, score=0, chain=(), diff=diff, evidence=("replay found it, and the walk had not",))


def _builder(trace: Trace) -> str:
    """A command on a suspect's chain, before the symptom's own. It is only named: the caller decides what runs."""
    for cause in trace.causes:
        for link in cause.chain[:-1]:
            if link.source.startswith("$ "):
                return f" The walk suggests `{shorten(link.source[2:], 80)}`."
    return ""


def _untried(trace: Trace, history: History) -> str:
    """The suspects that replay could not take out, so that nobody takes them for cleared."""
    names = [
        f"{cause.step.id} ({cause.diff.resource})"
        for cause in trace.causes
        if cause.diff and not cause.diff.resource.startswith("$ ") and not history.of_step(cause.step.id)
    ]
    return f" No snapshot holds the change of {some(names)}, so that was never taken out." * bool(names)


def _left_out(history: History) -> list[str]:
    names = [path if why == "ignored" else f"{path} ({why})" for path, why in history.left_out.items()]
    more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
    return [f"Left out of snapshots, and so copied as they are now: {', '.join(names[:_MOST_NAMES])}{more}"] * bool(
        names
    )
