"""Writes a conclusion into the trace that it came from."""

from collections.abc import Callable, Iterable

from graphmem.effects.steps import read_steps
from graphmem.model import Cause, Diff, Link, Step, Trace
from graphmem.proof.experiment import listed
from graphmem.proof.history import ProjectHistory
from graphmem.proof.verdict import Conclusion
from graphmem.proof.weave import Files, HunkKind, Weave, WeaveHunk
from graphmem.trace.explain.answer import PASTED
from graphmem.trace.proven import as_proven, how_to_undo, put_first, with_diff
from graphmem.workspace import diffs
from graphmem.workspace.git import Content
from graphmem.workspace.keeping import bytes_of, is_text, text_of

_MOST_LINES, _LONGEST_LINE = 60, 400
_MOST_CAUSES = 12
_NOTES = {HunkKind.LINES: "", HunkKind.MODE: "made executable or not", HunkKind.REPLACED: "replaced"}


def answer(
    trace: Trace,
    conclusion: Conclusion,
    history: ProjectHistory,
    weave: Weave,
    request_of: Callable[[str], str | None],
) -> Trace:
    """Return the trace with the conclusion's verdict and patch, and its hunks as the first causes."""
    first = list(_causes(trace, conclusion, history, weave, request_of))
    patch = _patch(history, weave.final, conclusion.cure)
    advice = conclusion.advice or (how_to_undo(patch) if patch else "")
    reason = conclusion.reason if conclusion.hunks or conclusion.cure else conclusion.reason + _untried(trace, history)
    update = {
        "verdict": "proven" if conclusion.is_proven else "uncertain",
        "reason": history.journal.redacted(reason),
        "patch": patch,
        "chosen_by": "replay" if first else trace.chosen_by,
        "blind_spots": () if conclusion.is_proven else trace.blind_spots,
        "next_checks": (advice,) if advice else (),
    }
    return put_first(trace, first).model_copy(update=update)


def _causes(
    trace: Trace, conclusion: Conclusion, history: ProjectHistory, weave: Weave, request_of: Callable[[str], str | None]
) -> Iterable[Cause]:
    authored = [(step, hunk) for hunk in conclusion.hunks[:_MOST_CAUSES] if (step := history.author_of(hunk))]
    requests = {step: request for step, _ in authored if (request := request_of(step)) not in (None, step)}
    steps = read_steps(history.journal, history.pack.rules, [*dict(authored), *filter(None, requests.values())])
    end = trace.symptom.id if trace.symptom else PASTED
    for step, hunk in authored:
        if step in steps:
            cause = _cause(trace, steps[step], _diff(history, weave, hunk), end)
            cause = cause.model_copy(update={"request": steps.get(requests.get(step) or "")})
            yield as_proven(cause, end, history.journal.redacted(conclusion.reason)) if conclusion.is_proven else cause


def _cause(trace: Trace, step: Step, diff: Diff, end: str) -> Cause:
    """Start from the walk's case against this step, if it has one: best for this hunk, or else for its file."""
    lines = {*diff.removed, *diff.added}

    def likeness(cause: Cause) -> tuple[bool, int]:
        shown = cause.diff or Diff(resource="")
        return shown.resource == diff.resource, len(lines.intersection((*shown.removed, *shown.added)))

    unlisted = Cause(step=step, score=0, chain=(Link(source=step.id, target=end, kind="possible", evidence=""),))
    suspects = (cause for cause in trace.causes + trace.runners_up if cause.step.id == step.id)
    cause = max(suspects, key=likeness, default=unlisted)
    says_more = cause.diff and not lines and diff.note == _NOTES[HunkKind.REPLACED]  # as of a database's table
    return (cause if says_more else with_diff(cause, diff)).model_copy(update={"long_shot": False})


def _diff(history: ProjectHistory, weave: Weave, hunk: WeaveHunk) -> Diff:
    """Describe a hunk by the lines of its whole redacted file, since a few lines may show half of a secret."""
    if hunk.kind is HunkKind.PACKAGE:
        return Diff(resource=hunk.path, removed=hunk.removed, added=hunk.added)
    place = weave.places.get(hunk)
    old, new = hunk.revision.files.get(hunk.path, (None, None))
    sides = _shown(history, hunk.path, old, hunk.removed), _shown(history, hunk.path, new, hunk.added)
    note = f"renamed from {hunk.source}" if hunk.kind is HunkKind.RENAMED else _NOTES.get(hunk.kind, hunk.kind.value)
    path, line = (place.path, min(place.lines, default=None)) if place else (hunk.path, None)
    return Diff(resource=path, line=line, removed=sides[0], added=sides[1], note=note)


def _shown(history: ProjectHistory, path: str, file: Content | None, lines: tuple[str, ...]) -> tuple[str, ...]:
    real, safe = diffs.lines_of(file), diffs.lines_of(_without_secrets(history, path, file))
    redacted = dict(zip(real, safe, strict=True)) if len(real) == len(safe) else {}
    return tuple(redacted[line].rstrip("\r\n")[:_LONGEST_LINE] for line in lines[:_MOST_LINES] if line in redacted)


def _patch(history: ProjectHistory, final: Files, cure: Files) -> str:
    lines: list[str] = []
    for path in sorted(cure):
        now, cured = (_without_secrets(history, path, files.get(path)) for files in (final, cure))
        lines += diffs.patch(path, now, cured)
    return bytes_of("".join(lines)).decode(errors="replace")


def _without_secrets(history: ProjectHistory, path: str, content: Content | None) -> Content | None:
    """A key file becomes binary, of which a patch says only that it differs."""
    if content is None or not is_text(content.data):
        return content
    if history.is_key(path):
        return content._replace(data=b"\0" + str(hash(content.data)).encode())
    text = history.journal.redacted(text_of(content.data))
    return content._replace(
        data=bytes_of(history.journal.forgotten_lines().hidden_in_file(text, str(history.folder / path)))
    )


def _untried(trace: Trace, history: ProjectHistory) -> str:
    """Name the suspects that replay could not take out, so that nobody takes them for cleared."""
    undoable = {revision.step for revision in history.revisions}
    names = [
        f"{cause.step.id} ({cause.diff.resource})"
        for cause in trace.causes
        if cause.diff and not cause.diff.resource.startswith("$ ") and cause.step.id not in undoable
        if cause.diff.resource not in history.tracked
    ]
    return f" The change of {listed(names)} is in no file's history, so it was never taken out." if names else ""
