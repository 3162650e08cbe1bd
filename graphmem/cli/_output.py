"""Printing. Answers go to standard output, and all else to standard error. No string is ever read as markup."""

import json
import sys
from collections.abc import Sequence

from pydantic import BaseModel
from rich.console import Console, RenderableType

from graphmem.views.lines import inert


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show(view: RenderableType) -> None:
    """A view is wrapped to the terminal's width. A string is not, so that paths in it can be copied."""
    if isinstance(view, str):
        print(inert(view))
    else:
        console().print(view)


def show_json(answer: BaseModel | Sequence[BaseModel]) -> None:
    """In ASCII, which every pipe carries and no terminal acts on."""
    plain = (
        [one.model_dump(mode="json") for one in answer]
        if isinstance(answer, Sequence)
        else answer.model_dump(mode="json")
    )
    print(json.dumps(plain, indent=2))


def warn(message: str) -> None:
    print(*inert(message).splitlines(), file=sys.stderr)
