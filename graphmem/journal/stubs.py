"""The text that stands in a conversation for what was paged out. The journal recognises it, and never stores it."""

import json
import re
from typing import NamedTuple

FETCH = "read_result"  # the tool that a stub names
_STUB = re.compile(
    r'\[graphmem paged out (\d{1,9}) tokens: .{0,200}\. To get them back: read_result\(step=(".*")\)\.'
    r"(?: Names in them: ([\w .-]+))?\](?:\n\[\w+\])*"  # media beside a stub read as their kind
)


class Stub(NamedTuple):
    tokens: int  # of the text that it replaced
    step: str  # an id, or a span
    names: tuple[str, ...] = ()

    def text(self, what: str) -> str:
        """
        >>> print(text := Stub(900, "s1", ("pool_size",)).text("cat app.ini"))
        [graphmem paged out 900 tokens: cat app.ini. To get them back: read_result(step="s1"). Names in them: pool_size]
        >>> stub_in(text), stub_in(f"It said {text}")
        (Stub(tokens=900, step='s1', names=('pool_size',)), None)
        """
        names = f" Names in them: {' '.join(self.names)}" if self.names else ""
        way_back = f"To get them back: {FETCH}(step={json.dumps(self.step)})."
        return f"[graphmem paged out {self.tokens} tokens: {' '.join(what.split())}. {way_back}{names}]"


def span(first: str, last: str) -> str:
    """Name a session's steps from one to another, each with its call as well as its result."""
    return f"{first}..{last}"


def ends_of(reference: str) -> list[str]:
    """Return the ids in a span, or the one id.

    >>> ends_of(span("a", "b")), ends_of("a")
    (['a', 'b'], ['a'])
    """
    return reference.split("..", 1)


def stub_in(result: str) -> Stub | None:
    """Return the stub, if the result is nothing else."""
    if not (match := _STUB.fullmatch(result)):
        return None
    try:
        return Stub(int(match[1]), json.loads(match[2]), tuple((match[3] or "").split()))
    except ValueError:
        return None
