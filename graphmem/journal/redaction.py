"""Replaces secrets with placeholders, by the rules in `extractors/secrets.toml` and in the user's packs."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from graphmem import packs
from graphmem.errors import BadInput
from graphmem.record import Record

# One plain word, so that a command, URL or config file parses as it did with the secret in it.
PLACEHOLDER = r"REDACTED_[0-9a-f]{4,8}"
_NAMES = {"kind", "id", "session", "project", "parent", "call_id", "caused_by", "time", "recorded"}
_GUESSABLE_BELOW = 24  # characters

Span = tuple[int, int]


class Rule(NamedTuple):
    """One table under `secrets.rules`. Its patterns stay text until a keyword turns up; `re` caches them from then."""

    keywords: list[str]
    pattern: str
    field: str = ""
    unless: str = ""

    def spans(self, text: str, key: str) -> Iterator[Span]:
        if self.field and re.search(self.field, key):
            yield 0, len(text)
        yield from (match.span(match.lastindex or 0) for match in re.finditer(self.pattern, text))


def redactor(user_packs: Path | None) -> Callable[[Record], Record]:
    """A function from a record to a copy without secrets. Raises `BadInput`, naming the file, for a bad pack."""
    for file in packs.user_files(user_packs):
        _check(file)
    pack = packs.section("secrets", user_packs)
    rules = {name: Rule(**rule) for name, rule in pack["rules"].items()}
    gates = [(word.lower(), name) for name, rule in rules.items() for word in rule.keywords]

    def secrets_in(text: str, key: str) -> Iterator[Span]:
        lowered = f"{key}\n{text}".lower()
        for rule in map(rules.__getitem__, {name for word, name in gates if word in lowered}):
            harmless = [rule.unless, *pack["allow"]]
            for start, end in rule.spans(text, key):
                found = text[start:end]
                if found.strip() and not any(re.fullmatch(shape, found, re.DOTALL) for shape in harmless):
                    yield start, end

    def redacted(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {redacted(name): redacted(item, str(name)) for name, item in value.items()}
        if isinstance(value, list | tuple):  # in ["--password", "x"], the flag is the key
            flags = (item if isinstance(item, str) and item.startswith("--") else key for item in value)
            return [redacted(item, flag) for item, flag in zip(value, [key, *flags], strict=False)]
        if type(value) is int and key:
            return value if (text := redacted(str(value), key)) == str(value) else text
        # Until nothing changes: what is stored must survive being redacted again, as when an export is imported.
        while isinstance(value, str) and (hidden := _hidden(value, sorted(secrets_in(value, key)))) != value:
            value = hidden
        return value

    return lambda record: cast(Record, {k: v if k in _NAMES else redacted(v) for k, v in record.items()})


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
                patterns += [(f"{place}.{key}", value) for key, value in rule.items() if key != "keywords"]
            case _:
                raise BadInput(f"{file}: {place} needs a pattern, and keywords as a list of texts")
        if unknown := rule.keys() - Rule._fields:
            raise BadInput(f"{file}: {place} has {min(unknown)}, which is not one of {', '.join(Rule._fields)}")
    for place, pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, TypeError, OverflowError) as error:
            raise BadInput(f"{file}: {place} is not a regular expression: {error}") from error
