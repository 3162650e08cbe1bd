"""Text as the full-text index takes it, in scripts with spaces and without."""

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

import regex

from graphmem.record import Record

_SPACELESS = regex.compile(r"(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=Complex_Context}ー]\p{M}*)+")
_LETTER = regex.compile(r"\P{M}\p{M}*")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:[-_./:][\p{L}\p{N}][\p{L}\p{N}\p{M}]*)*")


def spaced(text: str) -> str:
    """Put spaces between the letters of scripts that have none, so that any word can be found as a phrase.

    >>> spaced("在db里").split()
    ['在', 'db', '里']
    """
    if text.isascii():
        return text
    plain = unicodedata.normalize("NFKC", text).replace("\u200b", "")
    return _SPACELESS.sub(lambda run: f" {' '.join(_LETTER.findall(run[0]))} ", plain)


def terms(text: str) -> Iterator[str]:
    """Yield what to look for: each word or compound name, and each pair of letters where words cannot be told apart.

    >>> list(terms("Is db.pool_size 连接池?"))
    ['is', 'db.pool_size', '连接', '接池']
    """
    plain = unicodedata.normalize("NFKC", text).replace("\u200b", "").lower()
    yield from _WORD.findall(_SPACELESS.sub(" ", plain))
    for run in _SPACELESS.findall(plain):
        letters = _LETTER.findall(run)
        yield from ("".join(letters[at : at + 2]) for at in range(max(len(letters) - 1, 1)))


def phrase(text: str) -> str:
    """Return a full-text query for these words in this order, whatever marks they hold."""
    return '"' + spaced(text).replace('"', " ").replace("\0", " ") + '"'


def said_by(record: Record) -> str:
    """Return what a step said or did."""
    return "\n".join(_leaves([record.get(name) for name in ("text", "thought", "tool", "args")]))


def shown_to(record: Record) -> str:
    """Return the text of a step's result."""
    error, state = record.get("error"), record.get("state")
    parts = [
        record.get("observation"),
        error if isinstance(error, str) else None,
        None if state is None else json.dumps(state, ensure_ascii=False),
    ]
    return "\n".join(filter(None, parts))


def whole_text(record: Record) -> str:
    return f"{said_by(record)}\n{shown_to(record)}"


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    elif value is not None:
        yield str(value)
