"""Shell source as tree-sitter's syntax tree, in bounded time."""

from functools import cache
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from graphmem.effects.words import encodable

_SAFE_LENGTH = 4000  # bytes, too few for any syntax to be slow
_CHUNK = 1024
_READS = 5000  # of a chunk, and as many again for each 500 kB
_MOST_NODES = 20_000  # a here-document or a string is only a few


def statements_of(source: str) -> list[Node]:
    """Return the top-level statements, or only the first few if the whole would take too long to parse."""
    data = encodable(source).encode()
    if len(data) <= _SAFE_LENGTH or _parses_quickly(data):
        return Parser(_bash()).parse(data).root_node.children
    whole_lines = data[: data.rfind(b"\n", 0, _SAFE_LENGTH) + 1]
    nodes = Parser(_bash()).parse(whole_lines).root_node.children
    return list(takewhile(lambda node: not node.has_error and node.end_byte < len(whole_lines), nodes))


def _parses_quickly(data: bytes) -> bool:
    """Make a trial parse with a limit on reads: after some errors, the grammar reads to the end at each token."""
    trial = data.replace(b"|", b"&")  # a mistake after a long pipeline is slow too, and reads nothing meanwhile
    reads = _READS + len(data) // 100

    def read(start: int, point: object) -> bytes:
        nonlocal reads
        reads -= 1
        return trial[start : start + _CHUNK] if reads > 0 else b""

    return Parser(_bash()).parse(read).root_node.descendant_count <= _MOST_NODES and reads > 0


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())
