"""Take recorded edits out of a project's files and put them back, as git does."""

from collections import defaultdict
from collections.abc import Sequence

from graphmem.effects import paths
from graphmem.world import edits
from graphmem.world.file_text import Hunk
from graphmem.world.state import Edit, PendingChange
from graphmem.world.tracker import Tracker

_MOST_LINES, _HUNK = 3000, 30  # replayed for one file, and what a hunk counts for besides its own


class WorkingTree:
    def __init__(self, tracker: Tracker, action: str) -> None:
        self._tracker, self._git, self._action = tracker, tracker.world.git, action
        self.is_on_unseen_commit = False  # git printed that HEAD is a commit which no step made

    def is_under(self, edit: Edit, pathspecs: list[str]) -> bool:
        """Return whether an edit's file is among these files, folders and globs. "" is the whole project."""
        if "" in pathspecs and not self._tracker.is_outside_project(edit.path):
            return True
        return any(
            f"{edit.path}/".startswith(f"{spec}/") or (paths.is_glob(spec) and _matches(edit.path, spec))
            for spec in filter(None, pathspecs)
        )

    def stage(self, pathspecs: list[str], staged: bool = True) -> None:
        working = self._git.working
        working[:] = [edit._replace(staged=staged) if self.is_under(edit, pathspecs) else edit for edit in working]

    def take(self, pathspecs: list[str], *, untracked: bool = False, staged: bool | None = None) -> list[Edit]:
        """Remove and return the uncommitted edits of some files: all, or only those that are or are not `staged`.

        A file that a step created is untracked until it is staged.
        """
        working = self._git.working
        new = {edit.path for edit in working if edit.how == "created" and not edit.staged and not untracked}
        new -= set(pathspecs)  # git refuses an untracked file by name, so the step only overwrote it
        taken = [e for e in working if staged in (None, e.staged) and e.path not in new and self.is_under(e, pathspecs)]
        states = {edit.state for edit in taken}
        working[:] = [edit for edit in working if edit.state not in states]
        return taken

    def take_to_discard(self, pathspecs: list[str], untracked: bool = False, staged: bool | None = None) -> list[Edit]:
        """Return what `take` does, apart from earlier sessions' edits that a person may have committed since.

        Such edits are in doubt only where a commit is known that no step made, and the command does not name the file.
        """
        taken = self.take(pathspecs, untracked=untracked, staged=staged)
        if not (self._git.has_other_authors or self.is_on_unseen_commit):
            return taken
        certain = [edit for edit in taken if edit.path in pathspecs or edit.session in ("", self._tracker.session)]
        if len(certain) < len(taken):
            self.change_unseen([], "may have lost edits that earlier sessions left uncommitted")
        return certain

    def move(self, undo: Sequence[Edit] = (), redo: Sequence[Edit] = ()) -> list[Edit]:
        """Take some edits out of the files and put others in, as one new state for each file."""
        by_path: dict[str, tuple[list[Edit], list[Edit]]] = defaultdict(lambda: ([], []))
        for edit in undo:
            by_path[edit.path][0].append(edit)
        for edit in redo:
            by_path[edit.path][1].append(edit)
        return [self._move_file(path, undone, redone) for path, (undone, redone) in by_path.items()]

    def change_unseen(self, names: Sequence[str], note: str) -> None:
        """Record that files changed in a way that was not shown. The next read of each shows how."""
        tracker, working = self._tracker, list(self._git.working)
        files = [name for name in names if self._is_one_file(name)]
        for resource in map(tracker.resource, files):
            if any(change.is_observed for change in tracker.store.past_changes(resource.key, 1)):
                continue  # the commit that it brought is a step of its own
            state = tracker.store.new_key()
            tracker.change(resource, state, tracker.file_text(resource), [], "edited", note)
            resource.pending = PendingChange(tracker.step, state, "edited", note)
        self._git.working = working  # these are not edits that a stash or a checkout could take back
        if not names or len(files) < len(names):
            self.change_unnamed(note)
            later_note = f"differs since git {self._action} brought changes from elsewhere"
            self._git.unseen_move = PendingChange(tracker.step, None, "edited", later_note), tracker.session

    def change_unnamed(self, note: str) -> None:
        """Record a change to the working tree as a whole, which names no file."""
        tracker, head = self._tracker, self._tracker.resource("ref:HEAD", "ref")
        tracker.change(
            head, tracker.store.new_key(), tracker.file_text(head), [], "edited", f"files that no step names: {note}"
        )

    def _is_one_file(self, name: str) -> bool:
        if not name or paths.is_glob(name) or paths.is_unresolved(name):
            return False
        return name in self._tracker.world.resources or not self._tracker.files(f"{name}/")

    def _move_file(self, path: str, undo: list[Edit], redo: list[Edit]) -> Edit:
        tracker = self._tracker
        resource, state = tracker.resource(path), tracker.store.new_key()
        file_text, hunks = tracker.file_text(resource), list[Hunk]()
        stored = self._hunks_within_limits([*undo, *redo])
        for edit in reversed(undo) if stored else ():
            file_text, done = edits.redo(file_text, edits.inverse(stored[edit.state]), state)
            hunks += done
        for edit in redo if stored else ():
            file_text, done = edits.redo(file_text, stored[edit.state], state, first_author=edit.state)
            hunks += done
        undoes, carries = [edit.state for edit in undo], [edit.state for edit in redo]
        tracker.change(resource, state, file_text, hunks, "restored", f"by git {self._action}", undoes, carries)
        resource.pending = None if stored else PendingChange(tracker.step, state, "restored")
        return Edit(path, state, "edited")

    def _hunks_within_limits(self, moved: list[Edit]) -> dict[int, list[Hunk]]:
        """Return the edits' hunks by state, or none if there are too many: the next read then shows the file.

        A move's own hunks are replayed by later moves, so with no limit they could double each time.
        """
        found, work = {}, len(moved)
        for edit in moved:
            found[edit.state] = hunks = self._tracker.store.hunks(edit.state)
            work += sum(_HUNK + len(hunk.removed) + len(hunk.added) for hunk in hunks)
            if work > _MOST_LINES:
                return {}
        return found


def _matches(path: str, pathspec: str) -> bool:
    return paths.matches_glob(path, pathspec, or_a_parent=True)
