"""Git on paper: which recorded changes a checkout, stash, reset, revert or merge takes away or brings back."""

import re
from collections import defaultdict
from collections.abc import Iterable

from graphmem.effects.paths import is_glob
from graphmem.graph import edits
from graphmem.graph.ledger import Ledger
from graphmem.graph.sheet import Hunk
from graphmem.graph.world import Commit, Edit, Unshown
from graphmem.model.effect import Fields, Git

_NEW_COMMIT = re.compile(r"^\[[^\]]* ([0-9a-f]{7,})\]", re.M)
_ANCESTOR = re.compile(r"(.*?)((?:\^|~\d*)*)")


class GitStep:
    """One git command, applied to the ledger."""

    def __init__(self, ledger: Ledger, command: Git) -> None:
        self.ledger, self.command, self.git = ledger, command, ledger.world.git
        self.flags, self.operands = command.flags, command.operands

    def apply(self) -> None:
        match self.command.action:
            case "add":
                self.git.staged += [""] if self.flags.keys() & {"-A", "--all", "-u"} else self.command.paths
            case "commit":
                self.commit()
            case "restore" if self.flags.keys() & {"--staged", "-S"} and "--worktree" not in self.flags:
                pass
            case "restore":
                self.restore(self.flags.get("--source") or self.flags.get("-s") or "HEAD", self.command.paths)
            case "checkout" | "switch":
                self.checkout()
            case "stash":
                self.stash()
            case "reset":
                self.reset()
            case "revert":
                self.record_commit(self.move(undo=self.edits_of(self.history(self.first("HEAD"))[-1:])))
            case "cherry-pick":
                self.record_commit(self.move(redo=self.edits_of(self.history(self.first("HEAD"))[-1:])))
            case "merge" | "rebase" | "pull":
                self.merge()
            case "tag" | "branch" if self.operands and not self.flags.keys() & {"-l", "--list", "--contains"}:
                self.ref(self.operands[0], deleted=bool(self.flags.keys() & {"-d", "-D"}))

    def first(self, default: str) -> str:
        return self.operands[0] if self.operands else default

    def commit(self) -> None:
        everything = not self.git.staged or any(re.fullmatch(r"-\w*a\w*|--all", flag) for flag in self.flags)
        self.record_commit(self.take([""] if everything else self.git.staged))
        self.git.staged = []

    def record_commit(self, made: list[Edit]) -> None:
        named = _NEW_COMMIT.search(self.command.printed)
        self.git.branches[self.git.branch].append(len(self.git.commits))
        self.git.commits.append(Commit(made, named[1] if named else ""))

    def checkout(self) -> None:
        new = next((self.flags[flag] for flag in ("-b", "-B", "-c", "-C") if flag in self.flags), None)
        bundled = any(re.fullmatch(r"-q[bc]", flag) for flag in self.flags)
        known = [
            path for path in self.command.paths if path == "" or path in self.ledger.world.resources or is_glob(path)
        ]
        if new or (bundled and self.operands):
            self.ref(new or self.operands[0])
            self.git.previous, self.git.branch = self.git.branch, new or self.operands[0]
        elif known or "--" in self.flags:
            from_commit = len(self.operands) > 1 and self.command.paths[0] not in known
            self.restore(self.operands[0] if from_commit else "HEAD", self.command.paths[from_commit:])
        elif self.operands:
            self.switch(self.git.previous if self.operands[0] == "-" else self.operands[0])

    def switch(self, branch: str) -> None:
        if branch not in self.git.branches:  # never made in this history, so it is the one that the history began on
            self.git.branches[branch] = list(self.git.branches[""])
        here, there = self.git.branches[self.git.branch], self.git.branches[branch]
        self.move(self.edits_of(c for c in here if c not in there), self.edits_of(c for c in there if c not in here))
        self.git.previous, self.git.branch = self.git.branch, branch

    def restore(self, source: str, folders: list[str]) -> None:
        here, there = self.git.branches[self.git.branch], self.history(source)
        since = [edit for edit in self.edits_of(c for c in here if c not in there) if _under(edit.path, folders)]
        brought = [edit for edit in self.edits_of(c for c in there if c not in here) if _under(edit.path, folders)]
        made = self.move(since + self.take(folders, tracked_only=True), brought)
        if since or brought:
            self.git.working += made
        elif source != "HEAD":
            self.unseen(folders, f"restored from {source}")

    def stash(self) -> None:
        verb = self.first("push")
        if verb in ("push", "save"):
            folders = self.command.paths[1:] if verb == "push" else []
            self.git.stashes.append(self.take(folders or [""], tracked_only="-u" not in self.flags))
            self.move(undo=self.git.stashes[-1])
        elif verb in ("pop", "apply", "drop") and self.git.stashes:
            stashed = self.git.stashes[-1] if verb == "apply" else self.git.stashes.pop()
            if verb != "drop":
                self.move(redo=stashed)
                self.git.working += stashed

    def reset(self) -> None:
        here, there = self.git.branches[self.git.branch], self.history(self.first("HEAD"))
        dropped = self.edits_of(commit for commit in here if commit not in there)
        self.git.branches[self.git.branch] = there
        self.git.working = dropped + self.git.working
        if "--hard" in self.flags:
            self.move(undo=self.take([""]))

    def merge(self) -> None:
        here = self.git.branches[self.git.branch]
        if (branch := self.first("")) and branch in self.git.branches:
            incoming = [commit for commit in self.git.branches[branch] if commit not in here]
            self.move(redo=self.edits_of(incoming))
            here += incoming
        elif "up to date" not in self.command.printed and "--abort" not in self.flags:
            self.unseen(
                re.findall(r"^ (\S+) +\|", self.command.printed, re.M) or ["ref:HEAD"],
                "changed by commits from elsewhere",
            )

    def ref(self, name: str, deleted: bool = False) -> None:
        if not deleted:
            self.git.branches[name] = list(self.git.branches[self.git.branch])
        resource, state = self.ledger.resource(f"ref:{name}", "ref"), self.ledger.store.new_key()
        fields = Fields("ref", name, {name: ""}, "deleted" if deleted else "set")
        sheet, hunks = edits.set_fields(self.ledger.sheet(resource), fields, state)
        self.ledger.change(resource, state, sheet, hunks, "deleted" if deleted else "created")

    def history(self, name: str) -> list[int]:
        """The commits up to the one named, as far as they were recorded."""
        match = _ANCESTOR.fullmatch(name)
        base, steps = match.groups() if match else (name, "")
        commits = self.git.branches.get(base, self.git.branches[self.git.branch])
        for index, commit in enumerate(self.git.commits):
            if commit.hash and commit.hash[:7] == base[:7]:
                commits = [*(earlier for earlier in commits if earlier < index), index]
        back = sum(int(count or 1) for count in re.findall(r"[~^](\d*)", steps))
        return commits[: max(len(commits) - back, 0)]

    def edits_of(self, commits: Iterable[int]) -> list[Edit]:
        return [edit for commit in commits for edit in self.git.commits[commit].edits]

    def take(self, folders: list[str], tracked_only: bool = False) -> list[Edit]:
        """Remove and return the uncommitted edits under the folders. A file that a step created is not yet tracked."""
        untracked = {edit.path for edit in self.git.working if tracked_only and edit.how == "created"} - set(folders)
        taken = [edit for edit in self.git.working if _under(edit.path, folders) and edit.path not in untracked]
        states = {edit.state for edit in taken}
        self.git.working = [edit for edit in self.git.working if edit.state not in states]
        return taken

    def move(self, undo: list[Edit] | None = None, redo: list[Edit] | None = None) -> list[Edit]:
        """Take some edits out of the working tree and put others in, as one new state for each file."""
        by_path: dict[str, tuple[list[Edit], list[Edit]]] = defaultdict(lambda: ([], []))
        for side, group in enumerate((undo or [], redo or [])):
            for edit in group:
                by_path[edit.path][side].append(edit)
        made = []
        for path, (undone, redone) in by_path.items():
            resource, state = self.ledger.resource(path), self.ledger.store.new_key()
            sheet, hunks = self.ledger.sheet(resource), list[Hunk]()
            plan = [(edits.inverse(edit.hunks), None) for edit in reversed(undone)] + [
                (e.hunks, e.state) for e in redone
            ]
            for steps, first_author in plan:
                sheet, done = edits.redo(sheet, steps, state, first_author)
                hunks += done
            note, resource.unshown = f"by git {self.command.action}", None
            self.ledger.change(
                resource, state, sheet, hunks, "restored", note, [e.state for e in undone], [e.state for e in redone]
            )
            made.append(Edit(path, state, hunks, "edited"))
        return made

    def unseen(self, names: list[str], note: str) -> None:
        for name in filter(None, names):
            resource = self.ledger.resource(name, "ref" if name.startswith("ref:") else "file")
            state = self.ledger.store.new_key()
            self.ledger.change(resource, state, self.ledger.sheet(resource), [], "edited", note)
            resource.unshown = Unshown(self.ledger.step, state, "edited")


def _under(path: str, folders: list[str]) -> bool:
    return any(folder in ("", path) or path.startswith(folder.rstrip("*") + "/") for folder in folders)
