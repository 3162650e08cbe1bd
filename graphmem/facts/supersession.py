"""Decides what a new claim does to the facts that hold: rules for the certain cases, then a fitted model."""

from collections.abc import Sequence
from math import exp
from typing import Literal, NamedTuple

from graphmem.facts.claims import Claim, Words, stems_of
from graphmem.facts.features import Comparison, Features, is_other_subject, is_parallel, is_rival_subject, share
from graphmem.facts.rules import FactRules
from graphmem.facts.vectors import TextVectors
from graphmem.facts.weights import load_weights

MAY_REPLACE, _IF_NAMED, REPLACES, _IF_UNLIKE = 0.15, 0.3, 0.5, 0.65  # chances
_SAME_QUESTION = 0.4
_CLOSE, _ALIKE = 0.5, 0.7  # cosines
_SURE_UPDATE = 0.5
_NAME_LENGTH = 6  # letters of a stem that can be a drug's name, unlike "take" or "night"
_CANDIDATES = 8

Effect = Literal["repeats", "replaces", "withdraws", "may replace"]


class Outcome(NamedTuple):
    old: int  # the older claim's place among those compared
    effect: Effect
    reason: str
    is_estimate: bool = False  # the fitted model decided it, not a rule


def outcomes_of(new: Claim, holding: Sequence[Claim], rules: FactRules, vectors: TextVectors) -> list[Outcome]:
    """Return what `new` does to each of the claims that it affects."""
    comparison = Comparison(new, holding, rules, vectors)
    certain = [
        Outcome(place, *found)
        for place, old in enumerate(holding)
        if (new.words & old.words or new.attribute) and (found := _by_rule(new, old, comparison.likeness(old), rules))
    ]
    # "Back to two-week sprints" can repeat one fact and still end another.
    if any(outcome.effect != "repeats" for outcome in certain) or (certain and not new.changes):
        return certain
    repeated = {outcome.old for outcome in certain}
    odds = {place: replacement_odds(comparison, holding[place]) for place in candidates(comparison, holding, rules)}
    odds = {place: value for place, value in odds.items() if place not in repeated}
    if not odds:
        return certain
    best = max(odds, key=lambda place: (odds[place], place))
    chance = odds[best] / (1 + sum(odds.values()))
    if chance >= _least_chance(comparison, holding[best]) and not _is_too_risky(comparison, holding[best]):
        effect: Effect = "withdraws" if new.withdraws else "replaces"
        return [*certain, Outcome(best, effect, f"it updates the same thing (chance {chance:.0%})", True)]
    total = 1 + sum(odds.values())
    doubted = [place for place, value in odds.items() if value / total >= MAY_REPLACE]
    # A needless mark does less harm than an old dose with none.
    if not any(holding[place].is_critical for place in doubted):
        doubted += [place for place in odds if _may_change_dose(new, holding[place])]
    return [*certain, *(Outcome(place, "may replace", "it may update the same thing", True) for place in doubted)]


def candidates(comparison: Comparison, holding: Sequence[Claim], rules: FactRules) -> list[int]:
    """Return the places of the nearest claims that the new one could replace."""
    nearness = {
        place: comparison.nearness(old)
        for place, old in enumerate(holding)
        if could_replace(comparison.new, old, rules)
    }
    return sorted(nearness, key=lambda place: (-nearness[place], -place))[:_CANDIDATES]


def features_of(comparison: Comparison, old: Claim) -> Features:
    return comparison.word_features(old) | (comparison.model_features(old) if comparison.has_model_for(old) else {})


def replacement_odds(comparison: Comparison, old: Claim) -> float:
    """Return the odds that the new claim replaces `old`, against its replacing nothing."""
    weights = load_weights().with_model if comparison.has_model_for(old) else load_weights().by_words
    return exp(sum(weights[name] * value for name, value in features_of(comparison, old).items()))


def could_replace(new: Claim, old: Claim, rules: FactRules) -> bool:
    """Rule out additions, values of an attribute that holds many, and statements about someone or something else."""
    if (new.adds and not new.former) or (new.happened and old.happened):
        return False
    if new.people and new.people.isdisjoint(old.words) and not new.subject & old.words:
        return False
    if old.people and old.people.isdisjoint(new.words) and new.is_personal and not new.words & old.words:
        return False
    if is_rival_subject(new, old) and not new.former & old.words:
        return False
    if rules.attribute(old.attribute).holds == "many":
        return old.prefers and bool(new.words & old.words) and (new.prefers or new.changes) and not new.withdraws
    return rules.attribute(new.attribute).holds != "many" or new.changes


def _least_chance(comparison: Comparison, old: Claim) -> float:
    """Return the chance at which `old` is retired. It is higher the less the two claims visibly have in common."""
    new = comparison.new
    shared = new.words & old.words - new.quantities
    if new.withdraws and shared:
        return _IF_NAMED
    is_same_question = comparison.same_question(old) >= _SAME_QUESTION
    if is_same_question and new.changes and not old.is_critical:
        return _IF_NAMED
    shares_only_a_name = len(shared) == 1 and (shared <= old.names or old.people) and not (new.people or new.former)
    if shares_only_a_name and not is_same_question and not new.quantity_kinds & old.quantity_kinds:
        return 1
    return REPLACES if shared or is_same_question else _IF_UNLIKE


def _may_change_dose(new: Claim, old: Claim) -> bool:
    """Say whether `old` gives a dose, and `new` reports some medical change for the same person."""
    is_change = new.is_critical and (new.changes or new.withdraws) and new.attribute in (None, old.attribute)
    return is_change and old.is_critical and bool(old.quantities) and new.people == old.people


def _is_too_risky(comparison: Comparison, old: Claim) -> bool:
    """Say whether a likely replacement should still only be marked, because a mistake is easy or would do harm."""
    new = comparison.new
    shared = new.words & old.words - new.quantities
    if old.is_critical and not any(len(word) >= _NAME_LENGTH for word in shared) and not (new.withdraws and shared):
        return True  # a second medicine must not retire the first
    if new.withdraws or new.former:
        return False
    if is_parallel(new, old) or (new.collects and old.collects and not new.quantities):
        return True
    # With no sign of a change, only a new figure, a new name or a new definition takes the place of the old.
    is_new_value = (
        (new.quantity_kinds & old.quantity_kinds and new.quantities != old.quantities)
        or (new.names - old.words and old.names - new.words)
        or (new.defines and old.defines)
    )
    return not (comparison.context_changes or new.update_chance >= _SURE_UPDATE or is_new_value)


def _by_rule(new: Claim, old: Claim, likeness: float, rules: FactRules) -> tuple[Effect, str] | None:
    """Return what `new` does to `old`, and why, if the words leave no doubt."""
    new_attribute, old_attribute = rules.attribute(new.attribute), rules.attribute(old.attribute)
    if old_attribute.is_allergy:
        return _to_allergy(new, old, rules)
    if old_attribute.asked and (new.withdraws or new.ends == old.attribute) and _ends_one_value(new, old, likeness):
        return "withdraws", "it was withdrawn" if new.withdraws else "it was done"
    if new.withdraws and not old.withdraws:
        return ("withdraws", "it was withdrawn") if not old_attribute.asked and _withdraws(new, old, rules) else None
    is_reversed = new.subject and old.subject and new.subject.isdisjoint(old.subject)  # "Ann reports to Bo"
    is_same_attribute = new.attribute == old.attribute or not (new_attribute.asked or old_attribute.asked)
    if new.words == old.words and is_same_attribute and not is_reversed:
        is_opposite = new.denies != old.denies or new.withdraws != old.withdraws
        return ("replaces", "it says the opposite") if is_opposite else ("repeats", "it was said again")
    if is_rival_subject(new, old) or new.adds or new.denies != old.denies:
        return None
    if old_attribute.holds == "many" and _names_former_value(new, old) and likeness >= _CLOSE:
        return "replaces", "it names the value that it leaves behind"
    if new.attribute == old.attribute and old_attribute.holds == "one" and _is_same_subject(new, old):
        if not (new.words <= old.words or old.words <= new.words):
            return "replaces", f"{new.attribute} holds one value"
    elif "many" not in (new_attribute.holds, old_attribute.holds) and _differs_only_in_figure(new, old):
        return "replaces", "only the figure differs"
    return None


def _to_allergy(new: Claim, old: Claim, rules: FactRules) -> tuple[Effect, str] | None:
    """Return what `new` does to an allergy. Giving up a food ends none: the statement must be about the allergy."""
    if new.attribute != old.attribute or new.people != old.people:
        return None
    is_opposite = (new.denies or new.withdraws) != (old.denies or old.withdraws)
    if not is_opposite:
        return ("repeats", "it was said again") if new.words == old.words else None
    if new.withdraws and _withdraws(new, old, rules):
        return "withdraws", "it was withdrawn"
    if new.words == old.words:
        return "replaces", "it says the opposite"
    said, known = _allergens(new, rules), _allergens(old, rules)
    is_about_it = (said & known or not said or not known) and not is_rival_subject(new, old)
    return ("may replace", "it may say the opposite") if is_about_it else None


def _allergens(claim: Claim, rules: FactRules) -> Words:
    cues = rules.cues(claim.language)
    return stems_of(cues.without(rules.attribute(claim.attribute).says, claim.text), cues) & claim.words - claim.people


def _differs_only_in_figure(new: Claim, old: Claim) -> bool:
    came, went = new.words - old.words, old.words - new.words
    is_label = came & new.subject and (len(came) > 1 or len(new.subject) <= 2)  # "Room 5 is free"
    is_figure = came and went and new.words & old.words and came <= new.quantities and went <= old.quantities
    return bool(is_figure and not is_label and not new.happened)


def _names_former_value(new: Claim, old: Claim) -> bool:
    return share(new.former, old.words) >= 0.5 and not is_other_subject(new, old)


def _withdraws(new: Claim, old: Claim, rules: FactRules) -> bool:
    """Say whether a withdrawal names nothing but what the fact says, of the same subject."""
    if new.is_personal and old.subject and old.subject.isdisjoint(new.words):
        return False  # what I gave up, another may still do
    if rules.attribute(new.attribute).asked and not (new.names and new.names <= old.words):
        return False
    return new.words <= old.words and (len(new.words) > 1 or bool(new.names | new.quantities))


def _ends_one_value(new: Claim, old: Claim, likeness: float) -> bool:
    """Say whether a claim ends this task or taste. They are many and alike, so the words must agree closely."""
    if new.attribute not in (None, old.attribute) or (new.subject & new.names) - old.words:
        return False
    if new.is_personal and old.subject and old.subject.isdisjoint(new.words):
        return False
    covered, shared = share(new.words, old.words), new.words & old.words
    is_named = new.attribute and new.names and new.names | new.quantities <= old.words
    if new.withdraws and (covered == 1 or is_named):
        return True
    is_close = max(covered, share(old.words, new.words)) > 0.7 or (covered >= 0.5 and bool(shared & new.quantities))
    return (is_close and likeness >= _CLOSE) or (len(shared) > 1 and covered > 0.6 and likeness >= _ALIKE)


def _is_same_subject(new: Claim, old: Claim) -> bool:
    is_impersonal = not new.is_personal and not old.is_personal and not (new.subject and old.subject)
    return new.people == old.people and (new.subject == old.subject or (is_impersonal and not new.subject))
