"""Did a step fail? Hosts often do not say: a pipe hides the exit code, and many formats have none."""

from graphmem.effects.calls import Call
from graphmem.effects.commands import runs
from graphmem.effects.output import Output
from graphmem.effects.rules import first_match
from graphmem.model import Outcome

_BROKEN_PIPE = 141  # what `… | head` does to its source


def outcome_of(call: Call) -> Outcome:
    record, output = call.record, call.output
    start = output.text[:400]
    exit_code = record.get("exit_code", output.exit_code)
    if record.get("refused") or first_match(output.rules.refused, start):
        return "refused"
    if exit_code not in (None, 0, _BROKEN_PIPE) or record.get("error"):
        return "ok" if exit_code in (None, 1) and _only_said_no(call) else "failed"
    if "observation" not in record and exit_code is None:
        return "unknown"
    if _text_says_failed(call):
        return "failed"
    return "unknown" if exit_code is None and first_match(output.rules.running, start) else "ok"


def _text_says_failed(call: Call) -> bool:
    output = call.output
    if call.kind in ("python", "poll") or any(
        runs(command) or command.rule.does in ("install", "git") for command in call.commands
    ):
        return _ends_badly(output)
    if call.kind == "shell":
        return any(first_match(output.rules.shell_failed, line) for line in output.lines[:1] + output.lines[-1:])
    if call.kind in ("delegate", "bookkeeping"):
        return False
    if isinstance(output.json, dict) and call.kind != "read":
        flagged = (output.json.get(name) in values for name, values in output.rules.failing_values.items())
        return any(flagged) or any(output.json.get(name) for name in output.rules.error_fields)
    return bool(first_match(output.rules.tool_failed, output.text[:400]))


def _only_said_no(call: Call) -> bool:
    """A search that found nothing, or a comparison that found a difference."""
    last = call.commands[-1] if call.commands else None
    searched = last is not None and (last.rule.answers_no or bool(last.piped_from and last.piped_from.rule.answers_no))
    if not searched or _text_says_failed(call):
        return False
    return bool(last and last.piped_from) or not (any(map(runs, call.commands)) and call.output.text.strip())


def _ends_badly(output: Output) -> bool:
    """There is a sign of failure, and no clean summary after it."""
    for line in reversed(output.lines):
        if first_match(output.rules.failed + output.rules.shell_failed, line):
            return True
        if first_match(output.rules.passed, line):
            return False
    return False
