"""One step as an entry of a tool's answer: a heading, and under it the recorded text in quotes."""

import json
from collections.abc import Iterable, Sequence

from graphmem.model import Diff, Step
from graphmem.model.provenance import StepDetails
from graphmem.record import as_text
from graphmem.views.lines import clip, inert

NAME_LENGTH = 200  # an id is there to be copied, so it is cut only if it is absurd
_LINE = 200  # characters
_ACTION_PER_LINE = 150  # more characters of a command or message, for each line of detail


def heading(step: Step, number: int | None = None) -> str:
    """Return a step's id and number, who wrote it, where and when."""
    outcome = step.outcome + ("" if step.exit_code is None else f", exit {step.exit_code}")
    what = f"{in_quotes(step.tool, 60)} call, {outcome}" if step.tool else f"message from the {step.origin}"
    place = "" if number is None else f"step {number}, "
    when = f", {step.time:%Y-%m-%d %H:%M}" if step.time else ""
    return f"{clip(step.id, NAME_LENGTH)} ({place}{what}; session {in_quotes(step.session)}{when})"


def entry(details: StepDetails, wanted: Sequence[str], count: int, with_motive: bool = False) -> str:
    """Return what a step did, and about `count` lines of its diff and of its result.

    Args:
        wanted: Lower-case texts. The lines that hold most of them are the ones shown.
        with_motive: For a change, add the request behind it and the agent's reason.
    """
    step = details.step
    action = _action(step, _LINE + min(count, 4) * _ACTION_PER_LINE)
    changed = diff_lines(details.diffs, 2 * count, wanted) if count else []
    is_plain_edit = bool(changed) and step.outcome != "failed" and _command(step) is None
    result = [] if is_plain_edit or not count else _excerpts(details, wanted, count, action)
    motive = motive_lines(details) if with_motive and details.diffs else []
    warnings = [clip(step.outdated, 400)] if step.outdated else []
    return joined(heading(step, details.number), quoted([action, *changed, *result, *warnings]), *motive)


def motive_lines(details: StepDetails) -> list[str]:
    """Return the request behind a step and the reason that was given for it, each under its own step's id."""
    lines = []
    if request := details.request:
        lines += [f"Asked for in {clip(request.id, NAME_LENGTH)}:", quoted([clip(request.text or "", 300)])]
    if (reason := details.reason) and details.step.origin != "workspace":
        lines += [f"Reason given in {clip(reason.steps[0], NAME_LENGTH)}:", quoted([clip(reason.text, 300)])]
    return lines


def diff_lines(diffs: Sequence[Diff], count: int, wanted: Sequence[str] = ()) -> list[str]:
    """Return up to about `count` lines of diffs, those with most of what is wanted first."""
    lines: list[str] = []
    ranked = sorted(diffs, key=lambda diff: -_weight("\n".join(diff.removed + diff.added), wanted))
    for place, diff in enumerate(ranked):
        if len(lines) >= count:
            return [*lines, f"… and {len(ranked) - place} more hunks"]
        where = diff.resource + (f":{diff.line}" if diff.line else "")
        lines.append(clip(f"@@ {where} {diff.note}", _LINE))
        room = max(count // (2 if diff.removed and diff.added else 1), 1)
        for mark, side in (("-", diff.removed), ("+", diff.added)):
            start = min(_best_places(side, wanted, 1), default=0) if len(side) > room else 0
            lines += [f"{mark} {_around(line, wanted)}" for line in side[start : start + room]]
            lines += [f"{mark} … {len(side) - room} more lines"] if len(side) > room else []
    return lines


def quoted(lines: Iterable[str]) -> str:
    return "\n".join(f"> {line}" for line in lines)


def in_quotes(name: str, length: int = NAME_LENGTH) -> str:
    return json.dumps(clip(name, length), ensure_ascii=False)


def joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _command(step: Step) -> str | None:
    command = step.args.get("command") or step.args.get("cmd")
    return command if isinstance(command, str) and not step.args.keys() & {"path", "file_path"} else None


def _action(step: Step, length: int) -> str:
    """Return a command, call or message on one line. A long one loses its middle, since its end often matters most."""
    text = _command(step) or step.text or step.gist
    if step.tool and text == step.gist and text.startswith(f"{step.tool[:40]}(") and "…" in text:
        text = f"{step.tool}({', '.join(f'{name}={as_text(value)}' for name, value in step.args.items())})"
    line = " ".join(inert(text).split())
    return line if len(line) <= length else f"{line[: length * 3 // 5]} … {line[-length * 2 // 5 :]}"


def _excerpts(details: StepDetails, wanted: Sequence[str], count: int, action: str) -> list[str]:
    """Return the lines that hold what is wanted, then those that state an error, then the last and the first."""
    step = details.step
    texts = [step.observation, step.error if isinstance(step.error, str) else None, step.state]
    lines = [line for text in texts if text is not None for line in as_text(text).split("\n") if line.strip()]
    ends = [place for pair in zip(range(len(lines) - 1, -1, -1), range(count), strict=False) for place in pair]
    errors = [place for place, line in enumerate(lines) if line.strip() in details.errors]
    shown = len(lines)
    said = (as_text(text) for text in (step.text, step.thought, *step.args.values()) if text is not None and wanted)
    lines += [line for text in said for line in text.split("\n") if clip(line, 1000) not in action]
    chosen = sorted(list(dict.fromkeys([*_best_places(lines, wanted, count), *errors, *ends]))[:count])
    excerpts = []
    for previous, place in zip([-1, *chosen], chosen, strict=False):
        line = _around(lines[place], wanted)
        excerpts.append(f"… {line.removeprefix('…')}" if place > previous + 1 else line)
    left = shown - sum(place < shown for place in chosen)
    return [*excerpts, f"({left} more lines)"] if left else excerpts


def _weight(text: str, wanted: Sequence[str]) -> int:
    lowered = text.lower()
    return sum(len(one) for one in wanted if one in lowered)


def _best_places(lines: Sequence[str], wanted: Sequence[str], count: int) -> list[int]:
    weights = {place: weight for place, line in enumerate(lines) if (weight := _weight(line, wanted))}
    return sorted(weights, key=lambda place: -weights[place])[:count]


def _around(line: str, wanted: Sequence[str]) -> str:
    """Return a line or, if it is long, the part with the longest of the wanted texts."""
    lowered = line.lower()
    start = lowered.find(max((one for one in wanted if one in lowered), key=len, default="")) - 60
    return "…" + clip(line[start:], _LINE) if start > 0 and len(line) > _LINE else clip(line, _LINE)
