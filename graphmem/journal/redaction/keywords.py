"""Finds which of many keywords are in a text, at a fraction of the cost of looking for each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() or byte > 127 else ord(" ") for byte in range(256))
_MOST_REMEMBERED = 200_000  # words
_LONGEST_REMEMBERED = 40  # bytes


def folded(text: str) -> bytes:
    """Return a text or a keyword in the form in which they are compared: lower case, with every digit a zero."""
    return text.lower().encode(errors="replace").translate(_DIGITS_TO_ZERO)


class Keywords:
    """A set of folded keywords.

    A keyword can be in a text only if its stem, which is its longest run of letters and digits, is in one of the
    text's words. Texts share most of their words, so the stems in each word are worked out once and remembered.
    """

    def __init__(self, keywords: Iterable[bytes]) -> None:
        self._by_stem = defaultdict[bytes, list[bytes]](list)
        for keyword in keywords:
            self._by_stem[max(_words(keyword), key=lambda word: (len(word), word), default=b"")].append(keyword)
        self._stemless = self._by_stem.pop(b"", [])
        self._seen: tuple[set[bytes], dict[bytes, list[bytes]]] = set(), {}  # all words, and the keywords of some

    def found_in(self, text: bytes) -> set[bytes]:
        """Return the keywords that a folded text contains.

        >>> keywords = Keywords([b"api_key", b"_pwd", b"secret"])
        >>> [keywords.found_in(b"my_api_keys pwd") for _ in range(2)]
        [{b'api_key'}, {b'api_key'}]
        """
        if len(self._seen[0]) > _MOST_REMEMBERED:
            self._seen = set(), {}
        (seen, keywords_of), words = self._seen, _words(text)
        new = words - seen
        possible = set(self._stemless).union(*map(keywords_of.__getitem__, keywords_of.keys() & words))
        if new:
            joined, found = b" %s " % b" ".join(new), defaultdict[bytes, list[bytes]](list)
            for stem in [stem for stem in self._by_stem if joined.find(stem) > 0]:
                possible.update(self._by_stem[stem])
                for word in _words_with(stem, joined):
                    found[word] += self._by_stem[stem]
            long = {word for word in new if len(word) > _LONGEST_REMEMBERED}
            # Before `seen`, so that no other thread takes these words for plain ones
            keywords_of.update((word, its) for word, its in found.items() if word not in long)
            seen |= new - long
        return {keyword for keyword in possible if keyword in text}


def _words(text: bytes) -> set[bytes]:
    return set(text.translate(_ONLY_WORDS).split())


def _words_with(stem: bytes, joined: bytes) -> Iterator[bytes]:
    """Yield the words that contain a stem, from a text with a space on both sides of each word."""
    end = 0
    while (place := joined.find(stem, end)) > 0:
        end = joined.index(b" ", place)
        yield joined[joined.rindex(b" ", 0, place) + 1 : end]
