"""Decide whether a step failed. Hosts often do not say: a pipe hides the exit code, and many formats have none."""

from graphmem.effects.calls import Call
from graphmem.effects.output import Output
from graphmem.effects.rules import first_match
from graphmem.effects.shell.hidden import may_hide_a_failure
from graphmem.effects.words import LONGEST_LINE
from graphmem.model import Outcome

_BROKEN_PIPE = 141  # what `… | head` does to its source


def outcome_of(call: Call) -> Outcome:
    record, output = call.record, call.output
    start = output.text[:LONGEST_LINE]
    exit_code = record.get("exit_code", output.exit_code)
    if record.get("refused") or first_match(output.rules.refused, start):
        return "refused"
    if exit_code not in (None, 0, _BROKEN_PIPE) or record.get("error"):
        if exit_code not in (None, 1) or not _only_said_no(call):
            return "failed"
        return "unknown" if may_hide_a_failure(call, broke_a_pipe=False) else "ok"
    if "observation" not in record and exit_code is None:
        return "unknown"
    if _text_says_failed(call):
        return "failed"
    is_running = exit_code is None and first_match(output.rules.running, start)
    return "unknown" if is_running or may_hide_a_failure(call, exit_code == _BROKEN_PIPE) else "ok"


def _text_says_failed(call: Call) -> bool:
    output = call.output
    if call.kind in ("python", "poll") or call.runs or call.does("install", "git"):
        return _ends_badly(output)
    if call.kind == "shell":
        return any(first_match(output.rules.shell_failed, line) for line in output.lines[:1] + output.lines[-1:])
    if call.kind in ("delegate", "bookkeeping"):
        return False
    if isinstance(output.json, dict) and call.kind != "read":
        flagged = (output.json.get(name) in values for name, values in output.rules.failing_values.items())
        return any(flagged) or any(output.json.get(name) for name in output.rules.error_fields)
    return bool(first_match(output.rules.tool_failed, output.text[:LONGEST_LINE]))


def _only_said_no(call: Call) -> bool:
    """Return whether exit code 1 only means that a search found nothing, or a comparison a difference."""
    if not call.commands:
        return False
    last = call.commands[-1]
    asked = any(command.rule.answers_no for command in (last, last.piped_from) if command)
    if not asked or _text_says_failed(call):
        return False
    earlier_run_may_have_failed = not last.piped_from and call.runs and call.output.text.strip()
    return not earlier_run_may_have_failed


def _ends_badly(output: Output) -> bool:
    """Return whether the output has a sign of failure with no clean summary after it."""
    if not (failures := output.matching(output.rules.failed + output.rules.shell_failed)):
        return False
    verdicts = failures | output.matching(output.rules.passed)
    return next(line for line in reversed(output.lines) if line in verdicts) in failures
