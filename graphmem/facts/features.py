"""Evidence that a new claim replaces an older one. Features only measure; `weights.json` weighs them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from graphmem.facts.claims import Claim, Words, stems_of, words_by_stem
from graphmem.facts.rules import FactRules
from graphmem.facts.vectors import TextVectors

Features = dict[str, float]
_MOST_WORDS = 12  # of a claim, that are compared one by one


class Comparison:
    """One new claim, to be compared with facts that hold."""

    def __init__(self, new: Claim, holding: Sequence[Claim], rules: FactRules, vectors: TextVectors) -> None:
        self.new, self._rules, self._vectors = new, rules, vectors
        cues = rules.cues(new.language)
        context = cues.standard(new.context or new.text)
        self._context_words = stems_of(context, cues) - new.words
        self.context_changes = bool(cues.find(cues.changes + cues.withdrawals, context))
        said = new.words | self._context_words
        self._counts = Counter(word for old in holding for word in old.words & said)
        readable = [old.text for old in holding if old.language == new.language] if self._is_readable else []
        self._cosines = dict(zip(readable, vectors.cosines(new.text, readable), strict=True))

    def has_model_for(self, old: Claim) -> bool:
        return old.text in self._cosines

    def likeness(self, old: Claim) -> float:
        """Return the cosine or, where there is none, the share of words in common."""
        return self._cosines.get(old.text) or _overlap(self.new, old)

    def nearness(self, old: Claim) -> float:
        """Return a cheap score by which the candidates are chosen."""
        has_rare_word = any(self._counts[word] <= 2 for word in old.words if word in self._counts)
        return self.likeness(old) + 0.3 * has_rare_word + 0.3 * self.same_question(old)

    def same_question(self, old: Claim) -> float:
        return self._vectors.same_question(self.new.text, old.text) if self.has_model_for(old) else 0

    def word_features(self, old: Claim) -> Features:
        new = self.new
        came, went = new.words - old.words, old.words - new.words
        shared = new.words & old.words - new.quantities
        rarity = max((1 / max(self._counts[word], 1) for word in shared), default=0)
        has_cue = new.changes or new.withdraws
        kinds = new.quantity_kinds & old.quantity_kinds if came & new.quantities else Words()
        is_same_subject = bool(new.subject) and new.subject == old.subject
        modifiers = self._modifiers(new), self._modifiers(old)
        has_other_modifier = any(modifiers[0].get(word) in came and modifiers[1].get(word) in went for word in shared)
        found = {
            "bias": 1,
            "overlap": _overlap(new, old),
            "shares a word": bool(shared),
            "shares a rare word": rarity,
            "context shares a rare word": any(self._counts[word] == 1 for word in self._context_words & old.words),
            "shares only the subject": bool(shared) and shared <= new.subject & old.subject and not new.quantities,
            "shares only the predicate": bool(shared and new.subject and old.subject) and is_other_subject(new, old),
            "other modifier": has_other_modifier and not has_cue,
            "other modifier, and a cue": has_other_modifier and has_cue,
            "names the old subject": share(old.subject, new.words),
            "old fact names the subject": share(new.subject, old.words),
            "same subject": is_same_subject,
            "same subject, defined again": is_same_subject and new.defines and old.defines,
            "other subject": is_other_subject(new, old) and not has_cue,
            "other person": bool(new.people - old.words or old.people - new.words),
            "neither has a subject": not new.subject and not old.subject,
            "same kind of quantity": bool(kinds),
            "same unit or calendar word": bool(kinds - {"number"}),
            "same kind of quantity, and a word": bool(kinds and shared),
            "lacks the old quantity": bool(old.quantities and not new.quantities and not new.withdraws),
            "other name": bool(came & new.names and went & old.names),
            "change cue": new.changes,
            "withdrawal cue": new.withdraws,
            "cue in context": self.context_changes and not has_cue,
            "cue and a rare word": has_cue * rarity,
            "names the former value": share(new.former, old.words),
            "one of many": (new.collects or new.happened) and not has_cue,
            "only says more": not went and not has_cue,
            "denies": new.denies != old.denies and bool(shared),
            "same attribute": bool(new.attribute) and new.attribute == old.attribute,
            "other language": new.language != old.language,
        }
        return {name: float(value) for name, value in found.items()}

    def model_features(self, old: Claim) -> Features:
        new, vectors, cosine = self.new, self._vectors, self.likeness(old)
        return {
            "cosine": cosine * 3,
            "cosine, behind the best": (max(self._cosines.values()) - cosine) * 3,
            "cosine of the context": max(vectors.cosines(new.context or new.text, [old.text])[0] - cosine, 0) * 3,
            "same question": self.same_question(old),
            "other question": vectors.other_question(new.text, old.text),
            "update": new.update_chance,
            "update and cosine": new.update_chance * cosine * 3,
            "kindred words": self._kindred_words(old) * 3,
        }

    def _modifiers(self, claim: Claim) -> dict[str, str]:
        """Return, for each word, the word that stands right before it, as "car" does in "car insurance"."""
        words = words_by_stem(claim.text, self._rules.cues(claim.language))
        pairs = (pair for pair in pairwise(words) if pair[0] not in claim.quantities)
        return {word: before for before, word in pairs if f"{words[before]} {words[word]}" in claim.text.lower()}

    def _kindred_words(self, old: Claim) -> float:
        """Return the best cosine between a word that came and one that went, such as "quartz" and "granite"."""
        came, went = self._own_words(self.new, old), self._own_words(old, self.new)
        if not came or not went:
            return 0.3
        self._vectors.load(came + went)
        return round(float((self._vectors.matrix(came) @ self._vectors.matrix(went).T).max()), 3)

    def _own_words(self, claim: Claim, other: Claim) -> list[str]:
        own = claim.words - other.words - claim.quantities - claim.people
        words = words_by_stem(claim.text, self._rules.cues(claim.language))
        return [word for stem, word in words.items() if stem in own][:_MOST_WORDS]

    @cached_property
    def _is_readable(self) -> bool:
        return self._vectors.understands(self.new.language)


def is_other_subject(new: Claim, old: Claim) -> bool:
    """Say whether each claim has a subject that the other does not mention, or only one is about the speaker."""
    if not new.subject or not old.subject:
        subject, other = (new.subject, old) if new.subject else (old.subject, new)
        return bool(subject) and not subject & other.words
    return bool(new.subject - old.words and old.subject - new.words)


def is_rival_subject(new: Claim, old: Claim) -> bool:
    """Say whether the subjects are two of a kind, such as "the north gate" and "the south gate"."""
    came, went = new.subject - old.words - new.quantities, old.subject - new.words - old.quantities
    if came & new.names and went & old.names:
        return True
    if any(map(_is_id, new.names - old.words)) and any(map(_is_id, went & old.names)) and new.subject:
        return True
    is_narrower = came and old.subject and old.subject < new.subject  # "the port" and "the admin port"
    is_wider = went and new.subject and new.subject < old.subject
    has_cue = new.changes or new.withdraws
    is_sibling = came and went and new.subject & old.subject and (len(came) == len(went) or not has_cue)
    return bool(is_sibling or ((is_narrower or is_wider) and not has_cue))


def is_parallel(new: Claim, old: Claim) -> bool:
    """Say whether the same is said of another subject, as in "Max swims on Fridays" after "Ellie swims on Mondays"."""
    has_subjects = bool(new.subject and old.subject)
    return has_subjects and is_other_subject(new, old) and len(new.words & old.words) > 1 and not new.former


def share(part: Words, whole: Words) -> float:
    """Return the share of `part` that is in `whole`."""
    return len(part & whole) / len(part) if part else 0


def _is_id(word: str) -> bool:
    return any(map(str.isdigit, word))


def _overlap(new: Claim, old: Claim) -> float:
    return 2 * len(new.words & old.words) / (len(new.words) + len(old.words) or 1)
