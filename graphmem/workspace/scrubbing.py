"""Rewrites the versions of files that a folder's snapshots hold, and clears the old ones from the disk."""

from collections.abc import Callable

from graphmem.workspace.git import Blob, Content, Repository

_BATCH = 200  # versions in memory at once


def rewrite_versions(
    repository: Repository, edit: Callable[[str, Content], Content], wanted: Callable[[str], bool] = bool
) -> None:
    """Edit each version of the wanted paths. States keep their numbers, so steps still find theirs."""
    commits = repository.commits()
    versions = list(
        {(path, new) for commit in commits for path, (_, new) in commit.files.items() if new and wanted(path)}
    )
    edited: dict[tuple[str, Blob | None], Content] = {}
    for batch in (versions[start : start + _BATCH] for start in range(0, len(versions), _BATCH)):
        contents = repository.read(blob for _, blob in batch)
        edited |= {(path, blob): new for path, blob in batch if (new := edit(path, contents[blob])) != contents[blob]}
    if edited:
        states = [
            (label, {path: edited.get((path, new), new) for path, (_, new) in files.items()})
            for label, files in commits
        ]
        repository.commit(states, anew=True)


def drop_unreachable(repository: Repository) -> None:
    """Delete the objects that no state holds. The next snapshot reads every file again."""
    (repository.path / "index").unlink(missing_ok=True)  # it would keep objects alive
    repository.run("repack", "-a", "-d", "-q", "-n")
    repository.run("prune", "--expire=now")
