"""The effects of the steps that graphmem makes by looking at a folder: commits, edits by hand and files' texts."""

from collections.abc import Iterator

from graphmem.effects.paths import resolve
from graphmem.effects.words import plain, shorten
from graphmem.model.effect import Effects, Fields, ObservedChange, ObservedText, Operation
from graphmem.record import COMMIT, HAND_EDIT, PACKAGE_CHANGE, PackageVersions, Record

SESSION_PREFIX = "workspace-"  # of the sessions that hold these steps, one for each folder
SHORT_ID = 7  # characters of a commit's id
_MOST_NAMED = 3


def is_observed(record: Record) -> bool:
    return record.get("origin") == "workspace"


def observed_effects(record: Record) -> Effects:
    """The activity is "none": such a step is never the symptom, a routine or a part of an agent's work."""
    return Effects(
        outcome="ok", gist=observed_gist(record), operations=with_packages(record, list(_operations(record)))
    )


def observed_gist(record: Record) -> str:
    """Return the step in one line.

    >>> about = {"commit": "4f2a9c1d00", "author": "Ann", "message": "Match the bank's rate\\n\\nSince March."}
    >>> print(observed_gist({"tool": "commit", "args": about}))
    commit 4f2a9c1 by Ann: Match the bank's rate
    """
    tool, args = record.get("tool", ""), record.get("args", {})
    if tool == COMMIT:
        subject = str(args.get("message", "")).partition("\n")[0]
        return shorten(f"commit {str(args.get('commit'))[:SHORT_ID]} by {args.get('author')}: {subject}")
    if tool == HAND_EDIT:
        changes = record.get("changed", [])
        verb = changes[0]["how"] if len({change["how"] for change in changes}) == 1 else "changed"
        return shorten(f"{_some([change['path'] for change in changes])} {verb} by hand")
    if tool == PACKAGE_CHANGE:
        return shorten(f"{_some(list(map(_moved, record.get('packages', ()))))}, by no recorded step")
    return f"graphmem read {len(record.get('files', ()))} of the project's files"


def observed_details(record: Record) -> str:
    """Return what the step changed, as diffs, or else the files that it read."""
    changes = (
        f"{change['path']}: {change.get('note', change['how'])}\n{change.get('diff', '')}"
        for change in record.get("changed", ())
    )
    return "".join(changes) or "\n".join([*record.get("files", ()), *map(_moved, record.get("packages", ()))])


def with_packages(record: Record, operations: list[Operation]) -> list[Operation]:
    """Put the versions that were seen in the packages' metadata in place of what a step's own words say of them.

    A package's version is a field of every module through which code reaches it, so an import leads a walk to it.
    """
    if "packages" not in record:
        return operations
    exact: list[Operation] = []
    for change in record["packages"]:
        for module in change["imported_as"].split():
            resource, name = f"package:{plain(module)}", change["name"]
            exact += [Fields("package", resource, {name: change["old"]}, "seen")] if change["old"] else []
            exact.append(Fields("package", resource, {name: change["new"] or "removed"}))
    return [*(other for other in operations if not (isinstance(other, Fields) and other.kind == "package")), *exact]


def _moved(change: PackageVersions) -> str:
    return f"{change['name']} {change['old'] or 'absent'} → {change['new'] or 'removed'}"


def _operations(record: Record) -> Iterator[Operation]:
    folder = resolve("", record.get("cwd", ""))
    for change in record.get("changed", ()):
        yield ObservedChange(
            path=resolve(folder, change["path"]),
            how=change["how"],
            diff=change.get("diff", ""),
            mode=change.get("mode", ""),
            note=change.get("note", ""),
            renamed_from=resolve(folder, change["renamed_from"]) if "renamed_from" in change else "",
            is_committed=record.get("tool") == COMMIT,
        )
    for path, text in record.get("files", {}).items():
        yield ObservedText(resolve(folder, path), text)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
