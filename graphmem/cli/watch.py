"""`graphmem watch`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphmem.cli._options import CONNECT, Db, Scope
from graphmem.journal.default_folder import default_folder, project_root

if TYPE_CHECKING:
    from graphmem.journal import Journal

app = typer.Typer()
_MOST_NAMED = 20
_FIRST_SNAPSHOT = 60.0  # seconds


@app.command(rich_help_panel=CONNECT)
def watch(
    folder: Annotated[Path | None, typer.Argument(metavar="FOLDER", help="By default, the project's root.")] = None,
    off: Annotated[
        bool, typer.Option("--off", help="Stop. The snapshots stay until their steps are forgotten.")
    ] = False,
    db: Db = None,
    scope: Scope = "default",
) -> None:
    """Have hooks snapshot a folder after each step, so that every change is seen with its author."""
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
            show(f"{'Stopped' if place in watching.folders(journal) else 'Was not'} watching {place}.")
            watching.turn(journal, place, on=False)
            return
        watcher = Watch(journal, place)
        watcher.between_steps()  # the first snapshot may take longer than a host allows a hook
        watching.note_settings(journal, place)
        watching.turn(journal, place, on=True)
        left_out = list(watcher.left_out().items())
    show(f"Watching {place}, wherever `graphmem install` has set up hooks.")
    if left_out:
        show("Left out of snapshots:")
    for path, reason in left_out[:_MOST_NAMED]:
        show(f"  {path}  ({reason})")
    if left_out[_MOST_NAMED:]:
        show(f"  and {len(left_out) - _MOST_NAMED:,} more")


def start_by_default(journal: "Journal", root: Path) -> str:
    """Watch a project unless it is too large for that, and return a line that says which."""
    from graphmem.errors import GraphmemError
    from graphmem.integrations.hooks import watching
    from graphmem.workspace.history import project_folder
    from graphmem.workspace.watch import Watch

    place = root.resolve()
    if project_folder(journal, None, place) != place:
        return f"Not watching {place}, which is no project's own folder. `graphmem watch FOLDER` watches one."
    try:
        Watch(journal, place, time_limit=_FIRST_SNAPSHOT).between_steps()
        watching.note_settings(journal, place)
    except (GraphmemError, OSError) as error:
        return f"Not watching: {error}. `graphmem watch` tries again, with no time limit."
    watching.turn(journal, place, on=True)
    return f"Watching {place}: hooks keep redacted snapshots of its files, until `graphmem watch --off`."


def _checkout(start: Path) -> Path:
    """Return the checkout that a folder is in. A worktree shares its main checkout's memory, but not its files."""
    root = project_root(start)
    return next((place for place in (start, *start.parents) if place == root or (place / ".git").is_file()), start)
