"""A cache for functions of a line of text, with a bound on its memory."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CHARACTERS = 2_000_000  # what is kept of a line takes some ten times its length
_OVERHEAD = 40  # of an entry, as characters


def cached_by_line(function: _Function) -> _Function:
    """Cache a pure function whose first argument is a line. `lru_cache` would count entries, whatever their size."""
    known: dict[tuple[Hashable, ...], Any] = {}
    size = 0

    @wraps(function)
    def cached(*arguments: Any) -> Any:
        nonlocal size
        if (result := known.get(arguments)) is None:
            result = known[arguments] = function(*arguments)
            size += len(arguments[0]) + _OVERHEAD
            if size > _CHARACTERS:
                known.clear()
                size = 0
        return result

    return cast(_Function, cached)
