"""Printing. Answers go to standard output, and all else to standard error. No string is ever read as markup."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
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
    print(json.dumps(to_jsonable_python(answer), indent=2))


def warn(message: str) -> None:
    print(*inert(message).splitlines(), file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a function to call with how much is done, and of how much. Drawn only on a terminal, and erased after."""
    from rich.progress import Progress

    terminal = console(stderr=True)
    with Progress(console=terminal, transient=True, disable=not terminal.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
