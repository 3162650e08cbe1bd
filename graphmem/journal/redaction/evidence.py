"""Finds the secrets that no rule describes, from how a value looks and which words stand near it.

The less a value looks like a secret, the closer a cue such as "password" must be. `secrets.evidence` has the cues, and
how close each must be to each kind of value.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Any

from graphmem.journal.redaction.checks import ValueKind, kind_of
from graphmem.journal.redaction.placeholders import PREFIX

Span = tuple[int, int]

_BREAKS = b"\"'`\\=:,;()[]{}<>|"
_TO_WORDS = bytes(byte if 32 < byte < 127 and byte not in _BREAKS else ord(" ") for byte in range(256))
_ESCAPE = re.compile(r"\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})|(?:\x1b|\^\[)\[[\d;]*m")
_UNUSUAL = re.compile(rb"[A-Za-z][\d!@#$%^&*]|[\d!@#$%^&*][A-Za-z]|[A-Za-z][_.-]\d|(?:[A-Z][a-z]{1,2}){6}")
_SHORTEST, _LONGEST = 6, 300  # characters in a word
_MOST_REMEMBERED = 200_000  # words
_REACH, _LINES_ABOVE, _CLOSE_WORDS = 160, 3, 4
_LINE_BREAK = re.compile(r"\r?\n|(?:\\r)?\\n")
_LINE_NUMBER = re.compile(r"\s*(?:[\w./-]+?[-:])??\d+(?:[\t→:|-]|\\t| [|│])")
_NAME = re.compile(r"(?:(?<= )/(?=\w:))?[\w.@-]++(?:::\w++)*+")
# What comes before a value that is assigned, stated, or passed in quotes as a later argument
_GIVEN = re.compile(r"""(?:[:=](?: ?(?:new )?[\w:.]+\()?|\b(?:is|was|be) )[\s"'`*|>(-]*$|\w\([^()]*, ?["']$|<\w+>$""")
_NAMED_AFTER = re.compile(r"""["'`]? (?:as|for|is) (?:the|my|your) (?:\w+ )?\w+(?:$|[.,!])""")
_OPENS_WORD, _ENDS_WORD = re.compile(r"""(?:^|[\s"'`:=]|\\n)\Z"""), re.compile(r"""[.,]?(?:$|[\s"'`\\])""")
_QUOTED = re.compile(r"""(["'`])[^\s"'`=:/,\\]{1,64}?\1""")


class Closeness(IntEnum):
    """How close a cue is to a value."""

    ABOVE = 1  # in one of the few lines before
    LINE = 2
    CLOSE = 3  # a few words away, or on the line before a value that stands alone
    LABEL = 4  # the name that the value is given


class SecretEvidence:
    """The table `secrets.evidence`. Its patterns stay text until a candidate turns up."""

    def __init__(self, table: dict[str, Any]) -> None:
        self._cues: dict[str, str] = table["cues"]
        self._links: str = rf"\A(?ix:{table['links']})\Z"
        self._harmless_label: str = table["harmless_label"]
        self._harmless_value: str = table["harmless_value"]
        self._needs = {
            ValueKind(kind): {cue: Closeness[closeness.upper()] for cue, closeness in needs.items()}
            for kind, needs in table["needs"].items()
        }
        self._ordinary: set[bytes] = set()  # texts share most of their words

    def candidates_in(self, text: str) -> set[str]:
        """Return the values in a text that look like a secret of some kind."""
        if len(self._ordinary) > _MOST_REMEMBERED:
            self._ordinary = set()
        plain = _ESCAPE.sub(" ", text) if "\\" in text or "\x1b" in text or "^[" in text else text
        words = set(plain.encode(errors="replace").translate(_TO_WORDS).split()) - self._ordinary
        found = {
            word: value
            for word in words
            if _SHORTEST <= len(word) <= _LONGEST and _UNUSUAL.search(word) and (value := _candidate(word.decode()))
        }
        self._ordinary.update(word for word in words if word not in found and len(word) <= _LONGEST)
        return set(found.values())

    def spans(self, text: str, heading: str, candidates: Iterable[str]) -> Iterator[Span]:
        """Yield each place where a candidate has a cue close enough. `heading` is read as if it preceded the text."""
        for value in candidates:
            start = text.find(value)
            if start < 0 or not (kind := kind_of(value)) or re.fullmatch(self._harmless_value, value):
                continue
            while start >= 0:
                end = start + len(value)
                before = text[max(start - _REACH, 0) : start]
                before = heading[-_REACH:] + before if start < _REACH else before
                if _is_whole(before, text[end : end + 1]) and self._is_secret(kind, before, text[end : end + _REACH]):
                    yield _widened(text, start, end)
                start = text.find(value, end)

    def _is_secret(self, kind: ValueKind, before: str, after: str) -> bool:
        needs = self._needs[kind]
        if kind is ValueKind.COMPLEX and _OPENS_WORD.search(before[-2:]) and _ENDS_WORD.match(after):
            return True  # nothing else looks like that, so it needs no cue
        *above, left = _LINE_BREAK.split(before)
        above, right = [line for line in above if line.strip(" \t`")], _LINE_BREAK.split(after, maxsplit=1)[0]
        left = left[number.end() :] if above and (number := _LINE_NUMBER.match(left)) else left
        places = self._places(above, left, right)
        has_cue = any(
            closeness >= needed and place and _has(self._cues[cue], place)
            for cue, needed in needs.items()
            for closeness, place in places.items()
        )
        return (
            has_cue and not _is_code(left, right) and not _has(self._harmless_label, " ".join(self._names(left)[-2:]))
        )

    def _places(self, above: list[str], left: str, right: str) -> dict[Closeness, str]:
        """Return the text at each closeness to a value, given the lines above it and the two sides of its own."""
        earlier, later = self._names(left)[-_CLOSE_WORDS:], self._names(right)[:_CLOSE_WORDS]
        if earlier or later:
            close = " ".join([*earlier, *later])
            label = " ".join(earlier if _GIVEN.search(left) else later if _NAMED_AFTER.match(right) else earlier[-1:])
        else:  # the value stands alone, so a line above says what it is
            close = next(filter(self._names, reversed(above)), "")
            label = close if _GIVEN.search(close) or _GIVEN.search(left) else ""
        if "://" in left.rpartition(" ")[2]:  # links are full of ids, so only a parameter's name counts
            return {Closeness.LABEL: "".join(earlier[-1:])}
        return {
            Closeness.LABEL: label,
            Closeness.CLOSE: close,
            Closeness.LINE: f"{left}\0{right}",
            Closeness.ABOVE: "\n".join(above[-_LINES_ABOVE:]),
        }

    def _names(self, text: str) -> list[str]:
        """Return the words of a text, less those that only link a name to its value."""
        return [name for name in _NAME.findall(text) if name.strip("_.@-") and not _has(self._links, name)]


@lru_cache(maxsize=4096)
def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text))


@lru_cache(maxsize=4096)
def _candidate(word: str) -> str | None:
    """Return the part of a word that looks like a secret, without the punctuation, option, user or host around it."""
    word = word.lstrip("*_").rstrip("*_.?")
    if PREFIX in word:
        return None
    if host := re.search(r"@[a-z\d-]+(?:[./][\w./?-]*)$", word):
        word = word[: host.start()] if re.search(r"[A-Z!#$]", word[: host.start()]) else ""
    if prefix := re.match(r"-p(?=[^a-z])|.*%3D(?=[^%])|[a-z][a-z_.]{1,20}[/%](?=[^/]+$)(?![0-9A-F]{2})", word):
        word = word[prefix.end() :]
    return word if kind_of(word) else None


def _is_whole(before: str, following: str) -> bool:
    """Return whether a value is not part of a longer word. An escape or a short option may be joined to it."""
    return not re.match(r"[A-Za-z\d]", following) and not re.search(r"[A-Za-z\d](?<!\\[nrt]|\dm|3D)(?<! -p)\Z", before[-3:])


def _is_code(left: str, right: str) -> bool:
    """Return whether a value stands where a program has a name: called, assigned to, or passed without quotes."""
    if re.match(r"[(\[]|\.[A-Za-z]|[\"']? = |=[\"']?[\w$]", right) or re.search(r"(?:[.$<]|::|\barn:\S*)$", left):
        return True
    return bool(re.search(r"\w\([^()\"']*(?<![^ (=])$", left) and re.match(r"[,)]", right))


def _widened(text: str, start: int, end: int) -> Span:
    """Return the span with its base64 padding, or the whole of a quoted word that brackets or the like had split."""
    for quoted in _QUOTED.finditer(text, max(start - 24, 0), end + 24):
        if quoted.start() < start and end < quoted.end():
            return quoted.start() + 1, quoted.end() - 1
    padding = re.match(r"={1,2}(?![\w=])", text[end : end + 3])
    return start, end + (padding.end() if padding else 0)
