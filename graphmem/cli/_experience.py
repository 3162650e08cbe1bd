"""Prints episodes, lessons or procedures."""

from collections.abc import Sequence

from graphmem.cli._output import show, show_json, warn
from graphmem.model.experience import Episode, Lesson, Procedure
from graphmem.views.experience import card_lines
from graphmem.views.terminal import lines_view


def show_all(found: Sequence[Episode | Lesson | Procedure], as_json: bool, if_none: str) -> None:
    if as_json:
        show_json(found)
    elif found:
        show(lines_view(card_lines(found)))
    else:
        warn(if_none)
