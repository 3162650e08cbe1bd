"""Select the recent commits of a checkout, and work out when each one reached the folder."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphmem.workspace.checkout import Checkout, CommitHeader, Difference

MOST_COMMITS = 1000  # on the first-parent line; as many again may come in through merges
_MOST_OF_A_MERGE = 100
_REFLOG_BYTES = 1_000_000
_REFLOG_ENTRY = re.compile(rb"^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*> (\d+) [-+]\d+", re.MULTILINE)
_TICK, _LONGEST_WRITE, _LONGEST_COMMIT = 1e-3, 1.5, 3600  # seconds


@dataclass
class ProjectCommit:
    header: CommitHeader
    files: dict[str, Difference]
    arrived: float  # seconds since 1970
    follows: float = 0  # when its first parent arrived
    merged: "list[ProjectCommit]" = field(default_factory=list)  # the commits that it brought in, oldest first

    @property
    def was_made_here(self) -> bool:
        return self.arrived - self.header.committed < _LONGEST_WRITE and not self.merged


def recent_commits(checkout: Checkout, count: int, since: float | None = None) -> list[ProjectCommit]:
    """Return the last first-parent commits that changed the folder, oldest first.

    With `since`, they also reach back to one commit before that time. A commit with no parent, such as the first or
    the edge of a shallow clone, is where the history starts, and is no change.
    """
    looks_further = since is not None or bool(checkout.prefix)
    line = checkout.headers(
        "--first-parent", f"-n{MOST_COMMITS if looks_further else min(count, MOST_COMMITS) + 1}", checkout.head
    )
    arrivals = _arrivals(checkout, line)
    line = [header for header in line if header.parents]
    if checkout.prefix:
        changing = checkout.differences(line, renames=False)
        line = [header for header in line if header.id in changing]
    if since is not None:
        count = max(count, sum(arrivals[header.id] > since for header in line) + 1)
    line = line[:count]

    sides: dict[str, list[CommitHeader]] = {}
    room = MOST_COMMITS
    for merge in line:
        if merge.parents[1:] and room:
            limit = f"-n{min(room, _MOST_OF_A_MERGE)}"
            sides[merge.id] = checkout.headers("--no-merges", limit, *merge.parents[1:], f"^{merge.parents[0]}")
            room -= len(sides[merge.id])
    with_parents = [header for group in (line, *sides.values()) for header in group if header.parents]
    files = checkout.differences(with_parents, renames=not checkout.is_partial)
    commits = []
    for header in reversed(line):
        arrived, side = arrivals[header.id], reversed(sides.get(header.id, ()))
        merged = [ProjectCommit(other, files[other.id], arrived) for other in side if other.id in files]
        if header.id in files:
            commits.append(ProjectCommit(header, files[header.id], arrived, arrivals.get(header.parents[0], 0), merged))
    return commits


def when_reflog_was_copied(checkout: Checkout) -> float | None:
    """Return the time of the file that logs HEAD's moves, if that is long after the last move."""
    reflog = checkout.private_folder / "logs/HEAD"
    if entries := _reflog_entries(reflog):
        written = reflog.stat().st_mtime
        return written if written - entries[-1][2] > _LONGEST_COMMIT else None
    return None


def _arrivals(checkout: Checkout, line: Sequence[CommitHeader]) -> dict[str, float]:
    """Date each commit by when HEAD first moved to it or past it, and failing that by when it was made.

    A commit that was written last week and pulled today is a suspect for what broke today.
    """
    reflog = checkout.private_folder / "logs/HEAD"
    entries = _reflog_entries(reflog)
    first_moves = {new: second for _, new, second in reversed(entries)}
    # The reflog says nothing of the commits that were already there when it began, as at a clone.
    start = [old if old.strip("0") else new for old, new, _ in entries[:1]]
    logged = next((place for place, header in enumerate(line) if header.id in start), len(line))
    arrivals, latest, has_moved = {}, time.time(), False
    for place, header in enumerate(line):
        written = [checkout.objects_folder / header.id[:2] / header.id[2:], reflog]
        if place < logged and header.id in first_moves:
            latest, has_moved = min(latest, _within_the_second(first_moves[header.id], written)), True
        elif place >= logged or not has_moved:
            latest = min(latest, _within_the_second(header.committed, written[:1]))
        arrivals[header.id] = latest
    return arrivals


def _reflog_entries(file: Path) -> list[tuple[str, str, int]]:
    """Return HEAD's latest moves, oldest first: from which commit, to which, and in which second."""
    try:
        with file.open("rb") as log:
            log.seek(max(file.stat().st_size - _REFLOG_BYTES, 0))
            found = _REFLOG_ENTRY.findall(log.read())
    except OSError:
        return []
    return [(old.decode(), new.decode(), int(second)) for old, new, second in found]


def _within_the_second(second: int, files: list[Path]) -> float:
    """Git keeps whole seconds, in which several steps may fall. A file that it wrote just then has the exact time."""
    for file in files:
        with suppress(OSError):
            if 0 <= (modified := file.stat().st_mtime) - second < _LONGEST_WRITE:
                return modified
    return second + _TICK
