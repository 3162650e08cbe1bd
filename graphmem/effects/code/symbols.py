"""The definitions, references and imports of a whole source file. Lines are numbered from 1."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from tree_sitter import Node

from graphmem.effects.code.parsing import SyntaxTree, first_line, last_line, syntax_tree, text_of
from graphmem.effects.rules import Grammar, Rules

DefinitionKind = Literal["function", "method", "test", "class", "type", "module", "variable"]

_KINDS: tuple[DefinitionKind, ...] = get_args(DefinitionKind)
_RUNNABLE = ("function", "method", "test")
_NAME_FIELDS = ("name", "pattern", "declarator", "left")
_WORD = re.compile(r"[^\W\d]\w*")
_DOTTED_NAME = re.compile(r"[\w$@]+(?:(?:\.|::|->)[\w$]+)*")
_LONGEST_OWNER = 100


@dataclass(frozen=True)
class Definition:
    """A function, class, type or non-local variable. Its lines include its decorators."""

    name: str
    qualified_name: str  # with the definitions around it, or a method's receiver: `Cart.total`
    kind: DefinitionKind
    first_line: int
    last_line: int
    parameters: tuple[str, ...] = ()
    parent: "Definition | None" = None  # the definition that it is written inside


class Reference(NamedTuple):
    """A name that the code uses. Comments, strings and the name in a definition's own heading are not references."""

    name: str
    line: int
    owner: str = ""  # `cart` in `cart.total`; "?" if it is an expression, as in `load().total`
    called: bool = False


class Import(NamedTuple):
    """One imported name, or a whole module if `name` is empty."""

    module: str  # as written: `..shop.cart`, `./cart`, `crate::cart`, `cart.h`
    name: str  # "*" for all of a module's names
    alias: str
    line: int  # where the name stands, or else the module
    first_line: int  # of the statement
    last_line: int
    is_folder: bool = False  # it imports every file in a folder, as Go does


class SourceFile:
    """A parsed file. Each list is worked out when it is first read, and is in the order of the text."""

    def __init__(self, tree: SyntaxTree) -> None:
        self._tree = tree

    @property
    def definitions(self) -> list[Definition]:
        return list(self._definitions.values())

    def definition_at(self, line: int) -> Definition | None:
        """Return the innermost definition that holds a line, or None for a line at the top level."""
        return self._innermost.get(line)

    @cached_property
    def references(self) -> list[Reference]:
        names: dict[int, Node] = {}
        owners: dict[int, str] = {}
        calls: set[int] = set()
        found: dict[int, list[Reference]] = {}
        for _, captures in self._tree.matches(self._tree.grammar.references):
            for node in captures.get("name", ()):
                names[node.start_byte] = node
                if "owner" in captures:
                    owners[node.start_byte] = _owner_name(captures["owner"][0])
            calls.update(node.start_byte for node in captures.get("call", ()))
            for node in captures.get("words", ()):
                found[node.start_byte] = [Reference(word, first_line(node)) for word in _WORD.findall(text_of(node))]
        for start in names.keys() - self._definitions.keys():
            node = names[start]
            found[start] = [Reference(text_of(node), first_line(node), owners.get(start, ""), start in calls)]
        return [reference for start in sorted(found) for reference in found[start]]

    @cached_property
    def imports(self) -> list[Import]:
        found = (_import(captures) for _, captures in self._tree.matches(self._tree.grammar.imports))
        return sorted(dict.fromkeys(found), key=lambda imported: imported.line)

    @cached_property
    def _definitions(self) -> dict[int, Definition]:
        """The definitions, by the offset of their names."""
        found: dict[int, Definition] = {}
        around: list[tuple[Node, Definition]] = []
        for match in _definition_matches(self._tree):
            while around and (around[-1][0].end_byte < match.node.end_byte or around[-1][0] == match.node):
                around.pop()
            parent = around[-1][1] if around else None
            if match.kind == "variable" and parent and parent.kind in _RUNNABLE:
                continue
            found[match.name.start_byte] = definition = _definition(match, parent, self._tree.grammar)
            if match.kind != "variable" or not parent or parent.kind != "variable":
                around.append((match.node, definition))
        return found

    @cached_property
    def _innermost(self) -> dict[int, Definition]:
        return {line: found for found in self.definitions for line in range(found.first_line, found.last_line + 1)}


def parse_source(path: str, text: str, rules: Rules | None = None) -> SourceFile | None:
    """Parse a file's whole text. Return None where `syntax_tree` does. A file with errors gives what is sound in it.

    >>> source = parse_source("cart.py", "from shop import (\\n  fees,\\n)\\ndef total(n):\\n  return fees.card(n)\\n")
    >>> [(found.module, found.name, found.line) for found in source.imports]
    [('shop', 'fees', 2)]
    >>> source.definition_at(5).name, [found for found in source.references if found.called]
    ('total', [Reference(name='card', line=5, owner='fees', called=True)])
    """
    tree = syntax_tree(path, text, rules)
    return SourceFile(tree) if tree else None


class _DefinitionMatch(NamedTuple):
    kind: DefinitionKind
    node: Node
    name: Node
    owner: str
    parameters: Node | None


def _definition_matches(tree: SyntaxTree) -> list[_DefinitionMatch]:
    """Return one match for each name, outermost first. Where patterns overlap, the first in the query decides."""
    by_name: dict[int, _DefinitionMatch] = {}
    for _, captures in sorted(tree.matches(tree.grammar.definitions), key=lambda match: match[0]):
        first = {capture: nodes[0] for capture, nodes in captures.items()}
        kind = next(kind for kind in _KINDS if kind in first)
        if "declarator" in first:
            match = _declared(kind, first[kind], first["declarator"])
        else:
            owner = text_of(first["owner"]) if "owner" in first else ""
            match = _DefinitionMatch(kind, first[kind], first["name"], owner, first.get("parameters"))
        by_name.setdefault(match.name.start_byte, match)
    return sorted(by_name.values(), key=lambda match: (match.node.start_byte, -match.node.end_byte))


def _declared(kind: DefinitionKind, node: Node, name: Node) -> _DefinitionMatch:
    """Find the name in a C declarator, where it is wrapped in pointers, scopes and parameters: `*Cart::total(int)`."""
    scopes, parameters = [], None
    while inner := _inner_name(name):
        parameters = name.child_by_field_name("parameters") or parameters
        if scope := name.child_by_field_name("scope"):
            scopes.append(text_of(scope.child_by_field_name("name") or scope))
        name = inner
    is_prototype = kind == "variable" and parameters is not None
    return _DefinitionMatch("function" if is_prototype else kind, node, name, ".".join(scopes), parameters)


def _inner_name(node: Node) -> Node | None:
    if node.type in ("destructor_name", "operator_name"):
        return None
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
    return named or min(node.named_children, key=lambda child: "type" in child.type, default=None)


def _definition(match: _DefinitionMatch, parent: Definition | None, grammar: Grammar) -> Definition:
    name, kind, start = text_of(match.name), match.kind, match.node
    if kind == "function" and parent and parent.kind in ("class", "type"):
        kind = "method"
    while (wrapper := start.parent) and wrapper.type in grammar.wrappers:
        start = wrapper
    while grammar.attributes and (attribute := start.prev_named_sibling) and attribute.type in grammar.attributes:
        start = attribute
    qualified_name = ".".join(filter(None, [parent.qualified_name if parent else "", match.owner, name]))
    parameters = tuple(_parameter_names(match.parameters)) if match.parameters else ()
    return Definition(name, qualified_name, kind, first_line(start), last_line(match.node), parameters, parent)


def _parameter_names(parameters: Node) -> Iterator[str]:
    for parameter in parameters.named_children if parameters.child_count else [parameters]:
        for name in parameter.children_by_field_name("name") or [parameter]:  # Go's `a, b int` has two
            while inner := _inner_name(name):
                name = inner
            if "type" not in name.type and _WORD.fullmatch(text := text_of(name)):
                yield text


def _owner_name(node: Node) -> str:
    is_short = node.end_byte - node.start_byte <= _LONGEST_OWNER
    return text if is_short and _DOTTED_NAME.fullmatch(text := text_of(node)) else "?"


def _import(captures: dict[str, list[Node]]) -> Import:
    statement = captures["import"][0]
    parts = sorted(captures.get("folder") or captures["module"], key=lambda node: node.start_byte)
    module = "::".join(text_of(part).strip("<>\"'") for part in parts)  # only Rust's nested `use` has several
    name, alias = (text_of(captures[key][0]) if captures.get(key) else "" for key in ("name", "alias"))
    line = first_line(captures.get("name", parts)[-1])
    return Import(module, name, alias, line, first_line(statement), last_line(statement), "folder" in captures)
