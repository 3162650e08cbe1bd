"""The keys that recorded steps have set, and the facts that those make stale."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from graphmem.facts.claims import Claim, words_of
from graphmem.facts.lore import Language, Lore, any_of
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


def settings_in(resource: str, how: str, stored: str) -> Iterator[Setting]:
    """Of one change, whose hunks are `stored` as JSON."""
    hunks = [hunk for hunk in (Hunk(*fields) for fields in json.loads(stored)) if not hunk.guessed]
    before = dict(pair for hunk in hunks for line in hunk.removed for pair in _ASSIGNMENT.findall(line or ""))
    after = dict(pair for hunk in hunks for line in hunk.added for pair in _ASSIGNMENT.findall(line or ""))
    for key in before if how == "created" else before | after:
        if before.get(key) != after.get(key):
            yield Setting(resource, key, before.get(key), after.get(key))


def makes_stale(setting: Setting, fact: Claim, lore: Lore) -> bool:
    """The fact names the key and the value that it had. If that was never shown, the key must be its whole subject."""
    language = lore.language(fact.language)
    key = _key_words(setting, language)
    after = words_of(setting.after or "", language)
    if len(key & fact.words) * 2 < len(key) or not key or (after and after <= fact.words):
        return False
    for_step, for_fact = _environments(f"{setting.resource} {setting.key}", lore), _environments(fact.text, lore)
    if for_step and for_fact and for_step != for_fact:
        return False
    if setting.before is None:
        return key == fact.subject and bool(fact.quantities) and (setting.after or "")[:1].isdigit()
    before = words_of(setting.before, language)
    return bool(before) and before <= fact.words


def cues(setting: Setting, lore: Lore) -> set[tuple[str, str]]:
    """Pairs of a word of the key and one of its old value. Any fact that it makes stale has both words of a pair."""
    found = set[tuple[str, str]]()
    for language in map(lore.language, lore.languages):
        before = sorted(words_of(setting.before or "", language))[:1]
        for word in _key_words(setting, language):
            found.update((word, value) for value in ([word] if setting.before is None else before))
    return found


def _key_words(setting: Setting, language: Language) -> frozenset[str]:
    return words_of(regex.sub(r"[_.-]|(?<=\p{Ll})(?=\p{Lu})", " ", setting.key), language)


def _environments(text: str, lore: Lore) -> set[str]:
    words = regex.findall(r"\p{L}+", text)
    return {name for name in lore.environments if any(map(any_of((name,)).fullmatch, words))}
