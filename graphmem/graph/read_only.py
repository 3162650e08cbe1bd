"""Checks a caller's Cypher. Opening the graph read-only is not enough: Kuzu would still read and write other files."""

import re

from graphmem.errors import BadInput

# COPY, EXPORT, ATTACH, INSTALL and the like can only open a statement, so allowing these openings excludes them all.
_OPENINGS = ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL")
_PREFIXES = ("EXPLAIN", "LOGICAL", "PROFILE")
# Other table functions, such as read_parquet, open files.
_SCHEMA_FUNCTIONS = ("SHOW_TABLES", "TABLE_INFO", "SHOW_CONNECTION", "SHOW_FUNCTIONS", "DB_VERSION")
_TOKEN = re.compile(
    r"""(?P<space>//[^\r\n]*|/\*.*?\*/|\s+)
    | (?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE]-?[0-9]+)?)
    | (?P<word>[^\W\d]\w*|(?:`[^`]*`)+)
    | (?P<mark>[-+*/%^=<>!~|&.,:;$(){}\[\]])
    | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)


def without_file_access(query: str) -> str:
    """Return the query without its comments. Raise `BadInput` if it could reach anything but the graph.

    >>> without_file_access("MATCH (s:Step) /* any */ RETURN 'copy' AS load")
    "MATCH (s:Step)   RETURN 'copy' AS load"
    """
    statements: list[list[str]] = [[]]
    kept = []
    for token in _TOKEN.finditer(query):
        if token["other"] or "\0" in token[0]:
            raise BadInput(f"the query has a stray {token[0][:20]!r} at character {token.start() + 1}")
        if token[0] == ";":
            statements.append([])
        elif not token["space"]:
            statements[-1].append(token[0].upper())
        # Kuzu gets the tokens as they were read here, so it can find no word that was not checked.
        kept.append(" " if token["space"] else f"{token[0]} " if token["number"] else token[0])
    for statement in filter(None, statements):
        _check(statement)
    return "".join(kept).strip()


def words_in(query: str) -> set[str]:
    """Return the keywords, names and marks outside the query's strings and comments, in upper case."""
    return {token[0].strip("`").upper() for token in _TOKEN.finditer(query) if token["word"] or token["mark"]}


def _check(tokens: list[str]) -> None:
    opening = next((token for token in tokens if token not in _PREFIXES), tokens[0])
    if opening not in _OPENINGS:
        raise BadInput(f"{opening:.40} is not allowed: a query only reads, and begins with {', '.join(_OPENINGS)}")
    for word, second, third in zip(tokens, [*tokens[1:], ""], [*tokens[2:], "", ""], strict=False):
        if word == "LOAD" and (second == "FROM" or (second, third) == ("WITH", "HEADERS")):
            raise BadInput("LOAD FROM is not allowed: a query reads the graph, and no file")
        if word == "CALL" and third in ("(", "=") and second not in _SCHEMA_FUNCTIONS:
            allowed = ", ".join(_SCHEMA_FUNCTIONS).lower()
            raise BadInput(f"CALL {second.lower():.40} is not allowed: a query may call {allowed}")
