"""Parses a shell command line into the simple commands that it runs, in order."""

import math
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from tree_sitter import Node

from graphmem.effects.budget import Budget, Spent
from graphmem.effects.rules import Rules
from graphmem.effects.shell.grammar import statements_of
from graphmem.effects.shell.simple_command import UNKNOWN, Command, understood
from graphmem.effects.words import unescape

_MOST_COMMANDS = 200
_MOST_BRACES = 3  # each pair multiplies the words


def parse(line: str, folder: str, rules: Rules) -> tuple[list[Command], str]:
    """The commands, and the folder that the shell is left in."""
    walk = _Walk(folder, rules)
    with suppress(RecursionError, Spent):  # beyond anything that a person writes: keep what was understood
        walk.source(line)
    return walk.commands, walk.folder


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Walk:
    """Visits the syntax tree as the shell would run it, following `cd`, plain variables and loops over words."""

    def __init__(self, folder: str, rules: Rules) -> None:
        self.folder, self.rules = folder, rules
        self.commands: list[Command] = []
        self.variables = {"HOME": "~"}
        self.guarded = False
        self.budget = Budget()

    def source(self, line: str) -> None:
        self.sequence(statements_of(line))

    def visit(self, node: Node) -> None:
        self.budget.step()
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
        feeding, latest = None, len(self.commands)
        for node in nodes:
            before = len(self.commands)
            if node.type in ("|", "|&") and self.commands:
                feeding = self.commands[-1]
                feeding.errors = "merged" if node.type == "|&" else feeding.errors
            elif node.type in ("&", "||"):
                for command in self.commands[latest:]:
                    command.is_detached |= node.type == "&"
                    command.has_fallback |= node.type == "||"
            elif node.type == "&&":
                self.guarded = True
            elif node.is_named:
                self.visit(node)
                self.guarded, latest = False, before
                if feeding and len(self.commands) > before:
                    feeding.piped, self.commands[before].piped_from = True, feeding
                    feeding = None

    def command(self, node: Node) -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        command = Command([word for part in parts for word in self.expand(part)], self.folder)
        command.variables = [_text(child) for child in node.children if child.type == "variable_assignment"]
        self.add(command)
        for redirect in node.children_by_field_name("redirect"):
            self.redirect(redirect)

    def add(self, command: Command) -> None:
        command.guarded = self.guarded
        command = understood(command, self.rules)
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
            self.budget.spend(len(command.stdin))
            self.sequence([child for child in node.children if not child.type.startswith("heredoc")])
        elif node.type == "herestring_redirect":
            command.stdin = self.word(node.children[-1]) + "\n"
        elif target := node.child_by_field_name("destination"):
            operator = "".join(_text(part) for part in node.children if part.end_byte <= target.start_byte)
            file = self.word(target)
            if operator.startswith(("2>", "&>")):
                command.errors = "merged" if operator == "2>&" else "lost"
            if operator.lstrip("1&") in (">", ">>") and file == "/dev/null":
                command.is_muted = True
            elif operator.lstrip("1&") in (">", ">>", ">|") and not file.startswith("/dev/"):
                command.output, command.appends = command.path(file), operator.endswith(">>")
            elif operator == "<":
                command.input = command.path(file)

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
        if node.type != "concatenation" or re.search("[\"']", _text(node)) or word.count("{") > _MOST_BRACES:
            return [word]
        pieces = re.split(r"\{([^{},]*,[^{}]*)\}", word)
        choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
        self.budget.spend(math.prod(map(len, choices)) * len(word))
        return ["".join(choice) for choice in product(*choices)]

    def word(self, node: Node) -> str:
        self.budget.step()
        self.budget.spend(len(word := self.unquoted(node)))
        return word

    def unquoted(self, node: Node) -> str:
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
        return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text

    def inside_quotes(self, node: Node) -> Iterator[str]:
        """Taken from the source, since the grammar's pieces leave out line breaks."""
        source, position = node.text or b"", 1
        for child in (*(child for child in node.named_children if child.type != "string_content"), None):
            end = child.start_byte - node.start_byte if child else len(source) - 1
            yield re.sub(r'\\([$`"\\])|\\\n', r"\1", source[position:end].decode(errors="replace"))
            if child:
                yield self.word(child)
                position = child.end_byte - node.start_byte


def join(words: list[str] | str) -> str:
    """A tool's command as one line, whether it was given so or as a list of words."""
    return words if isinstance(words, str) else shlex.join(map(str, words))
