"""Blame, attempts and problems as lines, so that a terminal and a model are told the same."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from graphmem.model import Step
from graphmem.model.experience import Cited
from graphmem.model.provenance import Attempt, Blame, BlamedLines, ProblemStatus
from graphmem.views.lines import Piece, StyledLine, clip, inert

_ID = 200
_SHORT_COMMIT = 7


def blame_lines(blame: Blame, most: int | None = None) -> Iterator[StyledLine]:
    """Yield each hunk under its author, with at most `most` of its lines. A motive is given only the first time."""
    extent = ", as far as recorded steps have shown it" if blame.source == "steps" else ""
    yield StyledLine("", [Piece(clip(blame.resource, _ID), "name"), Piece(extent, "quiet")])
    told = set[str | None]()
    for hunk in blame.hunks:
        yield StyledLine("", _author(hunk))
        author = hunk.step.id if hunk.step else hunk.commit
        if author not in told:
            told.add(author)
            yield from _request(hunk.request)
            yield from _cited("reason", hunk.reason)
        for offset, text in enumerate(hunk.lines[:most]):
            number = "?" if hunk.first_line is None else hunk.first_line + offset
            yield StyledLine(f"> {number:>4}  ", [Piece(inert(text)[:300].expandtabs(4))])
        if most is not None and hunk.lines[most:]:
            yield StyledLine(">       ", [Piece(f"… {len(hunk.lines) - most} more", "quiet")])


def attempt_lines(attempts: Sequence[Attempt]) -> Iterator[StyledLine]:
    for attempt in attempts:
        first, end = attempt.steps[0], attempt.ended_by
        ending = attempt.ending + (f" at {clip(end.id, _ID)}" if end else "")
        yield StyledLine("", [Piece(clip(first.id, _ID), "id"), Piece(f"  {ending}", "bad"), _where(first)])
        yield _labelled("tried", clip(attempt.what.text, 400))
        yield from _request(attempt.request)
        yield from _cited("why", attempt.why)


def problem_lines(problems: Sequence[ProblemStatus]) -> Iterator[StyledLine]:
    failing, mended = ([one for one in problems if one.status == status] for status in ("open", "mended"))
    has_projects = len({problem.step.project for problem in problems}) > 1
    yield StyledLine("", [Piece("Failing, newest first:" if failing else "Nothing is known to be failing.", "name")])
    yield from (line for problem in failing for line in _problem(problem, has_projects))
    if mended:
        yield StyledLine("", [Piece("Mended, newest first:", "name")])
        yield from (line for problem in mended for line in _problem(problem, has_projects))


def _problem(problem: ProblemStatus, with_project: bool) -> Iterator[StyledLine]:
    step = problem.step
    project = Piece(f"  in {clip(step.project, 80)}" if with_project else "", "name")
    yield StyledLine("✓ " if problem.passed else "✗ ", [Piece(clip(step.id, _ID), "id"), project, _where(step)])
    yield _labelled("ran" if step.tool else "report", clip(step.gist, 200))
    if problem.error:
        yield _labelled("error", clip(problem.error, 240))
    if problem.failures > 1:
        yield _labelled("failed", f"{problem.failures} times since {_dated(problem.first_seen)}")
    yield from (line for fix in problem.fixed_by for line in _cited("fix", fix))
    if problem.passed:
        yield _labelled("passed", _dated(problem.passed))


def _author(hunk: BlamedLines) -> list[Piece]:
    commit = f"commit {hunk.commit[:_SHORT_COMMIT]}" if hunk.commit else ""
    if not (step := hunk.step):
        by = f"{commit} by {clip(hunk.author or '', 80)}{_day(hunk.time)}"
        return [Piece(by, "name") if commit else Piece("not written by any recorded step", "quiet")]
    named = [Piece(clip(step.id, _ID), "id"), Piece("  " + clip(step.gist, 120), "name")]
    if step.origin == "workspace":
        return [*named, Piece(_day(step.time), "quiet")]
    return [*named, _where(step), Piece(commit and f", now in {commit}", "quiet")]


def _request(request: Step | None) -> Iterator[StyledLine]:
    if request:
        yield _labelled("asked", f'{clip(request.id, _ID)}: "{clip(request.text or "", 300)}"')


def _cited(label: str, cited: Cited | None) -> Iterator[StyledLine]:
    if cited:
        source = f"{clip(cited.steps[0], _ID)}: " if cited.steps else ""
        yield _labelled(label, source + clip(cited.text, 450))


def _labelled(label: str, text: str) -> StyledLine:
    return StyledLine(f"  {label:<8}", [Piece(text)])


def _where(step: Step) -> Piece:
    return Piece(f'  session "{clip(step.session, 80)}"{_day(step.time)}', "quiet")


def _dated(step: Step) -> str:
    return clip(step.id, _ID) + _day(step.time)


def _day(time: datetime | None) -> str:
    return f", {time:%Y-%m-%d %H:%M}" if time else ""
