"""The evidence for and against a change. Each signal is one claim, and says in words why it holds.

The points are round numbers. Accuracy comes from understanding more kinds of step, not from fitting them.
"""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.output import squeeze
from graphmem.effects.words import plain, quoted, tokens, words
from graphmem.trace.changes import Change
from graphmem.trace.reach import GUESS, Node
from graphmem.trace.scene import Scene


class Evidence(NamedTuple):
    points: float
    text: str
    direct: bool = False  # it ties this very change to the error, as a place on the path does not
    set_aside: str = ""  # the reason in two or three words, if this alone takes a change off the list


def lies_on_the_path(change: Change, scene: Scene) -> Evidence:
    """The failing command gets to what was changed."""
    position = scene.position(change)
    if position is None:
        title = _title(change)
        if len(title) > 3 and scene.reach.users.get(plain(title)) and scene.is_blind:
            return Evidence(3, f"text on the path uses `{title}`, though not visibly this one")
        if change.document.kind in ("package", "variable", "ref", "table"):
            return Evidence(2, "this kind of change can affect any command")
        if scene.is_blind and change.document.kind == "file":
            return Evidence(2, "it may be on a part of the path that was never shown")
        return Evidence(1, "nothing on the path refers to it", set_aside="out of reach")
    if change.document.kind == "record":
        hops = scene.reach.cost[position.node] % GUESS if position.node in scene.reach.cost else 1
        return Evidence(max(4.25 - 0.25 * hops - 0.75 * position.doubt, 2), "the call depends on this record")
    through = f", through {position.builder.product}" if position.builder else ""
    if not position.in_use:
        points = 3 if scene.is_blind and not position.doubt else 2 - 0.25 * position.doubt
        return Evidence(
            points, f"its file is on the path{through}, but nothing seen uses that part", set_aside="in unused code"
        )
    return Evidence(
        max(4 - 0.75 * position.doubt, 2), f"it {'may be' if position.doubt else 'is'} on the path{through}"
    )


def lies_near_the_error(change: Change, scene: Scene) -> Evidence | None:
    """The code that raised or printed the error leads to it."""
    hops = min((scene.nearness[node] for node in change.nodes if node in scene.nearness), default=GUESS)
    if hops < GUESS:
        return Evidence(1 / (1 + hops / 4), "the code that reports the error leads to it")
    return None


def error_names_its_file(change: Change, scene: Scene) -> Evidence | None:
    for document in dict.fromkeys([change.document.key, *(document.key for document, _ in change.spots)]):
        if document in scene.named and not _is_outer(document, scene):
            name = scene.documents[document].name
            if change.how == "deleted" and scene.symptom.missing_tokens:
                return Evidence(6, f"took away {name}, which the error says is missing", direct=True)
            return Evidence(1.5, f"the error names {name}")
        if document in scene.named:
            return Evidence(0.5, f"{scene.documents[document].name} is in the error's stack")
    return None


def wrote_the_line_in_the_error(change: Change, scene: Scene) -> Evidence | None:
    """The error points at, or quotes, a line that this change wrote."""
    found = []
    for document, line in change.spots:
        places = [place for place in scene.pointed_at.get(document.key, ()) if line < len(document.sheet.lines)]
        is_last_author = (
            document.sheet.everything()[line].origins[-1:] == (change.state,) or change.in_effect_from > change.made_at
        )
        depth = min((place.depth for place in scene.pointed_at.get(document.key, ())), default=0)
        share = (0.25 if _is_outer(document.key, scene) else 1) * (
            1 if is_last_author or not change.hunk.added else 0.6
        )
        text = squeeze(document.lines[line])
        if exact := [place for place in places if place.line == line + 1 and change.hunk.added]:
            share *= 1 if min(place.depth for place in exact) == depth else 0.4
            found.append(Evidence(4 * share, f"wrote {document.place(line)}, which the error points at", share > 0.5))
        elif len(text) >= 12 and text in scene.symptom.quotes and change.hunk.added and document.key in scene.named:
            found.append(Evidence(3 * share, f"wrote {document.place(line)}, which the error quotes", share > 0.5))
        elif any(abs(place.line - line - 1) <= 3 and place.depth == depth for place in places):
            found.append(Evidence(1.5 * share, f"changed {document.place(line)}, beside the line in the error"))
    return max(found, default=None)


def removed_what_is_missing(change: Change, scene: Scene) -> Evidence | None:
    """The error says that something is not there, and this change took it away."""
    left = (
        {token for line in change.document.lines for token in tokens(line[:400])}
        if change.document.kind == "file"
        else set()
    )
    gone = {
        token
        for token in change.lost & scene.symptom.missing_tokens
        if _is_name(token) and (token not in left or token in change.defined_before) and scene.is_rare(token)
    }
    if change.how == "deleted":
        gone &= change.defined_before | {paths.stem(change.document.name)}
    if gone - _error_vocabulary(scene):
        return Evidence(5, f"removed {quoted(gone)}, which the error says is missing", direct=True)
    return None


def error_shows_what_it_changed(change: Change, scene: Scene) -> Evidence | None:
    """A name or value that this change brought or took away stands in the error."""
    if len(change.hunk.added) > 40 or change.how == "deleted":
        return None
    symptom = scene.symptom
    place_numbers = {str(place.line) for place in symptom.locations}
    shown = (symptom.new_tokens | set(tokens(symptom.question))) - place_numbers - _error_vocabulary(scene)
    expected = shown | set(tokens(symptom.passing_output)) - set(tokens(symptom.output.text))
    added, removed = (
        {token for token in side if _is_value(token) and scene.is_rare(token)}
        for side in (change.gained & shown, change.lost & expected)
    )
    if not added and not removed:
        return None
    strength = max(1 if _is_name(token) or len(token) > 2 else 0.5 for token in added | removed) + 0.5 * bool(
        added and removed
    )
    said = [f"{verb} {quoted(found)}" for verb, found in (("brought in", added), ("took away", removed)) if found]
    return Evidence(1.5 * strength, f"{' and '.join(said)}, which the symptom shows", direct=strength > 1)


def error_names_the_thing(change: Change, scene: Scene) -> Evidence | None:
    """A package, git ref, table or variable that the output names."""
    kind, name = change.document.kind, change.document.name.partition(":")[2] or change.document.name.lstrip("$")
    if kind not in ("package", "ref", "table", "variable") or len(name) < 2:
        return None
    inside = any(
        plain(part) == name
        for place in scene.symptom.locations
        if place.depth < 2
        for part in place.path.split("/")[-4:-1]
    )
    said = re.findall(r"[\w./-]+", "\n".join(scene.symptom.lines))
    if inside or any(plain(name) in (plain(word), plain(word.partition(".")[0])) for word in said):
        return Evidence(
            2 if kind == "table" else 5,
            f"the error {'arises inside' if inside else 'names'} {name}",
            direct=kind != "table",
        )
    return None


def left_the_shell_elsewhere(change: Change, scene: Scene) -> Evidence | None:
    """A path is not found, in a shell that an earlier `cd` left in another folder."""
    if change.document.kind != "directory":
        return None
    if (
        change.session == scene.symptom.session
        and change.hunk.added != ["folder = ."]
        and scene.symptom.missing_tokens
        and not scene.pointed_at
    ):
        return Evidence(8, "left the shell in another folder, and the error says that a path is not there", direct=True)
    return Evidence(-2, "the error is not about a path", set_aside="out of reach")


def changed_permissions(change: Change, scene: Scene) -> Evidence | None:
    if change.how != "attributes":
        return None
    if words("permission denied executable readable writable mode") & scene.symptom.words:
        return Evidence(
            3, "changed permissions, and the error is about those", direct=change.document.key in scene.named
        )
    return Evidence(-1.5, "changed no text")


def excludes_a_file_on_the_path(change: Change, scene: Scene) -> Evidence | None:
    """It added a pattern to an ignore file, and the pattern covers something that is needed."""
    if not change.document.language.excludes:
        return None
    needed = [
        scene.documents[node.resource]
        for node in scene.reach.cost
        if node.block == 0 and scene.reach.doubt(node) in (0, 1)
    ]
    wanted = [
        document.name
        for document in needed
        if document.kind == "file" and not document.language.prose and document is not change.document
    ]
    wanted += [
        target
        for _, document, line in scene.reach.lines()
        for form, target in document.mentions(line)
        if form == "path" and "/" in target
    ]
    wanted += re.findall(r"[\w.-]*[./][\w./-]+", scene.symptom.text)
    for pattern in (line.strip().strip("/") for line in change.hunk.added if line.strip()):
        for name in wanted:
            if any(fnmatchcase(part, pattern) for part in (name, *name.split("/"))) or name.startswith(pattern + "/"):
                return Evidence(2, f"its pattern `{pattern}` covers {name}")
    return Evidence(-1, "its patterns cover nothing that is known to be needed") if change.hunk.added else None


def shares_words_with_the_symptom(change: Change, scene: Scene) -> Evidence | None:
    """Rare words of the question or the error are in the change, or name the place where it lies."""
    symptom = scene.symptom
    if len(change.hunk.added) + len(change.hunk.removed) > 40:
        own = words(paths.stem(change.document.name))
    else:
        own = words(
            " ".join([*change.hunk.added, *change.hunk.removed, _title(change), paths.stem(change.document.name)])[
                :4000
            ]
        )
    common = words(" ".join(change.document.graph.rules.english.question_words)) | {
        word.lower() for word in _error_vocabulary(scene)
    }
    shared = own & (words(symptom.question) | symptom.words) - common
    if points := min(sum(map(scene.weight, shared)), 2) * 0.75:
        return Evidence(
            points,
            f"shares {quoted(sorted(shared, key=lambda word: (-scene.weight(word), word))[:3])} with the symptom",
        )
    return None


def changes_no_behaviour(change: Change, scene: Scene) -> Evidence | None:
    if any(document.key in scene.named for document in [change.document]) and (
        change.document.language.prose or change.how == "formatted"
    ):
        return None
    if change.document.language.prose and not ((position := scene.position(change)) and position.doubt == 0):
        return Evidence(-3, "it is prose", set_aside="only comments or prose")
    if change.is_idle:
        return Evidence(-3, "it touches only comments", set_aside="only comments or prose")
    if change.how == "formatted":
        return Evidence(-2.5, "a formatter made it", set_aside="only formatting")
    if _only_rewords(change):
        return Evidence(-1.5, "it only rewords a message")
    return None


def alters_what_was_there(change: Change, scene: Scene) -> Evidence | None:
    """What worked is broken more often by altering or removing than by adding."""
    if change.how == "created" and change.document.kind == "record":
        return Evidence(-1.5, "it only made the record")
    if change.how == "generated":
        return Evidence(-1.5, "it is generated from other files")
    return Evidence(0.5, "") if change.hunk.removed or change.is_guessed or change.document.kind != "file" else None


def only_carried_it(change: Change, scene: Scene) -> Evidence | None:
    """The credit goes to the step that wrote a line, not to a copy or a merge that brought it along."""
    if change.carries:
        return Evidence(-1, "it brought in lines that another step wrote")
    if change.restores:
        return Evidence(-2, "it put back what was there before", set_aside="undone")
    return None


def passed_after_it(change: Change, scene: Scene) -> Evidence | None:
    """A pass lowers suspicion and does not clear it: the check may not have got that far."""
    symptom = scene.symptom
    if symptom.last_pass is None or scene.in_effect_from(change) > symptom.last_pass.key:
        return None
    said = "passed" if symptom.pass_is_certain else "printed something else"
    return Evidence(
        -4 if symptom.pass_is_certain else -2.5,
        f"the check {said} after it, at {symptom.last_pass.id}",
        set_aside="seen by a later pass",
    )


def came_after_the_problem(change: Change, scene: Scene) -> Evidence | None:
    first = scene.symptom.first_seen
    if first and change.made_at > first.key:
        return Evidence(-4, f"the problem was there before it, at {first.id}", set_aside="later than the problem")
    return None


def was_undone(change: Change, scene: Scene) -> Evidence | None:
    return Evidence(-8, "a later step took it back", set_aside="undone") if change.undone else None


SIGNALS: list[Callable[[Change, Scene], Evidence | None]] = [
    lies_on_the_path,
    lies_near_the_error,
    error_names_its_file,
    wrote_the_line_in_the_error,
    removed_what_is_missing,
    error_shows_what_it_changed,
    error_names_the_thing,
    left_the_shell_elsewhere,
    changed_permissions,
    excludes_a_file_on_the_path,
    shares_words_with_the_symptom,
    changes_no_behaviour,
    alters_what_was_there,
    only_carried_it,
    passed_after_it,
    came_after_the_problem,
    was_undone,
]


def _title(change: Change) -> str:
    node: Node = change.nodes[0]
    document = change.spots[0][0] if change.spots and change.spots[0][0].key == node.resource else change.document
    return document.outline.blocks[node.block].title if document.key == node.resource else ""


def _is_outer(file: int, scene: Scene) -> bool:
    """The file is only a caller in the stack, and the stack goes on into another file that was changed."""
    depths = {key: min(place.depth for place in places) for key, places in scene.pointed_at.items()}
    changed = {change.document.key for change in scene.changes if not change.undone}
    return file in depths and any(depth < depths[file] for key, depth in depths.items() if key in changed)


def _only_rewords(change: Change) -> bool:
    """All that differs is inside strings of several words."""

    def without_messages(lines: list[str]) -> str:
        return re.sub(r"""(["'`])[^"'`]*[a-z]{2} [^"'`]*\1""", '""', "\n".join(line[:400] for line in lines))

    hunk = change.hunk
    return (
        bool(hunk.removed)
        and hunk.removed != hunk.added
        and without_messages(hunk.removed) == without_messages(hunk.added)
    )


def _error_vocabulary(scene: Scene) -> set[str]:
    english = scene.documents[next(iter(scene.documents))].graph.rules.english
    return {*english.question_words, *english.failure_words, *english.error_words}


def _is_name(token: str) -> bool:
    return len(token) > 2 and not token[0].isdigit() and token.isidentifier()


def _is_value(token: str) -> bool:
    return _is_name(token) or (token[0].isdigit() and len(token) > 1)
