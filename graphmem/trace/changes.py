"""The changes that could be at fault, one for each hunk, each traced to where its lines stand at the symptom."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphmem.effects.rules import first_match
from graphmem.effects.words import tokens
from graphmem.graph.sheet import Hunk
from graphmem.trace.reach import Node
from graphmem.trace.upstream import Document

Spot = tuple[Document, int]  # a line of a file
_MOST_HUNKS = 40


@dataclass(eq=False)
class Change:
    state: int
    step: str | None  # None for a change that no recorded step made
    session: str | None
    made_at: int
    noticed_at: int
    document: Document
    hunk: Hunk
    how: str
    note: str
    in_effect_from: int = 0  # later than `made_at` if a copy or a merge brought it in
    spots: list[Spot] = field(default_factory=list)
    undone: bool = False
    carries: bool = False  # it only brought in lines that another step wrote
    restores: bool = False  # it put back what an earlier change took away

    @cached_property
    def gained(self) -> set[str]:
        return _surplus(self.hunk.added, self.hunk.removed)

    @cached_property
    def lost(self) -> set[str]:
        return _surplus(self.hunk.removed, self.hunk.added)

    @property
    def is_guessed(self) -> bool:
        """The hunk holds the script that made the change, since the change itself was never shown."""
        return (
            bool(self.note)
            and self.hunk.line is None
            and not self.hunk.removed
            and self.how != "restored"
            and not self.note.startswith(("copied", "moved"))
        )

    @cached_property
    def nodes(self) -> list[Node]:
        """The blocks that it lies in; failing that, its file."""
        telling = [(document, line) for document, line in self.spots if not _is_idle(document, document.lines[line])]
        found = [Node(document.key, document.outline.block_of[line]) for document, line in telling or self.spots]
        return list(dict.fromkeys(found)) or [Node(self.document.key)]

    @cached_property
    def defined_before(self) -> set[str]:
        """The names of the blocks that it removed."""
        language = self.document.language
        removed, added = (
            {match[1] for line in side if (match := first_match(language.defines, line[:400]))}
            for side in (self.hunk.removed, self.hunk.added)
        )
        return removed - added

    @property
    def is_idle(self) -> bool:
        """It touches only comments and blank lines."""
        lines = set(self.hunk.removed) ^ set(self.hunk.added)
        return bool(lines) and all(_is_idle(self.document, line) for line in lines)


def changes_from(rows: list[dict[str, Any]], documents: dict[int, Document], on_path: set[int]) -> list[Change]:
    """Rows of the `changes` query, in order of time."""
    undone, carried_at = set[int](), dict[int, int]()
    for row in rows:
        undone = (undone | set(row["undoes"])) - set(row["carries"])
        carried_at.update(dict.fromkeys(row["carries"], row["since"]))
    written: dict[int, list[Spot]] = defaultdict(list)
    for document in (
        documents[key]
        for key in sorted(on_path | {row["resource"] for row in rows}, key=lambda key: documents[key].name)
    ):
        for index, line in enumerate(document.sheet.everything()):
            for origin in line.origins:
                written[origin].append((document, index))
    last_deleted = {row["resource"]: row["key"] for row in rows if row["how"] == "deleted"}
    last_changed = {row["resource"]: row["key"] for row in rows}
    changes, taken_away = [], set()
    for row in rows:
        hunks = [Hunk(*hunk) for hunk in json.loads(row["hunks"])][:_MOST_HUNKS] or [Hunk(None, [], [])]
        for hunk in hunks:
            change = Change(
                row["key"],
                row["step"],
                row["session"],
                row["since"],
                row["noticed"],
                documents[row["resource"]],
                hunk,
                row["how"],
                row["note"] or "",
            )
            change.in_effect_from = max(change.made_at, carried_at.get(change.state, 0))
            change.spots = _spots(change, written[change.state], {line for other in hunks for line in other.added})
            if change.how == "deleted":
                change.undone = last_changed[row["resource"]] != change.state and bool(change.document.lines)
            else:
                change.undone = (not change.spots and last_deleted.get(row["resource"], 0) > change.state) or _is_gone(
                    change
                )
            change.undone |= change.state in undone
            change.carries = bool(row["carries"]) and (
                not change.spots
                or any(
                    set(row["carries"]) & set(document.sheet.everything()[line].origins)
                    for document, line in change.spots
                )
            )
            change.restores = (
                bool(row["undoes"])
                and change.how == "restored"
                or (row["resource"], *hunk.added, "←", *hunk.removed) in taken_away
            )
            taken_away.add((row["resource"], *hunk.removed, "←", *hunk.added))
            changes.append(change)
    return changes


def _spots(change: Change, authored: list[Spot], whole_edit: set[str]) -> list[Spot]:
    """The lines that still show the hunk, in its own file or in any that they were copied to."""
    document, hunk = change.document, change.hunk
    if change.is_guessed:
        named = {token for token in change.gained if len(token) > 2}
        return [(document, block.start) for block in document.outline.blocks if block.title in named]
    if not hunk.added:
        above = [index for index, line in enumerate(document.lines) if line == hunk.above and hunk.line]
        nearest = min(above, key=lambda index: abs(index + 2 - (hunk.line or 0)), default=None)
        return [] if nearest is None or change.how == "deleted" else [(document, nearest)]
    added = set(hunk.added)
    gained = {token for token in change.gained if token[0].isalnum()} or change.gained

    def shows(text: str) -> bool:
        if text in whole_edit:
            return text in added
        present = set(tokens(text))  # the line was altered since
        return bool(gained & present) if gained else bool(change.lost) and not change.lost <= present

    return [(other, index) for other, index in authored if shows(other.lines[index])]


def _is_gone(change: Change) -> bool:
    """Later edits took back all that it did."""
    document, hunk = change.document, change.hunk
    if change.is_guessed or not (hunk.added or hunk.removed):
        return False
    if hunk.added and change.spots:
        return False
    present = set(document.lines)
    is_back = bool(hunk.removed) and all(line in present for line in hunk.removed) and len(hunk.removed) > 0
    if not hunk.added:
        lines, span = document.lines, [hunk.above, *hunk.removed] if hunk.above else hunk.removed
        return is_back and any(lines[start : start + len(span)] == span for start in range(len(lines)))
    # Where only part of a file is known, a line may have been lost from the sheet and not from the file.
    return (
        is_back
        or (document.sheet.whole and not any(line in present for line in hunk.added if len(line.strip()) > 8))
        or (
            not document.sheet.whole
            and hunk.line is None
            and not present.intersection(hunk.added)
            and not any(line.strip() in text for line in hunk.added for text in present if line.strip())
        )
    )


def _is_idle(document: Document, line: str) -> bool:
    return not line.strip() or bool(first_match(document.language.comment, line[:400]))


def _surplus(lines: list[str], others: list[str]) -> set[str]:
    own, theirs = (Counter(token for line in side[:400] for token in tokens(line[:400])) for side in (lines, others))
    return set(own - theirs)
