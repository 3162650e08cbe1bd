"""Is it the kind of change that breaks things?"""

import re
from itertools import takewhile

from graphmem.effects.rules import first_match, matches_whole
from graphmem.effects.words import shorten, tokens
from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.scene import Scene


def changes_no_behaviour(change: Change, scene: Scene) -> Evidence | None:
    is_named, position = change.document.key in scene.sites.named, scene.position(change)
    if any(scene.sites.points_at(document, line) for document, line in change.spots):
        return None
    if change.document.language.prose and not is_named:
        is_read = position is not None and position.doubt == 0
        return Evidence(-1 if is_read else -3, "it is prose", set_aside="only comments or prose")
    if change.is_idle:  # linters and type checkers do read comments
        return Evidence(-1.5 if is_named else -3, "it touches only comments", set_aside="only comments or prose")
    if change.only_rewraps and not is_named:
        return Evidence(-2.5, "it only breaks the lines differently", set_aside="only formatting")
    if change.how == "formatted":
        return Evidence(-2.5, "a formatter made it", set_aside="only formatting")
    may_not_parse = is_named and change.document.language.data
    if change.only_rewords and not may_not_parse and not scene.symptom.is_about(change.new_code):
        return Evidence(-1.25, "it only changes a message")
    if change.setting and matches_whole(scene.rules.english.labels, change.setting):
        return Evidence(-1, f"`{change.setting}` is usually only a label")
    return None


def alters_what_was_there(change: Change, scene: Scene) -> Evidence | None:
    """What worked is broken more often by taking something out than by only adding to it."""
    if change.how == "created" and change.document.kind == "record":
        return Evidence(-1, "it only made the record")
    copied = change.note.removeprefix("copied from ") if change.note.startswith("copied from ") else None
    if change.how == "generated" or (copied and any(builder.check.makes(copied) for builder in scene.builders)):
        return Evidence(-1.5, "it is generated from other files")
    only_adds = not change.lost and (change.gained or not change.old_code)
    is_plain_edit = change.document.kind == "file" and not change.note
    return None if only_adds and is_plain_edit else Evidence(0.5, "")


def changes_much_at_once(change: Change, scene: Scene) -> Evidence | None:
    """A copy, a restore or a script may have changed more than its author looked at."""
    is_spare = change.note.startswith(("copied", "moved")) and not change.document.is_named_somewhere
    is_wholesale = change.note and change.how == "edited" and not change.setting
    if is_wholesale and not is_spare and not change.carries and (scene.position(change) or scene.is_blind):
        return Evidence(0.75, "it replaced more than a line at once")
    return None


def switches_something_off(change: Change, scene: Scene) -> Evidence | None:
    """Of all that is done to records, taking one out of service is what others trip on."""
    if change.document.kind == "record" and change.how != "created" and not change.only_rewords:
        for line in change.new_code:
            telling = line if "true" in line else line.rpartition(" = ")[2]  # `paused = true`, or `state = paused`
            if found := first_match(scene.rules.english.switched_off, telling):
                return Evidence(1.25, f"it switches something off (`{found[0]}`)")
    return Evidence(1, "it deletes a file") if change.how == "deleted" and change.document.is_named_somewhere else None


def shifts_what_follows(change: Change, scene: Scene) -> Evidence | None:
    """It put a heading among other settings, or a member into the middle of a numbered list."""
    if change.old_code or not change.spots or change.how != "edited":
        return None
    document, last = change.spots[-1]
    following = document.code(next(iter(document.lines[last + 1 : last + 2]), ""))
    if not re.match(r"\s*\w", following) or change.state in document.file_text_lines[last + 1].origins:
        return None
    if any(first_match(document.language.sections, line) for line in change.new_code):
        return Evidence(1.5, f"its heading takes in `{shorten(following, 40)}`")
    header = document.lines[max(change.spots[0][1] - 12, 0) : change.spots[0][1]]
    opened = list(takewhile(lambda line: not re.match(r"[)}]", line), reversed(header)))
    is_bare_member = len(change.new_code) == 1 and len(tokens(change.new_code[0])) <= 3
    if is_bare_member and any(first_match(document.shared_rules.ordered, line) for line in opened):
        return Evidence(1, f"it moves `{shorten(following, 40)}` and what follows")
    return None


def only_carried_it(change: Change, scene: Scene) -> Evidence | None:
    """The credit goes to the step that wrote a line, not to a copy or a merge that brought it along."""
    if change.carries:
        return Evidence(-1.5, "it brought in lines that another step wrote")
    if change.restores:
        return Evidence(-1.5, "it put back what was there before", set_aside="undone")
    return None
