"""Can the failing command get to what was changed?"""

import re
from fnmatch import fnmatchcase

from graphmem.effects.words import plain
from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.hops import GUESS
from graphmem.trace.walk.scene import Scene


def lies_on_the_path(change: Change, scene: Scene) -> Evidence:
    if change.document.kind == "files":
        return Evidence(2.5, "it may have edited files that no step has shown")
    position = scene.position(change)
    if position is None:
        return _off_the_path(change, scene)
    if change.document.kind == "record":
        hops = scene.reach_to(position).cost[position.node] % GUESS
        return Evidence(max(4.125 - 0.125 * hops - 0.5 * position.doubt, 2.25), "the call depends on this record")
    if change.document.key in scene.sites.named and change.document.language.data:
        return Evidence(4, "the failing command reads its file")
    through = f", through {position.builder.product}" if position.builder else ""
    if not position.in_use:
        points = (2.75 if scene.is_blind else 2) - 0.25 * position.doubt
        text = f"its file is on the path{through}, but nothing seen uses that part"
        return Evidence(points, text, set_aside="in unused code")
    points = max(4 - 0.75 * position.doubt - 0.25 * bool(position.builder), 2)
    return Evidence(points, f"it {'may be' if position.doubt else 'is'} on the path{through}")


def _off_the_path(change: Change, scene: Scene) -> Evidence:
    is_run_by_itself = any(check.reach.starts_from(change.document) for check in scene.checks)
    if is_run_by_itself and change.document.key in scene.created:
        return Evidence(1, "it is a program of its own, which the path does not run", set_aside="out of reach")
    for title in change.titles[:5]:
        if len(title) > 3 and scene.reach.users.get(plain(title)):
            return Evidence(3 if scene.is_blind else 2, f"text on the path uses a `{title}`, which may be this one")
    if change.document.kind == "variable" and scene.reach.users.get(plain(change.document.name)):
        return Evidence(4, f"text on the path reads {change.document.name}")
    if change.document.kind == "record":
        return Evidence(1.5, "no result shows a link to this record, though there may be one", set_aside="out of reach")
    if change.document.kind in ("package", "variable", "table"):
        return Evidence(2, "this kind of change can affect any command")
    if change.document.language_name in scene.unseen_languages and not change.document.file_text.whole:
        return Evidence(3, "code on the path that was never shown may well use it")
    if scene.is_blind and any(check.reach.doubt(node) == 0 for check in scene.checks for node in change.nodes[:5]):
        return Evidence(2.5, "other commands use it, and part of this one's path was never shown")
    if scene.is_blind and change.document.kind == "file":
        return Evidence(2, "it may be on a part of the path that was never shown")
    return Evidence(1, "nothing on the path refers to it", set_aside="out of reach")


def lies_near_the_error(change: Change, scene: Scene) -> Evidence | None:
    """The code that raised or printed the error leads to it."""
    hops = min((scene.nearness[node] for node in change.nodes if node in scene.nearness), default=GUESS)
    return Evidence(1 / (1 + hops / 6), "the code that reports the error leads to it") if hops < GUESS else None


def feeds_the_failing_line(change: Change, scene: Scene) -> Evidence | None:
    """The line that failed computes with what was changed, directly or through a local variable."""
    position = scene.position(change)
    if position is None or position.builder or not position.in_use or not change.is_small:
        return None
    titles = set(map(plain, change.titles))
    for document, line in scene.feeding_lines:
        if position.node.block and titles.intersection(document.names_used(line)):
            return Evidence(1.25, f"{document.place(line)} computes with `{change.titles[0]}`, on the way to the error")
    return None


def left_a_reference_dangling(change: Change, scene: Scene) -> Evidence | None:
    """The path still uses a name or value that the change took away."""
    if not change.is_small or change.how == "deleted" or change.only_rewords or change.hunk.guessed:
        return None
    reach, own = scene.reach, change.document
    if own.kind == "record":
        gone = change.undefined | (change.lost - own.tokens)
    else:
        gone = {name for name in change.undefined if not reach.definitions.get(plain(name))}
    for name in sorted(name for name in gone if len(name) > 2):
        for node, line in reach.users.get(plain(name), ())[:2]:
            user = scene.documents[node.resource]
            if reach.doubt(node) == 0 and user.kind != "command" and not (user is own and own.kind == "record"):
                return Evidence(1.5, f"{user.place(line)} still has `{name}`")
    return None


def excludes_a_file_on_the_path(change: Change, scene: Scene) -> Evidence | None:
    """It added a pattern to an ignore file, and the pattern covers something that is needed."""
    if not change.document.language.excludes or not change.new_code:
        return None
    needed = [file.name for file in scene.reach.files() if not file.language.prose and file is not change.document]
    needed += re.findall(r"[\w.-]*[./][\w./-]+", scene.symptom.text)
    for pattern in (line.strip(" /") for line in change.new_code):
        for name in needed:
            if any(fnmatchcase(part, pattern) for part in (name, *name.split("/"))) or name.startswith(pattern + "/"):
                return Evidence(2, f"its pattern `{pattern}` covers {name}")
    return Evidence(-0.5, "its patterns cover nothing that is known to be needed")
