"""One command of a shell line, with its words sorted by the rule that the packs have for it."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from graphmem.effects import paths
from graphmem.effects.rules import CommandRule, Meaning, Rules
from graphmem.effects.shell import find

UNKNOWN = "*"  # stands for a word that only the shell knew, such as the output of $(…)
UNNAMED = CommandRule()
_IN_PLACE = re.compile(r"-[0-9a-hj-zE]*i.*|--in-place")  # -i, -i.bak, -Ei, -0pi
_MOST_OPERANDS = 1000  # each may get an operation of its own, which quotes the others
_LONGEST_BUNDLE = 8  # a longer word after one dash is a flag's name


@dataclass
class Command:
    """One simple command, with wrappers such as `sudo` removed."""

    words: list[str]
    folder: str
    name: str = ""  # its key in the packs, such as "git commit"; else the program
    rule: CommandRule = UNNAMED
    flags: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)  # NAME=value, set for this command alone
    stdin: str | None = None  # a here-document
    input: str | None = None  # the file after <
    output: str | None = None  # the file after > or >>
    appends: bool = False
    piped_from: "Command | None" = None
    piped: bool = False  # its output goes to the next command
    guarded: bool = False  # it follows &&
    has_fallback: bool = False  # it comes before ||
    is_detached: bool = False  # it comes before &
    is_muted: bool = False  # its output goes to /dev/null
    may_spare_files: bool = False  # it works on those of its operands that meet some condition
    errors: Literal["shown", "merged", "lost"] = "shown"  # its standard error: left alone, after 2>&1, after 2>FILE

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in self.flags if flag in flags] if flags else []

    def has(self, *flags: str) -> bool:
        """Whether a flag is given, alone or bundled with others as in `-ni`."""
        bundled = {f"-{letter}" for flag, _ in self.flags if not flag.startswith("--") for letter in flag[1:4]}
        return bool(self.values(*flags) or bundled.intersection(flags))

    def says(self, meaning: Meaning) -> bool:
        """Whether it has a flag to which its rule gives this meaning."""
        return self.has(*self.rule.flags.get(meaning, ()))

    def path(self, word: str) -> str:
        return paths.resolve(self.folder, word)

    def files(self) -> list[str]:
        return [self.path(word) for word in self.operands[self.rule.skip :] if word != "-"]

    @property
    def edits_in_place(self) -> bool:
        """Whether it is a stream editor that writes back to its files."""
        return self.rule.parser in ("sed", "perl") and any(_IN_PLACE.fullmatch(flag) for flag, _ in self.flags)

    @property
    def runs(self) -> bool:
        """Whether it runs a program whose success says something about the project."""
        if self.edits_in_place:
            return False
        return self.rule.does in ("run", "sql") or bool(self.values(*self.rule.runs_with))


def understood(command: Command, rules: Rules) -> Command:
    """Find the command's rule, and sort its words into flags and operands. A wrapper gives way to what it starts."""
    if not command.words:
        return command
    arguments = _look_up(command, rules)
    rule, words = command.rule, iter(arguments)
    command.flags, command.operands = [], []
    for word in words:
        if word == rule.module:
            return _as_module(command, list(words), rules)
        if _is_flag(word) and rule.does != "print":
            flag, equals, value = word.partition("=")
            command.flags.append((flag, next(words, "") if not equals and _takes_value(flag, rule) else value))
        elif rule.does == "wrap" and "=" not in word and len(command.operands) >= rule.skip:
            added = [UNKNOWN] if rule.adds_operands else []
            return understood(replace(command, words=[word, *words, *added]), rules)
        else:
            command.operands.append(word)
    if rule.does != "print":
        del command.operands[_MOST_OPERANDS:-1]  # the last may be where the others go
    if rule.executes and rule.executes in arguments:
        place = arguments.index(rule.executes)
        return _on_each_found(command, arguments[:place], arguments[place + 1 :], rules)
    if rule.parser == "find" and "-delete" in arguments:
        return _on_each_found(command, arguments[: arguments.index("-delete")], ["rm", "{}"], rules)
    return command


def _on_each_found(command: Command, conditions: list[str], template: list[str], rules: Rules) -> Command:
    globs, is_exact = find.selected(conditions) if command.rule.parser == "find" else ([UNKNOWN], False)
    if len(globs) * template.count("{}") > _MOST_OPERANDS:
        globs, is_exact = [UNKNOWN], False
    words = [part for word in template if word not in (";", "+") for part in (globs if word == "{}" else [word])]
    return understood(replace(command, words=words, may_spare_files=not is_exact), rules)


def _look_up(command: Command, rules: Rules) -> list[str]:
    """Give the command the longest name that has a rule, and return the words that follow that name."""
    program, rest = paths.basename(command.words[0]), command.words[1:]
    if program not in rules.commands:
        program = unversioned(program) or program
    command.name, command.rule = program, rules.commands.get(program, UNNAMED)
    while rest and rest[0] in command.rule.leading:
        if rest[0] == command.rule.chdir and rest[1:]:
            command.folder = command.path(rest[1])
        rest = rest[2:]
    for length in (2, 1):
        name = " ".join([program, *rest[:length]])
        if name in rules.commands and len(rest) >= length:
            command.name, command.rule = name, rules.commands[name]
            return rest[length:]
    return rest


def unversioned(program: str) -> str:
    """
    >>> unversioned("python3.12")
    'python'
    """
    return program.rstrip("0123456789.")


def _is_flag(word: str) -> bool:
    return word.startswith("-") and bool(word[1:].strip())


def _takes_value(flag: str, rule: CommandRule) -> bool:
    """A bundle does if its last letter takes a script, as in `-pe`."""
    is_bundle = not flag.startswith("--") and len(flag) <= _LONGEST_BUNDLE
    return flag in rule.valued + rule.script or (is_bundle and f"-{flag[-1]}" in rule.script)


def _as_module(command: Command, words: list[str], rules: Rules) -> Command:
    """`python -m pytest` is pytest; any other module is a file to run."""
    if words and words[0] in rules.programs:
        return understood(replace(command, words=words), rules)
    command.operands = [word for word in words if not word.startswith("-")]
    return command
