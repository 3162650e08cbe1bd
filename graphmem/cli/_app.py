"""Gathers the commands, runs one, and turns what goes wrong into one line."""

import atexit
import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from graphmem.cli._options import PANELS
from graphmem.errors import GraphmemError

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def run(argv: list[str]) -> int:
    # Imports make many objects that live until the end. Looking them over took a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 1, 1)  # so rare, each has to go deep, or a server would grow
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every script
    try:
        try:
            _build(argv[0] if argv else "")(argv, prog_name="graphmem")
        finally:
            sys.stdout.flush()
    except SystemExit as done:  # how typer always ends
        return int(done.code or 0)
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (GraphmemError, OSError, UnicodeError) as error:
        from graphmem.cli._output import warn

        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        warn(f"graphmem: {named or error}")
    return 1


def _build(wanted: str) -> typer.Typer:
    """With only the wanted command, if a module has its name. Otherwise with all of them."""
    app = typer.Typer(cls=_ByPanel, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_graphmem)
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.name[0] != "_"]
    for name in [wanted] if wanted in names else names:
        app.add_typer(import_module(f"graphmem.cli.{name}").app)
    return app


class _ByPanel(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        order = {panel: place for place, panel in enumerate(PANELS)}
        panels = {name: getattr(command, "rich_help_panel", "") for name, command in self.commands.items()}
        return sorted(panels, key=lambda name: (order.get(str(panels[name]), len(order)), name))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("graphmem", version("graphmem"))
        raise typer.Exit


def _graphmem(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A causal memory for LLM agents: ask why something fails, and get the change that caused it."""
