"""Take snapshots around the steps that hooks record, in the folders that `graphmem install` or `watch` has named."""

import json
from pathlib import Path

from graphmem.errors import BadInput
from graphmem.integrations.hooks.events import HookEvent
from graphmem.journal import Journal
from graphmem.journal.files import write_file
from graphmem.journal.moving import anchored, followed
from graphmem.record import Record

_FILE = "watching.json"  # scope → folders
_PATIENCE = 5.0  # seconds to wait for another hook's snapshot
_TIME_LIMIT = 10.0  # seconds for one's own


def folders(journal: Journal) -> list[Path]:
    """Return the watched folders, where they are now."""
    return [followed(journal.folder, saved) for saved in _all(journal).get(journal.scope, [])]


def turn(journal: Journal, folder: Path, on: bool) -> None:
    """Start or stop watching a folder."""
    watched = [other for other in folders(journal) if other != folder] + ([folder] if on else [])
    saved = _all(journal) | {journal.scope: [anchored(journal.folder, place) for place in watched]}
    write_file(journal.folder / _FILE, json.dumps(saved, indent=2).encode())


def snapshot(journal: Journal, event: HookEvent, steps: list[Record]) -> None:
    """Snapshot the event's folder, once its steps are in the journal. With nothing watched, only look for one file."""
    if not (watched := folders(journal)) or not (steps or event.kind in ("start", "before")):
        return
    here = Path(event.cwd or "").resolve()
    if folder := max((folder for folder in watched if here.is_relative_to(folder.resolve())), default=None):
        from graphmem.workspace.watch import Watch

        watch = Watch(journal, folder, _PATIENCE, _TIME_LIMIT)
        if event.kind == "before":
            watch.before_command(event.call_key)
        elif steps:
            watch.after(steps, event.call_key)
        else:
            watch.between_steps()
            note_settings(journal, folder)


def note_settings(journal: Journal, folder: Path) -> None:
    """Record a watched folder's ignored settings, which snapshots leave out."""
    from graphmem.workspace.evidence import record_settings
    from graphmem.workspace.project import ProjectFolder

    record_settings(ProjectFolder(journal, folder))


def _all(journal: Journal) -> dict[str, list[str]]:
    try:
        watched: dict[str, list[str]] = json.loads((journal.folder / _FILE).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise BadInput(f"{journal.folder / _FILE}: {error}. Delete it, and run `graphmem watch` again") from None
    return watched
