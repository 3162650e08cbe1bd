"""Finds the `key = value` lines that a step changed, and decides whether they make a fact stale."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex

from graphmem.facts.claims import Claim, stems_of
from graphmem.facts.rules import Cues, FactRules, any_of
from graphmem.world.file_text import Hunk

_ASSIGNMENT = regex.compile(r"""([\p{L}_][\w.-]*)["']?\s*[:=]\s*["']?([^\s"',;=(){}\[\]]+)(?![^\s"',;}])""")


@dataclass(frozen=True)
class Setting:
    resource: str
    key: str
    before: str | None  # None if no step had shown it
    after: str | None  # None if the key was removed

    def __str__(self) -> str:
        change = f"set {self.key} to {self.after}" if self.after else f"removed {self.key}"
        return f"a step {change} in {self.resource}"


def settings_in(resource: str, how: str, changed: Iterable[Hunk]) -> Iterator[Setting]:
    """Yield the keys that one change set or removed."""
    hunks = [hunk for hunk in changed if not hunk.guessed]
    before = dict(pair for hunk in hunks for line in hunk.removed for pair in _ASSIGNMENT.findall(line or ""))
    after = dict(pair for hunk in hunks for line in hunk.added for pair in _ASSIGNMENT.findall(line or ""))
    for key in before if how == "created" else before | after:
        if before.get(key) != after.get(key):
            yield Setting(resource, key, before.get(key), after.get(key))


def makes_stale(setting: Setting, fact: Claim, rules: FactRules) -> bool:
    """Say whether the fact names the key and its old value. If that is unknown, the key must be its whole subject."""
    cues = rules.cues(fact.language)
    key = _key_words(setting, cues)
    after = stems_of(setting.after or "", cues)
    if len(key & fact.words) * 2 < len(key) or not key or (after and after <= fact.words):
        return False
    for_step, for_fact = _environments(f"{setting.resource} {setting.key}", rules), _environments(fact.text, rules)
    if for_step and for_fact and for_step != for_fact:
        return False
    if setting.before is None:
        return key == fact.subject and bool(fact.quantities) and (setting.after or "")[:1].isdigit()
    before = stems_of(setting.before, cues)
    return bool(before) and before <= fact.words


def lookup_keys(setting: Setting, rules: FactRules) -> set[tuple[str, str]]:
    """Return pairs of a word of the key and one of its old value. A fact that it makes stale has both of a pair."""
    found = set[tuple[str, str]]()
    for cues in rules.languages.values():
        before = sorted(stems_of(setting.before or "", cues))[:1]
        for word in _key_words(setting, cues):
            found.update((word, value) for value in ([word] if setting.before is None else before))
    return found


def _key_words(setting: Setting, cues: Cues) -> frozenset[str]:
    return stems_of(regex.sub(r"[_.-]|(?<=\p{Ll})(?=\p{Lu})", " ", setting.key), cues)


def _environments(text: str, rules: FactRules) -> set[str]:
    words = regex.findall(r"\p{L}+", text)
    return {name for name in rules.environments if any(map(any_of((name,)).fullmatch, words))}
