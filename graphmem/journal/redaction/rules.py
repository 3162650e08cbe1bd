"""Loads and checks the rules that find secrets, and applies them to a text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphmem import packs
from graphmem.errors import BadInput
from graphmem.journal.redaction.checks import CHECKS
from graphmem.journal.redaction.keywords import Keywords
from graphmem.journal.redaction.tables import column_spans
from graphmem.record import opaque_id

Span = tuple[int, int]

_ENGINE = 1  # raise it when this package finds more with the same rules, so that stored steps are cleaned again
_PATTERNS = ("pattern", "field", "unless", "within", "column")
_PART = re.compile(r"\(\?&(\w+)\)")


class Rule(NamedTuple):
    """One table under `secrets.rules`. Its patterns stay text until a keyword turns up; `re` caches them from then."""

    keywords: list[str]
    pattern: str
    field: str = ""
    unless: str = ""
    starts: Sequence[str] | bool = ()  # True stands for the keywords
    check: str = ""
    within: str = ""
    column: str = ""

    def spans(self, text: str, key: str) -> Iterator[Span]:
        """Yield what the rule finds in a text that is stored under `key`, before `unless` and `check`."""
        if self.field and key and re.search(self.field, key):
            yield 0, len(text)
        if self.column:
            yield from (
                span
                for span in column_spans(text, self.column, self.keywords)
                if re.fullmatch(self.pattern, text[slice(*span)])
            )
            return
        matches = self._matches(self.within or self.pattern, text)
        if self.within:
            matches = (match for area in matches for match in re.compile(self.pattern).finditer(text, *_span(area)))
        yield from map(_span, matches)

    def _matches(self, pattern: str, text: str) -> Iterator[re.Match[str]]:
        """Try a pattern only where it can start, because one that ignores case is slow to try at every character."""
        starts = self.keywords if self.starts is True else self.starts or ()
        if not starts or len(lowered := text.replace("İ", "I").lower()) != len(text):
            yield from re.finditer(pattern, text)
            return
        end = 0
        for start in sorted({place for word in starts for place in _places(word.lower(), lowered)}):
            if start >= end and (match := re.compile(pattern).match(text, start)):
                end = match.end()
                yield match


class RuleSet:
    """The shipped rules and the user's. Raises `BadInput`, naming the file, for a bad pack."""

    def __init__(self, user_packs: Path | None) -> None:
        own = [_checked(file) for file in packs.user_files(user_packs)]
        pack = packs.section("secrets", user_packs)
        self.digest = opaque_id(_ENGINE, pack)
        for name, rule in (item for rules in own for item in rules.items()):
            pack["rules"][name] = rule | {
                key: value for key, value in pack["rules"][name].items() if key in ("keywords", "field", "unless")
            }
        self.rules = {name: _rule(table, pack["parts"]) for name, table in pack["rules"].items()}
        self._allowed: list[str] = pack["allow"]
        self._by_keyword: dict[str, list[str]] = {}
        for name, rule in self.rules.items():
            for word in rule.keywords:
                self._by_keyword.setdefault(word.lower(), []).append(name)
        self.keywords = Keywords(self._by_keyword)

    def spans(self, text: str, key: str, keywords: Iterable[str]) -> Iterator[Span]:
        """Yield the secrets in a text, by the rules of those keywords that it or its key contains."""
        lowered = f"{key}\n{text}".lower()
        for name in {name for word in keywords if word in lowered for name in self._by_keyword[word]}:
            rule = self.rules[name]
            for start, end in rule.spans(text, key):
                found = text[start:end]
                if not found.strip() or (rule.check and not CHECKS[rule.check](found)):
                    continue
                if not any(re.fullmatch(shape, found, re.DOTALL) for shape in (rule.unless, *self._allowed)):
                    yield start, end


def _rule(table: dict[str, Any], parts: dict[str, str]) -> Rule:
    """Build a rule, with each `(?&name)` in its patterns replaced by that entry of `secrets.parts`."""

    def expanded(pattern: str) -> str:
        return _PART.sub(lambda part: f"(?x:{expanded(parts[part[1]])})", pattern)

    fields: dict[str, Any] = table | {key: expanded(table[key]) for key in _PATTERNS if key in table}
    return Rule(**fields)


def _span(match: re.Match[str]) -> Span:
    return match.span(match.lastindex or 0)


def _places(word: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(word, place + 1)) >= 0:
        yield place


def _checked(file: Path) -> dict[str, Any]:
    """Return a user's rules. A mistake must show at once, not on the day that its secret turns up."""
    match packs.read(file).get("secrets", {}):
        case dict(pack) if pack.keys() <= {"allow", "rules"}:
            allow, rules = pack.get("allow", []), pack.get("rules", {})
        case _:
            raise BadInput(f"{file}: [secrets] takes only allow and rules")
    if not isinstance(allow, list) or not isinstance(rules, dict):
        raise BadInput(f"{file}: secrets.allow must be a list, and each rule a table, as in [secrets.rules.NAME]")
    patterns = [("secrets.allow", pattern) for pattern in allow]
    for name, rule in rules.items():
        place = f"secrets.rules.{name}"
        match rule:
            case {"keywords": [_, *_] as words, "pattern": _} if all(isinstance(word, str) for word in words):
                patterns += [(f"{place}.{key}", value) for key, value in rule.items() if key in _PATTERNS]
            case _:
                raise BadInput(f"{file}: {place} needs a pattern, and keywords as a list of texts")
        if not isinstance(starts := rule.get("starts", []), list) or not all(isinstance(word, str) for word in starts):
            raise BadInput(f"{file}: {place}.starts must be a list of texts")
        if "check" in rule and rule["check"] not in list(CHECKS):
            raise BadInput(f"{file}: {place}.check must be one of {', '.join(CHECKS)}")
        if unknown := rule.keys() - Rule._fields:
            raise BadInput(f"{file}: {place} has {min(unknown)}, which is not one of {', '.join(Rule._fields)}")
    for place, pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError, OverflowError) as error:
            raise BadInput(f"{file}: {place} is not a regular expression: {error}") from error
    return rules
