"""Does the error point at the place that was changed?"""

import re

from graphmem.effects import paths
from graphmem.effects.code.parsing import parses
from graphmem.effects.output import squeeze
from graphmem.effects.words import LONGEST_LINE, quoted, tokens
from graphmem.trace.ranking.context import Context, Finding
from graphmem.trace.ranking.vocabulary import is_name
from graphmem.trace.walk.changes import SuspectChange
from graphmem.trace.walk.document import Document
from graphmem.trace.walk.hunks import Method

_DISTINCTIVE = 12  # characters; shorter lines are in every file
_BESIDE = 3  # lines
_MOST_QUOTES = 10  # of one hunk


def deleted_the_missing_file(change: SuspectChange, context: Context) -> Finding | None:
    document, missing = change.document, context.symptom.missing_tokens
    if change.hunk.method is not Method.DELETE or not missing:
        return None
    stem = paths.stem(document.name)  # `test` in `test/cart.py` is a folder, and no deleted `test.txt`
    is_named = stem in missing and re.search(rf"\b{re.escape(stem)}\b(?![/\\]\w)", context.symptom.text)
    if is_named or document.key in context.sites.named:
        return Finding(f"took away {document.name}, which the error says is missing")
    return None


def is_in_a_named_file(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change to a file that the error names. It counts less if the error lies in another block or file."""
    for document in dict.fromkeys([change.document, *(document for document, _ in change.hunk.spots[:20])]):
        if document.key in context.sites.named:
            blocks = [node for node in context.sites.blocks if node.resource == document.key]
            is_elsewhere = blocks and all(node.block and node not in blocks for node in change.hunk.nodes)
            is_only_noticed = context.symptom.is_assertion and document.key in context.sites.lines
            is_weak = context.is_only_a_caller(document) or is_elsewhere or is_only_noticed
            return Finding(f"the error names {document.name}", 0.3 if is_weak else 1)
    return None


def wrote_the_failing_line(change: SuspectChange, context: Context) -> Finding | None:
    """Report a line that the change wrote and the error points at. Outer frames, and failed repairs, count less."""
    if context.symptom.is_assertion or context.failing_code:
        passes = (context.symptom.last_pass, context.wider_pass)
        if any(passed and passed.key > change.in_effect_from for passed in passes):
            return None  # it only wrote a test, which then passed
    found = []
    for document, line in change.hunk.spots if change.hunk.added else ():
        places = context.sites.lines.get(document.key)
        if places and line < document.numbered and (depths := [at.depth for at in places if at.line == line + 1]):
            share = _share_of_blame(change, document, line, context)
            if change.made_at > context.symptom.first_pointed_at(document.name, line + 1):
                share *= 0.3
            if min(depths) > context.sites.deepest:
                share *= 0.6 if min(depths) == min(place.depth for place in places) else 0.3
            found.append(Finding(f"wrote {document.place(line)}, which the error points at", share))
    return max(found, key=lambda finding: finding.strength, default=None)


def wrote_a_quoted_line(change: SuspectChange, context: Context) -> Finding | None:
    """Report a line that the change wrote and the error quotes, where the error gives no number for it."""
    hunk, quotes, sites = change.hunk, context.symptom.quotes, context.sites
    if hunk.guessed:
        script = squeeze(" ".join(hunk.added)) if change.document.key in sites.named else ""
        is_quoted = script and any(len(quote) >= _DISTINCTIVE and quote in script for quote in quotes)
        return Finding("its script has a line that the error quotes") if is_quoted else None
    if not (hunk.added and quotes) or context.is_pointed_at(change):
        return None
    found = list[Finding]()
    for document, line in hunk.spots:
        text = squeeze(document.lines[line])
        if text in quotes and len(text) >= _DISTINCTIVE * (1 if document.key in sites.named else 2):
            share = _share_of_blame(change, document, line, context)
            if _is_quoted_as_context(change, document, line, context):
                share *= 0.2 if context.symptom.is_assertion else 0.5
            if sum(squeeze(other) == text for other in document.lines) > 1:
                share *= 0.5  # the error may mean another line that reads the same
            found.append(Finding(f"wrote {document.place(line)}, which the error quotes", share))
            if share == 1 or len(found) == _MOST_QUOTES:
                break
    return max(found, key=lambda finding: finding.strength, default=None)


def _is_quoted_as_context(change: SuspectChange, document: Document, line: int, context: Context) -> bool:
    """Return whether the line at fault is known to be another, or the line's neighbours are quoted too."""
    if any(document.is_known(place.line - 1) for place in context.sites.lines.get(document.key, ())):
        return True
    near = set(document.lines[max(line - _BESIDE, 0) : line + _BESIDE + 1]) - set(change.hunk.added)
    return sum(squeeze(other) in context.symptom.quotes for other in near if len(other.strip()) > _DISTINCTIVE) > 1


def is_beside_the_failing_line(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change just above the line in the error. A line below it had not run yet, unless it does not parse."""
    for document, line in change.hunk.spots if context.sites.lines and not context.symptom.is_assertion else ():
        if places := context.sites.lines.get(document.key) if line < document.numbered else None:
            innermost, below = min(place.depth for place in places), _BESIDE if context.symptom.is_about_syntax else 0
            if any(-below <= place.line - line - 1 <= _BESIDE and place.depth == innermost for place in places):
                share = _share_of_blame(change, document, line, context)
                return Finding(f"changed {document.place(line)}, at or beside the line in the error", share)
    return None


def _share_of_blame(change: SuspectChange, document: Document, line: int, context: Context) -> float:
    """Return less than 1 for an outer frame, a line altered since, or an edit of another part of the line."""
    hunk, share = change.hunk, 0.25 if context.is_only_a_caller(document) else 1
    is_last_author = document.authors_of(line)[-1:] == [change.state]
    if hunk.added and not is_last_author and change.in_effect_from == change.made_at:
        share *= 0.7
    missing = set(filter(is_name, tokens(document.lines[line][:LONGEST_LINE]))) & context.symptom.missing_tokens
    if hunk.removed and any(map(context.vocabulary.is_rare, missing)) and not missing & hunk.gained:
        share *= 0.5
    return share


def may_have_broken_the_syntax(change: SuspectChange, context: Context) -> Finding | None:
    """Report changed punctuation in a file whose syntax the error complains of, unless the file is known to parse."""
    document, hunk = change.document, change.hunk
    if not context.symptom.is_about_syntax or document.key not in context.sites.named or hunk.guessed:
        return None
    marks = {token for token in hunk.gained | hunk.lost if not token[0].isalnum()}
    if marks and not (document.source and parses(document.name, "\n".join(document.lines), context.rules)):
        return Finding(f"changed punctuation ({quoted(marks)}) in {document.name}, and the error is about syntax")
    return None


def altered_the_sought_text(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change that rewrote or split the text which a failed edit looked for."""
    sought, hunk, document = context.symptom.sought, change.hunk, change.document
    if not sought or not (context.graph.starts_from(document) or document.key in context.sites.named):
        return None
    took_a_line = any(line.strip() and line in sought and line not in document.lines for line in hunk.removed)
    below = sought[sought.index(hunk.above) + 1 :] if hunk.above.strip() and hunk.above in sought else []
    split_it = not hunk.removed and any(wanted != put for wanted, put in zip(below, hunk.added, strict=False))
    return Finding("altered the text that the failed edit looks for") if took_a_line or split_it else None
