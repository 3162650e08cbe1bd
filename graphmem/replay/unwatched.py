"""An edit to an ignored file is in no snapshot, but the step's own words may say how to take it back."""

from collections.abc import Iterable

from graphmem.effects.paths import basename
from graphmem.journal import Journal
from graphmem.model import Cause, Diff
from graphmem.replay.history import History
from graphmem.replay.moves import Move
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import bytes_of, is_text
from graphmem.workspace.store import Store


def add_edits(history: History, causes: Iterable[Cause], journal: Journal, store: Store) -> None:
    """Gives the history a move for each suspect's edit to an ignored file, if the file still shows it."""
    diffs = {c.step.id: c.diff for c in causes if c.diff and history.is_ignored(c.diff.resource)}
    records = [step for step in journal.steps(ids=diffs) if step.get("snapshot", {}).get("store") == store.name]
    for record in reversed(records):
        diff, step = diffs[record["id"]], record["id"]
        kept = store.keeper.keep(store.folder / diff.resource)
        new = history.start.get(diff.resource, kept and kept.content)
        if not new or new.mode == LINK or not is_text(new.data) or history.of_step(step):
            continue
        if diff.note.startswith("copied") and _only_passes_on_an_edit(history, diff.resource, new):
            continue
        if (old := _before(new, diff)) != new:
            history.insert(
                Move({diff.resource: (old, new)}, step), history.count_at(record), record["snapshot"]["state"]
            )


def _only_passes_on_an_edit(history: History, path: str, content: Content) -> bool:
    """Then the edit is followed into the copy, which is likelier to have replaced an older one than to be new."""
    changes = (change for move in history.moves for change in move.files.items())
    return any(old and new == content and basename(other) == basename(path) for other, (old, new) in changes)


def _before(content: Content, diff: Diff) -> Content | None:
    """The content as it is, unless the diff fits in exactly one place."""
    lines = lines_of(content)
    texts, size = [line.rstrip("\r\n") for line in lines], len(diff.added)
    if diff.note.startswith(("created", "copied")) and not diff.removed:
        return None if tuple(texts[:size]) == diff.added else content
    places = [at for at in range(len(texts)) if size and tuple(texts[at : at + size]) == diff.added]
    if len(places) != 1 or diff.note:
        return content
    end = "\r\n" if b"\r\n" in content.data else "\n"
    lines[places[0] : places[0] + size] = [line + end for line in diff.removed]
    return content._replace(data=bytes_of("".join(lines)))
