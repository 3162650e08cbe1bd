"""Puts a suspect's case into words: the hunk, the lines that use it, and the chain from it to the symptom."""

import math
from collections.abc import Iterator
from itertools import pairwise

from graphmem.effects.words import plain, quoted, shorten
from graphmem.model import Diff, Link
from graphmem.trace.ranking.rank import Suspect
from graphmem.trace.walk.builders import Builder
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.document import Node
from graphmem.trace.walk.reach import Reach
from graphmem.trace.walk.scene import Scene

_MOST_LINES = 12
_MOST_USES = 3


def diff_of(change: Change, scene: Scene) -> Diff:
    """Of a long hunk, the part around the line that the error points at."""
    hunk, note = change.hunk, change.note or ("created" if change.how == "created" else "")
    if hunk.guessed:
        return Diff(resource=change.document.name, note=f"{note}: {shorten('; '.join(hunk.added), 300)}")
    if change.document.kind == "command":
        return Diff(resource=change.document.name, note=note)
    pointed = [document.lines[line] for document, line in change.spots if scene.sites.points_at(document, line)]
    focus = next((index for index, line in enumerate(hunk.added) if line in pointed), 0)
    start = max(min(focus - _MOST_LINES // 2, len(hunk.added) - _MOST_LINES), 0)
    if len(hunk.added) > _MOST_LINES or len(hunk.removed) > _MOST_LINES:
        note = f"{note}{', ' if note else ''}{len(hunk.removed)} lines out, {len(hunk.added)} in"
    return Diff(
        resource=change.document.name,
        line=hunk.line + start if hunk.line and change.document.kind == "file" and change.how != "deleted" else None,
        removed=tuple(line[:400] for line in hunk.removed[:_MOST_LINES]),
        added=tuple(line[:400] for line in hunk.added[start : start + _MOST_LINES]),
        note=note,
    )


def uses_of(change: Change, scene: Scene) -> tuple[str, ...]:
    """The lines on the path that use the block which changed, nearest to the error first."""
    position = scene.position(change)
    reach = scene.reach_to(position)
    node = position.node if position else change.nodes[0]
    document = scene.documents[node.resource]
    names = document.outline.blocks[node.block].names(document.language.data) | set(map(plain, change.undefined))
    callers = set(reach.map.into[node])
    users = {use for name in names for use in reach.users.get(name, ()) if use[0] in callers or change.undefined}

    def order(use: tuple[Node, int]) -> tuple[float, int, str, int]:
        user, line = use
        return scene.nearness.get(user, math.inf), reach.cost[user], scene.documents[user.resource].name, line

    places = [(scene.documents[user.resource], line) for user, line in sorted(users, key=order)]
    in_files = [(file, line) for file, line in places if file.kind == "file"][:_MOST_USES]
    return tuple(f"{file.place(line)}: {shorten(file.lines[line], 160)}" for file, line in in_files)


def chain_of(suspect: Suspect, scene: Scene, end: str) -> tuple[Link, ...]:
    """Each link's target is the next one's source, from the step to `end`."""
    change, step = suspect.change, suspect.step or ""
    if change is None or (suspect.told and (suspect.told[0].kind == "declared" or not scene.position(change))):
        return suspect.told
    links = [Link(source=step, target=change.document.name, kind="data", evidence=change.note or f"{change.how} it")]
    if position := scene.position(change):
        if (copy := scene.documents[position.node.resource]) is not change.document:
            links.append(
                Link(source=change.document.name, target=copy.name, kind="data", evidence="its lines were copied here")
            )
        links += _through(position.node, position.builder, scene)
    last_pass = scene.symptom.last_pass
    if last_pass and scene.in_effect_from(change) > last_pass.key:
        kind, evidence = "regression", f"was last well at {last_pass.id}, before the change took effect"
    elif position:
        kind, evidence = "dependency", "ran it" if links[-1].target.startswith("$ ") else "names it"
    else:
        kind, evidence = "dependency", "no recorded reference joins them"
    return (*links, Link(source=links[-1].target, target=end, kind=kind, evidence=evidence))


def _through(node: Node, builder: Builder | None, scene: Scene) -> Iterator[Link]:
    """Down the path to its command; and from a builder's command, on to whatever uses its product."""
    reach = builder.check.reach if builder else scene.reach
    path = reach.path_to(node, through=scene.sites.blocks(scene.documents))
    yield from links_along(path, reach)
    if builder:
        command, consumer = (scene.documents[end.resource] for end in (path[0], builder.consumer))
        evidence = f"`{shorten(command.lines[0], 60)}` writes {builder.product}"
        yield Link(source=command.name, target=consumer.name, kind="data", evidence=evidence)
        yield from _through(builder.consumer, builder.feeds, scene)


def links_along(path: list[Node], reach: Reach) -> Iterator[Link]:
    """From a path's end back to its start, one link for each hop that crosses into another resource."""
    for used, user in pairwise(reversed(path)):
        source, target = reach.documents[user.resource], reach.documents[used.resource]
        if source is target:
            continue
        hop = reach.map.out_of[user][used]
        if hop.kind == "member":
            evidence = f"{source.name} covers {target.name}"
        elif hop.kind == "copy":
            evidence = f"{source.name} is a copy of {target.name}"
        elif hop.line is None and target.kind == "record":
            evidence = f"{target.name} refers to {source.name}"
        elif hop.line is None:
            evidence = f"{source.name} sees {target.name} without importing it"
        elif hop.kind == "uses":
            evidence = f"{source.place(hop.line)} uses {quoted([target.outline.blocks[used.block].title])}"
        elif source.kind == "command":
            evidence = f"the command starts from {target.name}"
        else:
            evidence = f"{source.place(hop.line)} has `{shorten(source.lines[hop.line], 80)}`"
        yield Link(source=target.name, target=source.name, kind="dependency", evidence=evidence)
