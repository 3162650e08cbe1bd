"""Work out which recorded changes a git command takes away or brings back, and record the rest as unknown."""

import re

from graphmem.effects import paths
from graphmem.effects.rules import Meaning
from graphmem.effects.shell.simple_command import UNNAMED
from graphmem.model.effect import Fields, Git
from graphmem.world.commits import Commits, has_gap, without
from graphmem.world.record_text import set_fields
from graphmem.world.state import Edit
from graphmem.world.tracker import Tracker
from graphmem.world.working_tree import WorkingTree

_BUNDLE = re.compile(r"-[A-Za-z]{2,5}")
_STASH_NUMBER = re.compile(r"(?:stash@\{)?(\d{1,4})\}?")
_LEAVE_FILES_ALONE = ("add", "commit", "tag", "branch")
# What git prints.
_NEW_COMMIT = re.compile(r"^\[(?P<branch>\S+)[^\]\n]* (?P<hash>[0-9a-f]{7,})\] (?P<subject>.*)", re.M)
_LOG_LINE = re.compile(r"^(?P<hash>[0-9a-f]{7,40}) (?:\(.*?\) )?(?P<subject>.*)", re.M)
_REVERTED = re.compile(r'^\[.*\] Revert "(.*)"$', re.M)
_NOW_AT = re.compile(r"^HEAD is now at [0-9a-f]+ (.*)", re.M)
_STASHED_ON = re.compile(r"^Saved working directory and index state WIP on \S+: [0-9a-f]+ (.*)", re.M)
_MERGED = re.compile(r"^(?:Fast-forward|Merge made by .*)\n((?: .*\n?)*)", re.M)
_DIFFSTAT = re.compile(r"^ (\S+) +\|", re.M)
_CONFLICT = re.compile(r"^CONFLICT \(.*\): Merge conflict in (\S+)", re.M)
_UPDATED_PATHS = re.compile(r"^Updated \d+ paths? from", re.M)


class GitStep:
    """One git command, applied to a project's files and commits."""

    def __init__(self, tracker: Tracker, command: Git) -> None:
        self.tracker, self.command, self.git = tracker, command, tracker.world.git
        self.flags, self.operands, self.printed = command.flags, command.operands, command.printed
        self.meanings = tracker.rules.commands.get(f"git {command.action}", UNNAMED).flags
        self.commits, self.tree = Commits(tracker.world), WorkingTree(tracker, command.action)
        if head := _STASHED_ON.search(self.printed) or _NOW_AT.search(self.printed):
            self.tree.is_on_unseen_commit = not self.commits.is_recorded(head[1])

    def apply(self) -> None:
        action = self.command.action
        if self.tracker.is_outside_project(self.command.folder):
            self.in_another_repository()
            return
        is_known = self.command.certain and not any(map(paths.is_unresolved, [self.command.folder, *self.operands]))
        if not is_known and action not in _LEAVE_FILES_ALONE and not self.says("new_branch"):
            self.commits.current.append(self.commits.new_gap())
            self.tree.change_unseen([], f"may have been changed by git {action}")
            return
        match action:
            case "add":
                is_all = self.says("all") or any(map(paths.is_unresolved, self.command.paths))
                self.tree.stage([""] if is_all else self.command.paths)
                self.git.has_staged = True
            case "commit":
                self.commit()
            case "restore" if self.says("staged") and not self.says("worktree"):
                self.tree.stage(self.command.paths, staged=False)
            case "restore":
                self.restore(self.value("source") or ("HEAD" if self.says("staged") else None), self.command.paths)
            case "checkout" | "switch":
                self.checkout()
            case "stash":
                self.stash()
            case "reset":
                self.reset()
            case "revert" | "cherry-pick":
                self.revert_or_pick()
            case "merge" | "rebase" | "pull":
                self.merge()
            case "clean":
                self.tree.change_unnamed("deleted, if they were untracked")
            case "tag" | "branch" if self.operands and not self.says("list"):
                self.name_ref()

    def first(self, default: str) -> str:
        return self.operands[0] if self.operands else default

    def says(self, meaning: Meaning) -> bool:
        """Return whether a flag with this meaning is given, alone or bundled with others as in `-qam`."""
        bundled = {f"-{letter}" for flag in self.flags if _BUNDLE.fullmatch(flag) for letter in flag[1:]}
        return any(flag in self.flags or flag in bundled for flag in self.meanings.get(meaning, ()))

    def value(self, meaning: Meaning) -> str:
        return next((self.flags[flag] for flag in self.meanings.get(meaning, ()) if flag in self.flags), "")

    def in_another_repository(self) -> None:
        """Follow only what happens to named files, since that repository's commits are not the project's."""
        if self.command.action in ("checkout", "restore") and not self.says("staged"):
            self.tree.move(undo=self.tree.take(self.command.paths))

    def commit(self) -> None:
        only_staged = self.git.has_staged and not self.says("all")
        made = self.tree.take([""], untracked=True, staged=True if only_staged else None)
        self.record_commit(made, self.value("message").partition("\n")[0])
        self.git.has_staged = False

    def record_commit(self, made: list[Edit], subject: str = "") -> None:
        """Add a commit, with the hash that git printed for it, or that a `git log` in the same step shows."""
        subject = "" if paths.is_unresolved(subject) else subject
        shown = [*_NEW_COMMIT.finditer(self.printed), *(_LOG_LINE.finditer(self.printed) if subject else ())]
        line = next((line for line in shown if subject in ("", line["subject"])), None)
        if line and not self.git.branch and (branch := line.groupdict().get("branch")):
            self.commits.name_first_branch(branch)
        self.commits.add(made, line["subject"] if line else subject, line["hash"] if line else "")

    def checkout(self) -> None:
        names = self.command.paths
        if self.says("new_branch") and (new := self.value("new_branch") or self.first("")):
            start = self.commits.up_to(self.first("HEAD") if self.value("new_branch") else "HEAD")
            self.set_ref(new, start)
            self.switch(new)
        elif self.says("conflict_side"):
            self.tree.change_unseen(names, "one side of a conflict was taken")
        elif self.command.action == "checkout" and (len(names) > 1 or "--" in self.flags or self.names_a_file()):
            is_ref = len(names) > 1 and not self.names_a_file(by_output=False)
            self.restore(self.operands[0] if is_ref else None, names[1:] if is_ref else names)
        elif self.operands:
            self.switch(self.git.previous if self.operands[0] == "-" else self.operands[0])

    def names_a_file(self, by_output: bool = True) -> bool:
        """Return whether the first operand is a file or folder, and not a branch or commit."""
        if not self.operands or self.operands[0] in self.commits.branches:
            return False
        path, tracker = self.command.paths[0], self.tracker
        is_known = not path or path in tracker.world.resources or bool(tracker.files(f"{path}/"))
        has_language = tracker.rules.language_of(path) != "any"
        return (
            is_known or has_language or paths.is_glob(path) or bool(by_output and _UPDATED_PATHS.search(self.printed))
        )

    def switch(self, branch: str) -> None:
        here = self.commits.current
        if f"Already on '{branch}'" in self.printed:
            self.commits.name_first_branch(branch)
            self.commits.branches.setdefault(branch, list(here))
        else:
            there = self.commits.up_to(branch) if branch else self.commits.branches.setdefault("", [])
            self.commits.branches[branch] = there
            self.move_between(here, there, f"changed by the switch to {branch or 'the earlier branch'}")
        self.git.previous, self.git.branch = self.git.branch, branch

    def move_between(self, here: list[int], there: list[int], note: str, uncommitted: list[Edit] | None = None) -> None:
        left, entered = without(here, there), without(there, here)
        self.tree.move(self.commits.edits_of(left) + (uncommitted or []), self.commits.edits_of(entered))
        if has_gap(left + entered):
            self.tree.change_unseen([], note)

    def restore(self, source: str | None, pathspecs: list[str]) -> None:
        """Put files back as they are in a commit, or in the index if `source` is None."""
        here, there = self.commits.current, self.commits.up_to(source or "HEAD")
        left, entered = without(here, there), without(there, here)
        since, brought = (
            [edit for edit in self.commits.edits_of(commits) if self.tree.is_under(edit, pathspecs)]
            for commits in (left, entered)
        )
        made = self.tree.move(since + self.tree.take_to_discard(pathspecs, staged=None if source else False), brought)
        if since or brought:
            self.git.working += made
        if has_gap(left + entered):
            self.tree.change_unseen(pathspecs, f"restored from {source}")

    def stash(self) -> None:
        verb, stashes = "push" if "--" in self.flags else self.first("push"), self.git.stashes
        if verb in ("push", "save"):
            named = self.command.paths[self.first("") == "push" :] if verb == "push" else []
            stashes.append(self.tree.take_to_discard(named or [""], untracked=self.says("untracked")))
            self.tree.move(undo=stashes[-1])
        elif verb == "clear":
            stashes.clear()
        elif verb in ("pop", "apply", "drop"):
            number = _STASH_NUMBER.fullmatch(self.operands[1] if self.operands[1:] else "0")
            place = len(stashes) - 1 - int(number[1]) if number else -1
            has_stopped = verb == "pop" and "The stash entry is kept" in self.printed
            is_kept = verb == "apply" or has_stopped
            stashed = None if place < 0 else stashes[place] if is_kept else stashes.pop(place)
            if has_stopped and not _CONFLICT.search(self.printed):
                self.tree.change_unseen([], "may have been changed by a stash that was not fully applied")
            elif verb != "drop" and stashed is None:
                self.tree.change_unseen([], "changed by a stash that no step made")
            elif verb != "drop" and stashed:
                self.tree.move(redo=stashed)
                self.git.working += [edit._replace(staged=edit.how == "created" and edit.staged) for edit in stashed]

    def reset(self) -> None:
        if len(self.operands) > 1 or "--" in self.flags or self.names_a_file(by_output=False):
            self.tree.stage(self.command.paths, staged=False)
            return
        now_at = _NOW_AT.search(self.printed) if self.operands not in ([], ["HEAD"]) else None
        here = self.commits.current
        there = self.commits.checked_by_subject(self.commits.up_to(self.first("HEAD")), now_at[1] if now_at else "")
        self.commits.branches[self.git.branch] = there
        if self.says("hard"):
            self.move_between(here, there, f"reset to {self.first('HEAD')}", self.tree.take_to_discard([""]))
        else:
            dropped = self.commits.edits_of(without(here, there))
            self.git.working = [edit._replace(staged=True) for edit in dropped] + self.git.working

    def revert_or_pick(self) -> None:
        is_revert = self.command.action == "revert"
        printed = (_REVERTED if is_revert else _NEW_COMMIT).search(self.printed)
        subject = printed[printed.lastindex or 0] if printed and len(self.operands) == 1 else ""
        if self.says("abort"):
            self.tree.change_unseen([], f"changed as git {self.command.action} went on or was abandoned")
        for name in self.operands:
            last = self.commits.checked_by_subject(self.commits.up_to(name), subject)[-1:]
            if not last or has_gap(last):
                self.commits.current.append(self.commits.new_gap())
                which = f'"{subject}"' if subject else name
                self.tree.change_unseen(self.listed_files(), f"changed by git {self.command.action} of {which}")
                continue
            named = self.commits.edits_of(last)
            made = self.tree.move(undo=named) if is_revert else self.tree.move(redo=named)
            if "-n" in self.flags or "--no-commit" in self.flags:
                self.git.working += [edit._replace(staged=True) for edit in made]
            else:
                self.record_commit(made)

    def merge(self) -> None:
        if self.says("abort"):
            return
        here = self.commits.current
        is_local = self.command.action != "pull" and self.operands
        incoming = without(self.commits.up_to(self.operands[0]), here) if is_local else [self.commits.new_gap()]
        self.tree.move(redo=self.commits.edits_of(incoming))
        here.extend(incoming)
        if has_gap(incoming):
            self.tree.change_unseen(self.listed_files(), "changed by commits from elsewhere")

    def listed_files(self) -> list[str]:
        """Return the files that git listed as changed, with "" for any whose name it cut short or left out."""
        merged = _MERGED.search(self.printed)
        names = [name if not name.startswith("...") else "" for name in _DIFFSTAT.findall(merged[1] if merged else "")]
        is_complete = merged and re.search(rf"^ {len(names)} files? changed", merged[1], re.M)
        return [*names, *_CONFLICT.findall(self.printed), *([] if is_complete else [""])]

    def name_ref(self) -> None:
        name = self.operands[0]
        if paths.is_unresolved(name):
            return
        if self.says("rename"):
            old, new = self.operands[:2] if self.operands[1:] else (self.git.branch, name)
            self.set_ref(new, self.commits.up_to(old or "HEAD"))
            self.git.branch = new if self.git.branch == old else self.git.branch
        elif self.says("delete"):
            for name in self.operands:
                self.set_ref(name, None)
        else:
            self.set_ref(name, self.commits.up_to(self.operands[1] if self.operands[1:] else "HEAD"))

    def set_ref(self, name: str, commits: list[int] | None) -> None:
        """Point a branch or tag at the last of some commits, or delete it."""
        if commits is not None:
            self.commits.branches[name] = commits
        resource, state = self.tracker.resource(f"ref:{name}", "ref"), self.tracker.store.new_key()
        fields = Fields("ref", name, {name: ""}, "deleted" if commits is None else "set")
        file_text, hunks = set_fields(self.tracker.file_text(resource), fields, state)
        self.tracker.change(resource, state, file_text, hunks, "deleted" if commits is None else "created")
