"""Splits a message into the clauses that could state a fact. Questions, requests, guesses and pasted text go."""

from collections.abc import Iterator
from dataclasses import replace

import regex

from graphmem.facts.claims import Claim, parse_claim
from graphmem.facts.prose import is_document, lists_in, outer_sentences, prose_of, sentences_of
from graphmem.facts.rules import ENGLISH, Cues, FactRules, any_of, straight

_LONGEST_CONTEXT = 200  # characters
_QUOTED = regex.compile(r""""[^"]*"|`[^`]*`|(?<!\w)'(?:[^']|(?<=\w)'(?=\w))*'(?!\w)""")
_QUESTION_MARK = regex.compile(r"[?？؟]\W*$|^¿|:$")


def candidate_claims(message: str, rules: FactRules) -> Iterator[Claim]:
    """Yield the claims of a message. Of a pasted document, only the writer's own medical limits count."""
    prose = prose_of(message)
    yield from _listed_allergies(message, rules)
    if is_document(prose):
        yield from _medical_limits(prose, rules)
        return
    for sentence in sentences_of(prose, rules):
        context = prose if len(prose) <= _LONGEST_CONTEXT else sentence
        language = rules.language_of(sentence)
        claims = list(_claims_of(sentence, language, rules))
        claims += list(_asides(sentence, language, claims, rules))
        yield from (replace(claim, context=context) for claim in claims)


def _medical_limits(document: str, rules: FactRules) -> Iterator[Claim]:
    """Yield the medical limits that a person typed before or after a pasted document."""
    for sentence in outer_sentences(document, rules):
        if rules.mentions_medical_limit(sentence):
            yield from (claim for claim in candidate_claims(sentence, rules) if claim.is_critical and claim.is_personal)


def title_in(message: str, rules: FactRules) -> str | None:
    """Return the title of the document that a message says the conversation is about."""
    patterns = tuple(pattern for cues in rules.languages.values() for pattern in cues.titles)
    found = any_of(patterns, False).search(straight(message))
    return next(filter(None, found.groups()), None) if found else None


def _claims_of(sentence: str, language: str, rules: FactRules) -> Iterator[Claim]:
    cues = rules.cues(language)
    for edit, statement in cues.edits:
        if found := any_of((edit,), False).fullmatch(straight(sentence)):
            if not cues.find(cues.hypotheticals, sentence[: found.start(1)]):
                yield parse_claim(found.expand(statement).replace("_", " "), sentence, language, rules)
            return
    if title_in(sentence, rules):
        return
    quotes = [quote for quote in any_of(cues.joints, False).split(sentence) if quote.strip()]
    withdrawn = ""
    for quote in quotes[:-1] if _QUESTION_MARK.search(sentence) else quotes:
        clause = _without_lead_ins(quote.strip(), cues)
        plain = cues.standard(clause)
        if cues.find(cues.hypotheticals, plain) or cues.find(cues.questions, plain):
            return  # the rest of the sentence depends on it
        if not cues.find(cues.rules, plain) and cues.find(cues.requests + cues.small_talk, plain):
            continue
        claim = parse_claim(clause, quote, language, rules)
        if wording := cues.find(rules.attribute(claim.attribute).says, straight(clause)):
            if claim.withdraws:
                withdrawn = clause[wording.end() :].strip()
            elif withdrawn and not claim.denies and (text := _with_object(clause, wording.end(), withdrawn, cues)):
                claim = parse_claim(text, sentence, language, rules)
        if claim.words or (claim.withdraws and language == ENGLISH):
            yield claim


def _asides(sentence: str, language: str, claims: list[Claim], rules: FactRules) -> Iterator[Claim]:
    """Yield what a person says of themselves in the parts of a sentence that gave none of `claims`."""
    cues = rules.cues(language)
    unquoted = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), straight(sentence))
    for found in any_of(cues.asides, cues.spaced).finditer(unquoted):
        aside = sentence[slice(*found.span("aside"))]
        if any(aside in claim.quote or claim.quote.strip() in aside for claim in claims):
            continue
        for claim in _claims_of(aside, rules.language_of(aside), rules):
            if _lacks_its_allergen(claim, rules):  # "no nuts, as I'm allergic"
                yield parse_claim(sentence, sentence, language, rules)
            elif claim.is_critical or found.groupdict().get("unsure") is None:
                yield claim


def _listed_allergies(message: str, rules: FactRules) -> Iterator[Claim]:
    """Yield a claim for each list whose heading, such as "I'm allergic to:", gives its items their meaning."""
    for heading, items, quote in lists_in(message):
        if not rules.mentions_medical_limit(heading):
            continue
        for claim in _claims_of(heading, rules.language_of(heading), rules):
            if _lacks_its_allergen(claim, rules):
                text = f"{claim.text}: {', '.join(items)}"
                yield replace(parse_claim(text, quote, claim.language, rules), context=text)


def _lacks_its_allergen(claim: Claim, rules: FactRules) -> bool:
    return rules.attribute(claim.attribute).is_allergy and len(claim.words - claim.people) == 1


def _with_object(clause: str, verb_end: int, thing: str, cues: Cues) -> str | None:
    """Put `thing` in place of the verb's pronoun, as in "I used to hate opera, but now I love it"."""
    plain = straight(clause)
    if not (pronoun := any_of(cues.pronouns).match(plain, pos=verb_end + 1)):
        return None
    speakers = any_of(cues.speaker).finditer(plain, endpos=pronoun.start())
    return clause[max((speaker.start() for speaker in speakers), default=0) : pronoun.start()] + thing


def _without_lead_ins(clause: str, cues: Cues) -> str:
    while (found := any_of(cues.lead_ins, False).match(straight(clause))) and found.end():
        clause = clause[found.end() :].lstrip()
    return clause
