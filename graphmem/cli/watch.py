"""`graphmem watch`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from graphmem.cli._options import CONNECT, Db, Scope
from graphmem.journal.default_folder import default_folder, project_root

app = typer.Typer()
_MOST_NAMED = 20


@app.command(rich_help_panel=CONNECT)
def watch(
    folder: Annotated[Path | None, typer.Argument(metavar="FOLDER", help="By default, the project's root.")] = None,
    off: Annotated[
        bool, typer.Option("--off", help="Stop. The snapshots stay until their steps are forgotten.")
    ] = False,
    db: Db = None,
    scope: Scope = "default",
) -> None:
    """Have hooks snapshot a folder after each step, so that `why --verify` can prove causes."""
    from graphmem.cli._output import show
    from graphmem.errors import BadInput
    from graphmem.integrations.hooks import watching
    from graphmem.journal.folder import open_journal
    from graphmem.workspace.watch import Watch

    place = (folder.expanduser() if folder else _checkout(Path.cwd())).resolve()
    if not off and not place.is_dir():
        raise BadInput(f"{place}: only a folder can be watched, and this is not one")
    with closing(open_journal(db or default_folder(place), scope)) as journal:
        if off:
            show(f"{'Stopped' if str(place) in watching.folders(journal) else 'Was not'} watching {place}.")
            watching.turn(journal, place, on=False)
            return
        watcher = Watch(journal, place)
        watcher.between_steps()  # the first snapshot may take longer than a host allows a hook
        watching.turn(journal, place, on=True)
        left_out = list(watcher.left_out().items())
    show(f"Watching {place}, wherever `graphmem install` has set up hooks.")
    if left_out:
        show("Left out of snapshots:")
    for path, reason in left_out[:_MOST_NAMED]:
        show(f"  {path}  ({reason})")
    if left_out[_MOST_NAMED:]:
        show(f"  and {len(left_out) - _MOST_NAMED:,} more")


def _checkout(start: Path) -> Path:
    """A worktree shares its main checkout's memory, but is a folder of its own."""
    root = project_root(start)
    return next((place for place in (start, *start.parents) if place == root or (place / ".git").is_file()), start)
