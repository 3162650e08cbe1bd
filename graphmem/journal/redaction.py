"""Replaces secrets with placeholders, by the rules in `extractors/secrets.toml` and in the user's packs."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from graphmem import packs
from graphmem.errors import BadInput
from graphmem.journal.keywords import Keywords
from graphmem.record import Record

# One plain word, so that a command, URL or config file parses as it did with the secret in it.
PLACEHOLDER = r"REDACTED_[0-9a-f]{4,8}"
_NAMES = {"kind", "id", "session", "project", "parent", "call_id", "caused_by", "time", "recorded"}
_WORD_LISTS = {"keywords", "starts"}
_GUESSABLE_BELOW = 24  # characters

Span = tuple[int, int]


class Rule(NamedTuple):
    """One table under `secrets.rules`. Its patterns stay text until a keyword turns up; `re` caches them from then."""

    keywords: list[str]
    pattern: str
    field: str = ""
    unless: str = ""
    starts: Sequence[str] = ()

    def spans(self, text: str, key: str) -> Iterator[Span]:
        if self.field and re.search(self.field, key):
            yield 0, len(text)
        yield from (match.span(match.lastindex or 0) for match in self._matches(text))

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        """A pattern that ignores case is slow to try at every character, so it may say where it can start."""
        pattern, end = re.compile(self.pattern), 0
        if not self.starts or len(lowered := text.lower()) != len(text):
            yield from pattern.finditer(text)
            return
        for start in sorted(place for word in self.starts for place in _places(word.lower(), lowered)):
            if start >= end and (match := pattern.match(text, start)):
                end = match.end()
                yield match


def redactor(user_packs: Path | None) -> Callable[[Record], Record]:
    """A function from a record to a copy without secrets. Raises `BadInput`, naming the file, for a bad pack."""
    for file in packs.user_files(user_packs):
        _check(file)
    pack = packs.section("secrets", user_packs)
    for file in packs.user_files(user_packs):  # a pattern that replaces another does not start where that one did
        for name, rule in packs.read(file).get("secrets", {}).get("rules", {}).items():
            pack["rules"][name]["starts"] = rule.get("starts", ())
    rules = {name: Rule(**rule) for name, rule in pack["rules"].items()}
    gates: dict[str, list[str]] = {}
    for name, rule in rules.items():
        for word in rule.keywords:
            gates.setdefault(word.lower(), []).append(name)
    keywords = Keywords(gates)

    def secrets_in(text: str, key: str, words: Iterable[str]) -> Iterator[Span]:
        lowered = f"{key}\n{text}".lower()
        for rule in map(rules.__getitem__, {name for word in words if word in lowered for name in gates[word]}):
            harmless = [rule.unless, *pack["allow"]]
            for start, end in rule.spans(text, key):
                found = text[start:end]
                if found.strip() and not any(re.fullmatch(shape, found, re.DOTALL) for shape in harmless):
                    yield start, end

    def redacted(value: Any, words: Iterable[str], key: str = "") -> Any:
        if isinstance(value, dict):
            return {redacted(name, words): redacted(item, words, str(name)) for name, item in value.items()}
        if isinstance(value, list | tuple):  # in ["--password", "x"], the flag is the key
            flags = (item if isinstance(item, str) and item.startswith("--") else key for item in value)
            return [redacted(item, words, flag) for item, flag in zip(value, [key, *flags], strict=False)]
        if type(value) is int and key:
            return value if (text := redacted(str(value), words, key)) == str(value) else text
        # Until nothing changes: what is stored must survive being redacted again, as when an export is imported.
        while isinstance(value, str) and (hidden := _hidden(value, sorted(secrets_in(value, key, words)))) != value:
            value, words = hidden, gates
        return value

    def redact(record: Record) -> Record:
        """Most records hold no keyword at all, so all of one is searched at once."""
        content = {name: value for name, value in record.items() if name not in _NAMES}
        words = keywords.found_in("\n".join(_texts(content.values())).lower())
        return cast(Record, {**record, **{name: redacted(value, words) for name, value in content.items() if words}})

    return redact


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, dict):
            yield from map(str, value)
            yield from _texts(value.values())
        elif isinstance(value, list | tuple):
            yield from _texts(value)
        else:
            yield str(value)


def _places(word: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(word, place + 1)) >= 0:
        yield place


def _hidden(text: str, spans: list[Span]) -> str:
    """The text with a placeholder for each line of each span. Spans that overlap are one secret."""
    if not spans:
        return text
    done = {index for match in re.finditer(PLACEHOLDER, text) for index in range(*match.span())}
    merged: list[Span] = []
    for start, end in (span for span in spans if done.isdisjoint(range(*span))):
        if merged and start < merged[-1][1]:
            start, earlier_end = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end))
    parts, kept_from = [], 0
    for start, end in merged:
        parts += [text[kept_from:start], re.sub("[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+", _placeholder, text[start:end])]
        kept_from = end
    return "".join(parts) + text[kept_from:]


def _placeholder(match: re.Match[str]) -> str:
    """A short secret may be a word from a list, so it gets a digest that many such words share."""
    digest = hashlib.blake2b(match[0].encode(errors="replace"), person=b"graphmem").hexdigest()
    return "REDACTED_" + digest[: 4 if len(match[0]) < _GUESSABLE_BELOW else 8]


def _check(file: Path) -> None:
    """A user's mistake must show at once, and not on the day that the secret it was meant for turns up."""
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
                patterns += [(f"{place}.{key}", value) for key, value in rule.items() if key not in _WORD_LISTS]
            case _:
                raise BadInput(f"{file}: {place} needs a pattern, and keywords as a list of texts")
        if not isinstance(starts := rule.get("starts", []), list) or not all(isinstance(word, str) for word in starts):
            raise BadInput(f"{file}: {place}.starts must be a list of texts")
        if unknown := rule.keys() - Rule._fields:
            raise BadInput(f"{file}: {place} has {min(unknown)}, which is not one of {', '.join(Rule._fields)}")
    for place, pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError, OverflowError) as error:
            raise BadInput(f"{file}: {place} is not a regular expression: {error}") from error
