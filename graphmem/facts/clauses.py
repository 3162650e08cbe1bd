"""Finds the clauses of a message that state something: no requests, questions, guesses, small talk or pasted text."""

from collections.abc import Iterator

import regex

from graphmem.effects.statements import sentences_of
from graphmem.facts.claims import Claim, claim_of, straight
from graphmem.facts.lore import Language, Lore, any_of

_LONGEST_MESSAGE = 2000  # characters of prose; more is a document that was pasted
_MOST_LINES_AT_WORK = 4
_FENCED = regex.compile(r"```.*?(?:```|\Z)|<(\w[\w-]*)[^>]*>.*?</\1>", regex.DOTALL)
_PASTED = regex.compile(
    r"^(?:\s{2}|\t|[>$#|+@\[{<]|//|\W*\d{4}-\d\d-\d\d|\W*\d\d:\d\d:\d\d|\S+:\d+[: ]|E\s)|[{}]|=>|::|\S\s{3,}\S|;$"
    r"|\b(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|Traceback)\b|(?i:\w*(?:error|exception|warning|fatal)):"
)
_BULLET = regex.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


def claims_in(message: str, lore: Lore) -> list[Claim]:
    lines = [_BULLET.sub("", line).rstrip() for line in _FENCED.sub("\n", message).splitlines()]
    prose = [line for line in lines if line and not _PASTED.search(line)]
    if sum(map(len, prose)) > _LONGEST_MESSAGE:
        return []
    stops = "".join(language.stops for language in lore.languages.values())
    parts = [part for line in prose for part in regex.split(rf"(?<=[\n{regex.escape(stops)}])", line)]
    return [claim for sentence in sentences_of(parts) for claim in _claims_of(sentence, lore)]


def is_brief(message: str) -> bool:
    """A long message to a working agent is a specification: what it says of the software is not true yet."""
    return sum(map(bool, message.splitlines())) <= _MOST_LINES_AT_WORK


def title_in(message: str, lore: Lore) -> str | None:
    """The title of the document that a message says the conversation is about."""
    patterns = tuple(pattern for language in lore.languages.values() for pattern in language.titles)
    found = any_of(patterns, False).search(straight(message))
    return next(filter(None, found.groups()), None) if found else None


def _claims_of(sentence: str, lore: Lore) -> Iterator[Claim]:
    code = lore.language_of(sentence)
    language = lore.language(code)
    for edit, statement in language.edits:
        if found := any_of((edit,), False).fullmatch(straight(sentence)):
            if not language.find(language.hypotheticals, sentence[: found.start(1)]):
                yield claim_of(found.expand(statement).replace("_", " "), sentence, code, lore)
            return
    if regex.search(r"[?？؟]\W*$|^¿|:$", sentence) or title_in(sentence, lore):
        return
    withdrawn = ""
    for quote in any_of(language.joints, False).split(sentence):
        clause = _without_lead_ins(quote.strip(), language)
        plain = straight(clause)
        if language.find(language.hypotheticals, plain):
            return  # what follows depends on it
        claim = claim_of(clause, quote, code, lore)
        wording = language.find(lore.attribute(claim.attribute).says, plain)
        pronoun = any_of(language.pronouns).match(plain, pos=wording.end() + 1) if wording else None
        if pronoun and withdrawn and not claim.withdraws and not claim.denies:  # "I used to hate it, but now I love it"
            speakers = any_of(language.speaker).finditer(plain, endpos=pronoun.start())
            clause = clause[max((speaker.start() for speaker in speakers), default=0) : pronoun.start()] + withdrawn
            claim = claim_of(clause, sentence, code, lore)
        if wording and claim.withdraws:
            withdrawn = clause[wording.end() :].strip()
        if _states_something(claim, language):
            yield claim


def _without_lead_ins(clause: str, language: Language) -> str:
    while (found := any_of(language.lead_ins, False).match(straight(clause))) and found.end():
        clause = clause[found.end() :].lstrip()
    return clause


def _states_something(claim: Claim, language: Language) -> bool:
    text = straight(claim.text)
    if language.find(language.questions, text) or not claim.words:
        return False
    reference = language.find(language.references, text)
    if reference and not claim.names and (not reference.start() or language.find(language.speaker, text)):
        return False  # "I love her films": whose?
    if language.find(language.rules, text):
        return True
    if language.find(language.requests + language.small_talk, text):
        return False
    return len(claim.words) > 1 or bool(claim.attribute or claim.withdraws or claim.names or claim.changes)
