"""Detect failures that an exit code hides: that of `pytest | head`, `pytest &` or `pytest; ls` is not pytest's."""

from graphmem.effects.calls import Call
from graphmem.effects.reads import window_of
from graphmem.effects.rules import first_match
from graphmem.effects.shell.simple_command import Command
from graphmem.effects.shell.streams import printed
from graphmem.effects.words import LONGEST_LINE

_NAMING_WORDS = 4  # as in `npm run -s test`


def may_hide_a_failure(call: Call, broke_a_pipe: bool) -> bool:
    """Return whether a line that shows no failure ran a program whose result is unknown."""
    runs = [command for command in call.commands if command.runs]
    for run in runs:
        pipeline, after = _split_at(run, call.commands)
        if run is not runs[-1] and (run.is_detached or any(part.runs for part in pipeline[1:])):
            continue  # it only serves a later one
        in_pipe = run.piped and (broke_a_pipe or not _has_set(call, "pipefail"))
        goes_on = run is runs[-1] and not all(other.guarded or other.piped_from for other in after)
        is_hidden = in_pipe or run.is_detached or run.has_fallback or (goes_on and not _has_set(call, "errexit"))
        if is_hidden and not _is_echoed(run, after, call) and not _shows_a_pass(pipeline, call):
            return True
    return False


def _split_at(run: Command, commands: list[Command]) -> tuple[list[Command], list[Command]]:
    """Return the run with what it is piped into, and the commands after those."""
    start = next(index for index, command in enumerate(commands) if command is run)
    end = next((index for index in range(start + 1, len(commands)) if not commands[index].piped_from), len(commands))
    return commands[start:end], commands[end:]


def _has_set(call: Call, option: str) -> bool:
    sets = [command for command in call.commands if command.name == "set"]
    return any(option in command.operands or (option == "errexit" and command.has("-e")) for command in sets)


def _is_echoed(run: Command, after: list[Command], call: Call) -> bool:
    """Return whether the next command printed that the run passed, as `&& echo fine` and `; echo $?` do."""
    said = (printed(after[0]) or "").strip() if after and not run.is_detached else ""
    code = "${PIPESTATUS[0]}" if run.piped else "$?"
    shows_the_code = said and (code in said or (after[0].guarded and not run.piped))
    return bool(shows_the_code) and said.replace(code, "0") in call.output.lines


def _shows_a_pass(pipeline: list[Command], call: Call) -> bool:
    run, output = pipeline[0], call.output
    lines = [line for line in output.lines if line.strip()]
    if lines and first_match(output.rules.passed, lines[-1]):
        return True
    window = window_of([part for part in pipeline[1:] if not _keeps_the_end(part)])
    is_cut = any(_is_full(part, len(output.lines)) for part in pipeline[1:])
    if is_cut or (run.is_detached and not output.matching(output.rules.passed)):
        return False
    is_diverted = pipeline[-1].output or pipeline[-1].is_muted
    shows_the_end = window is not None and not is_diverted
    if output.matching(output.rules.passed + (output.rules.partly_passed if shows_the_end else ())):
        return True
    if not lines:
        return shows_the_end and run.rule.silent and run.errors != "lost"
    # Tests end with a verdict. Any other program did its job if its errors would have shown, and none did.
    is_test = first_match(call.rules.replay["checks"], " ".join(run.words[:_NAMING_WORDS])[:LONGEST_LINE])
    errors_show = run.errors == "shown" or (run.errors == "merged" and shows_the_end)
    return errors_show and not (is_test or run.has_fallback or is_diverted)


def _keeps_the_end(command: Command) -> bool:
    return command.rule.does == "tee" or command.rule.parser == "tail"


def _is_full(command: Command, lines: int) -> bool:
    """Return whether a command is a `head`, or the like, that may have stopped reading."""
    if window := window_of([command]):
        return window[1] is not None and (command.piped or lines >= window[1])
    return command.rule.parser == "head"
