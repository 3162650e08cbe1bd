"""Completes a claim that leans on the one before it: "actually no, 241", "she's vegan", "they moved it to Friday"."""

from dataclasses import replace

import regex

from graphmem.facts.claims import Claim, parse_claim, quantity_kinds, subject_of
from graphmem.facts.rules import Cues, FactRules, any_of, straight

_LONGEST_NAME = 5  # words


def resolve_reference(claim: Claim, previous: Claim, rules: FactRules) -> Claim | None:
    """Return the claim in a form that stands alone, or None if it does not refer to `previous`."""
    cues = rules.cues(claim.language)
    if rules.attribute(previous.attribute).asked:
        return None  # what follows a taste or a task is a comment on it
    if not (previous.corrects or previous.text.rpartition(": ")[2] in previous.quote):
        return None  # it was an edit to a document, not a statement
    plain = cues.standard(claim.text)
    correction = cues.find(cues.corrections, cues.standard(claim.quote.strip()))
    has_pronoun = cues.find(cues.pronouns, plain) and (claim.changes or claim.withdraws)
    if correction or has_pronoun:
        value = cues.without(cues.corrections, straight(claim.text).replace("*", "")).strip(" ,").split(", ")[0]
        added = parse_claim(value, value, claim.language, rules)
        new_words = added.words - added.quantities - previous.words
        if not new_words and (text := _with_new_quantity(previous.text, value, cues)):
            return _reworded(claim, text, rules, corrects=previous.text)
        is_sure = correction and correction.groupdict().get("sure")
        is_bare_value = is_sure and not added.subject and not added.is_personal and 0 < len(new_words) <= 2
        is_pronouns_value = not new_words and (claim.withdraws or added.quantity_kinds & previous.quantity_kinds)
        if (is_pronouns_value or is_bare_value) and (name := _name(previous, cues)):
            return _reworded(claim, f"{name}: {claim.text}", rules, corrects=previous.text)
    if cues.find(cues.references, plain) and (name := _name(previous, cues)):
        return _reworded(claim, f"{name}: {claim.text}", rules)
    return None


def _reworded(claim: Claim, text: str, rules: FactRules, corrects: str | None = None) -> Claim:
    parsed = parse_claim(text, claim.quote, claim.language, rules)
    return replace(parsed, context=claim.context, corrects=corrects)


def _name(claim: Claim, cues: Cues) -> str | None:
    """Return the words by which a claim names what it is about: its subject, or else its object."""
    text = straight(claim.text)
    name = (text.partition(": ")[0] if ": " in text else subject_of(text, cues)).strip()
    if (not name or "," in name) and (found := cues.find(cues.antecedents, text)):
        name = found[0]
    return name if "," not in name and 0 < len(name.split()) <= _LONGEST_NAME else None


def _with_new_quantity(text: str, correction: str, cues: Cues) -> str | None:
    """Put the correction's quantity in place of the one quantity of the same kind in `text`."""
    part = rf"(?:\p{{Sc}}?\d(?:[\w:.,%]*[\w%])?|{'|'.join(cues.quantities)})"
    quantity = any_of((rf"{part}(?: {part})*",), cues.spaced)
    if len(new := quantity.findall(correction)) != 1:
        return None
    kinds = quantity_kinds(new[0], cues)
    alike = [old for old in quantity.finditer(text) if kinds & quantity_kinds(old[0], cues)]
    if len(alike) != 1 or alike[0][0] == new[0]:
        return None
    old = alike[0]
    # Of "14 March", "the 16th" changes only the day.
    kept = [word for word in old[0].split() if not kinds & quantity_kinds(word, cues)]
    value = [*kept, new[0]] if kept and regex.match(regex.escape(kept[0]), old[0]) else [new[0], *kept]
    return text[: old.start()] + " ".join(value) + text[old.end() :]
