"""Runs the part of sed, and of `perl -p`, that agents edit files with."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import regex  # for POSIX classes, and a time limit: these patterns come from transcripts

from graphmem.effects.budget import Budget, BudgetExceeded, is_modest

PATIENCE = 0.2  # seconds for one match
_LONGEST_RUN = 2  # seconds of CPU, for matches that are each just quick enough
_MOST_INSTRUCTIONS = 500
_ADDRESS = r"(\d{1,9}|\$|/(?:[^/\\\n]|\\.)*/)"
_HEAD = regex.compile(rf"[\s;]*+(?:{_ADDRESS}(?:\s*,\s*(?:{_ADDRESS}|\+(\d{{1,9}})))?)?\s*+(!?)\s*+([sdaic{{}}])")
_TEXT = regex.compile(r"[ \t]*(?:\\\n|\\(?=.))?((?:[^\\\n]|\\.)*)", regex.S)  # after a, i or c
_BRACKETS = r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]"
# In a basic expression: a set, an escaped operator (group 1), another escape, or a mark that means itself (group 2).
_BASIC = regex.compile(rf"{_BRACKETS}|\\([(){{}}+?|])|\\.|([(){{}}+?|]|^\*|\$(?!$|\\[)|]))")
_CLOSING = {"{": "}", "(": ")"}

Lines = list[str | None]  # None is a line that no step has shown


class Unsupported(Exception):
    """The program uses more of the language than is understood here."""


@dataclass
class Instruction:
    letter: str
    first: str | None
    last: str | None
    negated: bool
    text: str = ""  # the lines to add, or the replacement
    pattern: str = ""
    flags: str = ""
    block: "list[Instruction] | None" = None
    open_until: int | None = None  # inside a range: the line at which it ends, or 0 if a pattern ends it


def parse(program: str, dialect: str) -> list[Instruction]:
    stack: list[list[Instruction]] = [[]]
    rest, parsed = program, count()
    while rest.strip("; \n"):
        if next(parsed) > _MOST_INSTRUCTIONS or not (head := _HEAD.match(rest)):
            raise Unsupported(rest)
        first, last, more, negated, letter = head.groups()
        step, rest = Instruction(letter, first, f"+{more}" if more else last, bool(negated)), rest[head.end() :]
        if dialect.startswith("perl") and (letter != "s" or first):
            raise Unsupported(rest)
        if letter == "}":
            stack = stack[:-1] or stack
            continue
        stack[-1].append(step)
        if letter == "{":
            step.block = []
            stack.append(step.block)
        elif letter == "s":
            rest = _parse_substitution(step, rest, dialect)
        elif letter in "aic" and (text := _TEXT.match(rest)):
            step.text, rest = _unescape(text[1]), rest[text.end() :]
    return stack[0]


def _parse_substitution(step: Instruction, rest: str, dialect: str) -> str:
    opening = regex.escape(rest[:1])
    closing = regex.escape(_CLOSING.get(rest[:1], rest[:1])) if dialect.startswith("perl") else opening
    part = rf"((?:(?!{closing})[^\\]|\\.)*){closing}"
    match = regex.match(rf"{opening}{part}{opening if closing != opening else ''}{part}(\w*)", rest, regex.S)
    if not rest or not match or not regex.fullmatch(r"[gimsIM\d]{0,9}", match[3]) or _changes_case(match[2]):
        raise Unsupported(rest)
    step.pattern = match[1].replace("\\|", "[|]") if rest[0] == "|" else match[1]
    step.text, step.flags = match[2], match[3]
    return rest[match.end() :]


def _changes_case(replacement: str) -> bool:
    return any(escape in "ULul" for escape in regex.findall(r"\\(.)", replacement))


def run(program: list[Instruction], lines: Lines, dialect: str) -> Lines:
    """Return the file after the program. Unknown lines keep their places."""
    budget, deadline, edited = Budget(), time.thread_time() + _LONGEST_RUN, Lines()
    try:
        if dialect == "perl-slurp":
            text = "".join(f"{line or ''}\n" for line in lines)
            for step in program:
                text = _substitute(step, text, dialect, budget)
            return list(text.removesuffix("\n").split("\n"))
        for at in range(len(lines)):
            edited += _cycle(program, lines, at, dialect, budget)
            if time.thread_time() > deadline:
                raise TimeoutError
    except (TimeoutError, IndexError, MemoryError, BudgetExceeded) as error:
        raise Unsupported(str(error)) from error
    return edited


def _cycle(program: list[Instruction], lines: Lines, at: int, dialect: str, budget: Budget) -> Lines:
    line, before, after, pending = lines[at], Lines(), Lines(), program[::-1]
    while pending:
        step = pending.pop()
        if _selects(step, line, at + 1, len(lines), dialect) == step.negated:
            continue
        budget.spend(len(step.text) if step.letter != "s" else 0)
        if step.block is not None:
            pending += step.block[::-1]
        elif step.letter == "s" and line is not None:
            ending = "\n" if dialect == "perl" else ""  # perl's line still has its line break
            if not (line := _substitute(step, line + ending, dialect, budget)) and ending:
                return before + after
            line = line.removesuffix(ending)
        elif step.letter in "ai":
            (after if step.letter == "a" else before).extend(step.text.split("\n"))
        elif step.letter in "cd":
            ends_change = step.letter == "c" and step.open_until is None
            return [*before, *(step.text.split("\n") if ends_change else []), *after]
    return [*before, *([None] if line is None else line.split("\n")), *after]


def _selects(step: Instruction, line: str | None, number: int, length: int, dialect: str) -> bool:
    def at(address: str) -> bool:
        if address[0] == "/":
            return line is not None and bool(_compiled(address[1:-1], dialect).search(line, timeout=PATIENCE))
        return number == (length if address == "$" else max(int(address), 1))

    if step.first is None:
        return True
    if step.open_until is not None and step.last:
        if number >= step.open_until > 0 or (step.open_until == 0 and at(step.last)):
            step.open_until = None
        return True
    if not at(step.first):
        return False
    if step.last and not (step.first == "0" and at(step.last)):
        end = _end_of_range(step.last, number)
        step.open_until = None if 0 < end <= number else end
    return True


def _end_of_range(address: str, start: int) -> int:
    """Return the last line of a command's range, or 0 if that depends on the text."""
    if address.startswith("+"):
        return start + int(address)
    return int(address) if address.isdigit() else 0


def _substitute(step: Instruction, text: str, dialect: str, budget: Budget) -> str:
    pattern = _compiled(step.pattern, dialect, step.flags)
    if not pattern.search(text, timeout=PATIENCE):
        return text
    expand = _replacement(step.text, dialect, budget)
    first, occurrences = int(regex.sub(r"\D", "", step.flags) or 1), count(1)  # s/a/b/2 starts at the second

    def replacement(match: regex.Match[str]) -> str:
        return expand(match) if next(occurrences) >= first else match[0]

    return pattern.sub(replacement, text, count=0 if "g" in step.flags else first, timeout=PATIENCE)


@lru_cache(maxsize=32)
def _compiled(pattern: str, dialect: str, flags: str = "") -> regex.Pattern[str]:
    options = "".join(flag for flag in flags.lower() if flag in "ims")
    if not is_modest(pattern):
        raise Unsupported(pattern)
    try:
        return regex.compile((f"(?{options})" if options else "") + _pattern(pattern, dialect))
    except Exception as error:  # a bad pattern raises errors of many kinds, besides `regex.error`
        raise Unsupported(pattern) from error


def _pattern(pattern: str, dialect: str) -> str:
    r"""Translate a pattern to Python's syntax.

    A basic expression has `\(` for a group and `(` for itself, and so on.
    """
    pattern = regex.sub(r"\\Q(.*?)(?:\\E|$)", lambda match: regex.escape(match[1]), pattern)
    pattern = regex.sub(r"\\[<>]", r"\\b", pattern)
    if dialect != "basic":
        return pattern

    def swap(match: regex.Match[str]) -> str:
        return match[1] or (f"\\{match[2]}" if match[2] else match[0])

    return _BASIC.sub(swap, pattern)


def _replacement(text: str, dialect: str, budget: Budget) -> Callable[[regex.Match[str]], str]:
    reference = r"\$\{?(?P<n>\d)\}?|(?P<all>\$&)" if dialect.startswith("perl") else r"(?P<all>&)"

    def expand(match: regex.Match[str]) -> str:
        def piece(part: regex.Match[str]) -> str:
            made = (match[int(part["n"] or 0)] or "") if part["n"] or part["all"] else _unescape(part[0])
            budget.spend(len(made))
            return made

        budget.spend(len(text))
        return regex.sub(rf"\\(?P<n>\d)|{reference}|\\.", piece, text, flags=regex.S)

    return expand


def _unescape(text: str) -> str:
    return regex.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), text, flags=regex.S)


def as_written(program: list[Instruction]) -> list[tuple[str, str]]:
    """Return what the program says that it removes and adds, for a file whose text is not known."""
    pairs = []
    for step in program:
        address = step.first if step.first and step.letter in "cd" else ""
        removed = step.pattern or address.strip("/0123456789")
        literal = regex.sub(r"^\^|\$$|\.\*|\\[()b<>]", "", removed)
        literal = regex.sub(r"\\.", lambda found: f"\\{found[0]}" if found[0][1] in "dDsSwW" else found[0], literal)
        pairs += as_written(step.block or []) or [(_unescape(literal), _unescape(regex.sub(r"\\\d", "", step.text)))]
    return [pair for pair in pairs if any(pair)]
