"""`graphmem backup`."""

from pathlib import Path
from typing import Annotated

import typer

from graphmem.cli._options import KEEP, Db, open_memory

app = typer.Typer()


@app.command(rich_help_panel=KEEP)
def backup(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")], db: Db = None
) -> None:
    """Copy the memory, with every scope, even while it is in use."""
    with open_memory(db) as memory:
        memory.backup(folder)
    print(f"Backed up to {typer.format_filename(folder)}, which --db opens as it is.")
