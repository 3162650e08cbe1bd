"""Decides which clauses of a person's message are facts.

The answer depends on the message and the one before it, and never on what else the session does.
"""

from dataclasses import replace

from graphmem.facts.claims import Claim
from graphmem.facts.classifier import KindChances, classify
from graphmem.facts.clauses import candidate_claims
from graphmem.facts.references import resolve_reference
from graphmem.facts.rules import FactRules
from graphmem.facts.vectors import TextVectors

# The least chance that a clause is a fact. Most of what is said in a working folder only describes the task.
_WITH_CUE, _TENTATIVE, IN_CHAT, _AT_WORK = 0.02, 0.1, 0.25, 0.8
_MOST_LINES_AT_WORK, _SETTING_WORDS = 4, 5


def read_candidates(message: str, is_at_work: bool, rules: FactRules) -> list[Claim]:
    """Return the claims that are worth classifying. This loads no model."""
    claims = list(candidate_claims(message, rules))
    if not is_at_work:
        return claims
    # A long message to a coding agent is a specification: what it says of the software is not true yet.
    is_brief = sum(map(bool, message.splitlines())) <= _MOST_LINES_AT_WORK
    return [
        claim
        for claim in claims
        if (claim.is_critical and claim.is_personal)
        or (claim.changes and _has(claim, "rules", rules) and not _has(claim, "passing", rules))  # "from now on"
        or (is_brief and claim.text in claim.quote and not _has(claim, "passing", rules) and _may_last(claim, rules))
    ]


def select_facts(
    candidates: list[Claim], previous: Claim | None, is_at_work: bool, rules: FactRules, vectors: TextVectors
) -> list[Claim]:
    """Return the candidates that are facts. `previous` is the last fact of the person's message before this one."""
    facts = []
    for claim in candidates:
        chances = classify([claim], vectors)[0] if vectors.understands(claim.language) else None
        resolved = resolve_reference(claim, previous, rules) if previous else None
        if resolved and resolved.corrects:
            fact: Claim | None = resolved
        elif fact := _judged(claim, chances, is_at_work, rules, vectors):
            if resolved:
                judged = {name: getattr(fact, name) for name in ("update_chance", "is_tentative", "is_critical")}
                fact = replace(resolved, **judged)
            elif _has(claim, "references", rules) and not _stands_alone(claim, chances):
                # Nobody could tell what it is about, and among tastes a guess is likely to be wrong.
                fact = None if rules.attribute(claim.attribute).asked else replace(fact, is_tentative=True)
        if fact:
            facts.append(fact)
            previous = previous if fact.is_tentative else fact
    return facts


def with_chances(claim: Claim, chances: KindChances, vectors: TextVectors) -> Claim:
    """Add to a claim what the model can tell of it."""
    is_critical = claim.is_critical or (chances.fact + chances.update >= IN_CHAT and vectors.is_critical(claim.text))
    return replace(claim, update_chance=chances.update, is_critical=is_critical)


def _judged(
    claim: Claim, chances: KindChances | None, is_at_work: bool, rules: FactRules, vectors: TextVectors
) -> Claim | None:
    if not claim.words:
        return None
    is_lasting = _has(claim, "rules", rules) or _has(claim, "lasting", rules) or claim.is_critical
    if not chances:
        says_enough = len(claim.words) > 1 or claim.attribute or claim.withdraws or claim.names or claim.changes
        return claim if is_lasting or (says_enough and not is_at_work) else None
    chance = chances.fact + chances.update
    claim = with_chances(claim, chances, vectors)
    if is_at_work:
        is_general = _has(claim, "general", rules) or _is_a_setting(claim)
        return claim if (is_lasting and chance >= IN_CHAT) or (is_general and chance >= _AT_WORK) else None
    is_about_us = _has(claim, "speaker", rules) and not claim.is_personal and len(claim.words) > 1
    has_cue = (claim.attribute or claim.is_rule or claim.withdraws or is_about_us) and chance >= _WITH_CUE
    is_one_word = sum(any(map(str.isalnum, word)) for word in claim.text.split()) == 1
    is_likely = chance >= max(IN_CHAT, chances.task_talk) and not is_one_word
    if is_likely or is_lasting or claim.text not in claim.quote or has_cue:
        return claim
    return replace(claim, is_tentative=True) if chance >= _TENTATIVE or claim.withdraws or claim.ends else None


def _may_last(claim: Claim, rules: FactRules) -> bool:
    cues = ("rules", "lasting", "general", "corrections")
    return any(_has(claim, cue, rules) for cue in cues) or _is_a_setting(claim)


def _is_a_setting(claim: Claim) -> bool:
    """Say whether a claim is short, and gives a plain subject a figure or a name, as "the port is 8080" does."""
    values = claim.quantities | claim.names - claim.subject
    has_code = any(mark in claim.text for mark in "(=/`:")
    return bool(claim.defines and claim.subject and values) and len(claim.words) <= _SETTING_WORDS and not has_code


def _stands_alone(claim: Claim, chances: KindChances | None) -> bool:
    """Say whether a clause with an unresolved pronoun is still clearly a fact, as "it's called Chalkline" is."""
    is_likely = not claim.is_personal and chances is not None and chances.fact + chances.update >= _AT_WORK
    return is_likely or claim.is_critical or bool(claim.names and claim.is_personal)


def _has(claim: Claim, cue: str, rules: FactRules) -> bool:
    cues = rules.cues(claim.language)
    return bool(cues.find(getattr(cues, cue), cues.standard(claim.text)))
