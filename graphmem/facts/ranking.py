"""Which facts answer a question."""

from collections import Counter, defaultdict
from math import log

from graphmem.facts.claims import straight, words_of
from graphmem.facts.ledger import Entry, Ledger

_WORDS, _ATTRIBUTE, _TOPIC, _CONVERSATION = 0.3, 0.4, 0.15, 0.8  # weights, beside 1 for meaning
_LEAST = 0.1
_NAMES_IT = 0.7  # the share of a long question's words that a title or fact has, if the question is about it
_LONG_QUESTION = 6  # words


def ranked(question: str, holding: list[Entry], ledger: Ledger, least: float = _LEAST) -> list[Entry]:
    """Best first. A question worded like an old value finds the one that took its place."""
    scores = _scores(question, list(ledger.entries.values()), ledger)
    for entry in ledger.entries.values():
        if entry.successor:
            scores[entry.successor] = max(scores[entry.successor], scores[entry.id] * 0.95)
    found = [entry for entry in reversed(holding) if scores[entry.id] >= least]
    return _newer_first(sorted(found, key=lambda entry: -scores[entry.id]), holding)


def _scores(question: str, entries: list[Entry], ledger: Ledger) -> dict[str, float]:
    lore, sense = ledger.lore, ledger.sense
    code = lore.language_of(question)
    language = lore.language(code)
    asked = words_of(question, language)
    counts = Counter(word for entry in entries for word in entry.claim.words & asked)
    rarity = {word: log(1 + len(entries) / (1 + counts[word])) for word in asked}
    known = [entry.claim.text for entry in entries if sense.understands(code, entry.claim.language)]
    cosines = dict(zip(known, sense.cosines(question, known), strict=True))
    attributes = {name for name, known in lore.attributes.items() if language.find(known.asked, straight(question))}
    topic = sense.topic_of(question, code)

    def share(words: frozenset[str]) -> float:
        return sum(rarity[word] for word in words & asked) / (sum(rarity.values()) or 1)

    # A question that names a document is about all that was said of it.
    conversations: dict[str | None, float] = defaultdict(float)
    for entry in entries if len(asked) >= _LONG_QUESTION else []:
        about = entry.origin.title or entry.origin.session
        naming = words_of(entry.origin.title, language) if entry.origin.title else entry.claim.words
        if about and len(naming & asked) >= 4 and len(naming & asked) >= _NAMES_IT * min(len(naming), len(asked)):
            conversations[about] = _CONVERSATION

    def score(entry: Entry) -> float:
        words, about = share(entry.claim.words), conversations[entry.origin.title or entry.origin.session]
        meaning = cosines.get(entry.claim.text, words)
        is_asked = entry.claim.attribute in attributes and not conversations_named
        return meaning + _WORDS * words + about + is_asked * (_ATTRIBUTE + _TOPIC * (entry.topic == topic))

    conversations_named = any(conversations.values())
    return {entry.id: score(entry) for entry in entries}


def _newer_first(found: list[Entry], holding: list[Entry]) -> list[Entry]:
    """A fact that may have been replaced comes after the latest that may have replaced it."""
    rivals = {old: entry for entry in holding for old in entry.doubts}
    ordered: dict[str, Entry] = {}
    for entry in found:
        line = [entry]
        while line[0].id in rivals:
            line.insert(0, rivals[line[0].id])
        ordered |= {member.id: member for member in line if member.id not in ordered}
    return list(ordered.values())
