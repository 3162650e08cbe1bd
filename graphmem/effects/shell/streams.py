"""The text that goes into and out of a shell command, where the command line spells it out."""

import re

from graphmem.effects.shell.simple_command import Command
from graphmem.effects.words import unescape

_LONGEST_PRINT = 1_000_000


def fed(command: Command) -> str | None:
    """Return the text that a command reads from standard input, if it is known."""
    if command.stdin is None and command.piped_from:
        return printed(command.piped_from)
    return command.stdin


def printed(command: Command) -> str | None:
    rule = command.rule
    if rule.does == "print":
        return _printf(command.operands) if rule.parser == "printf" else _echo(command.operands)
    passes_through = rule.does == "show" and not command.operands and not rule.parser
    return fed(command) if passes_through else None


def inline_script(command: Command) -> str | None:
    """Return the program that an interpreter was given in a flag or on standard input."""
    rule = command.rule
    if not rule.language:
        return None
    letters = {flag[-1] for flag in rule.script}  # the last of a bundle such as -pe
    pieces = [value for flag, value in command.flags if value and flag[-1] in letters]
    if rule.does == "sql":
        pieces += command.operands[rule.skip :]
    elif not pieces and command.operands and command.operands[0] != "-":
        return None  # it runs a file, and what it is fed is data
    return "\n".join(pieces) or fed(command)


def _echo(words: list[str]) -> str:
    options = words[0] if words and re.fullmatch("-[neE]+", words[0]) else ""
    text = " ".join(words[1:] if options else words) + "\n"
    return unescape(text) if "e" in options else text


def _printf(words: list[str]) -> str | None:
    """Return what printf prints. It repeats the template for as long as values are left."""
    template, *values = [word for word in words if word != "--"] or [""]
    start, *after_holes = re.split(r"%[sdb]", unescape(template).replace("%%", "%"))
    if not after_holes:
        return start
    if len(template) * len(values) // len(after_holes) > _LONGEST_PRINT:
        return None
    text, left = [], iter(values)
    for _ in range(0, len(values), len(after_holes)):
        text += [start, *(next(left, "") + piece for piece in after_holes)]
    return "".join(text)
