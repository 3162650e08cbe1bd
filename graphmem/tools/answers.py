"""The tools' answers, each within a budget. Recorded text is quoted, under the step that it came from."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from graphmem.errors import BadInput
from graphmem.journal.own_output import unmarked_length
from graphmem.model import History, Impact, State, Step, Trace
from graphmem.model.filters import Filters
from graphmem.model.provenance import Attempt, Blame, ProblemStatus, StepDetails
from graphmem.recall.select import pattern_of
from graphmem.recall.terms import terms, whole_text
from graphmem.record import Record, as_text, utc
from graphmem.tools.entries import NAME_LENGTH, diff_lines, entry, heading, in_quotes, joined, motive_lines, quoted
from graphmem.views.lines import StyledLine, clip, inert
from graphmem.views.prompt import BYTES_PER_TOKEN, first_that_fits
from graphmem.views.provenance import attempt_lines, blame_lines, problem_lines

_READ_MORE = "Call read_steps with an id for a step's whole text, or for the steps around it."
_EXPLAINED = 3  # results that come with their requests and reasons
_SHORTEST_TERM = 4  # letters; shorter words are in every line


def trace(found: Trace, budget: int) -> str:
    further = "search_memory" if found.symptom else "list_problems or search_memory"
    return _with_ending(found, _READ_MORE if found.causes else f"To look further, call {further}.", budget)


def impact(found: Impact, budget: int) -> str:
    return _with_ending(found, _READ_MORE, budget) if found.effects else found.to_prompt(budget)


def found(steps: list[StepDetails], attempts: list[Attempt], question: str, budget: int) -> str:
    if not steps:
        return "No recorded step matches. Try other words or dates, or call find_steps to see what is recorded."
    asked = list(dict.fromkeys(terms(question)))
    wanted = [term for term in asked if len(term) >= _SHORTEST_TERM or not (term.isascii() and term.isalpha())] or asked
    tried = joined("Tried before:", _text(attempt_lines(attempts))) if attempts else ""

    def version(count: int, lines: int) -> str:
        entries = (entry(one, wanted, lines, lines > 1 and at < _EXPLAINED) for at, one in enumerate(steps[:count]))
        return joined(tried, "Best first, after any steps that the question names.", *entries, _READ_MORE)

    return first_that_fits((version(*size) for size in _shrinking(len(steps), (4, 3, 2, 1, 0))), budget)


def listed(steps: list[StepDetails], total: int, filters: Filters, budget: int) -> str:
    if not steps:
        return "No step passes these filters."
    wanted = {one.step.id: _matched(one.step, filters) for one in steps}

    def version(count: int, lines: int) -> str:
        shown, before = steps[-count:], steps[-count - 1 :][0].step
        title, more = f"Steps that pass these filters: {total}.", ""
        if count < total:
            anywhere = f"until={utc(before.time)}, or " if before.time else ""
            last = clip(before.id, NAME_LENGTH)
            more = f"For earlier ones, call again with {anywhere}last={last} to keep to one session."
            title += f" These are the last {count}."
        return joined(title, *(entry(one, wanted[one.step.id], lines) for one in shown), more, _READ_MORE)

    details = (4, 2, 1) if any(wanted.values()) else (4, 2, 1, 0)
    return first_that_fits((version(*size) for size in _shrinking(len(steps), details)), budget)


def in_order(steps: list[StepDetails], budget: int) -> str:
    def version(count: int, lines: int) -> str:
        more = f"The rest starts at {clip(steps[count].step.id, NAME_LENGTH)}." if count < len(steps) else ""
        return joined(*(entry(one, [], lines) for one in steps[:count]), more, _READ_MORE)

    return first_that_fits((version(*size) for size in _shrinking(len(steps), (40, 15, 8, 4, 2, 1))), budget)


def whole(details: StepDetails, offset: int, budget: int) -> str:
    step = details.step
    error = step.error if isinstance(step.error, str) else None
    parts = [("text", step.text), ("thought", step.thought), *step.args.items()]
    parts += [("result", step.observation), ("error", error), ("state", step.state)]
    # The arguments of an update lack the old value, and those of a command its effect.
    changed = [diff for diff in details.diffs if not all(line in whole_text(_record(step)) for line in diff.removed)]
    parts += [("changed", "\n".join(diff_lines(changed, 20)) or None)]
    text = "\n".join(f"{label}: {as_text(value)}" for label, value in parts if value is not None)
    motive = motive_lines(details) if details.diffs and not offset else []
    return _page(joined(heading(step, details.number), *motive, "The step:" if motive else ""), text, offset, budget)


def blamed(blame: Blame, budget: int) -> str:
    def version(count: int, lines: int) -> str:
        rest = blame.hunks[count:]
        more = f'For the rest, add lines to the name, as in ":{rest[0].first_line or 1}-9999".' if rest else ""
        return joined(_text(blame_lines(blame.model_copy(update={"hunks": blame.hunks[:count]}), lines)), more)

    return first_that_fits((version(*size) for size in _shrinking(min(len(blame.hunks), 60), (40, 10, 3, 1))), budget)


def problems(found: list[ProblemStatus], budget: int) -> str:
    def version(count: int) -> str:
        more = f"And {len(found) - count} older ones." if count < len(found) else ""
        advice = "Call trace_cause with a step's id for its cause." if found else ""
        return joined(_text(problem_lines(found[:count])), more, advice)

    return first_that_fits(map(version, range(len(found), -1 if not found else 0, -1)), budget)


def as_stored(text: str, offset: int, budget: int) -> str:
    """Return a page of a text, unquoted so that an edit can copy from it. The pages join up to the whole."""
    _check_offset(offset, text)

    def title(end: int) -> str:
        more = f" For the rest, call again with offset={end}." if end < len(text) else ""
        return f"Characters {offset} to {end} of {len(text)}, as stored, follow this line.{more}"

    room = budget * BYTES_PER_TOKEN - len(title(len(text) - 1)) - 2
    part = text[offset : offset + room].encode()[:room].decode(errors="ignore")
    if offset + len(part) < len(text) and "\n" in part[len(part) // 2 :]:
        part = part[: part.rindex("\n") + 1]
    part = part[: unmarked_length(part)]
    return f"{title(offset + len(part))}\n{part}"


def state(history: History, numbers: dict[str, int], offset: int, budget: int) -> str:
    [now] = history.states
    extent = "" if now.whole else " Only this much of it was shown."
    earlier = f" Earlier states: {history.earlier}; history=true lists them." if history.earlier else ""
    title = f"{clip(now.resource, NAME_LENGTH)}, {now.how} at {heading(now.step, numbers.get(now.step.id))}."
    return _page(title + extent + earlier, now.text, offset, budget)


def changes(history: History, numbers: dict[str, int], budget: int) -> str:
    def version(count: int, lines: int) -> str:
        shown, left = history.states[-count:], history.earlier + len(history.states) - count
        before = history.states[-count - 1 :][0].step
        more = f"For the {left} before these, call again with at={clip(before.id, NAME_LENGTH)}." if left else ""
        title = f"States of {clip(history.resource, NAME_LENGTH)}, oldest first."
        return joined(title, *(_change(one, numbers.get(one.step.id), lines) for one in shown), more, _READ_MORE)

    return first_that_fits((version(*size) for size in _shrinking(len(history.states), (12, 6, 2))), budget)


def counts(counted: dict[str, int], by: str, budget: int) -> str:
    lines = [f"{count} {in_quotes(name)}" for name, count in counted.items()]
    return _first_lines(
        f"Steps that pass these filters: {sum(counted.values())}. By {by}:", lines, "add filters", budget
    )


def rows(table: list[dict[str, Any]], most: int, budget: int) -> str:
    title = f"Rows: {len(table)}" + (", which is the most that a query returns." if len(table) == most else ".")
    return _first_lines(title, ["> " + clip(as_text(row), 1000) for row in table], "use SKIP", budget)


def _with_ending(answer: Trace | Impact, ending: str, budget: int) -> str:
    return f"{answer.to_prompt(budget - len(ending) // BYTES_PER_TOKEN - 1)}\n{ending}"


def _shrinking(count: int, details: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """Yield how many entries to show, and how many lines of each. Detail goes before entries do."""
    yield from ((count, lines) for lines in details)
    yield from ((fewer, details[-1]) for fewer in range(count - 1, 0, -1))


def _first_lines(title: str, lines: list[str], advice: str, budget: int) -> str:
    versions = (
        joined(title, *lines[:count], f"And {len(lines) - count} more: {advice} to see them." if lines[count:] else "")
        for count in range(min(len(lines), 200), -1, -1)
    )
    return first_that_fits(versions, budget)


def _page(title: str, text: str, offset: int, budget: int) -> str:
    """Return as much from the offset on as fits. The pages join up to the whole text."""
    _check_offset(offset, text)
    room, end = budget * BYTES_PER_TOKEN, min(len(text), offset + budget * BYTES_PER_TOKEN)
    title = first_that_fits([title], budget // 2)
    while True:
        more = f"{len(text) - end} more characters: call again with offset={end}." if end < len(text) else ""
        page = joined(title, quoted(inert(text[offset:end]).split("\n")), more)
        if len(page.encode()) <= room or end <= offset + 1:
            return page
        end = offset + max((end - offset) * 9 // 10, 1)


def _check_offset(offset: int, text: str) -> None:
    if not 0 <= offset <= len(text):
        raise BadInput(f"offset must be from 0 to {len(text)}, not {offset}")


def _matched(step: Step, filters: Filters) -> list[str]:
    """Return the text by which a step passed. The same search has just finished in time, so it needs no limit."""
    pattern = pattern_of(filters)
    hit = pattern.search(whole_text(_record(step))) if pattern else None
    return "\n".join(filter(None, [filters.get("contains"), hit[0][:200] if hit else None])).lower().splitlines()


def _record(step: Step) -> Record:
    return cast(Record, step.model_dump())


def _change(one: State, number: int | None, count: int) -> str:
    sides = [(mark, side) for diff in one.diff for mark, side in (("- ", diff.removed), ("+ ", diff.added))]
    lines = [mark + line for mark, side in sides for line in side[: count // 2]]
    lines = lines or [diff.note for diff in one.diff] or one.text.split("\n")
    shown = [clip(line, 200) for line in (one.step.gist, *lines[:count])]
    return f"{one.how} at {heading(one.step, number)}\n{quoted(shown)}"


def _text(lines: Iterable[StyledLine]) -> str:
    return "\n".join(map(str, lines))
