"""Sessions as rows of marks, one for each step."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import drawsvg as draw

from graphmem.effects.steps import read_steps
from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.model.step import Event, EventKind, Step, Timeline
from graphmem.views.canvas import WIDTH, Picture, box, code, words
from graphmem.views.text import day, fit

_MOST_STEPS = 1000
MOST_SESSIONS = 12  # in the picture; earlier ones are folded under it
_LEFT, _PITCH = 126, 15
_PER_ROW = (WIDTH - _LEFT) // _PITCH
# Each kind has a shape as well as a colour. The paths start at a mark's centre.
_SHAPES: dict[EventKind, str] = {
    "changed": "m-4.5,-4.5h9v9h-9z",
    "passed": "m-4.5,0a4.5,4.5 0 1 0 9,0a4.5,4.5 0 1 0 -9,0",
    "failed": "m0,-2l3.5,-3.5l2,2l-3.5,3.5l3.5,3.5l-2,2l-3.5,-3.5l-3.5,3.5l-2,-2l3.5,-3.5l-3.5,-3.5l2,-2z",
    "fixed": "m0,-6.5l6.5,6.5l-6.5,6.5l-6.5,-6.5z",
    "asked": "m-3,-4.5l7,4.5l-7,4.5z",
    "other": "m-1.5,0a1.5,1.5 0 1 0 3,0a1.5,1.5 0 1 0 -3,0",
}


def timeline_of(graph: Graph, session: str | None, project: str | None) -> Timeline:
    rows = graph.database.ask("timeline", session=session or "", project=project or "", most=_MOST_STEPS + 1)
    if session is not None and not rows:
        raise NotFound(f"no session is named {session!r}")
    steps = read_steps(graph.journal, graph.rules, [row["id"] for row in rows])
    events = [_event(steps[row["id"]], row) for row in rows[-_MOST_STEPS:]]
    return Timeline(events=tuple(events), whole=len(rows) <= _MOST_STEPS)


def by_session(timeline: Timeline) -> list[list[Event]]:
    sessions = defaultdict(list)
    for event in timeline.events:
        sessions[event.step.session].append(event)
    return list(sessions.values())


def timeline_picture(sessions: list[list[Event]]) -> Picture:
    shapes, top = list(_legend()), 24
    for events in sessions[-MOST_SESSIONS:]:
        height = 48 + (len(events) - 1) // _PER_ROW * _PITCH
        shapes += [box(0, top, WIDTH, height, "gm-band", radius=9), *_session(events, top)]
        top += height + 6
    return Picture(shapes, top - 6)


def _event(step: Step, row: dict[str, Any]) -> Event:
    holds: dict[EventKind, object] = {
        "failed": step.outcome == "failed",
        "fixed": row["fixed"] and row["changed"],
        "changed": row["changed"],
        "passed": row["is_check"] and step.outcome == "ok",
        "asked": step.role and step.origin == "person",
    }
    kind: EventKind = next((kind for kind in holds if holds[kind]), "other")
    changed, fixed = (tuple(sorted(row[column] or ())) for column in ("changed", "fixed"))
    return Event(step=step, kind=kind, changed=changed, fixed=fixed)


def _legend() -> Iterator[Any]:
    for column, kind in enumerate(_SHAPES):
        yield _mark(kind, _LEFT + column * 84, 9)
        yield words(kind, _LEFT + column * 84 + 11, 13, "gm-quiet")


def _session(events: list[Event], top: int) -> Iterator[Any]:
    first = events[0].step
    request = next((event.step for event in events if event.kind == "asked"), first)
    yield code(fit(first.session, 13), 12, top + 19, "gm-session")
    yield words(day(first.time), 12, top + 37, "gm-quiet")
    yield code(fit(request.gist, 112), _LEFT - 5, top + 19)
    for number, event in enumerate(events):
        row, column = divmod(number, _PER_ROW)
        mark = _mark(event.kind, _LEFT + column * _PITCH, top + 34 + row * _PITCH)
        mark.append_title(fit(f"{event.step.id}  {event.step.gist}", 100))
        yield mark


def _mark(kind: EventKind, x: int, y: int) -> Any:
    return draw.Path(f"M{x},{y}{_SHAPES[kind]}", class_=f"gm-mark gm-{kind}")
