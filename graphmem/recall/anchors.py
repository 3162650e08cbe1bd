"""The steps that a question names by number, and which side of them it asks about."""

import re
from dataclasses import dataclass
from pathlib import Path

from graphmem import packs
from graphmem.errors import BadInput

_LONGEST_RANGE = 200


@dataclass
class Numbered:
    numbers: list[int]
    first: int | None  # the question is about what came from this step on
    last: int | None  # and up to this one
    rest: str  # the question without them


def numbered(question: str, user_packs: Path | None = None) -> Numbered:
    """
    >>> numbered("Before step 9, what did steps 2-4 and 7 do?")
    Numbered(numbers=[9, 2, 3, 4, 7], first=None, last=9, rest=' , what did   do?')
    """
    say = _patterns(user_packs)
    side = "|".join(f"(?P<{name}>{say[name]})" for name in ("between", "up_to", "onward"))
    number, step = r"#?\d{1,6}(?!\d|\.\d)", say["step"]
    joined = rf"\s*(?:(?P<range>{say['range']})|{say['list']})\s*(?:{step}\s*)?"
    mention = re.compile(
        rf"(?<![a-z])(?:(?:{side})\s*(?:the\s+)?)?{step}\s*{number}(?:{joined}{number})*", re.IGNORECASE
    )
    found = Numbered([], None, None, mention.sub(" ", question))
    for match in mention.finditer(question):
        numbers: list[int] = []
        for part in re.finditer(rf"(?:{joined})?#?(?P<number>\d+)", match[0], re.IGNORECASE):
            end = int(part["number"])
            if numbers and (part["range"] or match["between"]):
                numbers += range(numbers[-1] + 1, end)[:_LONGEST_RANGE]
            numbers.append(end)
        found.numbers += numbers
        found.first = min(numbers) if match["onward"] else found.first
        found.last = max(numbers) if match["up_to"] else found.last
    return found


def _patterns(user_packs: Path | None) -> dict[str, str]:
    patterns = {}
    for name, words in packs.section("search", user_packs).items():
        if not isinstance(words, list) or not all(isinstance(word, str) and word for word in words):
            raise BadInput(f"{user_packs}: search.{name} must be a list of words")
        patterns[name] = f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"
    return patterns
