"""`graphmem hook`, for `--help` to list. `main` runs the real one without typer."""

from typing import Annotated

import typer

from graphmem.cli._options import CONNECT

app = typer.Typer()


@app.command(rich_help_panel=CONNECT)
def hook(host: Annotated[str, typer.Argument(metavar="HOST")]) -> None:
    """Record one event of a coding agent, from standard input. `install` sets this up."""
    from graphmem.integrations import hooks

    hooks.main([host])
