"""Checks Cypher that a model wrote, which is held to less than a program's: one bounded query, with no parameters."""

from graphmem.errors import BadInput
from graphmem.graph.read_only import without_file_access, words_in

SECONDS, MOST_ROWS = 5, 200
_LONGEST = 4000
_BEYOND_READING = {"CALL", "CREATE", "MERGE", "SET", "DELETE"}
_UNBOUNDED = {"RANGE", "REPEAT", "LPAD", "RPAD"}  # each can ask for any amount of memory at once


def reading_only(query: str) -> str:
    """Return the query without its comments. Raise `BadInput` unless it only matches and returns.

    >>> reading_only("MATCH (s:Step) /* any */ RETURN 'copy';")
    "MATCH (s:Step)   RETURN 'copy'"
    """
    if len(query) > _LONGEST:
        raise BadInput(f"the query must have at most {_LONGEST} characters")
    checked = without_file_access(query).rstrip("; ")
    words = words_in(checked)
    if not checked or words & {";", "$"}:
        raise BadInput("give one query, with no parameters")
    if refused := words & _BEYOND_READING:
        raise BadInput(f"{min(refused)} is not allowed, even as a name: a query may only MATCH and RETURN")
    if refused := words & _UNBOUNDED:
        raise BadInput(f"{min(refused).lower()} is not allowed, even as a name: write the values out")
    return checked
