"""What a new claim does to an older one. Subject and attribute decide; meaning only says how close they are."""

from typing import Literal, NamedTuple

from graphmem.facts.claims import Claim, Words
from graphmem.facts.lore import Lore

# Cosines of all-MiniLM-L6-v2. Shares of common words stand in for them where meaning cannot be had.
RELATED, CLOSE, ALIKE = 0.33, 0.5, 0.7
_MOST_DIFFERENT = 6  # words, between two statements of one attribute


class Bearing(NamedTuple):
    effect: Literal["repeats", "replaces", "withdraws", "may replace"]
    reason: str
    sure: bool = False  # it holds of every fact that it fits, and not only of the nearest


def bearing(new: Claim, old: Claim, likeness: float, lore: Lore) -> Bearing | None:
    if new.withdraws or (new.ends and new.ends == old.attribute):
        if found := _withdrawal(new, old, likeness, lore):
            return found
        if new.withdraws:
            return None
    is_reversed = new.subject and old.subject and new.subject.isdisjoint(old.subject)  # "Ann reports to Bo"
    if new.words == old.words and not is_reversed and _is_same_attribute(new, old, lore):
        if new.denies != old.denies:
            return Bearing("replaces", "it says the opposite", sure=True)
        return Bearing("repeats", "it was said again")
    if _is_rival_subject(new, old):
        return None
    if _leaves_behind(new, old, likeness):
        return Bearing("replaces", "it names the value that it leaves behind")
    if new.adds or new.denies != old.denies:
        return None
    holds = {lore.attribute(new.attribute).holds, lore.attribute(old.attribute).holds}
    if "many" in holds and (new.attribute != old.attribute or lore.attribute(new.attribute).asked):
        return None
    if holds == {"one"} and new.attribute == old.attribute and _is_same_subject(new, old):
        return Bearing("replaces", f"{new.attribute} holds one value")
    return None if "many" in holds else _new_value(new, old, likeness)


def _leaves_behind(new: Claim, old: Claim, likeness: float) -> bool:
    """A move "from Calendly to Acuity" ends what gave Calendly as a value, however that was worded."""
    named = new.former & (new.names | new.quantities)
    if not named <= old.words or _share(new.former, old.words) < 0.5:
        return False
    is_near = likeness >= (RELATED if named else CLOSE)
    if new.subject or (old.personal and old.attribute):
        return is_near and not _is_other_subject(new, old)
    return is_near or bool(named & new.names and not named & old.subject)


def _new_value(new: Claim, old: Claim, likeness: float) -> Bearing | None:
    came, went, shared = new.words - old.words, old.words - new.words, new.words & old.words
    if not went and not new.changes:
        return None  # it only says more
    if not came and new.subject and new.quantities and new.quantities == old.quantities:
        return Bearing("repeats", "it was said again")
    if came and went and shared and came <= new.quantities and went <= old.quantities:
        is_label = came & new.subject and (len(came) > 1 or len(new.subject) <= 2)  # "Room 5 is free"
        return None if is_label else Bearing("replaces", "only the figure differs")
    if _is_other_subject(new, old):
        is_parallel = len(shared) >= 2 and bool(new.quantities or new.names)  # the same said of something else
        is_doubtful = new.changes and likeness >= RELATED and not is_parallel
        return Bearing("may replace", "it tells of a change to something similar") if is_doubtful else None
    is_stated_anew = new.subject and new.subject == old.subject and new.defines and old.defines
    if is_stated_anew and likeness >= CLOSE and _has_one_slot(new, old):
        return Bearing("replaces", "it gives the same subject and attribute another value")
    # Two different names make sentences look unalike, so the wording has to settle this one.
    is_same_claim = new.subject and new.subject == old.subject and shared - new.subject
    if new.changes and is_same_claim and _has_like_values(new, old):
        return Bearing("replaces", "it gives the same subject and attribute another value")
    is_close = shared and max(len(came), len(went)) <= _MOST_DIFFERENT and likeness >= CLOSE
    shares_attribute = shared - new.names - (new.subject & old.subject) or _has_like_values(new, old)
    if new.changes and is_close and (shares_attribute or likeness >= ALIKE):
        return Bearing("replaces", "it tells of a change to the same thing")
    if likeness >= (RELATED if new.changes else ALIKE):
        return Bearing("may replace", "it may give the same thing another value")
    return None


def _withdrawal(new: Claim, old: Claim, likeness: float, lore: Lore) -> Bearing | None:
    covered = _share(new.words, old.words)
    if _is_rival_subject(new, old) and (covered < 0.75 or len(new.subject - old.words) == len(old.subject - new.words)):
        return None
    if (new.subject & new.names) - old.words:
        return None
    if new.personal and old.subject and old.subject.isdisjoint(new.words):
        return None  # what I gave up, another may still do
    if lore.attribute(old.attribute).asked:
        return _withdrawal_of_one_value(new, old, likeness)
    if not new.withdraws or (lore.attribute(new.attribute).asked and not (new.names and new.names <= old.words)):
        return None
    values = new.names | new.quantities
    if values and _share(values, old.words) < 0.5:
        return None
    if (covered > 0.6 and likeness >= RELATED) or (covered >= 0.33 and likeness >= CLOSE) or (values and covered == 1):
        return Bearing("withdraws", "it was withdrawn", sure=covered == 1 and len(new.words) > 1)
    return None


def _withdrawal_of_one_value(new: Claim, old: Claim, likeness: float) -> Bearing | None:
    """Tasks and tastes are many and alike, so the words must agree closely."""
    if new.attribute not in (None, old.attribute):
        return None
    covered, reason = _share(new.words, old.words), "it was withdrawn" if new.withdraws else "it was done"
    is_named = new.attribute and new.names and new.names | new.quantities <= old.words
    if new.withdraws and (covered == 1 or is_named):
        return Bearing("withdraws", reason, sure=True)
    shared = new.words & old.words
    is_close = max(covered, _share(old.words, new.words)) > 0.7 or (covered >= 0.5 and bool(shared & new.quantities))
    if (is_close and likeness >= CLOSE) or (len(shared) > 1 and covered > 0.6 and likeness >= ALIKE):
        return Bearing("withdraws", reason, sure=is_close)
    return None


def _is_same_attribute(new: Claim, old: Claim, lore: Lore) -> bool:
    is_listed = lore.attribute(new.attribute).asked or lore.attribute(old.attribute).asked
    return new.attribute == old.attribute or not is_listed


def _is_same_subject(new: Claim, old: Claim) -> bool:
    return new.subject == old.subject or (not new.personal and not old.personal and not (new.subject and old.subject))


def _is_other_subject(new: Claim, old: Claim) -> bool:
    """Each has a subject that the other does not mention in full, or one is the speaker's and the other is not."""
    if not new.subject or not old.subject:
        subject, other = (new.subject, old) if new.subject else (old.subject, new)
        return bool(subject) and not subject & other.words
    return bool(new.subject - old.words and old.subject - new.words)


def _is_rival_subject(new: Claim, old: Claim) -> bool:
    """Two of a kind, such as "the north gate" and "the south gate", or two accounts."""
    came, went = new.subject - old.words - new.quantities, old.subject - new.words - old.quantities
    if came & new.names and went & old.names:
        return True
    is_narrower = came and old.subject and old.subject < new.subject  # "the port" and "the admin port"
    is_wider = went and new.subject and new.subject < old.subject
    return bool(came and went and new.subject & old.subject) or bool((is_narrower or is_wider) and not new.changes)


def _has_one_slot(new: Claim, old: Claim) -> bool:
    """The two differ in a short value, and agree on what the value is for."""
    came, went = new.words - old.words, old.words - new.words
    is_bare = new.words - came == new.subject  # "the logo is blue" and "the logo is round" are both true
    return len(came) <= 2 and len(went) <= 2 and (not is_bare or _has_like_values(new, old))


def _has_like_values(new: Claim, old: Claim) -> bool:
    came, went = new.words - old.words, old.words - new.words
    return bool((came & new.quantities and went & old.quantities) or (came & new.names and went & old.names))


def _share(part: Words, whole: Words) -> float:
    return len(part & whole) / len(part) if part else 0


def common_words(new: Claim, old: Claim) -> float:
    return 2 * len(new.words & old.words) / (len(new.words) + len(old.words) or 1)
