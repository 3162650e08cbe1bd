"""Changes that are not to a file's text: packages, refs, variables, the working directory, permissions."""

import re

from graphmem.effects.rules import first_match
from graphmem.effects.words import plain
from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.scene import Scene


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
