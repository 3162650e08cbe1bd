"""Plays what was said and done, in order of time, into facts that each held for a while."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from graphmem.facts.claims import Claim, claim_of
from graphmem.facts.compare import RELATED, Bearing, bearing, common_words
from graphmem.facts.lists import without_item
from graphmem.facts.lore import Lore
from graphmem.facts.sense import Sense
from graphmem.facts.settings import Setting, makes_stale
from graphmem.model.fact import Change, ChangeKind, Room
from graphmem.record import opaque_id, utc

SHARED = "default"  # the project of whatever names none


@dataclass(frozen=True)
class Event:
    """A claim, a step that set a key, or a call that restores a fact."""

    id: str
    source: str  # the journal's record
    time: str
    recorded: str
    project: str
    session: str | None = None  # None for an explicit call
    claim: Claim | None = None
    setting: Setting | None = None
    target: str | None = None  # the fact that a call replaces or, with no claim, restores
    title: str | None = None  # of what the conversation is about
    room: Room | None = None


@dataclass
class Entry:
    """A fact, as the ledger keeps it."""

    id: str
    claim: Claim
    origin: Event
    room: Room
    topic: str
    said: str  # when, most recently
    repeats: list[Event] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    ended: Change | None = None
    successor: str | None = None
    doubts: list[str] = field(default_factory=list)  # older facts that it may replace

    def is_seen_from(self, project: str | None) -> bool:
        """A person's profile goes with them into every project."""
        return self.room == "user" or project in (None, *(event.project for event in (self.origin, *self.repeats)))


def verdict_id(new: Claim, old: Claim) -> str:
    return opaque_id("verdict", new.text, old.text)


class Ledger:
    def __init__(self, entries: dict[str, Entry], lore: Lore, sense: Sense, verdicts: dict[str, bool]) -> None:
        self.entries, self.lore, self.sense, self._verdicts = entries, lore, sense, verdicts

    def named(self, id: str) -> Entry | None:
        """A repeat's id leads to the fact that it was merged into."""
        merged = (entry for entry in self.entries.values() if any(repeat.id == id for repeat in entry.repeats))
        return self.entries.get(id) or next(merged, None)

    def end_of(self, entry: Entry) -> Change | None:
        """What ended a fact, or will when it expires."""
        if entry.ended or not (days := self.lore.attribute(entry.claim.attribute).expires_after_days):
            return entry.ended
        time, reason = datetime.fromisoformat(entry.said) + timedelta(days), f"it lasts {days:g} days"
        return Change(kind="expired", time=time, recorded=time, reason=reason, source=entry.origin.source)

    def holding(self, time: str) -> list[Entry]:
        return [
            entry
            for entry in self.entries.values()
            if entry.origin.time <= time and not ((end := self.end_of(entry)) and utc(end.time) <= time)
        ]

    def play(self, event: Event) -> None:
        target = self.named(event.target) if event.target else None
        if event.claim:
            self._hear(event, event.claim, target)
        elif event.setting:
            for entry in self._within_reach(event):
                if entry.room != "user" and makes_stale(event.setting, entry.claim, self.lore):
                    self._end(entry, event, "outdated", str(event.setting))
        elif target:
            target.ended, target.successor, target.said = None, None, event.time
            self._note(target, event, "restored", "the caller restored it")

    def _hear(self, event: Event, claim: Claim, target: Entry | None) -> None:
        if target:
            found = [(target, Bearing("withdraws" if claim.withdraws else "replaces", "the caller said so"))]
        else:
            found = self._bearings(event, claim)
        if repeated := next((old for old, how in found if how.effect == "repeats"), None):
            repeated.said = event.time
            repeated.repeats.append(event)
            self._note(repeated, event, "repeated", "it was said again")
            found = [(old, how) for old, how in found if how.effect == "replaces" and claim.changes]
        is_withdrawal = any(how.effect == "withdraws" for _, how in found) or (claim.withdraws and event.session)
        new = repeated or (None if is_withdrawal else self._add(event.id, claim, event))
        for old, how in found:
            if how.effect == "withdraws":
                self._withdraw(old, event, claim, how.reason)
            elif new and how.effect == "replaces":
                self._end(old, event, "replaced", how.reason, new)
            elif new and (verdict := self._verdicts.get(verdict_id(claim, old.claim))) is None:
                new.doubts.append(old.id)
            elif new and verdict:
                self._end(old, event, "replaced", "the model judged that it does", new)

    def _bearings(self, event: Event, claim: Claim) -> list[tuple[Entry, Bearing]]:
        """Every sure one, and of each other kind the nearest."""
        near = [
            (old, how)
            for likeness, old in self._nearest(event, claim)
            if (how := bearing(claim, old.claim, likeness, self.lore))
        ]
        chosen = [(old, how) for old, how in near if how.sure or how.effect == "repeats"]
        if not any(how.sure for _, how in chosen):
            decided = [(old, how) for old, how in near if how.effect in ("replaces", "withdraws")]
            decided = decided or self._gone_back_on(event, claim)
            chosen += (decided or [(old, how) for old, how in near if how.effect == "may replace"])[:1]
        return chosen

    def _gone_back_on(self, event: Event, claim: Claim) -> list[tuple[Entry, Bearing]]:
        """A change to a value that was once replaced ends whatever holds in its place."""
        if not claim.changes or claim.withdraws or claim.adds or len(claim.words) < 2:
            return []
        earlier = (entry for entry in self.entries.values() if claim.words <= entry.claim.words and entry.successor)
        successors = {entry.successor for entry in earlier}
        heirs = [entry for entry in self._within_reach(event) if entry.id in successors]
        how = Bearing("replaces", "it goes back to an earlier value")
        return [(heir, how) for heir in heirs if not claim.words <= heir.claim.words]

    def _nearest(self, event: Event, claim: Claim) -> list[tuple[float, Entry]]:
        others = [old for old in self._within_reach(event) if _may_share_a_subject(event, claim, old)]
        known = [old.claim.text for old in others if self.sense.understands(claim.language, old.claim.language)]
        cosines = dict(zip(known, self.sense.cosines(claim.text, known), strict=True))
        scored = [(cosines.get(old.claim.text) or common_words(claim, old.claim), old) for old in reversed(others)]
        near = [
            (likeness, old)
            for likeness, old in scored
            if likeness >= RELATED or claim.words & old.claim.words or old.claim.attribute == (claim.attribute or "")
        ]
        return sorted(near, key=lambda pair: -pair[0])

    def _within_reach(self, event: Event) -> list[Entry]:
        return [
            entry
            for entry in self.holding(event.time)
            if entry.room == "user"
            or SHARED in (event.project, entry.origin.project)
            or entry.origin.project == event.project
        ]

    def _withdraw(self, old: Entry, event: Event, claim: Claim, reason: str) -> None:
        """Of a list, the other items live on."""
        rest = None if event.target else without_item(old.claim, claim, self.lore.language(old.claim.language))
        if not rest:
            return self._end(old, event, "withdrawn", reason)
        remainder = claim_of(rest, old.claim.quote, old.claim.language, self.lore)
        origin = replace(old.origin, time=event.time, recorded=event.recorded)
        new = self._add(opaque_id(old.id, event.id), remainder, origin)
        new.repeats = list(old.repeats)
        return self._end(old, event, "replaced", "one of its items was withdrawn", new)

    def _add(self, id: str, claim: Claim, event: Event) -> Entry:
        attribute = self.lore.attribute(claim.attribute)
        room = event.room or attribute.room or ("user" if claim.personal else "project")
        topic = event.title or attribute.topic or self.sense.topic_of(claim.text, claim.language) or "other"
        entry = self.entries[id] = Entry(id, claim, event, room, topic, event.time)
        self._note(entry, event, "stated", "a person said it" if event.session else "the caller remembered it")
        return entry

    def _end(self, entry: Entry, event: Event, kind: ChangeKind, reason: str, successor: Entry | None = None) -> None:
        if not entry.ended:
            entry.ended, entry.successor = self._note(entry, event, kind, reason), successor.id if successor else None

    def _note(self, entry: Entry, event: Event, kind: ChangeKind, reason: str) -> Change:
        fields = {"time": event.time, "recorded": event.recorded, "words": event.claim.text if event.claim else None}
        change = Change.model_validate({"kind": kind, "reason": reason, "source": event.source, **fields})
        entry.changes.append(change)
        return change


def _may_share_a_subject(event: Event, claim: Claim, old: Entry) -> bool:
    """Two documents each have a budget, and the clauses of one message do not correct each other."""
    if event.source == old.origin.source and not claim.changes and not claim.withdraws:
        return False
    if event.title and old.origin.title:
        return event.title == old.origin.title
    return claim.withdraws or not (event.session and old.origin.session) or event.title == old.origin.title
