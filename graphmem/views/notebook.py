"""Answers as Jupyter's mime bundles. A front end shows the richest form that it can."""

from typing import Any
from uuid import uuid4

from graphmem.model import History, Impact, State, Step, Trace
from graphmem.model.experience import Episode, Lesson, Procedure, WorkingSet
from graphmem.model.fact import Fact, FactHistory
from graphmem.model.step import Timeline
from graphmem.views.canvas import Picture
from graphmem.views.cards import Board, impact_board, trace_board
from graphmem.views.experience import card_of
from graphmem.views.page import render
from graphmem.views.picture import Layout
from graphmem.views.timeline import MOST_SESSIONS, by_session, timeline_picture


def bundle(answer: object) -> dict[str, str]:
    match answer:
        case Trace():
            return _with_board("trace.html", trace_board(answer), trace=answer)
        case Impact():
            return _with_board("impact.html", impact_board(answer), impact=answer)
        case Timeline():
            sessions = by_session(answer)
            picture = timeline_picture(sessions) if sessions else None
            return _forms("timeline.html", picture, timeline=answer, sessions=sessions, drawn=MOST_SESSIONS)
        case History():
            return _forms("history.html", None, history=answer)
        case State():
            return _forms("state.html", None, state=answer)
        case FactHistory():
            return _forms("facts.html", None, facts=answer.facts)
        case Fact():
            return _forms("facts.html", None, facts=[answer])
        case Step():
            return _forms("step.html", None, step=answer)
        case Episode() | Lesson() | Procedure() | WorkingSet():
            return _forms("experience.html", None, card=card_of(answer))
    return {}


def _with_board(template: str, board: Board | None, **values: Any) -> dict[str, str]:
    layout = Layout(board) if board else None
    # Only one <details> of a group is open in a whole page, so each output has a group to itself.
    return _forms(template, layout.whole() if layout else None, layout=layout, group=uuid4().hex, **values)


def _forms(template: str, picture: Picture | None, **values: Any) -> dict[str, str]:
    html = render(template, picture=picture, **values)
    return {"text/html": html} | ({"image/svg+xml": picture.alone()} if picture else {})
