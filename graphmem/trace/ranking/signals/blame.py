"""Does the error point at the place that was changed?"""

from graphmem.effects import paths
from graphmem.effects.output import squeeze
from graphmem.effects.words import LONGEST_LINE, tokens, words
from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.document import Document
from graphmem.trace.walk.scene import Scene
from graphmem.trace.walk.vocabulary import is_name

_TELLING_QUOTE = 12  # characters; shorter lines are in every file
_BESIDE = 3  # lines


def names_its_file(change: Change, scene: Scene) -> Evidence | None:
    for document in [change.document, *(document for document, _ in change.spots[:20])]:
        if document.key in scene.sites.named:
            if change.how == "deleted" and scene.symptom.missing_tokens:
                return Evidence(6, f"took away {document.name}, which the error says is missing", direct=True)
            if _is_only_a_caller(document, scene):
                return Evidence(0.5, f"{document.name} is in the error's stack")
            blocks = [node for node in scene.sites.blocks(scene.documents) if node.resource == document.key]
            if blocks and all(node.block and node not in blocks for node in change.nodes) and not scene.is_blind:
                return Evidence(0.5, f"the error is elsewhere in {document.name}")
            return Evidence(1.5, f"the error names {document.name}")
    subject = words(paths.stem(change.document.name))
    for place in scene.symptom.locations[:20]:
        if subject and change.document.kind == "file" and words(paths.stem(place.path)) - {"test", "spec"} == subject:
            return Evidence(1, f"the error is in {place.path}, which is named after it")
    return None


def points_at_its_line(change: Change, scene: Scene) -> Evidence | None:
    """The error points at, or quotes, a line that this change wrote."""
    if change.hunk.guessed and change.document.key in scene.sites.named:
        script = squeeze(" ".join(change.hunk.added))
        if any(len(quote) >= _TELLING_QUOTE and quote in script for quote in scene.symptom.quotes):
            return Evidence(3, "its script has a line that the error quotes")
    quotes, pointed_at = scene.symptom.quotes, scene.sites.lines
    spots = (
        (file, line) for file, line in change.spots if file.key in pointed_at or squeeze(file.lines[line]) in quotes
    )
    return max(filter(None, (_blame(change, document, line, scene) for document, line in spots)), default=None)


def _blame(change: Change, document: Document, line: int, scene: Scene) -> Evidence | None:
    places = scene.sites.lines.get(document.key, []) if line < len(document.file_text.lines) else []
    innermost = min((place.depth for place in places), default=0)
    text, where = squeeze(document.lines[line]), document.place(line)
    is_telling = len(text) >= _TELLING_QUOTE * (1 if document.key in scene.sites.named else 2)

    if change.hunk.added and (depths := [place.depth for place in places if place.line == line + 1]):
        share = _share_of_blame(change, document, line, scene)
        if change.made_at > scene.symptom.first_pointed_at(document.name, line + 1):
            share *= 0.3  # only a failed repair
        if min(depths) > scene.sites.deepest:
            share *= 0.6 if min(depths) == innermost else 0.3
        return Evidence(4 * share, f"wrote {where}, which the error points at", direct=share == 1)
    if change.hunk.added and is_telling and text in scene.symptom.quotes:
        # A line is only quoted as context if the one at fault is known, or its neighbours are quoted too.
        is_context = any(
            document.lines[place.line - 1] for place in places if place.line <= len(document.file_text.lines)
        )
        near = [
            other
            for other in document.lines[max(line - _BESIDE, 0) : line + _BESIDE + 1]
            if other not in change.hunk.added
        ]
        is_context |= (
            sum(squeeze(other) in scene.symptom.quotes for other in near if len(other.strip()) > _TELLING_QUOTE) > 1
        )
        points = (2 if is_context else 3.5) * _share_of_blame(change, document, line, scene)
        return Evidence(points, f"wrote {where}, which the error quotes", direct=points > 3)
    if any(abs(place.line - line - 1) <= _BESIDE and place.depth == innermost for place in places):
        return Evidence(
            _share_of_blame(change, document, line, scene), f"changed {where}, beside the line in the error"
        )
    return None


def _share_of_blame(change: Change, document: Document, line: int, scene: Scene) -> float:
    """Less for an outer frame, for a line altered since, and for an edit of another part of the line."""
    share = 0.25 if _is_only_a_caller(document, scene) else 1
    is_last_author = document.file_text_lines[line].origins[-1:] == (change.state,)
    if change.hunk.added and not is_last_author and change.in_effect_from == change.made_at:
        share *= 0.7
    missing = set(filter(is_name, tokens(document.lines[line][:LONGEST_LINE]))) & scene.symptom.missing_tokens
    if change.hunk.removed and any(map(scene.vocabulary.is_rare, missing)) and not missing & change.gained:
        share *= 0.5
    return share


def _is_only_a_caller(document: Document, scene: Scene) -> bool:
    """The stack goes on from this file into another that was changed."""
    return min((place.depth for place in scene.sites.lines.get(document.key, ())), default=0) > scene.shallowest_change


def seeks_text_that_it_altered(change: Change, scene: Scene) -> Evidence | None:
    """An edit failed to find its text, because this change had rewritten or split it."""
    sought, hunk, document = scene.symptom.sought, change.hunk, change.document
    if not sought or not (scene.reach.starts_from(document) or document.key in scene.sites.named):
        return None
    took_a_line = any(line.strip() and line in sought and line not in document.lines for line in hunk.removed)
    below = sought[sought.index(hunk.above) + 1 :] if hunk.above.strip() and hunk.above in sought else []
    split_it = not hunk.removed and any(wanted != put for wanted, put in zip(below, hunk.added, strict=False))
    return Evidence(5, "altered the text that the edit looks for", direct=True) if took_a_line or split_it else None
