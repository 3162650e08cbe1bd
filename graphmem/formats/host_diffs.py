"""Read what a host itself reports of the files that a command changed."""

from typing import Any

from graphmem.record import FileChange

_MOST_FILES = 500


def bash_edit_diff(report: Any) -> list[FileChange] | None:
    r"""Return the changes in Claude Code's `bashEditDiff`, or None if it has none. A part of another shape is skipped.

    >>> hunk = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-a = 1", "+a = 2"]}
    >>> bash_edit_diff({"files": [{"filePath": "/srv/a.toml", "hunks": [hunk]}]})
    [{'path': '/srv/a.toml', 'how': 'edited', 'diff': '@@ -1,1 +1,1 @@\n-a = 1\n+a = 2\n'}]
    """
    changes: dict[str, FileChange] = {}
    for path in _items(report, "changedFiles"):
        if isinstance(path, str):
            changes[path] = {"path": path, "how": "edited", "note": "changed in a way that the host did not show"}
    for file in _items(report, "files"):
        match file:
            case {"filePath": str(path), "deleted": True}:
                changes[path] = {"path": path, "how": "deleted"}
            case {"filePath": str(path)} if diff := "".join(map(_hunk, _items(file, "hunks"))):
                changes[path] = {"path": path, "how": "created" if file.get("created") else "edited", "diff": diff}
    return list(changes.values())[:_MOST_FILES] or None


def _items(holder: Any, key: str) -> list[Any]:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, list) else []


def _hunk(hunk: Any) -> str:
    match hunk:
        case {"oldStart": int(old), "oldLines": int(removed), "newStart": int(new), "newLines": int(added)}:
            # A unified diff numbers an empty side by the line before it, and the host by the line after.
            header = f"@@ -{max(old - (not removed), 0)},{removed} +{max(new - (not added), 0)},{added} @@"
            return "".join(f"{line}\n" for line in (header, *_items(hunk, "lines")))
    return ""
