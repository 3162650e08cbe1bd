"""Tell what kind of change lies between two versions of a source file, by comparing their syntax trees."""

from collections import defaultdict
from enum import StrEnum

from tree_sitter import Node

from graphmem.effects.code.parsing import SyntaxTree, breaks_syntax, syntax_tree
from graphmem.effects.rules import Rules


class ChangeKind(StrEnum):
    LAYOUT = "layout"  # white space, wrapping, optional commas and brackets, the style of quotes
    COMMENT = "comment"  # read by linters and type checkers
    DOCSTRING = "docstring"  # read by doctests, and by programs that make help from it
    ANNOTATION = "annotation"  # read by type checkers, and by frameworks that inspect signatures
    FIELD = "field"  # an annotation in a class body, which a dataclass or a model acts on
    CODE = "code"


# Where a node has several captures, the later in this list decides.
_CAPTURES = ("layout", "comment", "docstring", "annotation", "field", "quotes", "literal")
_END_OF_NODE = b"\0"


def change_kinds(path: str, before: str, after: str, rules: Rules | None = None) -> frozenset[ChangeKind] | None:
    """Return every kind of change between two whole texts, or None if either cannot be parsed by `syntax_tree`.

    LAYOUT is reported only when nothing else differs, and equal texts give an empty set.

    >>> sorted(map(str, change_kinds("a.py", "def f(a): return a", "def f(a: int):\\n    return a  # as it is")))
    ['annotation', 'comment']
    """
    old, new = syntax_tree(path, before, rules), syntax_tree(path, after, rules)
    if old is None or new is None:
        return None
    if before == after:
        return frozenset()
    old_nodes, new_nodes = _without_common_ends(old.root.children, new.root.children)
    old_tokens, new_tokens = _tokens(old, old_nodes), _tokens(new, new_nodes)
    kinds = {kind for kind in ChangeKind if old_tokens[kind] != new_tokens[kind]} - {ChangeKind.LAYOUT}
    if ChangeKind.CODE not in kinds and (
        breaks_syntax(path, before, after, rules) or breaks_syntax(path, after, before, rules)
    ):
        kinds.add(ChangeKind.CODE)
    return frozenset(kinds or {ChangeKind.LAYOUT})


def _without_common_ends(old: list[Node], new: list[Node]) -> tuple[list[Node], list[Node]]:
    """Drop the statements that both files begin or end with: most changes touch a small part of a file."""
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start].text == new[start].text:
        start += 1
    while start + end < shorter and old[-1 - end].text == new[-1 - end].text:
        end += 1
    return old[start : len(old) - end], new[start : len(new) - end]


def _tokens(tree: SyntaxTree, statements: list[Node]) -> dict[ChangeKind, list[bytes]]:
    """Sort the text of some statements by kind. The code's tokens include marks for the shape of the tree."""
    tokens: dict[ChangeKind, list[bytes]] = defaultdict(list)
    if not statements:
        return tokens
    captures = tree.captures(tree.grammar.changes, statements[0].start_byte, statements[-1].end_byte)
    captured = {node.id: name for name in _CAPTURES for node in captures.get(name, ())}
    code = tokens[ChangeKind.CODE]
    pending: list[Node | None] = [*reversed(statements)]
    while pending:
        if (node := pending.pop()) is None:
            code.append(_END_OF_NODE)
            continue
        match captured.get(node.id):
            case None if node.child_count:
                if node.type not in tree.grammar.transparent:
                    code.append(node.type.encode())
                    pending.append(None)
                pending += reversed(node.children)
            case None | "literal":
                code.append(node.text or b"")
            case "quotes":
                code.append((node.text or b"").rstrip(b"\"'").lower())
            case str(kind):
                tokens[ChangeKind(kind)].append(b"".join((node.text or b"").split()))
    return tokens
