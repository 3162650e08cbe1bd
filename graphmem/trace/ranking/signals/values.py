"""Do the symptom's names, numbers and words fit what was changed?"""

import math
from itertools import product

from graphmem.effects import paths
from graphmem.effects.words import numbers, quoted, tokens, words
from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.scene import Scene
from graphmem.trace.walk.vocabulary import is_name


def misses_what_it_removed(change: Change, scene: Scene) -> Evidence | None:
    """The error says that something is not there, and this change took it away."""
    if not (missing := scene.symptom.missing_tokens):
        return None
    gone = {name for name in change.undefined if set() < set(filter(is_name, tokens(name))) <= missing}
    if change.how == "deleted":
        gone |= {paths.stem(change.document.name)} & missing
    else:
        gone |= {token for token in change.lost & missing if is_name(token) and token not in change.document.tokens}
    if gone := set(filter(scene.vocabulary.is_rare, gone)) | (gone & change.undefined & scene.symptom.quoted_tokens):
        return Evidence(5, f"removed {quoted(gone)}, which the error says is missing", direct=True)
    return None


def shows_what_it_changed(change: Change, scene: Scene) -> Evidence | None:
    """A name or value that this change brought or took away stands in the error."""
    if not change.is_small or change.how == "deleted" or (change.how == "created" and change.document.is_code):
        return None
    symptom = scene.symptom
    if change.gained.isdisjoint(symptom.new_tokens) and change.lost.isdisjoint(symptom.expected_tokens):
        return None
    if change.hunk.guessed or (change.only_rewords and not symptom.compares_text):  # new wording is printed anyway
        return None
    field = set(tokens(change.setting)) if change.document.kind == "record" else set()
    swaps_a_value = bool(change.old_code) and len(change.gained | change.lost) <= 8

    def telling(found: set[str]) -> set[str]:
        """An ordinary word proves little, unless it is all that changed or the error sets it in quotes."""
        return {
            token
            for token in found
            if (is_name(token) or (token[0].isdigit() and len(token) > 1)) and scene.vocabulary.is_rare(token)
            if swaps_a_value or token in symptom.quoted_tokens or not (token.isalpha() and token[1:].islower())
        }

    added = telling(change.gained & symptom.new_tokens - field)
    expected = change.lost & symptom.expected_tokens
    removed = telling(expected - change.document.tokens if expected and not added else expected)
    if not added and not removed:
        return None
    strength = max(1 if len(token) > 2 else 0.5 for token in added | removed) + 0.5 * bool(added and removed)
    said = [f"{verb} {quoted(found)}" for verb, found in (("brought in", added), ("took away", removed)) if found]
    return Evidence(2 * strength, f"{' and '.join(said)}, which the symptom shows", direct=strength > 1)


def may_not_parse(change: Change, scene: Scene) -> Evidence | None:
    """The error is about a file's syntax, and this change added or removed punctuation there."""
    if not scene.symptom.is_about_syntax or change.document.key not in scene.sites.named or change.hunk.guessed:
        return None
    if marks := {token for token in change.gained | change.lost if not token[0].isalnum()}:
        return Evidence(1.25, f"it changed the punctuation ({quoted(marks)}) of a file that does not parse")
    return None


def fits_its_numbers(change: Change, scene: Scene) -> Evidence | None:
    """It changed one number: by the same factor as the result is off, or across a figure in the error."""
    if len(change.lost) != 1 or len(change.gained) != 1 or change.only_rewords:
        return None
    symptom = scene.symptom
    for old, new in product(numbers(*change.lost), numbers(*change.gained)):
        for right, wrong in symptom.numbers_that_moved:
            factors = (new / old, old / new) if old and new else ()
            if any(math.isclose(factor, wrong / right, rel_tol=0.002) for factor in factors):
                return Evidence(1.5, f"{old:g} → {new:g} is the factor between {right:g} and {wrong:g}")
        for figure in sorted(numbers(symptom.text)) if symptom.failed and change.document.kind == "record" else ():
            if min(old, new) < figure < max(old, new):
                return Evidence(0.75, f"{old:g} → {new:g} crosses the error's {figure:g}")
    return None


def asks_for_what_it_took(change: Change, scene: Scene) -> Evidence | None:
    """The failed call wants a value that this change gave to another record."""
    value = change.new_code[0].partition(" = ")[2] if change.setting and change.document.kind == "record" else ""
    is_asked_for = scene.symptom.failed and len(value) > 4 and value in scene.symptom.check.split()
    if is_asked_for and not scene.documents.record_called(value):
        return Evidence(3, f"gave {change.document.name} the value {quoted([value])}, which the call asks for")
    return None


def shares_its_words(change: Change, scene: Scene) -> Evidence | None:
    """Rare words of the question or the error are in the change, or name the place where it lies."""
    if change.document.kind == "command" or (change.only_rewords and not scene.symptom.compares_text):
        return None
    shared = (change.words & scene.symptom.words) | scene.words_in_name(change.document)
    weights = {word: scene.vocabulary.weight(word) for word in sorted(shared)}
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
