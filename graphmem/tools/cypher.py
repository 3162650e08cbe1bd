"""Checks Cypher that a model wrote. Opening the graph read-only is not enough: Kuzu still reads and writes files."""

import re

from graphmem.errors import BadInput

SECONDS, MOST_ROWS = 5, 200
_LONGEST = 4000
_OPENINGS = ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN")
_BEYOND_READING = re.compile(
    "LOAD|COPY|ATTACH|DETACH|USE|INSTALL|UNINSTALL|UPDATE|CALL|EXPORT|IMPORT|CHECKPOINT|BEGIN|COMMIT|ROLLBACK"
    "|CREATE|MERGE|SET|DELETE|REMOVE|DROP|ALTER|COMMENT",
    re.IGNORECASE,
)
# These can ask for any amount of memory at once.
_UNBOUNDED = re.compile("RANGE|REPEAT|LPAD|RPAD", re.IGNORECASE)
_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/|\s+)
    | (?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    | (?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE]-?[0-9]+)?)
    | (?P<tick>`)?(?P<word>[A-Za-z_][A-Za-z0-9_]*)(?(tick)`)
    | (?P<mark>[-+*/%^=<>!~|&.,:(){}\[\]])
    | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)


def reading_only(query: str) -> str:
    """The query without its comments, so that Kuzu can find no word in it that was not checked.

    >>> reading_only("MATCH (s:Step) /* any */ RETURN 'copy';")
    "MATCH (s:Step)   RETURN 'copy'"
    """
    if len(query) > _LONGEST or "\0" in query:
        raise BadInput(f"the query must be plain text of at most {_LONGEST} characters")
    kept = []
    for token in _TOKEN.finditer(query.strip().removesuffix(";")):
        word = token["word"] or ""
        if token["other"]:
            raise BadInput(f"{token[0]!r} cannot stand outside a string: give one query, with no parameters")
        if _BEYOND_READING.fullmatch(word):
            raise BadInput(f"{word.upper()} is not allowed, even as a name: a query may only MATCH and RETURN")
        if _UNBOUNDED.fullmatch(word):
            raise BadInput(f"{word.lower()} is not allowed, even as a name: write the values out")
        kept.append(" " if token["comment"] else f"{token[0]} " if token["number"] else token[0])
    checked = "".join(kept).strip()
    if not checked.upper().startswith(_OPENINGS):
        raise BadInput(f"the query must begin with one of {', '.join(_OPENINGS)}")
    return checked
