"""Parse a whole source file with tree-sitter, in bounded time. A grammar is loaded when it is first needed."""

import ast
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor, QueryError, Tree

from graphmem.effects.rules import Grammar, Rules, load_rules
from graphmem.effects.words import encodable
from graphmem.errors import BadInput

LARGEST_FILE = 500_000  # characters
_CHUNK = 1024
_SPARE_WORK = 500  # reads of a chunk, and batches of 100 parser operations
_DEEPEST_MATCH = 200  # a query's cost grows with the square of the nesting


@dataclass(frozen=True)
class SyntaxTree:
    grammar: Grammar
    root: Node

    def matches(self, query: str) -> list[tuple[int, dict[str, list[Node]]]]:
        """Return each match of a query as the number of its pattern and its captures."""
        return self._cursor(query).matches(self.root)

    def captures(self, query: str, start_byte: int, end_byte: int) -> dict[str, list[Node]]:
        """Return the nodes that a query captures in a part of the file, by the capture's name."""
        cursor = self._cursor(query)
        cursor.set_byte_range(start_byte, end_byte)
        return cursor.captures(self.root)

    def _cursor(self, query: str) -> QueryCursor:
        cursor = QueryCursor(_query(self.grammar, query))
        cursor.set_max_start_depth(_DEEPEST_MATCH)
        return cursor


def syntax_tree(path: str, text: str, rules: Rules | None = None) -> SyntaxTree | None:
    """Return the text's tree, or None if no grammar reads such a file, or it is too large or too slow to parse."""
    if len(text) > LARGEST_FILE:
        return None
    grammar = (rules or load_rules()).grammar_of(path, text[:200].partition("\n")[0])
    return _parse(grammar, text) if grammar else None


def parses(path: str, text: str, rules: Rules | None = None) -> bool | None:
    """Return whether the text is free of syntax errors, or None if that cannot be told.

    A grammar rejects some valid files, such as C with unusual macros. To judge an edit, use `breaks_syntax`.

    >>> parses("a.go", "package a\\nfunc f() {\\n"), parses("a.py", "x = 1\\n"), parses("a.txt", "(")
    (False, True, None)
    """
    if (tree := syntax_tree(path, text, rules)) is None:
        return None
    if tree.grammar.module == "tree_sitter_python":  # which accepts empty blocks and wrong indentation
        return _is_python(text)
    return not tree.root.has_error


def breaks_syntax(path: str, before: str, after: str, rules: Rules | None = None) -> bool:
    """Return whether a file parsed before a change and does not after it."""
    return parses(path, after, rules) is False and parses(path, before, rules) is True


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    """Return the number of the last line that has any of the node's text."""
    row, column = node.end_point
    return max(row + 1 if column else row, first_line(node))


@lru_cache(maxsize=16)
def _parse(grammar: Grammar, text: str) -> SyntaxTree | None:
    data = encodable(text).removeprefix("\ufeff").replace("\r\n", "\n").encode()
    data += b"" if data.endswith(b"\n") else b"\n"
    parser = Parser(_language(grammar))
    tree = _parse_within_limits(parser, data)
    # A tree that was parsed from bytes gives its nodes' text faster. This second parse reuses the first.
    return SyntaxTree(grammar, parser.parse(data, tree).root_node) if tree else None


def _parse_within_limits(parser: Parser, data: bytes) -> Tree | None:
    """Parse with a limit on work, not on time, so that every machine gives up on the same texts."""
    # After some errors a grammar reads to the end again at each token, and after others it tries many repairs.
    allowance = _SPARE_WORK + len(data) // 20

    def is_spent(*_: object) -> bool:
        nonlocal allowance
        allowance -= 1
        return allowance < 0

    def read(start: int, point: object) -> bytes:
        return b"" if is_spent() else data[start : start + _CHUNK]

    try:
        tree = parser.parse(read, progress_callback=is_spent)
    except ValueError:
        return None
    return tree if allowance >= 0 else None


def _is_python(text: str) -> bool | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError):
        return False
    except (RecursionError, MemoryError):
        return None
    return True


@cache
def _language(grammar: Grammar) -> Language:
    try:
        return Language(getattr(import_module(grammar.module), grammar.function)())
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"the grammar {grammar.module}.{grammar.function} cannot be loaded: {error}") from error


@cache
def _query(grammar: Grammar, source: str) -> Query:
    try:
        return Query(_language(grammar), source)
    except QueryError as error:
        raise BadInput(f"a query for the grammar {grammar.module} is wrong: {error}") from error
