"""Follow each recorded change to where its lines stand at the symptom, if they still do."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from graphmem.effects.observed import SESSION_PREFIX
from graphmem.effects.words import LONGEST_LINE, tokens
from graphmem.graph.lookups import StateRow
from graphmem.graph.stored_texts import unpacked_hunks
from graphmem.trace.walk.document import Document
from graphmem.trace.walk.hunks import Method, ParsedHunk, Spot
from graphmem.trace.walk.upstream import Upstream
from graphmem.world.file_text import Hunk

_MOST_HUNKS = 200  # of one state


@dataclass(frozen=True, eq=False)
class SuspectChange:
    """One hunk of one step, with what became of it up to the symptom."""

    hunk: ParsedHunk
    state: int
    step: str | None  # None for a change that no recorded step made
    session: str | None
    is_bundled: bool  # its step is a commit or an edit by hand, which was found in the folder
    note: str
    made_at: int
    in_effect_from: int  # later than `made_at` if a copy or a merge brought it in
    undone: bool = False
    restores: int | None = None  # when the change was made that this one takes back
    carries: bool = False  # it only brought in lines that another step wrote

    @property
    def document(self) -> Document:
        return self.hunk.document


def changes_from(rows: list[StateRow], upstream: Upstream, reached: Iterable[int]) -> list[SuspectChange]:
    """Return the changes of some states, in order of time. Their lines are also sought in the `reached` resources."""
    undone, carried_at = set[int](), dict[int, int]()
    for row in rows:
        undone = (undone | row.undoes) - row.carries
        carried_at.update(dict.fromkeys(row.carries, row.since))
    documents = [upstream[key] for key in {*reached, *(row.resource for row in rows)}]
    authored = _lines_by_author(documents, {row.key for row in rows})
    last_deleted = {row.resource: row.key for row in rows if row.how == "deleted"}
    began = {row.key: row.since for row in rows}
    changes, edits = [], dict[tuple[object, ...], int]()  # each edit so far, to know its inverse by
    for row in rows:
        in_effect_from = max(row.since, carried_at.get(row.key, 0))
        for hunk, is_gone in _hunks_of(row, upstream, authored[row.key]):
            is_deleted = not hunk.spots and last_deleted.get(row.resource, 0) > row.key
            restores = edits.get((row.resource, *hunk.added, None, *hunk.removed))
            if hunk.method is Method.RESTORE and row.undoes:
                restores = max(began.get(state, row.since) for state in row.undoes)
            if hunk.added or hunk.removed:
                edits[row.resource, *hunk.removed, None, *hunk.added] = row.since
            fate = row.key in undone or is_deleted or is_gone, restores, _only_carries(hunk, row.carries)
            author = row.step, row.session, (row.session or "").startswith(SESSION_PREFIX)
            changes.append(SuspectChange(hunk, row.key, *author, row.note, row.since, in_effect_from, *fate))
    return changes


def _hunks_of(row: StateRow, upstream: Upstream, authored: list[Spot]) -> list[tuple[ParsedHunk, bool]]:
    """Return a state's hunks, each with whether it is gone. They are cached for as long as their lines stay put."""
    document = upstream[row.resource]
    known: tuple[list[Spot], list[tuple[ParsedHunk, bool]]] | None = upstream.cache.hunks.get((document, row.key))
    if known and known[0] == authored:
        return known[1]
    stored = unpacked_hunks(row.hunks)[:_MOST_HUNKS] or [Hunk(None, [], [])]
    unplaced = [ParsedHunk(document, Method.of(row.how, row.note), *hunk) for hunk in stored]
    placed = [
        replace(hunk, spots=tuple(spots)) for hunk, spots in zip(unplaced, _spots(unplaced, authored), strict=True)
    ]
    hunks = [(hunk, _is_gone(hunk)) for hunk in placed]
    upstream.cache.hunks[document, row.key] = authored, hunks
    return hunks


def _lines_by_author(documents: list[Document], states: set[int]) -> dict[int, list[Spot]]:
    authored: dict[int, list[Spot]] = defaultdict(list)
    for document in sorted(documents, key=lambda document: document.name):
        for state in states.intersection(document.lines_by_author):
            authored[state] += [(document, line) for line in document.lines_by_author[state]]
    return authored


def _spots(hunks: list[ParsedHunk], authored: list[Spot]) -> list[list[Spot]]:
    """Share out the lines that a state wrote among its hunks."""
    writers = defaultdict(list)
    for index, hunk in enumerate(hunks):
        for text in set(hunk.added):
            writers[text].append(index)
    found = [_spots_without_lines(hunk) for hunk in hunks]
    with_lines = [index for index, hunk in enumerate(hunks) if hunk.added and not hunk.guessed]
    for document, line in authored if with_lines else ():
        text = document.lines[line]
        if text in writers:  # a line such as `}` is in many hunks
            owners = [min(writers[text], key=lambda index: _distance(hunks[index], line))]
        else:
            present = set(tokens(text[:LONGEST_LINE]))
            owners = [index for index in with_lines if _survives_in(hunks[index], present)]
        for index in owners:
            found[index].append((document, line))
    return found


def _distance(hunk: ParsedHunk, line: int) -> int:
    start = (hunk.line or 1) - 1
    return max(start - line, line - start - len(hunk.added) + 1, 0)


def _spots_without_lines(hunk: ParsedHunk) -> list[Spot]:
    """Return the keys that an unseen script names, or the line above a removal."""
    document = hunk.document
    if hunk.guessed:
        script = " ".join(hunk.added)
        leaves = (block for block in document.outline.blocks[1:] if not block.children)
        return [
            (document, block.start) for block in leaves if block.title in hunk.gained or f'"{block.title}"' in script
        ]
    if hunk.added or not hunk.line or hunk.undefined:
        return []
    above = document.indexes_of.get(hunk.above, [])
    return [(document, min(above, key=lambda index: abs(index + 2 - (hunk.line or 0))))] if above else []


def _survives_in(hunk: ParsedHunk, present: set[str]) -> bool:
    """Return whether a line that was altered since, given by its tokens, still shows the hunk."""
    gained = {token for token in hunk.gained if token[0].isalnum()} or hunk.gained
    if not hunk.removed and len(hunk.added) == 1:  # it wrote the whole line, unless another gave it a new value
        return len(gained - present) <= len(gained) // 3
    return bool(gained & present) if gained else not hunk.lost or not hunk.lost <= present


def _is_gone(hunk: ParsedHunk) -> bool:
    """Return whether later edits took back all that the hunk did."""
    document = hunk.document
    if hunk.method is Method.DELETE:
        return any(document.lines)
    if hunk.guessed or not (hunk.added or hunk.removed) or (hunk.added and hunk.spots):
        return False
    if not hunk.added:
        span = [hunk.above, *hunk.removed] if hunk.above else hunk.removed
        starts = document.indexes_of.get(span[0], ())
        return any(hunk.removed) and any(document.lines[start : start + len(span)] == span for start in starts)
    if hunk.method in (Method.COPY, Method.MOVE) and hunk.added == document.lines:
        return False  # copied lines keep their authors, however short they are
    # A line can lose its author when a read shows it somewhere unexpected, so look for its text too.
    distinctive = [line.strip() for line in hunk.added if len(line.strip()) > 8]
    return not any(added in document.unowned_text for added in distinctive[:5])


def _only_carries(hunk: ParsedHunk, carried: frozenset[int]) -> bool:
    origins = (document.authors_of(line) for document, line in hunk.spots)
    return bool(carried) and (not hunk.added or all(carried.intersection(found) for found in origins))
