"""Follows each recorded change to where its lines stand at the symptom, if they still do."""

import json
from collections import defaultdict
from typing import Any

from graphmem.effects.words import LONGEST_LINE, tokens
from graphmem.trace.walk.change import Change, Spot
from graphmem.trace.walk.document import Document
from graphmem.world.file_text import Hunk

_MOST_HUNKS = 40


def changes_from(rows: list[dict[str, Any]], documents: dict[int, Document], on_path: set[int]) -> list[Change]:
    """From rows of the `changes` query, in order of time."""
    undone, carried_at = set[int](), dict[int, int]()
    for row in rows:
        undone = (undone | set(row["undoes"])) - set(row["carries"])
        carried_at.update(dict.fromkeys(row["carries"], row["since"]))
    authored = _lines_by_author([documents[key] for key in on_path | {row["resource"] for row in rows}])
    last_deleted = {row["resource"]: row["key"] for row in rows if row["how"] == "deleted"}
    changes, made = [], set()  # `made` has each edit so far, to know its inverse by
    for row in rows:
        state, document = row["key"], documents[row["resource"]]
        for change in _hunks_of(row, document, authored[state]):
            hunk = change.hunk
            change.step, change.in_effect_from = row["step"], max(row["since"], carried_at.get(state, 0))
            deleted_since = not change.spots and last_deleted.get(document.key, 0) > state
            change.undone = state in undone or deleted_since or change.is_gone
            change.restores = (document.key, *hunk.added, None, *hunk.removed) in made or (
                change.how == "restored" and bool(row["undoes"])
            )
            if hunk.added or hunk.removed:
                made.add((document.key, *hunk.removed, None, *hunk.added))
            changes.append(change)
    return changes


def _hunks_of(row: dict[str, Any], document: Document, authored: list[Spot]) -> list[Change]:
    """They stay with the document, with all that walks have worked out about them, while their lines stay put."""
    state = row["key"]
    if (known := document.changes.get(state)) and known[0] == authored:
        return known[1]
    hunks = [Hunk(*hunk) for hunk in json.loads(row["hunks"])][:_MOST_HUNKS] or [Hunk(None, [], [])]
    whole_edit = {line for hunk in hunks for line in hunk.added}
    origin = state, row["step"], row["session"], row["since"], document
    changes = [Change(*origin, hunk, row["how"], row["note"] or "", row["since"]) for hunk in hunks]
    for change in changes:
        change.spots = _spots(change, authored, whole_edit)
        change.is_gone, change.carries = _is_gone(change), _only_carries(change, set(row["carries"]))
    if not known:
        document.size += 5 * len(hunks) + len(row["hunks"]) // 100
    document.changes[state] = authored, changes
    return changes


def _lines_by_author(documents: list[Document]) -> dict[int, list[Spot]]:
    authored: dict[int, list[Spot]] = defaultdict(list)
    for document in sorted(documents, key=lambda document: document.name):
        for origin, index in document.authorship:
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
        above = document.numbers_of.get(hunk.above, []) if hunk.line else []
        nearest = min(above, key=lambda index: abs(index + 2 - (hunk.line or 0)), default=None)
        return [] if nearest is None or change.undefined else [(document, nearest)]
    added = set(hunk.added)

    def shows(text: str) -> bool:
        if text in whole_edit:
            return text in added
        gained = change.gained_words or change.gained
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
        starts = change.document.numbers_of.get(span[0], ())
        return any(hunk.removed) and any(lines[start : start + len(span)] == span for start in starts)
    # A line can lose its author when a read shows it somewhere unexpected, so look for its text too.
    telling = [line.strip() for line in hunk.added if len(line.strip()) > 8]
    return not any(added in change.document.unowned_text for added in telling[:5])


def _only_carries(change: Change, carried: set[int]) -> bool:
    origins = (document.file_text_lines[line].origins for document, line in change.spots)
    return bool(carried) and (not change.hunk.added or all(carried.intersection(found) for found in origins))
