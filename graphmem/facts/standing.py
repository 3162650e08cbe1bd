"""The facts that bear on a task, and what the retired ones make out of date."""

from datetime import UTC, datetime

from graphmem.facts.claims import straight, words_of
from graphmem.facts.ledger import Entry, Ledger
from graphmem.facts.lore import ENGLISH
from graphmem.facts.ranking import ranked
from graphmem.record import utc

_BEARS = 0.35  # an answer to a question may be a long shot, but nobody asked for these
_CONVENTIONS = 5  # of a project's newest facts, which any work in it may need


class Standing:
    def __init__(self, ledger: Ledger, *projects: str | None) -> None:
        """None stands for every project."""
        self._ledger = ledger
        seen = [entry for entry in ledger.entries.values() if any(map(entry.is_seen_from, projects))]
        holding = {entry.id for entry in ledger.holding(utc(datetime.now(UTC)))}
        self._holding = [entry for entry in seen if entry.id in holding]
        self._retired = [entry for entry in seen if entry.id not in holding]

    def bearing_on(self, task: str | None, is_in_project: bool) -> list[Entry]:
        """Those that match, best first, and the rules, which bear on any task. With no task, all, newest first."""
        ledger, newest = self._ledger, self._holding[::-1]
        rules, found = list(filter(self._is_rule, newest)), newest
        if task and newest:
            code = ledger.lore.language_of(task)
            language, topic = ledger.lore.language(code), ledger.sense.topic_of(task, code)
            asked = words_of(task, language)
            akin = [
                entry
                for entry in self._holding
                if entry.topic == topic or asked & (entry.claim.words | words_of(entry.claim.attribute or "", language))
            ]
            found = ranked(task, self._holding, ledger, _BEARS) + ranked(task, akin, ledger, _BEARS / 2)
            if found and found[0].room == "user":  # whoever is asked about a diet should hear of the allergy too
                profile = [entry for entry in self._holding if entry.room == "user"]
                found += ranked(found[0].claim.text, profile, ledger, _BEARS)
            found += [entry for entry in newest if is_in_project and entry.room == "project"][:_CONVENTIONS]
        return list({entry.id: entry for entry in found[:2] + rules + found}.values())

    def doubted(self) -> set[str]:
        """The ids of facts that a later one may have replaced."""
        return {old for entry in self._holding for old in entry.doubts}

    def stale_sessions(self) -> set[str | None]:
        """Those in which something was said that no longer holds."""
        return {event.session for entry in self._retired for event in (entry.origin, *entry.repeats)}

    def has_left(self, program: str, since: datetime) -> bool:
        """Whether someone has since said that the project moved away from this program."""
        lore = self._ledger.lore
        name = words_of(program, lore.language(ENGLISH))
        for entry in self._holding if name else []:
            claim, is_exclusive = entry.claim, lore.attribute(entry.claim.attribute).holds == "one"
            replaced = [old.claim for old in self._retired if old.successor == entry.id and is_exclusive]
            if datetime.fromisoformat(entry.origin.time) > since and (
                name <= claim.former or any(name <= old.words - claim.words for old in replaced)
            ):
                return True
        return False

    def _is_rule(self, entry: Entry) -> bool:
        language = self._ledger.lore.language(entry.claim.language)
        return bool(language.find(language.rules, straight(entry.claim.text)))
