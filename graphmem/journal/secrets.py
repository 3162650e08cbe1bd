"""One scope's redaction: its key, its current rules, and the fingerprints of the secrets that its sessions showed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from pathlib import Path

from graphmem import packs
from graphmem.journal import tombstones
from graphmem.journal.redaction import Redactor
from graphmem.journal.redaction.known import Fingerprint
from graphmem.journal.redaction.placeholders import BLANK, Key, unkeyed_placeholder
from graphmem.journal.redaction.rules import RuleSet
from graphmem.journal.rows import Rows
from graphmem.record import Record

_MOST_MISSED = 2  # secrets in one record that earlier rules are taken to have missed, short of all
_RECENT = 50  # fingerprints that apply to text of no session, such as a watched file


class Secrets:
    def __init__(self, rows: Rows, user_packs: Path | None) -> None:
        self._rows, self._packs = rows, user_packs
        self._loaded: tuple[object, Redactor] | None = None

    @cached_property
    def key(self) -> Key:
        [(seed,)] = self._rows.db.run("SELECT seed FROM secret_key")
        return Key(f"{seed} {self._rows.scope}")

    @property
    def redactor(self) -> Redactor:
        """The redactor for the packs as they are now. Raises `BadInput` for a bad one."""
        stamp = packs.stamped(self._packs)
        if not self._loaded or self._loaded[0] != stamp:
            self._loaded = stamp, Redactor(RuleSet(self._packs), self.key)
        return self._loaded[1]

    def redacted(self, record: Record) -> Record:
        """Return one record without its secrets, and store nothing."""
        session = record.get("session")
        return self.redactor(record, self._recent() if session is None else self._known([session])[session])

    def blanked(self, records: list[Record], session: str | None = None) -> list[Record]:
        """Return each record with one fixed word for every secret, or the record itself if it has none.

        The secrets are those that appending the records together would hide. `session` is of those that name none.
        """
        found, by_rules = defaultdict[str | None, set[Fingerprint]](set), self.redactor.blanked(records)
        sessions = [record.get("session", session) for record in records]
        for name, (_, fingerprints) in zip(sessions, by_rules, strict=True):
            found[name] |= fingerprints
        for name, fingerprints in self._known([name for name in found if name]).items():
            found[name] |= fingerprints
        blank = Redactor(self.redactor.rules, self.key, lambda _: BLANK).by_fingerprints
        results = (blank(text, found[name]) for name, (text, _) in zip(sessions, by_rules, strict=True))
        return [given if result == given else result for given, result in zip(records, results, strict=True)]

    def earlier_forms(self, record: Record) -> list[Record]:
        """Return the ways in which a record may once have been stored, since a tombstone has only a hash of that.

        Earlier rules may have found any of its secrets, and the placeholders may have had no key.
        """
        secrets: dict[str, str] = {}

        def noted(secret: str) -> str:
            secrets[self.key.placeholder(secret)] = secret
            return self.key.placeholder(secret)

        redacted = json.dumps(Redactor(self.redactor.rules, self.key, noted).by_rules(record)[0])
        forms = [record]
        for missed in (
            set(some) for count in range(_MOST_MISSED + 1) for some in combinations(list(secrets)[:8], count)
        ):
            for hide in (self.key.placeholder, unkeyed_placeholder):
                text = redacted
                for placeholder, secret in secrets.items():
                    text = text.replace(
                        placeholder, json.dumps(secret)[1:-1] if placeholder in missed else hide(secret)
                    )
                forms.append(json.loads(text))
        return forms

    def learn(self, found: Iterable[tuple[str | None, set[Fingerprint]]]) -> dict[str | None, set[Fingerprint]]:
        """Store the fingerprints that each session showed, and return all that each has. Call it in a transaction."""
        shown = defaultdict[str | None, set[Fingerprint]](set)
        for session, fingerprints in found:
            shown[session] |= fingerprints
        known = self._known([session for session in shown if session is not None])
        self._rows.db.run_many(
            "INSERT INTO fingerprints (scope, owner, digest, length) VALUES (?, ?, ?, ?)",
            [
                (self._rows.scope, tombstones.session_key(session), *fingerprint)
                for session in known
                for fingerprint in shown[session] - known[session]
            ],
        )
        return {name: new | (self._recent() if name is None else known[name]) for name, new in shown.items()}

    def _known(self, sessions: list[str]) -> dict[str, set[Fingerprint]]:
        query = "SELECT digest, length FROM fingerprints WHERE scope = ? AND owner = ?"
        return {
            session: set(
                map(Fingerprint._make, self._rows.db.run(query, self._rows.scope, tombstones.session_key(session)))
            )
            for session in sessions
        }

    def _recent(self) -> set[Fingerprint]:
        query = "SELECT digest, length FROM fingerprints WHERE scope = ? ORDER BY position DESC LIMIT ?"
        return set(map(Fingerprint._make, self._rows.db.run(query, self._rows.scope, _RECENT)))
