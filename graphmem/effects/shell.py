"""Parses a shell command line into the simple commands that it runs, in order."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from graphmem.effects import paths
from graphmem.effects.rules import CommandRule, Rules

UNKNOWN = "*"  # stands for a word that only the shell knew, such as the output of $(…)
UNNAMED = CommandRule()
_MOST_COMMANDS = 200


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

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in self.flags if flag in flags]

    def has(self, *flags: str) -> bool:
        """Whether a flag is given, alone or bundled with others as in `-ni`."""
        bundled = {f"-{letter}" for flag, _ in self.flags if not flag.startswith("--") for letter in flag[1:4]}
        return bool(self.values(*flags) or bundled.intersection(flags))

    def path(self, word: str) -> str:
        return paths.resolve(self.folder, word)

    def files(self) -> list[str]:
        return [self.path(word) for word in self.operands[self.rule.skip :] if word != "-"]


def parse(line: str, folder: str, rules: Rules) -> tuple[list[Command], str]:
    """The commands, and the folder that the shell is left in."""
    walk = _Walk(folder, rules)
    with suppress(RecursionError):  # nested beyond anything that a person writes: keep what was understood
        walk.source(line)
    return walk.commands, walk.folder


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


class _Walk:
    """Visits the syntax tree as the shell would run it, following `cd`, plain variables and loops over words."""

    def __init__(self, folder: str, rules: Rules) -> None:
        self.folder, self.rules = folder, rules
        self.commands: list[Command] = []
        self.variables = {"HOME": "~"}
        self.guarded = False

    def source(self, line: str) -> None:
        self.visit(Parser(_bash()).parse(line.encode()).root_node)

    def visit(self, node: Node) -> None:
        if len(self.commands) >= _MOST_COMMANDS:
            return
        match node.type:
            case "command":
                self.command(node)
            case "declaration_command" | "unset_command" | "test_command":
                assigned = [self.assign(child) for child in node.named_children if node.type != "test_command"]
                self.add(Command([_text(node.children[0]), *assigned], self.folder))
            case "variable_assignment":
                self.assign(node)
            case "file_redirect" | "heredoc_redirect" | "herestring_redirect":
                self.redirect(node)
            case "for_statement":
                for value in [word for child in node.children_by_field_name("value") for word in self.expand(child)]:
                    self.variables[_text(node.child_by_field_name("variable"))] = value
                    self.visit(node.named_children[-1])
            case "subshell":
                folder = self.folder
                self.sequence(node.children)
                self.folder = folder
            case "function_definition" | "comment":
                pass
            case _:
                self.sequence(node.children)

    def sequence(self, nodes: list[Node]) -> None:
        feeding = None
        for node in nodes:
            before = len(self.commands)
            if node.type == "|" and self.commands:
                feeding = self.commands[-1]
            elif node.type == "&&":
                self.guarded = True
            elif node.is_named:
                self.visit(node)
                self.guarded = False
                if feeding and len(self.commands) > before:
                    feeding.piped, self.commands[before].piped_from, feeding = True, feeding, None

    def command(self, node: Node) -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        command = Command([word for part in parts for word in self.expand(part)], self.folder)
        command.variables = [_text(child) for child in node.children if child.type == "variable_assignment"]
        self.add(command)
        for redirect in node.children_by_field_name("redirect"):
            self.redirect(redirect)

    def add(self, command: Command) -> None:
        command = _understood(replace(command, guarded=self.guarded), self.rules)
        if command.rule.language == "shell" and (scripts := command.values(*command.rule.script)):
            folder = self.folder
            self.source(scripts[0])
            self.folder = folder
        elif command.words:
            self.commands.append(command)
            if command.rule.does == "cd" and command.operands and UNKNOWN not in command.operands[0]:
                self.folder = command.path(command.operands[0])

    def redirect(self, node: Node) -> None:
        """The grammar hangs a redirection on the whole statement, but it belongs to the last command."""
        if not self.commands:
            return
        command = self.commands[-1]
        if node.type == "heredoc_redirect":
            parts = {child.type: child for child in node.children}
            command.stdin = self.here_document(parts.get("heredoc_body"), _text(parts.get("heredoc_start")))
            self.sequence([child for child in node.children if not child.type.startswith("heredoc")])
        elif node.type == "herestring_redirect":
            command.stdin = self.word(node.children[-1]) + "\n"
        elif target := node.child_by_field_name("destination"):
            operator, path = "".join(_text(part) for part in node.children if part.end_byte <= target.start_byte), ""
            if operator.lstrip("1&") in (">", ">>", ">|") and not (path := self.word(target)).startswith("/dev/"):
                command.output, command.appends = command.path(path), operator.endswith(">>")
            elif operator == "<":
                command.input = command.path(self.word(target))

    def here_document(self, body: Node | None, marker: str) -> str:
        if body is None:
            return ""
        # The grammar leaves the first line's indentation out of the body.
        parent = body.parent.text if body.parent and body.parent.text else b""
        start = body.start_byte - (body.parent.start_byte if body.parent else 0)
        text = parent[parent.rfind(b"\n", 0, start) + 1 : start].decode(errors="replace") + _text(body)
        return text if marker[:1] in "'\"\\" else re.sub(r"\\([$`\\])", r"\1", text)

    def assign(self, node: Node) -> str:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name is None:
            return _text(node)
        self.variables[_text(name)] = self.word(value) if value else ""
        return f"{_text(name)}={self.variables[_text(name)]}"

    def expand(self, node: Node) -> list[str]:
        """The words that a node becomes: several if it has braces, as in `a.{c,h}`."""
        word = self.word(node)
        if node.type != "concatenation" or re.search("[\"']", _text(node)) or word.count("{") > 3:
            return [word]
        pieces = re.split(r"\{([^{}]*,[^{}]*)\}", word)
        choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
        return ["".join(choice) for choice in product(*choices)]

    def word(self, node: Node) -> str:
        text = _text(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return unescape(text[2:-1])
            case "string":
                return "".join(self.inside_quotes(node))
            case "concatenation" | "command_name":
                return "".join(map(self.word, node.children))
            case "simple_expansion" | "expansion":
                return self.variables.get(text.strip("${}"), text)
            case "command_substitution" | "process_substitution":
                return UNKNOWN
        return re.sub(r"\\(.)", r"\1", text)

    def inside_quotes(self, node: Node) -> Iterator[str]:
        """Taken from the source, since the grammar's pieces leave out line breaks."""
        source, position = node.text or b"", 1
        for child in (*(child for child in node.named_children if child.type != "string_content"), None):
            end = child.start_byte - node.start_byte if child else len(source) - 1
            yield re.sub(r'\\([$`"\\])|\\\n', r"\1", source[position:end].decode(errors="replace"))
            if child:
                yield self.word(child)
                position = child.end_byte - node.start_byte


def unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1]), text)


def _understood(command: Command, rules: Rules) -> Command:
    """Find the command's rule, and sort its words into flags and operands."""
    if not command.words:
        return command
    program = paths.basename(command.words[0])
    program = program if program in rules.commands else program.rstrip("0123456789.") or program  # python3.12
    rule, rest = rules.commands.get(program, UNNAMED), command.words[1:]
    while rest and rest[0] in rule.valued and program == "git":  # options that come before the subcommand
        command.folder, rest = command.path(rest[1]) if rest[:1] == ["-C"] and rest[1:] else command.folder, rest[2:]
    command.name = program
    for length in (2, 1):
        if (name := " ".join([program, *rest[:length]])) in rules.commands and len(rest) >= length:
            command.name, rule, rest = name, rules.commands[name], rest[length:]
            break
    command.rule, command.flags, command.operands = rule, [], []
    words = iter(rest)
    for word in words:
        if word == rule.module:
            return _as_module(command, list(words), rules)
        if word.startswith("-") and len(word) > 1 and not word[1:].isspace() and rule.does != "print":
            flag, equals, value = word.partition("=")
            takes_value = not equals and (flag in rule.valued + rule.script or _ends_in_script_flag(flag, rule))
            command.flags.append((flag, next(words, "") if takes_value else value))
        elif rule.does == "wrap" and "=" not in word and len(command.operands) >= rule.skip:
            handed = [UNKNOWN] if command.name == "xargs" else []
            return _understood(replace(command, words=[word, *words, *handed]), rules)
        else:
            command.operands.append(word)
    if command.name == "find" and "-exec" in rest:
        inner = [UNKNOWN if word == "{}" else word for word in rest[rest.index("-exec") + 1 :] if word not in ";+"]
        return _understood(replace(command, words=inner), rules)
    return command


def _ends_in_script_flag(flag: str, rule: CommandRule) -> bool:
    """As `-pe` does for `-e`."""
    return not flag.startswith("--") and len(flag) < 9 and f"-{flag[-1]}" in rule.script


def _as_module(command: Command, words: list[str], rules: Rules) -> Command:
    """`python -m pytest` is pytest; any other module is a file to run."""
    if words and any(name.split()[0] == words[0] for name in rules.commands):
        return _understood(replace(command, words=words), rules)
    command.operands = [word for word in words if not word.startswith("-")]
    return command


def join(words: list[str] | str) -> str:
    """A tool's command as one line, whether it was given so or as a list of words."""
    return words if isinstance(words, str) else shlex.join(map(str, words))
