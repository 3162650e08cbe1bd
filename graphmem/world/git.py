"""Git on paper: which recorded changes a checkout, stash, reset, revert or merge takes away or brings back."""

import re
from collections import defaultdict
from collections.abc import Sequence

from graphmem.effects.paths import is_glob
from graphmem.effects.rules import Meaning
from graphmem.effects.shell.simple_command import UNNAMED
from graphmem.model.effect import Fields, Git
from graphmem.world import edits
from graphmem.world.file_text import Hunk
from graphmem.world.state import Edit, PendingChange
from graphmem.world.tracker import Tracker

_NEW_COMMIT = re.compile(r"^\[[^\]]* ([0-9a-f]{7,})\]", re.M)
_SHORT_HASH = 7
_MOST_COMMITS = 50  # that one command is followed through
_MOST_LINES, _HUNK = 3000, 30  # played for one file, and what a hunk counts for besides its own
_LONGEST_REF = 255
_BUNDLE = re.compile(r"-[A-Za-z]{2,5}")
_DIFFSTAT = re.compile(r"^ (\S+) +\|", re.M)
_ANCESTOR = re.compile(r"(.*?)((?:\^|~\d*)*)")


class GitStep:
    """One git command, applied to the tracker."""

    def __init__(self, tracker: Tracker, command: Git) -> None:
        self.tracker, self.command, self.git = tracker, command, tracker.world.git
        self.flags, self.operands = command.flags, command.operands
        self.meanings = tracker.rules.commands.get(f"git {command.action}", UNNAMED).flags
        self.branches = tracker.world.branches

    def apply(self) -> None:
        match self.command.action:
            case "add":
                self.git.staged += [""] if self.says("all") else self.command.paths
            case "commit":
                self.commit()
            case "restore" if self.says("staged") and not self.says("worktree"):
                pass
            case "restore":
                self.restore(self.value("source") or "HEAD", self.command.paths)
            case "checkout" | "switch":
                self.checkout()
            case "stash":
                self.stash()
            case "reset":
                self.reset()
            case "revert":
                self.record_commit(self.move(undo=self.edits_named()))
            case "cherry-pick":
                self.record_commit(self.move(redo=self.edits_named()))
            case "merge" | "rebase" | "pull":
                self.merge()
            case "tag" | "branch" if self.operands and not self.says("list"):
                self.ref(self.operands[0], deleted=self.says("delete"))

    def first(self, default: str) -> str:
        return self.operands[0] if self.operands else default

    def says(self, meaning: Meaning) -> bool:
        """Whether a flag with this meaning is given, alone or bundled with others as in `-qam`."""
        bundled = {f"-{letter}" for flag in self.flags if _BUNDLE.fullmatch(flag) for letter in flag[1:]}
        return any(flag in self.flags or flag in bundled for flag in self.meanings.get(meaning, ()))

    def value(self, meaning: Meaning) -> str:
        return next((self.flags[flag] for flag in self.meanings.get(meaning, ()) if flag in self.flags), "")

    @property
    def here(self) -> list[int]:
        """The commits of the current branch."""
        return self.branches.setdefault(self.git.branch, [])

    def commit(self) -> None:
        everything = not self.git.staged or self.says("all")
        self.record_commit(self.take([""] if everything else self.git.staged))
        self.git.staged = []

    def record_commit(self, made: list[Edit]) -> None:
        if named := _NEW_COMMIT.search(self.command.printed):
            self.tracker.world.hashes[named[1][:_SHORT_HASH]] = self.git.commits
        self.here.append(self.git.commits)
        self.tracker.world.commits[str(self.git.commits)] = made
        self.git.commits += 1

    def checkout(self) -> None:
        resources = self.tracker.world.resources
        known = [path for path in self.command.paths if not path or path in resources or is_glob(path)]
        if self.says("new_branch") and (new := self.value("new_branch") or self.first("")):
            self.ref(new)
            self.git.previous, self.git.branch = self.git.branch, new
        elif known or "--" in self.flags:
            if len(self.operands) > 1 and self.command.paths[0] not in known:
                self.restore(self.operands[0], self.command.paths[1:])
            else:
                self.restore("HEAD", self.command.paths)
        elif self.operands:
            self.switch(self.git.previous if self.operands[0] == "-" else self.operands[0])

    def switch(self, branch: str) -> None:
        # One that was never made in this history is the one that the history began on.
        there = self.branches.setdefault(branch, list(self.branches.get("") or ()))
        self.move(undo=self.edits_of(self.here, but=there), redo=self.edits_of(there, but=self.here))
        self.git.previous, self.git.branch = self.git.branch, branch

    def restore(self, source: str, folders: list[str]) -> None:
        there = self.history(source)
        since = [edit for edit in self.edits_of(self.here, but=there) if _under(edit.path, folders)]
        brought = [edit for edit in self.edits_of(there, but=self.here) if _under(edit.path, folders)]
        made = self.move(since + self.take(folders, tracked_only=True), brought)
        if since or brought:
            self.git.working += made
        elif source != "HEAD":
            self.unseen(folders, f"restored from {source}")

    def stash(self) -> None:
        verb = self.first("push")
        if verb in ("push", "save"):
            folders = self.command.paths[1:] if verb == "push" else []
            self.git.stashes.append(self.take(folders or [""], tracked_only=not self.says("untracked")))
            self.move(undo=self.git.stashes[-1])
        elif verb in ("pop", "apply", "drop") and self.git.stashes:
            stashed = self.git.stashes[-1] if verb == "apply" else self.git.stashes.pop()
            if verb != "drop":
                self.move(redo=stashed)
                self.git.working += stashed

    def reset(self) -> None:
        there = self.history(self.first("HEAD"))
        dropped = self.edits_of(self.here, but=there)
        self.branches[self.git.branch] = there
        self.git.working = dropped + self.git.working
        if self.says("hard"):
            self.move(undo=self.take([""]))

    def merge(self) -> None:
        if (branch := self.first("")) and branch in self.branches:
            incoming = _without(self.branches[branch], self.here)
            self.move(redo=self.edits_of(incoming))
            self.here.extend(incoming)
        elif "up to date" not in self.command.printed and not self.says("abort"):
            self.unseen(_DIFFSTAT.findall(self.command.printed) or ["ref:HEAD"], "changed by commits from elsewhere")

    def ref(self, name: str, deleted: bool = False) -> None:
        if not deleted:
            self.branches[name] = list(self.here)
        resource, state = self.tracker.resource(f"ref:{name}", "ref"), self.tracker.store.new_key()
        fields = Fields("ref", name, {name: ""}, "deleted" if deleted else "set")
        file_text, hunks = edits.set_fields(self.tracker.file_text(resource), fields, state)
        self.tracker.change(resource, state, file_text, hunks, "deleted" if deleted else "created")

    def history(self, name: str) -> list[int]:
        """The commits up to the one named, as far as they were recorded."""
        match = _ANCESTOR.fullmatch(name) if len(name) <= _LONGEST_REF else None
        base, steps = match.groups() if match else (name, "")
        commits = self.branches[base] if base and base in self.branches else self.here
        if (named := self.tracker.world.hashes.get(base[:_SHORT_HASH])) is not None:
            commits = [*(earlier for earlier in commits if earlier < named), named]
        back = sum(int(count or 1) for count in re.findall(r"[~^](\d*)", steps))
        return commits[: max(len(commits) - back, 0)]

    def edits_of(self, commits: Sequence[int], but: Sequence[int] = ()) -> list[Edit]:
        latest = _without(commits, but)[-_MOST_COMMITS:]
        return [edit for commit in latest for edit in self.tracker.world.commits[str(commit)]]

    def edits_named(self) -> list[Edit]:
        """Those of the one commit that the command names."""
        return self.edits_of(self.history(self.first("HEAD"))[-1:])

    def take(self, folders: list[str], tracked_only: bool = False) -> list[Edit]:
        """Remove and return the uncommitted edits under the folders. A file that a step created is not yet tracked."""
        untracked = {edit.path for edit in self.git.working if tracked_only and edit.how == "created"} - set(folders)
        taken = [edit for edit in self.git.working if _under(edit.path, folders) and edit.path not in untracked]
        states = {edit.state for edit in taken}
        self.git.working = [edit for edit in self.git.working if edit.state not in states]
        return taken

    def move(self, undo: Sequence[Edit] = (), redo: Sequence[Edit] = ()) -> list[Edit]:
        """Take some edits out of the working tree and put others in, as one new state for each file."""
        by_path: dict[str, tuple[list[Edit], list[Edit]]] = defaultdict(lambda: ([], []))
        for edit in undo:
            by_path[edit.path][0].append(edit)
        for edit in redo:
            by_path[edit.path][1].append(edit)
        return [self.move_file(path, undone, redone) for path, (undone, redone) in by_path.items()]

    def move_file(self, path: str, undo: list[Edit], redo: list[Edit]) -> Edit:
        resource, state = self.tracker.resource(path), self.tracker.store.new_key()
        file_text, hunks = self.tracker.file_text(resource), list[Hunk]()
        stored = self.hunks_within_limits([*undo, *redo])
        for edit in reversed(undo) if stored else ():
            file_text, done = edits.redo(file_text, edits.inverse(stored[edit.state]), state)
            hunks += done
        for edit in redo if stored else ():
            file_text, done = edits.redo(file_text, stored[edit.state], state, first_author=edit.state)
            hunks += done
        undoes, carries = [edit.state for edit in undo], [edit.state for edit in redo]
        self.tracker.change(
            resource, state, file_text, hunks, "restored", f"by git {self.command.action}", undoes, carries
        )
        resource.pending = None if stored else PendingChange(self.tracker.step, state, "restored")
        return Edit(path, state, "edited")

    def hunks_within_limits(self, moved: list[Edit]) -> dict[int, list[Hunk]]:
        """By state. None at all if there are too many to play: the next read then shows what became of the file.

        A move's own hunks are played by later moves, so with no limit they could double each time.
        """
        found, work = {}, len(moved)
        for edit in moved:
            found[edit.state] = hunks = self.tracker.store.hunks(edit.state)
            work += sum(_HUNK + len(hunk.removed) + len(hunk.added) for hunk in hunks)
            if work > _MOST_LINES:
                return {}
        return found

    def unseen(self, names: list[str], note: str) -> None:
        for name in filter(None, names):
            resource = self.tracker.resource(name, "ref" if name.startswith("ref:") else "file")
            if any(change.is_observed for change in self.tracker.store.past_changes(resource.key, 1)):
                continue  # the commit that it brought is a step of its own
            state = self.tracker.store.new_key()
            self.tracker.change(resource, state, self.tracker.file_text(resource), [], "edited", note)
            resource.pending = PendingChange(self.tracker.step, state, "edited")


def _without(commits: Sequence[int], others: Sequence[int]) -> list[int]:
    excluded = set(others)
    return [commit for commit in commits if commit not in excluded]


def _under(path: str, folders: list[str]) -> bool:
    return any(folder in ("", path) or path.startswith(folder.rstrip("*") + "/") for folder in folders)
