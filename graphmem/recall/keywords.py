"""The words of a question that say what it is about, and where a text has them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from graphmem.recall.phrasing import Phrasing, says, without

KeywordKind = Literal["word", "number", "tool", "error", "name", "test"]

LONGEST_QUESTION = 1000  # characters that are read
_MOST_KEYWORDS = 30
_MOST_PLACES = 60  # of one form in one text
_PASSAGE = 300  # characters
_TOKEN = re.compile(r"""(?<!\w)(?:`([^`\n]{2,80})`|"([^"\n]{2,80})")|(\.?\w+(?:(?:[-./@]|::?)\w+)*)""")
_NAME = re.compile(r"[a-z][A-Z]|\w_\w|\w::\w|\w\w\.[A-Za-z]|^\.\w|/.*/|[A-Z]-?\d\d|[A-Z]{2}-\d")
_WORD = re.compile(r"[^\W_]+")
_INFLECTIONS = ("ing", "ies", "ied", "ed", "es", "s", "e", "y")
_DERIVATIONS = ("ations", "ation", "ating", "ated", "ates", "ator", "ate", "ments", "ment", "ions", "ion", "ers", "er")
_ENDINGS = frozenset(["", "d", "ly", *_INFLECTIONS, *_DERIVATIONS])
_REST_OF_WORD = re.compile(r"(?<=[A-Z]{2})[A-Z]+(?![a-z])|[a-z]*")


class Keyword(NamedTuple):
    """A word, phrase or name in a question."""

    text: str
    kind: KeywordKind
    forms: tuple[str, ...]
    """The text in lower case, then its synonyms."""
    is_aside: bool = False
    """Whether it stands only in a part of the question that guesses at the cause, or says what is well."""

    @property
    def is_name(self) -> bool:
        return self.kind in ("name", "test")

    def places(self, text: str) -> Iterator[int]:
        """Yield where the text has this keyword. A word may be inflected, or be a part of a longer name."""
        lowered = _lowered(text)
        text = text if len(text) == len(lowered) else lowered
        for form in self.forms:
            is_exact = self.kind not in ("word", "error")
            for match in islice(_pattern(form, is_exact).finditer(lowered), _MOST_PLACES):
                if not form.isascii() or (_starts_word(text, match.start()) and self._ends_word(text, match.end())):
                    yield match.start()

    def is_in(self, text: str) -> bool:
        return next(self.places(text), None) is not None

    def _ends_word(self, text: str, end: int) -> bool:
        following = text[end : end + 1]
        if self.kind in ("test", "number"):
            return not (following.isalnum() or (following == "_" and self.kind == "test"))
        if self.kind == "name" and following.isdigit():
            return False
        rest = match[0].lower() if (match := _REST_OF_WORD.match(text, end)) else ""
        return rest in _ENDINGS or rest.removeprefix(text[end - 1].lower()) in _ENDINGS  # "stop" in "stopped"


class Passage(NamedTuple):
    text: str
    keywords: frozenset[Keyword]


def keywords_of(question: str, phrasing: Phrasing, ignored: frozenset[str]) -> list[Keyword]:
    """Return the keywords of a question, in order.

    >>> from graphmem.recall.phrasing import load_phrasing
    >>> found = keywords_of("Has test_tax timed out in docker?", load_phrasing(None), frozenset({"has", "in"}))
    >>> [(keyword.text, keyword.kind) for keyword in found]
    [('test_tax', 'test'), ('timed out', 'error'), ('docker', 'tool')]
    """
    question = question[:LONGEST_QUESTION].replace("’", "'")
    ignored |= phrasing.fillers
    main = set(_pieces(without(phrasing.asides, question), phrasing, ignored))
    found: dict[frozenset[str], Keyword] = {}
    for text, is_name in _pieces(question, phrasing, ignored):
        kind, forms = _kind_and_forms(text, is_name, phrasing)
        found.setdefault(frozenset(forms), Keyword(text, kind, forms, is_aside=(text, is_name) not in main))
    return list(found.values())[:_MOST_KEYWORDS]


def best_passage(text: str, weights: Mapping[Keyword, float]) -> Passage:
    """Return the few lines of a text whose keywords weigh most. In a long text, scattered words mean little."""
    places = sorted(((at, keyword) for keyword in weights for at in keyword.places(text)), key=lambda place: place[0])
    inside, first = Counter[Keyword](), 0
    best, start, keywords = 0.0, 0, frozenset[Keyword]()
    for at, keyword in places:
        inside[keyword] += 1
        while places[first][0] < at - _PASSAGE:
            inside[places[first][1]] -= 1
            first += 1
        if inside[keyword] == 1 and (weight := sum(weights[one] for one in weights if inside[one])) > best:
            best, start, keywords = weight, places[first][0], frozenset(+inside)
    start = 0 if len(text) <= _PASSAGE else max(text.rfind("\n", 0, start) + 1, start - _PASSAGE // 4)
    return Passage(" ".join(text[start : start + _PASSAGE].split()), keywords)


def _pieces(text: str, phrasing: Phrasing, ignored: frozenset[str]) -> Iterator[tuple[str, bool]]:
    """Yield each name, known phrase and other telling word, with whether it is a name."""
    tokens: list[tuple[str, bool]] = []
    for ticked, quoted, bare in _TOKEN.findall(text):
        if _WORD.search(name := ticked or quoted) and (ticked or " " not in name):
            tokens.append((name, True))
        elif _NAME.search(bare) and bare.lower() not in phrasing.tools:
            tokens.append((bare, True))
        elif re.fullmatch(r"[\d.]+", bare):
            tokens.append((bare, False))
        else:
            tokens += [(word, False) for word in _WORD.findall((quoted or bare).lower())]
    skipped = ignored | phrasing.failing
    known = skipped.union(*phrasing.errors, *phrasing.synonyms)
    while tokens:
        phrases = ((" ".join(word for word, _ in tokens[:count]), count) for count in (4, 3, 2))
        piece, count = next((phrase for phrase in phrases if phrase[0] in known), (tokens[0][0], 1))
        if piece not in skipped:
            yield piece, tokens[0][1] and piece == tokens[0][0]
        del tokens[:count]


def _kind_and_forms(text: str, is_name: bool, phrasing: Phrasing) -> tuple[KeywordKind, tuple[str, ...]]:
    if is_name:
        # Output may give a file from another folder, or a test without its file.
        last = re.split(r"/|::", text)[-1] if " " not in text else ""
        forms = tuple(dict.fromkeys(form.lower() for form in (text, last) if form == text or _NAME.search(form)))
        return "test" if says(phrasing.tests, text) else "name", forms
    if text in phrasing.tools:
        return "tool", (text,)
    tables: dict[KeywordKind, tuple[tuple[str, ...], ...]] = {"error": phrasing.errors, "word": phrasing.synonyms}
    for kind, groups in tables.items():
        for group in groups:
            asked = group[: group.index(">")] if ">" in group else group
            if _stem(text) in map(_stem, asked):
                return kind, tuple(dict.fromkeys(form for form in (text, *group) if form != ">"))
    return "number" if re.fullmatch(r"[\d.]+", text) else "word", (text,)


@lru_cache(maxsize=2)  # each keyword in turn is sought in the same text
def _lowered(text: str) -> str:
    return text.lower()


@lru_cache(maxsize=2000)
def _pattern(form: str, is_exact: bool) -> re.Pattern[str]:
    """The pattern opens with a literal, which is what makes it quick. Its edges are checked apart."""
    *first, last = form.split()
    return re.compile(r"[\W_]{0,3}".join(map(re.escape, [*first, last if is_exact else _stem(last)])))


@lru_cache(maxsize=2000)
def _stem(word: str) -> str:
    """
    >>> [_stem(word) for word in ("validation", "stopped", "copies", "order")]
    ['valid', 'stop', 'cop', 'order']
    """
    for endings, shortest in ((_DERIVATIONS, 4), (_INFLECTIONS, 3)):
        if ending := next((ending for ending in endings if word.endswith(ending, shortest)), None):
            stem = word.removesuffix(ending)
            return stem[:-1] if stem[-1] == stem[-2] and stem[-1] not in "ls" and len(stem) > 3 else stem
    return word


def _starts_word(text: str, start: int) -> bool:
    before, first = text[start - 1 : start], text[start]
    if first.isdigit():
        return not before.isdigit()
    is_hump = first.isupper() and (before.islower() or text[start + 1 : start + 2].islower())
    return not (before.isalpha() and first.isalpha()) or is_hump
