"""A package's version as a suspect: its earlier version is tried in the copy, or else the command to try is given."""

import re
import shlex
import shutil
import tarfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from graphmem.effects.words import shorten
from graphmem.model import Cause
from graphmem.proof.experiment import Experiment, Inconclusive, RunResult, listed
from graphmem.proof.history import ProjectHistory
from graphmem.proof.search import Group, GroupSearch
from graphmem.proof.verdict import Conclusion
from graphmem.proof.weave import Files, HunkKind, WeaveHunk
from graphmem.workspace.git import EXECUTABLE, FILE, Content
from graphmem.workspace.packages import PackageChange, package_changes
from graphmem.workspace.revision import Revision

_MOST_PACKAGES = 30
_PYTHON_PACKAGES = ".graphmem-packages"  # a folder of the copy, ahead of the environment on `PYTHONPATH`
_PLAIN = re.compile(r"@?\w[\w./+!-]*")  # a name or a version that is no option, path or URL
_SUSPECTED = 10.0  # the weight of a package that the walk listed, against 1


class PackageSuspects:
    """The packages whose versions changed since the check last passed, each as a hunk."""

    def __init__(self, experiment: Experiment, history: ProjectHistory, suspects: Iterable[Cause]) -> None:
        self._experiment, self._history = experiment, history
        self._changes: dict[WeaveHunk, PackageChange] = {}
        found = package_changes(history.journal, history.folder, history.symptom.get("project"))
        steps = {step["id"]: step for step in history.journal.steps(ids={change.step for change in found})}
        earliest: dict[tuple[str, Path | None], WeaveHunk] = {}
        for change in found:
            revision = Revision({}, change.step, steps[change.step].get("time", ""))
            is_later = revision.time > history.symptom.get("time", revision.time)
            is_plain = _PLAIN.fullmatch(change.name) and _PLAIN.fullmatch(change.old or "")
            if is_plain and not is_later and not history.was_in_last_pass(revision):
                versions = (f"{change.name} {change.old}",), (f"{change.name} {change.new}",) if change.new else ()
                hunk = WeaveHunk(len(self._changes), revision, f"package:{change.name}", HunkKind.PACKAGE, *versions)
                if earliest.setdefault((change.name, change.environment), hunk) is hunk:
                    self._changes[hunk] = change
        listed_lines = " ".join(" ".join((c.diff.resource, *c.diff.added)) for c in suspects if c.diff)
        self._weights = {h: _SUSPECTED if c.name in listed_lines else 1.0 for h, c in self._changes.items()}
        self.hunks = sorted(self._changes, key=lambda hunk: (-self._weights[hunk], -hunk.number))[:_MOST_PACKAGES]

    def used_by(self, hunks: Iterable[WeaveHunk]) -> list[WeaveHunk]:
        """Return the packages that one of these hunks mentions, and that changed after it was written."""
        return [
            package
            for package in self.hunks
            for hunk in hunks
            if package.revision.time > hunk.revision.time and package.revision.step != hunk.revision.step
            if _spelt(self._changes[package].name) in _spelt("".join(hunk.added))
        ]

    def advise(self, conclusion: Conclusion, packages: list[WeaveHunk]) -> Conclusion:
        """Add to an unproven conclusion that these packages changed, and how to try their earlier versions."""
        reason = f"{listed([self._described(hunk) for hunk in packages])} changed, which was not tried."
        advice = f"Try `{self._command(packages)}`, or verify again with --allow-download to try that in the copy."
        hunks = (*packages[:3], *conclusion.hunks) if conclusion.cure else (*conclusion.hunks, *packages[:3])
        return replace(conclusion.adding(reason), is_proven=False, hunks=hunks, advice=advice)

    def conclude(self) -> Conclusion | None:
        """Download the earlier versions, and search among them. Returns None if the check fails with them too."""
        experiment = self._experiment
        files = {hunk: found for hunk in self.hunks if (found := self._earlier_files(self._changes[hunk]))}
        paths = filter(
            None, [f"{experiment.sandbox.folder}/{_PYTHON_PACKAGES}", experiment.environment.get("PYTHONPATH")]
        )
        experiment.environment["PYTHONPATH"] = ":".join(paths)

        def changes(group: Group) -> Files:
            return {path: content for hunk in group for path, content in files[hunk].items()}

        def test(group: Group) -> RunResult:
            return experiment.trial(changes(group), f"with {listed([hunk.removed[0] for hunk in group])}").outcome

        search = GroupSearch({hunk: self._weights[hunk] for hunk in files}, test, frozenset)
        if not files or not search.passes(frozenset(files)):
            return None
        group = search.shrink(frozenset(files))
        causes = search.likeliest(group)
        names = listed([self._described(hunk) for hunk in causes])
        experiment.confirm(changes(group), names)
        reason = f"{experiment.quoted} fails with {names} and passes with the earlier version."
        return Conclusion(reason, True, tuple(causes), advice=f"To undo it, run `{self._command(causes)}`.")

    def _described(self, hunk: WeaveHunk) -> str:
        change = self._changes[hunk]
        return f"{change.name} {change.old} → {change.new or 'removed'}"

    def _command(self, hunks: list[WeaveHunk]) -> str:
        """Return the commands that put the earlier versions back, for the user to run."""
        changes = [self._changes[hunk] for hunk in hunks[:5]]
        commands = [f"cargo update -p {one.name} --precise {one.old}" for one in changes if one.manager == "cargo"]
        for manager, install, joint in (("pip", "pip install", "=="), ("npm", "npm install --no-save", "@")):
            if wanted := [f"{one.name}{joint}{one.old}" for one in changes if one.manager == manager]:
                commands.append(f"{install} {shlex.join(wanted)}")
        return " && ".join(commands)

    def _earlier_files(self, change: PackageChange) -> Files:
        """Return the files of the copy that put the earlier version in place. Nothing of the package is run."""
        folder, place = self._history.folder.resolve(), change.environment
        if not place or change.manager == "cargo" or (change.manager == "npm" and not place.is_relative_to(folder)):
            return {}
        self._experiment.options.tell(f"Downloading {change.name} {change.old}")
        target = self._experiment.temporary / "download"
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        if change.manager == "pip":
            python = shlex.quote(str(place / "bin/python"))
            wanted = shlex.join(
                ["--no-deps", "--only-binary", ":all:", "--target", str(target), f"{change.name}=={change.old}"]
            )
            self._download(
                f"{python} -m pip install -q {wanted} || uv pip install -q --python {python} {wanted}", change
            )
            return _files_in(target, _PYTHON_PACKAGES)
        self._download(
            shlex.join(
                ["npm", "pack", "--ignore-scripts", "--pack-destination", str(target), f"{change.name}@{change.old}"]
            ),
            change,
        )
        with tarfile.open(next(target.glob("*.tgz"))) as archive:
            archive.extractall(target / "unpacked", filter="data")
        home = (place / change.name).relative_to(folder).as_posix()
        present = {path: None for path in _files_in(folder / home, home) if "/node_modules/" not in path[len(home) :]}
        return present | _files_in(next((target / "unpacked").iterdir()), home)

    def _download(self, command: str, change: PackageChange) -> None:
        done = self._experiment.run_with_network(command)
        if done.status != 0:
            said = shorten(self._history.journal.redacted(done.output.strip()), 300)
            raise Inconclusive(f"{change.name} {change.old} could not be downloaded: {said}")


def _files_in(folder: Path, prefix: str) -> Files:
    return {
        f"{prefix}/{file.relative_to(folder).as_posix()}": Content(
            EXECUTABLE if file.stat().st_mode & 0o100 else FILE, file.read_bytes()
        )
        for file in folder.rglob("*")
        if file.is_file()
    }


def _spelt(text: str) -> str:
    return text.casefold().replace("-", "_")
