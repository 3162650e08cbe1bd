"""Reads a watched folder's snapshots as revisions, with the secrets that snapshots withhold put back."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from graphmem.effects.rules import Rules
from graphmem.journal import Journal
from graphmem.journal.redaction import PLACEHOLDER
from graphmem.proof.authorship import WatchedRevision, split_by_author
from graphmem.proof.weave import Files
from graphmem.record import Record, utc
from graphmem.workspace import looking
from graphmem.workspace.git import LINK, Blob, Commit, Content
from graphmem.workspace.keeping import bytes_of, is_text, text_of, why_left_out
from graphmem.workspace.revision import FileVersions
from graphmem.workspace.store import Store

_MOST_SNAPSHOTS = 5000  # before the symptom
_TURNS = 4  # how many snapshots later another step may claim a change


class WatchedPast(NamedTuple):
    """A folder from the start of watching up to a symptom."""

    revisions: list[WatchedRevision]
    start: Files
    """The first version of each file that has changed since, before the symptom or after it."""
    tracked: set[str]
    began: int
    """When the first snapshot was taken, in microseconds."""


def watched_past(journal: Journal, store: Store, rules: Rules, symptom: Record) -> WatchedPast | None:
    """Return None if the store no longer has the symptom's state."""
    with store.locked():
        commits = store.repository.commits() if store.notes.number else []
        seen = [
            place
            for place, (label, _) in enumerate(commits, 1)
            if label.number <= symptom["snapshot"]["state"] or label.step == symptom["id"]
        ]
        if not seen:
            return None
        head = {path: new for commit in commits for path, (_, new) in commit.files.items()}
        dropped = {path for label, files in commits if label.kind == "scope" for path in files if not files[path][1]}
        dropped -= {path for path, blob in head.items() if blob}
        first = max(seen[-1] - _MOST_SNAPSHOTS, 0)
        start: dict[str, Blob | None] = {}
        for label, files in commits[first:]:
            start |= {path: old for path, (old, _) in files.items() if label.kind != "scope" and path not in start}
        start = {path: head.get(path) for path in looking.unseen(store)} | start
        start = {path: blob for path, blob in start.items() if path not in dropped}
        past = [commit for commit in commits[first : seen[-1]] if commit.label.kind != "scope"]
        blobs = [*start.values(), *(blob for commit in past for pair in commit.files.values() for blob in pair)]
        contents = store.repository.read(blobs)

    records = {record["id"]: record for record in journal.steps(ids={label.step for label, _ in past if label.step})}
    restorer, revisions = _Restorer(store, start), list[WatchedRevision]()
    for place, commit in enumerate(past):
        pairs = commit.files.items()
        if read := {
            path: (old and contents[old], new and contents[new]) for path, (old, new) in pairs if path in start
        }:
            revisions += _revisions(commit, read, past[place + 1 : place + 1 + _TURNS], records, rules, symptom)
    for revision in revisions:  # only now, since a step's own words are compared with the redacted text
        for path, (old, new) in revision.files.items():
            revision.files[path] = restorer.restored(old), restorer.restored(new)
    first_versions = {path: restorer.restored(blob and contents[blob]) for path, blob in start.items()}
    tracked = {path for path, blob in head.items() if blob} | start.keys()
    return WatchedPast(revisions, first_versions, tracked, commits[first].label.number)


def is_inexact(content: Content | None) -> bool:
    """Tell whether a version lacks a part that the snapshots withheld and the folder no longer has."""
    return content is not None and bool(why_left_out(content) or re.search(PLACEHOLDER, text_of(content.data)))


def _revisions(
    commit: Commit,
    files: dict[str, FileVersions],
    following: list[Commit],
    records: dict[str, Record],
    rules: Rules,
    symptom: Record,
) -> Iterator[WatchedRevision]:
    label, time = commit.label, utc(commit.label.number)
    if record := records.get(label.step or ""):
        turns = takewhile(lambda later: files.keys().isdisjoint(later.files), following)
        others = [records[later.step or ""] for later, _ in turns if "tool" in records.get(later.step or "", ())]
        yield from split_by_author(record, files, time, rules, symptom, others)
    elif label.kind == "outside":
        after = f" after {label.follows}" if label.follows else ""
        yield WatchedRevision(files, None, time, description=f"a change made from outside{after}")
    else:
        yield WatchedRevision(files, None, time, description="a change by a step that was forgotten")


class _Restorer:
    """Puts back what snapshots withhold. It comes from the folder as it is now, and goes only into the copy."""

    def __init__(self, store: Store, paths: Iterable[str]) -> None:
        self._real: dict[bytes, bytes] = {}  # each present file's bytes, by what a snapshot keeps of them
        self._secrets: dict[str, set[str]] = {}  # by placeholder: short ones may share it
        for path in paths:
            file = store.folder / path
            if (kept := store.policy.keep(file)) and is_inexact(kept.content):
                with suppress(OSError):
                    real = bytes_of(str(file.readlink())) if kept.content.mode == LINK else file.read_bytes()
                    self._real[kept.content.data] = real
                    if not why_left_out(kept.content):
                        self._learn(text_of(kept.content.data), text_of(real))

    def restored(self, content: Content | None) -> Content | None:
        if content and content.data in self._real:
            return content._replace(data=self._real[content.data])
        if not (content and self._secrets and is_text(content.data)):
            return content
        known = {mark: min(values) for mark, values in self._secrets.items() if len(values) == 1}
        text = re.sub(PLACEHOLDER, lambda mark: known.get(mark[0], mark[0]), text_of(content.data))
        return content._replace(data=bytes_of(text))

    def _learn(self, redacted: str, real: str) -> None:
        """Redaction keeps lines in their places, so each secret is what its line has in the placeholder's."""
        for line, original in zip(redacted.split("\n"), real.split("\n"), strict=False):
            parts, at = re.split(f"({PLACEHOLDER})", line), 0
            for place in range(1, len(parts), 2):
                at += len(parts[place - 1])
                is_last = place == len(parts) - 2
                end = len(original) - len(parts[-1]) if is_last else original.find(parts[place + 1], at + 1)
                self._secrets.setdefault(parts[place], set()).add(original[at:end])
                at = end
