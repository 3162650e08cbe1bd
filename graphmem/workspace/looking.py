"""Finds what has changed in a watched folder since its last snapshot."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from graphmem.errors import BadInput
from graphmem.workspace.git import FILE, Content, Repository
from graphmem.workspace.store import Store

# git looks inside a nested repository only if the index has a path there, so each is given one that does not exist.
_SEED = ".graphmem-seed"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


@dataclass
class LookResult:
    """Files by path. None is one that is gone."""

    changed: dict[str, Content | None] = field(default_factory=dict)
    rescoped: dict[str, Content | None] = field(default_factory=dict)  # only the ignore rules changed for these


def look(store: Store) -> LookResult:
    """Return the changed files, and update the index. What is then not committed, the next look finds again."""
    notes, repository, found = store.notes, store.repository, LookResult()
    listed = _status(repository)
    present = {path for letters, path in listed if "D" not in letters}
    gone = {path for _, path in listed} - present
    new = {path for letters, path in listed if letters == "??"} - {path for letters, path in listed if letters != "??"}
    looks = {path: _signature(store.folder / path) for path in present}
    present -= {path for path, (_, seen) in notes.withheld.items() if looks.get(path) == seen and not notes.interrupted}
    if not (present or gone or notes.rules_changed):
        return found
    if len(new) > store.policy.most_files:
        limit = f"the limit of {store.policy.most_files:,}. Ignore some in .gitignore, or watch a smaller folder"
        raise BadInput(f"{store.folder}: {len(new):,} files are more than {limit}")

    ignored = {path for letters, path in listed if letters == "D " and path in gone and (store.folder / path).is_file()}
    unignored: set[str] = set()
    if notes.rules_changed or any(path.rpartition("/")[2] == ".gitignore" for path in present | gone):
        now_ignored = repository.listed("ls-files", "--cached", "--ignored", "--exclude-standard")
        ignored |= {path for path in now_ignored if path not in gone and not path.endswith(_SEED)}
        unignored = {path for path in new if int(looks[path].split()[0]) < notes.looked}
    seen = set()
    for path in present | gone | ignored:
        repository.time_left()
        kept = store.policy.keep(store.folder / path) if path in present and path not in ignored else None
        (found.rescoped if path in ignored or path in unignored else found.changed)[path] = kept and kept.content
        notes.withheld.pop(path, None)
        if kept and kept.withheld:
            notes.withheld[path] = kept.withheld, looks[path]
        elif kept:
            seen.add(path)
    repository.note_as_seen(seen, (present | gone | ignored) - seen)
    notes.rules_changed = False
    return found


def unseen(store: Store) -> set[str]:
    """Return the files that are new or changed since the last snapshot."""
    return {path for _, path in _status(store.repository)}


def left_out(store: Store) -> dict[str, str]:
    """Return the paths that no snapshot holds as it is, with the reason."""
    ignored = [path for letters, path in store.repository.status("--ignored=matching") if letters == "!!"]
    reasons = {path: "ignored" for path in ignored if not store.repository.path.is_relative_to(store.folder / path)}
    return dict(sorted((reasons | {path: reason for path, (reason, _) in store.notes.withheld.items()}).items()))


def _status(repository: Repository) -> list[tuple[str, str]]:
    listed, seeded = repository.status(), set[str]()
    while nested := {path for _, path in listed if path.endswith("/")} - seeded:
        seeds = "".join(f"{FILE} {_EMPTY_BLOB}\t{path}{_SEED}\0" for path in nested)
        repository.run("update-index", "-z", "--add", "--replace", "--index-info", given=os.fsencode(seeds))
        listed, seeded = repository.status(), seeded | nested
    return [(letters, path) for letters, path in listed if not path.endswith((_SEED, "/"))]


def _signature(file: Path) -> str:
    try:
        found = file.lstat()
    except OSError:
        return "0"
    return f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size} {found.st_ino}"
