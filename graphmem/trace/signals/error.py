"""Does what the symptom printed point at the change?"""

import math
import re
from itertools import product

from graphmem.effects import paths
from graphmem.effects.output import squeeze
from graphmem.effects.rules import first_match
from graphmem.effects.words import LONGEST_LINE, numbers, plain, quoted, tokens, words
from graphmem.trace.changes import Change
from graphmem.trace.scene import Scene
from graphmem.trace.signals.evidence import Evidence
from graphmem.trace.upstream import Document

_TELLING_QUOTE = 12  # characters; shorter lines are in every file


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
    found = []
    for document, line in change.spots:
        places = scene.sites.lines.get(document.key, []) if line < len(document.sheet.lines) else []
        deepest = min((place.depth for place in places), default=0)
        share = _share_of_blame(change, document, line, scene)
        text, where = squeeze(document.lines[line]), document.place(line)
        is_quoted = len(text) >= _TELLING_QUOTE and text in scene.symptom.quotes and bool(change.hunk.added)
        if exact := [place.depth for place in places if place.line == line + 1 and change.hunk.added]:
            share *= 0.3 if change.made_at > scene.symptom.first_pointed_at(document.name, line + 1) else 1
            share *= 1 if min(exact) <= scene.sites.deepest else 0.6 if min(exact) == deepest else 0.3
            found.append(Evidence(4 * share, f"wrote {where}, which the error points at", share == 1))
        elif is_quoted and (document.key in scene.sites.named or len(text) >= 2 * _TELLING_QUOTE):
            # Test runners and compilers also quote the lines around the one at fault.
            points = (
                2
                if any(document.lines[place.line - 1] for place in places if place.line <= len(document.sheet.lines))
                else 3.5
            )
            found.append(Evidence(points * share, f"wrote {where}, which the error quotes", points * share > 3))
        elif any(abs(place.line - line - 1) <= 3 and place.depth == deepest for place in places):
            found.append(Evidence(share, f"changed {where}, beside the line in the error"))
    if change.hunk.guessed and change.document.key in scene.sites.named:
        script = squeeze(" ".join(change.hunk.added))
        if any(len(quote) >= _TELLING_QUOTE and quote in script for quote in scene.symptom.quotes):
            found.append(Evidence(3, "its script has a line that the error quotes"))
    return max(found, default=None)


def _share_of_blame(change: Change, document: Document, line: int, scene: Scene) -> float:
    """Less for an outer frame, for a line altered since, and for an edit of another part of the line."""
    origins = document.sheet_lines[line].origins
    is_last_author = origins[-1:] == (change.state,) or change.in_effect_from > change.made_at or not change.hunk.added
    missing = {
        token for token in tokens(document.lines[line][:LONGEST_LINE]) if _is_name(token)
    } & scene.symptom.missing_tokens
    beside_the_point = (
        change.hunk.removed and any(map(scene.vocabulary.is_rare, missing)) and not missing & change.gained
    )
    return (
        (0.25 if _is_only_a_caller(document, scene) else 1)
        * (1 if is_last_author else 0.7)
        * (0.5 if beside_the_point else 1)
    )


def _is_only_a_caller(document: Document, scene: Scene) -> bool:
    """The stack goes on from this file into another that was changed."""
    return min((place.depth for place in scene.sites.lines.get(document.key, ())), default=0) > scene.shallowest_change


def misses_what_it_removed(change: Change, scene: Scene) -> Evidence | None:
    """The error says that something is not there, and this change took it away."""
    missing = scene.symptom.missing_tokens
    gone = {name for name in change.undefined if set(filter(_is_name, tokens(name))) <= missing and len(name) > 2}
    if change.how == "deleted":
        gone |= {paths.stem(change.document.name)} & missing
    else:
        gone |= {token for token in change.lost & missing if _is_name(token) and token not in change.document.tokens}
    if gone := set(filter(scene.vocabulary.is_rare, gone)) | (gone & change.undefined & scene.symptom.quoted_tokens):
        return Evidence(5, f"removed {quoted(gone)}, which the error says is missing", direct=True)
    return None


def shows_what_it_changed(change: Change, scene: Scene) -> Evidence | None:
    """A name or value that this change brought or took away stands in the error."""
    if not change.is_small or change.how == "deleted" or (change.how == "created" and change.document.is_code):
        return None
    symptom = scene.symptom
    if change.only_rewords and not symptom.compares_text:  # of course the new wording is printed
        return None
    field = set(tokens(change.setting)) if change.document.kind == "record" else set()
    swaps_a_value = bool(change.old_code) and len(change.gained | change.lost) <= 8

    def telling(found: set[str]) -> set[str]:
        """An ordinary word proves little, unless it is all that changed or the error sets it in quotes."""
        return {
            token
            for token in found
            if (_is_name(token) or _is_number(token)) and scene.vocabulary.is_rare(token)
            if swaps_a_value or token in symptom.quoted_tokens or not (token.isalpha() and token[1:].islower())
        }

    added = telling(change.gained & symptom.new_tokens - field)
    expected = (
        symptom.new_tokens
        if symptom.failed
        else symptom.lost_tokens | set(tokens(symptom.question)) - set(tokens(symptom.output.text))
    )
    removed = telling((change.lost if added else change.lost - change.document.tokens) & expected)
    if not added and not removed:
        return None
    strength = max(1 if len(token) > 2 else 0.5 for token in added | removed) + 0.5 * bool(added and removed)
    said = [f"{verb} {quoted(found)}" for verb, found in (("brought in", added), ("took away", removed)) if found]
    return Evidence(2 * strength, f"{' and '.join(said)}, which the symptom shows", direct=strength > 1)


def fits_its_numbers(change: Change, scene: Scene) -> Evidence | None:
    """It changed one number: by the same factor as the result is off, or across a figure in the error."""
    if len(change.lost) != 1 or len(change.gained) != 1 or change.only_rewords:
        return None
    symptom = scene.symptom
    for old, new in product(numbers(*change.lost), numbers(*change.gained)):
        for right, wrong in symptom.numbers_that_moved:
            if (
                any(math.isclose(a * wrong, b * right, rel_tol=0.002) for a, b in ((old, new), (new, old)))
                and old
                and new
            ):
                return Evidence(1.5, f"{old:g} → {new:g} is the factor between {right:g} and {wrong:g}")
        for figure in sorted(numbers(symptom.text)) if symptom.failed and change.document.kind == "record" else ():
            if min(old, new) < figure < max(old, new):
                return Evidence(0.75, f"{old:g} → {new:g} crosses the error's {figure:g}")
    return None


def asks_for_what_it_took(change: Change, scene: Scene) -> Evidence | None:
    """The failed call wants a value that this change gave to another record."""
    value = change.new_code[0].partition(" = ")[2] if change.setting and change.document.kind == "record" else ""
    is_record = any(document.name == value for document in scene.documents.values())
    if scene.symptom.failed and len(value) > 4 and value in scene.symptom.check.split() and not is_record:
        return Evidence(3, f"gave {change.document.name} the value {quoted([value])}, which the call asks for")
    return None


def seeks_text_that_it_altered(change: Change, scene: Scene) -> Evidence | None:
    """An edit failed to find its text, because this change had rewritten or split it."""
    sought, hunk = scene.symptom.sought, change.hunk
    if not sought or (
        change.document.key not in {start.resource for start in scene.reach.starts} | scene.sites.named
        and not scene.reach.starts_from(change.document)
    ):
        return None
    took_a_line = any(line.strip() and line in sought and line not in change.document.lines for line in hunk.removed)
    below = sought[sought.index(hunk.above) + 1 :] if hunk.above.strip() and hunk.above in sought else []
    if took_a_line or (
        below and hunk.added and below[: len(hunk.added)] != hunk.added[: len(below)] and not hunk.removed
    ):
        return Evidence(5, "altered the text that the edit looks for", direct=True)
    return None


def names_the_thing(change: Change, scene: Scene) -> Evidence | None:
    """A package, git ref, table or variable that the output names."""
    kind, shown = change.document.kind, change.document.name.partition(":")[2] or change.document.name
    name = plain(shown)
    if kind not in ("package", "ref", "table", "variable") or len(name) < 2:
        return None
    folders = {
        plain(part) for place in scene.symptom.locations if place.depth < 2 for part in place.path.split("/")[-4:-1]
    }
    if kind == "package" and name in folders:
        return Evidence(4, f"the error arises inside {shown}", direct=True)
    said = re.findall(r"[\w./-]+", "\n".join(scene.symptom.lines))
    if any(name in (plain(word), plain(word.partition(".")[0])) for word in said):
        return Evidence(2 if kind == "table" else 5, f"the error names {shown}", direct=kind != "table")
    return None


def cannot_find_a_path(change: Change, scene: Scene) -> Evidence | None:
    """A path is not found, in a shell that an earlier `cd` left in another folder."""
    if change.document.kind != "directory":
        return None
    is_elsewhere = change.session == scene.symptom.session and change.hunk.added != ["folder = ."]
    if is_elsewhere and first_match(scene.rules.outcomes.missing_path, scene.symptom.text) and not scene.sites.lines:
        return Evidence(7, "left the shell in another folder, and the error says that a path is not there", direct=True)
    return Evidence(-2, "the error is not about a path", set_aside="out of reach")


def is_about_permissions(change: Change, scene: Scene) -> Evidence | None:
    if change.how != "attributes" and "moved from" not in change.note:
        return None
    if first_match(scene.rules.outcomes.permissions, scene.symptom.text):
        is_named = change.document.key in scene.sites.named
        return Evidence(
            4 if is_named else 2.5, "set the file's permissions, and the error is about those", direct=is_named
        )
    return Evidence(-1, "it changed no text") if change.how == "attributes" else None


def shares_its_words(change: Change, scene: Scene) -> Evidence | None:
    """Rare words of the question or the error are in the change, or name the place where it lies."""
    if change.document.kind == "command" or (change.only_rewords and not scene.symptom.compares_text):
        return None
    name_tells = change.document.kind != "record" and change.document.key not in scene.sites.named
    file_name = words(paths.stem(change.document.name)) - words(scene.symptom.check) if name_tells else set()
    altered = (
        sorted(change.gained | change.lost)
        if change.old_code and not change.setting
        else change.new_code + change.old_code
    )
    own = [*change.titles[:5], *file_name, *(altered if change.is_small else ())]
    weights = {word: scene.vocabulary.weight(word) for word in words(" ".join(own)) & scene.symptom.words}
    if points := 0.75 * min(sum(weights.values()), 2):
        shared = scene.symptom.as_written(word for word, weight in weights.items() if weight)
        return Evidence(points, f"shares {quoted(shared)} with the symptom")
    return None


def is_tied_to_it_by_a_note(change: Change, scene: Scene) -> Evidence | None:
    """Records have no code to follow, but a policy may speak of both the field and the symptom."""
    if change.document.kind != "record" or change.how == "created":
        return None
    field = {word for word in words(" ".join(change.new_code)) if scene.vocabulary.weight(word)}
    asked = {word for word in scene.symptom.words - field if scene.vocabulary.weight(word) > 0.3}
    for note in scene.notes:
        for sentence in (part for line in note.lines for part in line.split(". ") if part.count(" ") > 5):
            if note is not change.document and words(sentence) & field and words(sentence) & asked:
                return Evidence(1, f'"{sentence.partition(" = ")[2] or sentence}" speaks of both')
    return None


def _is_name(token: str) -> bool:
    return len(token) > 2 and token.isidentifier()


def _is_number(token: str) -> bool:
    return token[0].isdigit() and len(token) > 1
