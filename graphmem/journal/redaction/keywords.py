"""Finds which of many keywords are in a text, in one pass."""

from collections.abc import Iterable
from string import ascii_lowercase, ascii_uppercase

from ahocorasick_rs import BytesAhoCorasick, Implementation

_FOLDED = bytes.maketrans(f"{ascii_uppercase}123456789".encode(), f"{ascii_lowercase}{'0' * 9}".encode())
_PIECE = 100_000  # bytes searched at once, which bounds the list of matches


def folded(text: str) -> bytes:
    """Return a text or a keyword in the form in which they are compared: lower case, with every digit a zero."""
    return (text if text.isascii() else text.lower()).encode(errors="replace").translate(_FOLDED)


class Keywords:
    """A set of folded keywords."""

    def __init__(self, keywords: Iterable[bytes]) -> None:
        given = set(keywords)
        self._in_every_text, self._keywords = given & {b""}, sorted(given - {b""})
        self._overlap = max(map(len, self._keywords), default=0)
        self._matcher = BytesAhoCorasick(self._keywords, implementation=Implementation.DFA)

    def found_in(self, text: bytes) -> set[bytes]:
        """Return the keywords that a folded text contains.

        >>> Keywords([b"api_key", b"_pwd", b"secret"]).found_in(b"my_api_keys pwd")
        {b'api_key'}
        """
        found = set(self._in_every_text)
        for start in range(0, len(text), _PIECE):
            piece = text[start : start + _PIECE + self._overlap]
            for number, _, _ in self._matcher.find_matches_as_indexes(piece, overlapping=True):
                found.add(self._keywords[number])
        return found
