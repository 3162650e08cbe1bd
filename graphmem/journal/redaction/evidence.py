"""Finds the secrets that no rule describes, from how a value looks and which words stand near it.

The less a value looks like a secret, the closer a cue such as "password" must be. `secrets.evidence` has the cues, and
how close each must be to each kind of value.
"""

import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import Any

from graphmem.journal.redaction.checks import ValueKind, kind_of
from graphmem.journal.redaction.placeholders import PREFIX

Span = tuple[int, int]

_BREAKS = b"\"'`\\=:,;()[]{}<>|"
_TO_WORDS = bytes(byte if 32 < byte < 127 and byte not in _BREAKS else ord(" ") for byte in range(256))
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_ESCAPE = re.compile(r"\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")
_COLOUR = re.compile(r"(?:\x1b|\^\[)\[[\d;]*m")
_LONGEST = 300  # characters in a word
# A word that is worth judging has a letter and a digit or symbol, or keeps changing case.
_UNUSUAL = re.compile(rb"(?=.{6,%d}+\Z)(?:(?=[^A-Za-z]*+.)[^\d!@#$%%^&*]*+.|.*(?:[A-Z][a-z]{1,2}+){6})" % _LONGEST)
_MOST_SOUGHT = 100  # candidates, beyond which one pass over the text is quicker than a search for each
_MOST_REMEMBERED = 200_000  # words
_REACH, _SHORT_REACH, _LINES_ABOVE, _CLOSE_WORDS = 160, 80, 3, 4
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
        self._harmless_value: str = rf"\A(?x:{table['harmless_value']})\Z"
        self._needs = {
            ValueKind(kind): {cue: Closeness[closeness.upper()] for cue, closeness in needs.items()}
            for kind, needs in table["needs"].items()
        }
        self._ordinary: set[bytes] = set()  # texts share most of their words

    def candidates_in(self, text: str) -> set[str]:
        """Return the values in a text that look like a secret of some kind."""
        if len(self._ordinary) > _MOST_REMEMBERED:
            self._ordinary = set()
        words = set(_unescaped(text).encode(errors="surrogatepass").translate(_TO_WORDS).split()) - self._ordinary
        found = {word: value for word in filter(_UNUSUAL.match, words) if (value := _candidate(word))}
        if words and len(max(words, key=len)) <= _LONGEST:
            self._ordinary |= words - found.keys()
        return set(found.values())

    def spans(self, text: str, heading: str, candidates: Collection[str]) -> Iterator[Span]:
        """Yield each place where a candidate has a cue close enough. `heading` is read as if it preceded the text."""
        for start, value in _occurrences(text, candidates):
            if (kind := kind_of(value)) and not _has(self._harmless_value, value):
                end, before = start + len(value), text[max(start - _REACH, 0) : start]
                before = heading[-_REACH:] + before if start < _REACH else before
                if _is_whole(before, text[end : end + 1]) and self._is_secret(kind, before, text[end : end + _REACH]):
                    yield _widened(text, start, end)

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
        if not has_cue or _is_code(left, right):
            return False
        follows_user = left.endswith(" / ")  # the word before is then somebody's name, and no label
        return follows_user or not _has(self._harmless_label, " ".join(self._names(left, from_end=True)[-2:]))

    def _places(self, above: list[str], left: str, right: str) -> dict[Closeness, str]:
        """Return the text at each closeness to a value, given the lines above it and the two sides of its own."""
        earlier, later = self._names(left, from_end=True), self._names(right)
        if earlier or later:
            close = " ".join([*earlier, *later])
            label = " ".join(
                earlier if _GIVEN.search(left[-_SHORT_REACH:]) else later if _NAMED_AFTER.match(right) else earlier[-1:]
            )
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

    def _names(self, text: str, from_end: bool = False) -> list[str]:
        """Return the first or last few words of a text, less those that only link a name to its value."""
        words = _NAME.findall(text)[:: -1 if from_end else 1]
        names = (word for word in words if word.strip("_.@-") and not _has(self._links, word))
        return list(islice(names, _CLOSE_WORDS))[:: -1 if from_end else 1]


def _spaced(text: str) -> bytes:
    """Return a text as words with spaces between them, a byte for each character."""
    return _NOT_ASCII.sub(" ", _unescaped(text)).encode().translate(_TO_WORDS)


def _unescaped(text: str) -> str:
    """Return a text with spaces in place of its escapes and colour codes."""
    if "\\" in text:
        text = _ESCAPE.sub(_as_spaces, text)
    return _COLOUR.sub(_as_spaces, text) if "\x1b" in text or "^[" in text else text


def _as_spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _occurrences(text: str, candidates: Collection[str]) -> Iterator[tuple[int, str]]:
    if len(candidates) > _MOST_SOUGHT:
        for word in re.finditer(rb"\S{6,}", _spaced(text)):
            if _UNUSUAL.match(word[0]) and (value := _candidate(word[0])):
                yield word.start() + word[0].rindex(value.encode()), value
        return
    for value in candidates:
        start = -len(value)
        while (start := text.find(value, start + len(value))) >= 0:
            yield start, value


@lru_cache(maxsize=4096)
def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text))


@lru_cache(maxsize=4096)
def _candidate(raw: bytes) -> str | None:
    """Return the part of a word that looks like a secret, without the punctuation, option, user or host around it."""
    word = raw.decode().lstrip("*_").rstrip("*_.?")
    if PREFIX in word:
        return None
    if host := re.search(r"@[a-z\d-]+(?:[./][\w./?-]*)$", word):
        word = word[: host.start()] if re.search(r"[A-Z!#$]", word[: host.start()]) else ""
    if prefix := re.match(r"-p(?=[^a-z])|.*%3D(?=[^%])|[a-z][a-z_.]{1,20}[/%](?=[^/]+$)(?![0-9A-F]{2})", word):
        word = word[prefix.end() :]
    return word if kind_of(word) else None


def _is_whole(before: str, following: str) -> bool:
    """Return whether a value is not part of a longer word. An escape or a short option may be joined to it."""
    return not re.match(r"[A-Za-z\d]", following) and not re.search(
        r"[A-Za-z\d](?<!\\[nrt]|\dm|3D)(?<! -p)\Z", before[-3:]
    )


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
