"""Snapshots after the steps that hooks record, in the folders that `graphmem watch` has named."""

import json
from pathlib import Path

from graphmem.errors import BadInput
from graphmem.integrations.hooks.events import Event
from graphmem.journal import Journal
from graphmem.record import Record

_FILE = "watching.json"  # scope → folders
_PATIENCE = 5.0  # seconds to wait for another hook's snapshot


def folders(journal: Journal) -> list[str]:
    return _all(journal).get(journal.scope, [])


def turn(journal: Journal, folder: Path, on: bool) -> None:
    others = [other for other in folders(journal) if other != str(folder)]
    draft = (journal.folder / _FILE).with_suffix(".draft")
    draft.write_text(json.dumps(_all(journal) | {journal.scope: others + [str(folder)] * on}, indent=2))
    draft.replace(journal.folder / _FILE)


def snapshot(journal: Journal, event: Event, steps: list[Record]) -> None:
    """Call it once the event's steps are in the journal. With nothing watched, it only looks for one file."""
    if not (watched := folders(journal)) or not (steps or event.name == "SessionStart"):
        return
    here = Path(event.cwd or "").resolve()
    if folder := max((folder for folder in watched if here.is_relative_to(Path(folder).resolve())), default=None):
        from graphmem.workspace.watch import Watch

        watch = Watch(journal, folder, _PATIENCE)
        watch.after(steps) if steps else watch.between_steps()


def _all(journal: Journal) -> dict[str, list[str]]:
    try:
        watched: dict[str, list[str]] = json.loads((journal.folder / _FILE).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise BadInput(f"{journal.folder / _FILE}: {error}. Delete it, and run `graphmem watch` again") from None
    return watched
