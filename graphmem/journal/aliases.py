"""Replaces the ids and names that would be a hash of a secret.

A step or a session that its host does not name is named by a hash of its text, so that a second import finds it. If the
text holds a secret, whoever sees that name could test guesses against it. Such a name gets an alias: a hash of the text
with its secrets blanked, numbered if that is taken. The journal notes each alias under a keyed hash of the name, so it
stays the same when the rules change. A name that is in use already is kept.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial

from graphmem.journal import tombstones
from graphmem.journal.erasure import LASTING_NOTE
from graphmem.journal.store import Journal
from graphmem.record import Record, opaque_id

_HASH_LENGTH = len(opaque_id())

InUse = Callable[[list[str]], Collection[str]]  # returns those of the names that the journal has


class Aliases:
    """One scope's aliases. Propose and keep them in one transaction."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._proposed = Counter[str]()  # for each blanked name, the next number to try

    def kept(self, names: Iterable[str]) -> dict[str, str]:
        """Return the aliases that these names have."""
        keys = {self._key("of", name): name for name in names}
        return {keys[key]: alias for key, alias in self._journal.imports(keys).items()}

    def proposed(self, blanked: dict[str, str], in_use: InUse) -> dict[str, str]:
        """Return new aliases for the names that need one. `blanked` has each name as it would be without secrets."""
        exposed = [name for name, safe in blanked.items() if name != safe]
        settled = {*self.kept(exposed), *in_use(exposed)} if exposed else set()
        aliases: dict[str, str] = {}
        for name in (name for name in exposed if name not in settled):
            safe = blanked[name]
            while self._journal.imports([self._key("taken", _numbered(safe, self._proposed[safe]))]):
                self._proposed[safe] += 1
            aliases[name] = _numbered(safe, self._proposed[safe])
            self._proposed[safe] += 1
        return aliases

    def keep(self, aliases: dict[str, str]) -> None:
        notes = {self._key("of", name): alias for name, alias in aliases.items()}
        self._journal.note_imports(notes | {self._key("taken", alias): "" for alias in aliases.values()})

    def _key(self, kind: str, name: str) -> str:
        return f"{LASTING_NOTE}{kind} {self._journal.secrets.key.fingerprint(name)}"


def safe_session_name(journal: Journal, opening: list[Record], name_of: Callable[[list[Record]], str]) -> str:
    """Return `name_of(opening)`, or its alias if those steps hold a secret."""
    return _safe(journal, opening, name_of, journal.sessions_among)


def safe_step_id(journal: Journal, step: Record, id_of: Callable[[Record], str]) -> str:
    """Return `id_of(step)`, or its alias if the step holds a secret."""
    return _safe(journal, [step], lambda steps: id_of(steps[0]), partial(steps_among, journal))


def steps_among(journal: Journal, ids: list[str]) -> set[str]:
    """Return the ids that a step has, or had until it was forgotten."""
    keys = {tombstones.step_key(id): id for id in ids}
    return {step["id"] for step in journal.steps(ids=ids)} | {keys[key] for key in journal.tombstoned(keys)}


def _safe(journal: Journal, steps: list[Record], name_of: Callable[[list[Record]], str], in_use: InUse) -> str:
    aliases, name = Aliases(journal), name_of(steps)
    if not (kept := aliases.kept([name])) and not in_use([name]):
        safe = name_of(journal.secrets.blanked(steps))
        if safe != name:
            with journal.transaction():
                aliases.keep(aliases.proposed({name: safe}, in_use))
            kept = aliases.kept([name])
    return kept.get(name, name)


def _numbered(name: str, number: int) -> str:
    return name[:-_HASH_LENGTH] + opaque_id(name, number) if number else name
