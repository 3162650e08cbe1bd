"""The changes that could be at fault, one for each hunk, each traced to where its lines stand at the symptom."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphmem.effects import paths
from graphmem.effects.rules import first_match
from graphmem.effects.words import LONGEST_LINE, tokens
from graphmem.graph.sheet import Hunk
from graphmem.trace.reach import Node
from graphmem.trace.upstream import Document

Spot = tuple[Document, int]  # a line of a file
_MESSAGE = re.compile(
    r"""(["'`])(?!(?i:select|insert|update|delete|create) )[^"'`]*[A-Za-z]{2}[:,]? [^-"'`][^"'`]*\1"""
)
_SENTENCE = re.compile(r"\W*(?:[\w.-]+\W? ?[:=] ?|\w+_\w+ )?\W?[A-Z]?[a-z']+[,:]? (?:[A-Za-z']+[,.]? ){2}[A-Za-z]")
_MOST_HUNKS = 40
_MOST_LINES = 400


@dataclass(eq=False)
class Change:
    state: int
    step: str | None  # None for a change that no recorded step made
    session: str | None
    made_at: int
    document: Document
    hunk: Hunk
    how: str
    note: str
    in_effect_from: int  # later than `made_at` if a copy or a merge brought it in
    spots: list[Spot] = field(default_factory=list)
    undone: bool = False
    carries: bool = False  # it only brought in lines that another step wrote
    restores: bool = False  # it put back what an earlier change took away

    @cached_property
    def old_code(self) -> list[str]:
        return self._code(self.hunk.removed)

    @cached_property
    def new_code(self) -> list[str]:
        return self._code(self.hunk.added)

    @cached_property
    def gained(self) -> set[str]:
        """Words, numbers and marks that it added, outside comments."""
        return _surplus(self.new_code, self.old_code)

    @cached_property
    def lost(self) -> set[str]:
        return _surplus(self.old_code, self.new_code)

    @property
    def is_small(self) -> bool:
        return len(self.hunk.added) + len(self.hunk.removed) <= 40

    @property
    def is_idle(self) -> bool:
        """It touches only comments and blank lines."""
        return self.hunk.added != self.hunk.removed and self.old_code == self.new_code and not self.hunk.guessed

    @cached_property
    def nodes(self) -> list[Node]:
        """The blocks that it lies in; failing that, its file."""
        telling = [(document, line) for document, line in self.spots if document.code(document.lines[line])]
        found = [Node(document.key, document.outline.block_of[line]) for document, line in telling or self.spots]
        return list(dict.fromkeys(found)) or [Node(self.document.key)]

    @cached_property
    def titles(self) -> list[str]:
        """The names of the blocks that it lies in, or removed."""
        inside = (document.outline.blocks[document.outline.block_of[line]].title for document, line in self.spots)
        return list(filter(None, dict.fromkeys([*(inside if self.hunk.added else ()), *sorted(self.undefined)])))

    @cached_property
    def setting(self) -> str:
        """The key, constant or field, if all that it does is give one a new value."""
        if self.hunk.guessed:
            return self.titles[0] if len(self.titles) == 1 else ""
        if len(self.new_code) != 1 or len(self.old_code) > 1 or self.note or self.document.language.provides:
            return ""
        if self.document.kind == "record":
            return self.new_code[0].partition(" = ")[0]
        return min(self._defined(self.new_code), default="")

    @cached_property
    def habit(self) -> tuple[str, str]:
        """What it has in common with its repeats: a setting, or a way of changing one file or folder."""
        document = self.document
        if self.setting:
            return document.name, self.setting
        if self.how in ("created", "deleted") or self.note.startswith("copied"):
            return paths.parent(document.name) or document.name, "files"
        below = (
            document.sheet_lines[self.spots[-1][1] + 1 :][:1] if self.spots and self.spots[-1][0] is document else []
        )
        is_inserted = bool(below) and not any(origin > self.state for origin in below[0].origins[:1])
        return document.name, "edits" if self.hunk.removed else "insertions" if is_inserted else "additions"

    @cached_property
    def undefined(self) -> set[str]:
        """The names of the blocks that it removed."""
        drops = self.document.graph.rules.languages["any"].drops if self.document.language.provides else ()
        dropped = {match[1] for line in self.new_code if (match := first_match(drops, line))} - self.defined
        return (self._defined(self.old_code) - self._defined(self.new_code)) | dropped

    @cached_property
    def defined(self) -> set[str]:
        """The names of the blocks that it added."""
        return set() if self.document.language.provides else self._defined(self.new_code) - self._defined(self.old_code)

    @cached_property
    def only_rewords(self) -> bool:
        """All that differs is inside strings of several words, or on lines that only print."""
        old, new = (_MESSAGE.sub('""', "\n".join(side)) for side in (self.old_code, self.new_code))
        for tags in self.document.language.tags:
            old, new = (f"tags: {tags.findall(' '.join(side))}" for side in (self.old_code, self.new_code))
        logs, lines = self.document.graph.rules.languages["any"].logs, self.old_code + self.new_code
        is_prose = self.document.language.data and all(_SENTENCE.match(line) for line in self.new_code or self.old_code)
        return (
            self.old_code != self.new_code
            and not self.hunk.guessed
            and bool((old and old == new) or is_prose or all(first_match(logs, line) for line in lines))
        )

    def _defined(self, lines: list[str]) -> set[str]:
        return {match[1] for line in lines if (match := first_match(self.document.language.defines, line))}

    def _code(self, lines: list[str]) -> list[str]:
        return list(filter(None, map(self.document.code, lines[:_MOST_LINES])))


def changes_from(rows: list[dict[str, Any]], documents: dict[int, Document], on_path: set[int]) -> list[Change]:
    """From rows of the `changes` query, in order of time."""
    undone, carried_at = set[int](), dict[int, int]()
    for row in rows:
        undone = (undone | set(row["undoes"])) - set(row["carries"])
        carried_at.update(dict.fromkeys(row["carries"], row["since"]))
    authored = _lines_by_author([documents[key] for key in on_path | {row["resource"] for row in rows}])
    last_deleted = {row["resource"]: row["key"] for row in rows if row["how"] == "deleted"}
    changes, made = [], set()
    for row in rows:
        state, document = row["key"], documents[row["resource"]]
        hunks = [Hunk(*hunk) for hunk in json.loads(row["hunks"])][:_MOST_HUNKS] or [Hunk(None, [], [])]
        whole_edit = {line for hunk in hunks for line in hunk.added}
        for hunk in hunks:
            change = Change(
                state, row["step"], row["session"], row["since"], document, hunk, row["how"], row["note"] or "",
                in_effect_from=max(row["since"], carried_at.get(state, 0)),
            )  # fmt: skip
            change.spots = _spots(change, authored[state], whole_edit)
            deleted_since = not change.spots and last_deleted.get(document.key, 0) > state
            change.undone = state in undone or deleted_since or _is_gone(change)
            change.carries = _only_carries(change, set(row["carries"]))
            change.restores = (document.key, *hunk.added, None, *hunk.removed) in made or (
                change.how == "restored" and bool(row["undoes"])
            )
            if hunk.added or hunk.removed:
                made.add((document.key, *hunk.removed, None, *hunk.added))
            changes.append(change)
    return changes


def _lines_by_author(documents: list[Document]) -> dict[int, list[Spot]]:
    authored: dict[int, list[Spot]] = defaultdict(list)
    for document in sorted(documents, key=lambda document: document.name):
        for index, line in enumerate(document.sheet_lines):
            for origin in line.origins:
                authored[origin].append((document, index))
    return authored


def _spots(change: Change, authored: list[Spot], whole_edit: set[str]) -> list[Spot]:
    """The lines that still show the hunk, in its own file or in any that they were copied to."""
    document, hunk = change.document, change.hunk
    if hunk.guessed:
        said = " ".join(hunk.added)
        named = (
            block for block in document.outline.blocks[1:] if block.title in change.gained or f'"{block.title}"' in said
        )
        return [(document, block.start) for block in named if not block.children]
    if not hunk.added:
        above = [index for index, line in enumerate(document.lines) if line == hunk.above and hunk.line]
        nearest = min(above, key=lambda index: abs(index + 2 - (hunk.line or 0)), default=None)
        return [] if nearest is None or change.undefined else [(document, nearest)]
    added = set(hunk.added)
    gained = {token for token in change.gained if token[0].isalnum()} or change.gained

    def shows(text: str) -> bool:
        if text in whole_edit:
            return text in added
        present = set(tokens(text[:LONGEST_LINE]))  # the line was altered since
        if not hunk.removed and len(added) == 1:  # it was the whole line's author, unless another gave it a new value
            return len(gained - present) <= len(gained) // 3
        return bool(gained & present) if gained else not change.lost or not change.lost <= present

    return [(other, index) for other, index in authored if shows(other.lines[index])]


def _is_gone(change: Change) -> bool:
    """Later edits took back all that it did."""
    hunk, lines = change.hunk, change.document.lines
    if change.how == "deleted":
        return any(lines)
    if hunk.guessed or not (hunk.added or hunk.removed) or (hunk.added and change.spots):
        return False
    if not hunk.added:
        span = [hunk.above, *hunk.removed] if hunk.above else hunk.removed
        return any(hunk.removed) and any(lines[start : start + len(span)] == span for start in range(len(lines)))
    # A line can lose its author when a read shows it somewhere unexpected, so look for its text too.
    telling = [line.strip() for line in hunk.added if len(line.strip()) > 8]
    unowned = (line.text or "" for line in change.document.sheet_lines if not line.origins)
    return not any(added in text for text in unowned for added in telling[:5])


def _only_carries(change: Change, carried: set[int]) -> bool:
    origins = (document.sheet_lines[line].origins for document, line in change.spots)
    return bool(carried) and (not change.hunk.added or all(carried.intersection(found) for found in origins))


def _surplus(lines: list[str], others: list[str]) -> set[str]:
    own, theirs = (Counter(token for line in side for token in tokens(line)) for side in (lines, others))
    return set(own - theirs)
