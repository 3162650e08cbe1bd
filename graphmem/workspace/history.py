"""A project's history as revisions: its commits, its uncommitted work and its ignored settings, each by author."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from graphmem.effects.rules import load_rules, matches_whole
from graphmem.effects.steps import places_of
from graphmem.journal import Journal
from graphmem.journal.checkout import locate
from graphmem.record import Record, utc
from graphmem.workspace import steps
from graphmem.workspace.commits import Commit
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import Content
from graphmem.workspace.peeling import layers_of
from graphmem.workspace.project import ProjectFolder, checked_out
from graphmem.workspace.recorded import recorded_edits
from graphmem.workspace.revision import FileVersions, Revision
from graphmem.workspace.splitting import Authors, by_author

USUAL_COMMITS = 100
_MOST_BYTES = 200_000_000  # of file versions, in the commits that are read
_SETTINGS = (
    ".env",
    ".env.*",
    "*.env",
    "*.local",
    "*.local.*",
    "local.*",
    "local_settings.py",
    "*.ini",
    "*.cfg",
    "*.conf",
)

StrPath = str | os.PathLike[str]


def project_folder(journal: Journal, symptom: Record | None, start: StrPath | None = None) -> Path | None:
    """Return the folder on this machine in which a step ran: the top of its repository, or its watched folder.

    Where there is no step, or it does not say where it ran, return the repository that `start` is in. A folder that
    holds many projects, such as a home folder, is never returned.
    """
    symptom = symptom or {}
    named = symptom.get("snapshot", {}).get("folder") or symptom.get("cwd") or symptom.get("root")
    if not named and "session" in symptom:
        named = places_of(journal, load_rules(journal.packs)).of(symptom).root
    if not named and start is not None:
        named = os.path.abspath(start)  # noqa: PTH100
    if not named or not Path(named).is_absolute() or not os.path.isdir(named):  # noqa: PTH112 (never raises)
        return None
    containers, here = load_rules(journal.packs).projects.containers, locate(named)
    choices = [named] if "snapshot" in symptom else [here.get("root"), named]
    for folder in filter(None, choices):
        if Path(folder) != Path.home() and ((Path(folder) / ".git").exists() or not matches_whole(containers, folder)):
            return Path(folder)
    return None


def revisions(
    journal: Journal,
    folder: StrPath,
    *,
    commits: int | None = None,
    since: str | datetime | None = None,
    project: str | None = None,
) -> list[Revision]:
    """Return the revisions that lead to the folder as it is now, oldest first, and record the steps that they name.

    They are the last `commits` first-parent commits or, with `since`, those after that time and one more; then the
    uncommitted work; then the changes to ignored settings. At most 1,000 commits and 200 MB of their files are read.
    Files over 2 MB, submodules and files that git filters (Git LFS) are in no revision.

    Args:
        project: The project's name, if the caller's steps were given one.
    """
    place = ProjectFolder(journal, folder, project)
    after = None if since is None else datetime.fromisoformat(utc(since)).timestamp()
    count = commits if commits is not None else USUAL_COMMITS if since is None else 0
    found = [
        *_of_git(place, place.load(place.within(place.commits(count, after), _MOST_BYTES))),
        *unversioned_revisions(place),
    ]
    known = {step["id"] for step in journal.steps(ids={revision.step for revision in found if revision.step})}
    return [revision if revision.step in known else replace(revision, step=None) for revision in found]


def step_that_wrote(
    journal: Journal,
    folder: StrPath,
    path: str,
    removed: Sequence[str],
    added: Sequence[str],
    project: str | None = None,
) -> str | None:
    """Return the latest commit, edit by hand or agent's step that made a hunk. For many hunks, use `writer_among`."""
    return writer_among(revisions(journal, folder, project=project), path, removed, added)


def writer_among(history: Sequence[Revision], path: str, removed: Sequence[str], added: Sequence[str]) -> str | None:
    """Return the step that made most of a hunk: of its added lines or, if it has none, of its removed ones."""
    gone, come = ({line.rstrip() for line in lines} for lines in (removed, added))
    wanted, best, writer = come - gone or gone - come, 0, None
    for revision in history:
        if path in revision.files:
            old, new = (Counter(line.rstrip() for line in lines_of(content)) for content in revision.files[path])
            made = new - old if come - gone else old - new
            if (share := sum(len(line) + 1 for line in wanted & made.keys())) >= max(best, 1):
                best, writer = share, revision.step
    return writer


def _of_git(folder: ProjectFolder, commits: list[Commit]) -> Iterator[Revision]:
    steps.record_commits(folder, commits)
    unread = {path for commit in commits for path, file in commit.files.items() if not folder.has(*file[:2])}
    touched = {name for commit in commits for path, file in commit.files.items() for name in (path, file[2]) if name}
    working = folder.against_head(touched)
    usable = working.keys() - unread
    as_crlf = folder.with_crlf({path: now for path, (_, now) in working.items()})
    authors = Authors(recorded_edits(folder, working.keys()), folder.without_secrets)
    for commit in commits:
        own, arrived = steps.commit_id(folder, commit.header.id), utc(commit.arrived)
        for author, files in _split_commit(folder, commit, authors, usable, as_crlf):
            yield Revision(files, author or own, authors.times.get(author or "", arrived), commit.header.id)
    yield from uncommitted_revisions(folder, working, authors)


def _split_commit(
    folder: ProjectFolder, commit: Commit, authors: Authors, usable: set[str], as_crlf: set[str]
) -> Iterator[tuple[str | None, dict[str, FileVersions]]]:
    until = utc(commit.arrived)
    for side in reversed(commit.merged):
        for path, (old, new, _) in side.files.items():
            if path in usable and folder.has(old, new):
                step = steps.commit_id(folder, side.header.id)
                authors.claim(path, (folder.stored(old), folder.stored(new)), step, utc(side.arrived))
    stages, renames = {}, dict[str | None, dict[str, FileVersions]]()
    for path, (old, new, source) in commit.files.items():
        before, after = (checked_out(folder.stored(b), path in as_crlf) if path in usable else None for b in (old, new))
        if source in usable and source and folder.has(old):
            moved = {source: (checked_out(folder.stored(old), source in as_crlf), None)}
            files = renames.setdefault(authors.mover(source, path, until), {})
            files |= moved | ({path: (None, before)} if path in usable else {})
        elif source:
            before = None
        if path in usable:
            stages[path] = before, authors.stages(path, before, after, until)
    yield from renames.items()
    yield from by_author(stages, authors)


def uncommitted_revisions(folder: ProjectFolder, working: dict[str, FileVersions], authors: Authors) -> list[Revision]:
    """Return the uncommitted work by author. What no recorded step wrote is recorded as an edit by hand."""
    stages = {path: (old, authors.stages(path, old, now)) for path, (old, now) in working.items() if old != now}
    found = []
    for author, files in by_author(stages, authors):
        if author:
            found.append(Revision(files, author, authors.times[author]))
        else:
            found += [_by_hand(folder, path, *files[path]) for path in sorted(files, key=folder.modified)]
    return found


def unversioned_revisions(folder: ProjectFolder) -> list[Revision]:
    """Return the known changes to ignored settings or, in a folder without git, to any file."""
    recorded = recorded_edits(folder, settings_files(folder) if folder.checkout else None)
    found: list[tuple[str, Revision]] = []
    for path, edits in recorded.items():
        moment = ""
        for edit, before, after in layers_of(folder, path, edits):
            versions = {path: (before, after)}
            revision = Revision(versions, edit.step, edit.time) if edit else _by_hand(folder, path, before, after)
            moment = max(moment, revision.time) if edit or after == folder.present(path) else moment
            found.append((moment, revision))
    return [revision for _, revision in sorted(found, key=lambda pair: pair[0])]


def settings_files(folder: ProjectFolder) -> list[str]:
    """Return the ignored files that hold settings, such as `.env`."""
    status = folder.checkout.status if folder.checkout else {}
    ignored = (path for path, letters in status.items() if letters == "!!" and not folder.is_clutter(path))
    return [path for path in ignored if any(fnmatchcase(path.rpartition("/")[2], rule) for rule in _SETTINGS)]


def _by_hand(folder: ProjectFolder, path: str, old: Content | None, new: Content | None) -> Revision:
    step = steps.record_hand_edit(folder, path, old, new)
    return Revision({path: (old, new)}, step, utc(folder.modified(path)))
