"""The tools' answers, each within a budget. Recorded text is quoted, under the step that it came from."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, cast

from graphmem.errors import BadInput
from graphmem.journal.own_output import unmarked_length
from graphmem.model import History, Impact, State, Step, Trace
from graphmem.model.filters import Filters
from graphmem.recall.select import pattern_of
from graphmem.recall.terms import terms, whole_text
from graphmem.record import Record, as_text, utc
from graphmem.views.lines import clip, inert
from graphmem.views.prompt import BYTES_PER_TOKEN, first_that_fits

_READ_MORE = "Call read_steps with an id for a step's whole text, or for the steps around it."
_NAME = 200  # an id is there to be copied, so it is cut only if it is absurd


def trace(found: Trace, budget: int) -> str:
    return _with_ending(found, _READ_MORE if found.causes else "To look further, call search_memory.", budget)


def impact(found: Impact, budget: int) -> str:
    return _with_ending(found, _READ_MORE, budget) if found.effects else found.to_prompt(budget)


def found(steps: list[Step], question: str, budget: int) -> str:
    if not steps:
        return "No recorded step matches. Try other words, or call find_steps to see what is recorded."
    wanted = [term for term in dict.fromkeys(terms(question)) if len(term) > 1]
    return first_that_fits(
        (
            _joined("Best first.", *(_entry(step, wanted, lines) for step in steps[:count]), _READ_MORE)
            for count, lines in _shrinking(len(steps), (4, 2, 1))
        ),
        budget,
    )


def listed(steps: list[Step], total: int, filters: Filters, budget: int) -> str:
    if not steps:
        return "No step passes these filters."
    wanted = {step.id: _matched(step, filters) for step in steps}

    def version(count: int, lines: int) -> str:
        shown, before = steps[-count:], steps[-count - 1 :][0]
        anywhere = f"until={utc(before.time)}, or " if before.time else ""
        more = f"For earlier ones, call again with {anywhere}last={clip(before.id, _NAME)} to keep to one session."
        heading = f"Steps that pass these filters: {total}." + f" These are the last {count}." * (count < total)
        entries = (_entry(step, wanted[step.id], lines) for step in shown)
        return _joined(heading, *entries, more * (count < total), _READ_MORE)

    details = (2, 1) if any(wanted.values()) else (0,)
    return first_that_fits((version(*size) for size in _shrinking(len(steps), details)), budget)


def in_order(steps: list[Step], budget: int) -> str:
    def version(count: int, lines: int) -> str:
        more = f"The rest starts at {clip(steps[count].id, _NAME)}." if count < len(steps) else ""
        return _joined(*(_entry(step, [], lines) for step in steps[:count]), more, _READ_MORE)

    return first_that_fits((version(*size) for size in _shrinking(len(steps), (40, 15, 5, 2, 1))), budget)


def whole(step: Step, offset: int, budget: int) -> str:
    error = step.error if isinstance(step.error, str) else None
    parts = [("text", step.text), ("thought", step.thought), *step.args.items()]
    parts += [("result", step.observation), ("error", error), ("state", step.state)]
    text = "\n".join(f"{label}: {as_text(value)}" for label, value in parts if value is not None)
    return _page(_heading(step), text, offset, budget)


def as_stored(text: str, offset: int, budget: int) -> str:
    """Return a page of a text, unquoted so that an edit can copy from it. The pages join up to the whole."""
    _check_offset(offset, text)

    def heading(end: int) -> str:
        more = f" For the rest, call again with offset={end}." * (end < len(text))
        return f"Characters {offset} to {end} of {len(text)}, as stored, follow this line.{more}"

    room = budget * BYTES_PER_TOKEN - len(heading(len(text) - 1)) - 2
    part = text[offset : offset + room].encode()[:room].decode(errors="ignore")
    if offset + len(part) < len(text) and "\n" in part[len(part) // 2 :]:
        part = part[: part.rindex("\n") + 1]
    part = part[: unmarked_length(part)]
    return f"{heading(offset + len(part))}\n{part}"


def state(history: History, offset: int, budget: int) -> str:
    [now] = history.states
    extent = "" if now.whole else " Only this much of it was shown."
    earlier = f" Earlier states: {history.earlier}; history=true lists them." if history.earlier else ""
    heading = f"{clip(now.resource, _NAME)}, {now.how} at {_heading(now.step)}.{extent}{earlier}"
    return _page(heading, now.text, offset, budget)


def changes(history: History, budget: int) -> str:
    def version(count: int, lines: int) -> str:
        shown, total = history.states[-count:], history.earlier + len(history.states)
        before = history.states[-count - 1 :][0].step
        more = f"For the {total - count} before these, call again with at={clip(before.id, _NAME)}."
        heading = f"States of {clip(history.resource, _NAME)}, oldest first."
        return _joined(heading, *(_change(one, lines) for one in shown), more * (count < total), _READ_MORE)

    return first_that_fits((version(*size) for size in _shrinking(len(history.states), (12, 6, 2))), budget)


def counts(counted: dict[str, int], by: str, budget: int) -> str:
    lines = [f"{count} {_in_quotes(name)}" for name, count in counted.items()]
    return _first_lines(
        f"Steps that pass these filters: {sum(counted.values())}. By {by}:", lines, "add filters", budget
    )


def rows(table: list[dict[str, Any]], most: int, budget: int) -> str:
    heading = f"Rows: {len(table)}" + (", which is the most that a query returns." if len(table) == most else ".")
    return _first_lines(heading, ["> " + clip(as_text(row), 1000) for row in table], "use SKIP", budget)


def _with_ending(answer: Trace | Impact, ending: str, budget: int) -> str:
    return f"{answer.to_prompt(budget - len(ending) // BYTES_PER_TOKEN - 1)}\n{ending}"


def _shrinking(count: int, details: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """How many entries to show, and how many lines of each. Detail goes before entries do."""
    yield from ((count, lines) for lines in details)
    yield from ((fewer, details[-1]) for fewer in range(count - 1, 0, -1))


def _first_lines(heading: str, lines: list[str], advice: str, budget: int) -> str:
    versions = (
        _joined(heading, *lines[:count], f"And {len(lines) - count} more: {advice} to see them." * (count < len(lines)))
        for count in range(min(len(lines), 200), -1, -1)
    )
    return first_that_fits(versions, budget)


def _page(heading: str, text: str, offset: int, budget: int) -> str:
    """As much from the offset on as fits. The pages join up to the whole text."""
    _check_offset(offset, text)
    room, end = budget * BYTES_PER_TOKEN, min(len(text), offset + budget * BYTES_PER_TOKEN)
    heading = first_that_fits([heading], budget // 2)
    while True:
        more = f"{len(text) - end} more characters: call again with offset={end}." if end < len(text) else ""
        page = _joined(heading, _quoted(inert(text[offset:end]).split("\n")), more)
        if len(page.encode()) <= room or end <= offset + 1:
            return page
        end = offset + max((end - offset) * 9 // 10, 1)


def _check_offset(offset: int, text: str) -> None:
    if not 0 <= offset <= len(text):
        raise BadInput(f"offset must be from 0 to {len(text)}, not {offset}")


def _heading(step: Step) -> str:
    """Who wrote it, where and when."""
    outcome = step.outcome + ("" if step.exit_code is None else f", exit {step.exit_code}")
    what = f"{_in_quotes(step.tool, 60)} call, {outcome}" if step.tool else f"message from the {step.origin}"
    when = f", {step.time:%Y-%m-%d %H:%M}" if step.time else ""
    return f"{clip(step.id, _NAME)} ({what}; session {_in_quotes(step.session)}{when})"


def _matched(step: Step, filters: Filters) -> list[str]:
    """The text by which a step passed. The same search has just finished in time, so it needs no limit here."""
    pattern = pattern_of(filters)
    hit = pattern.search(whole_text(cast(Record, step.model_dump()))) if pattern else None
    return "\n".join(filter(None, [filters.get("contains"), hit[0][:200] if hit else None])).lower().splitlines()


def _entry(step: Step, wanted: list[str], count: int) -> str:
    """A step's gist, and the lines of it that hold most of what is wanted."""
    texts = [step.observation, step.error if isinstance(step.error, str) else None, step.text, step.state]
    texts += [step.thought, *step.args.values()] if wanted else []
    lines = [line for text in texts if text is not None and count for line in as_text(text).split("\n")]
    lines = [line for line in lines if clip(line, 1000) not in step.gist]
    hits = [[text for text in wanted if text in line] for line in map(str.lower, lines)]
    best = sorted(range(len(lines)), key=lambda place: -sum(map(len, hits[place])))[:count]
    excerpts = [_around(lines[place], max(hits[place], key=len, default="")) for place in sorted(best)]
    warnings = [clip(step.outdated, 400)] if step.outdated else []
    return f"{_heading(step)}\n{_quoted([clip(step.gist, 200), *excerpts, *warnings])}"


def _around(line: str, text: str) -> str:
    start = line.lower().find(text) - 60 if len(line) > 200 else 0
    return "…" + clip(line[start:], 200) if start > 0 else clip(line, 200)


def _change(one: State, count: int) -> str:
    sides = [(mark, side) for diff in one.diff for mark, side in (("- ", diff.removed), ("+ ", diff.added))]
    lines = [mark + line for mark, side in sides for line in side[: count // 2]]
    lines = lines or [diff.note for diff in one.diff] or one.text.split("\n")
    shown = [clip(line, 200) for line in (one.step.gist, *lines[:count])]
    return f"{one.how} at {_heading(one.step)}\n{_quoted(shown)}"


def _quoted(lines: Iterable[str]) -> str:
    return "\n".join(f"> {line}" for line in lines)


def _in_quotes(name: str, length: int = _NAME) -> str:
    return json.dumps(clip(name, length), ensure_ascii=False)


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))
