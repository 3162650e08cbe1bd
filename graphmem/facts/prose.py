"""Finds the prose that a person typed in a message, apart from code, logs and pasted documents."""

from collections.abc import Iterator

import regex

from graphmem.facts.rules import FactRules

_LONGEST_MESSAGE = 2000  # characters of prose; more is a document that was pasted
_FENCED = regex.compile(r"```.*?(?:```|\Z)|<(\w[\w-]*)[^>]*>.*?</\1>", regex.DOTALL)
_PASTED = regex.compile(
    r"^(?:\s{2}|\t|[>$#|+@\[{<]|//|\W*\d{4}-\d\d-\d\d|\W*\d\d:\d\d:\d\d|\S+:\d+[: ]|E\s)|[{}]|=>|::|\S\s{3,}\S|;$"
    r"|\b(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|Traceback)\b|(?i:\w*(?:error|exception|warning|fatal)):"
)
_BULLET = regex.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
# Words alone, after a capital or "i". Stray spaces or a last semicolon do not make such a line code.
_TYPED = regex.compile(r"\s*(?:I|[Mm]y|[Ww]e|i(?=['’]?m? \p{L}{2}))\b[\p{L}\d\s'’,.!?-]+;?")
_LIST = regex.compile(r"^(?P<heading>.{1,80}):[ \r]*(?:\n\s*(?:[-*•]|\d+[.)]) +(?P<item>.{1,60})$)+", regex.MULTILINE)


def prose_of(message: str) -> str:
    """Return the lines of a message that a person typed, without code and logs."""
    lines = (_BULLET.sub("", line).rstrip() for line in _FENCED.sub("\n", message).splitlines())
    return "\n".join(line for line in lines if line and (_TYPED.fullmatch(line) or not _PASTED.search(line)))


def is_document(prose: str) -> bool:
    """Say whether a message is so long that most of it was probably pasted."""
    return len(prose) > _LONGEST_MESSAGE


def sentences_of(prose: str, rules: FactRules) -> list[str]:
    stops = regex.escape("".join(cues.stops for cues in rules.languages.values()))
    abbreviations = "|".join(word for cues in rules.languages.values() for word in cues.abbreviations)
    end = rf"""(?<=[.!?]["'”’)]?)(?<!\b(?i:{abbreviations})\.| \p{{Lu}}\.\p{{Lu}}\.)\s+|(?<=[\n{stops}])| :-?[()DP] """
    return [sentence for part in regex.split(end, prose) if (sentence := part.strip())]


def outer_sentences(document: str, rules: FactRules) -> list[str]:
    """Return the whole sentences at either end of a document, where the person's own words are."""
    half = _LONGEST_MESSAGE // 2
    return sentences_of(document[:half], rules)[:-1] + sentences_of(document[-half:], rules)[1:]


def lists_in(message: str) -> Iterator[tuple[str, list[str], str]]:
    """Yield the heading, the items and the whole text of each list of short items."""
    for found in _LIST.finditer(_FENCED.sub("\n", message)):
        yield found["heading"], [item.strip() for item in found.captures("item")], found[0]
