"""Where each session began, kept beside its records so that projects can be inferred without reading them."""

from collections.abc import Iterable
from typing import NamedTuple

from graphmem.journal.cursors import ERA
from graphmem.journal.rows import Rows
from graphmem.record import Record

_NOTE = """INSERT INTO beginnings
    VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM beginnings WHERE scope = ?))
    ON CONFLICT (scope, session, project) DO UPDATE SET
    time = excluded.time, cwd = excluded.cwd, root = excluded.root, repo = excluded.repo, revision = excluded.revision
    WHERE excluded.time < beginnings.time"""
_SINCE = f"""SELECT era, revision, session, project, cwd, root, repo
    FROM (SELECT {ERA} AS era) AS now LEFT JOIN beginnings ON scope = ? AND revision > ?"""


class Beginning(NamedTuple):
    session: str
    project: str  # as given, or ""
    cwd: str | None
    root: str | None
    repo: str | None


class Beginnings(NamedTuple):
    """Those that are new or have moved."""

    beginnings: list[Beginning]
    cursor: str
    start_over: bool


def note_beginnings(rows: Rows, steps: Iterable[Record]) -> None:
    earliest: dict[tuple[str, str], tuple[str, str | None, str | None, str | None]] = {}
    for step in steps:
        if "kind" not in step and any(place := (step.get("cwd"), step.get("root"), step.get("repo"))):
            key, time = (step["session"], step.get("project", "")), step.get("time", step["recorded"])
            if key not in earliest or time < earliest[key][0]:
                earliest[key] = time, *place
    rows.db.run_many(_NOTE, [(rows.scope, *key, *first, rows.scope) for key, first in earliest.items()])


def beginnings_since(rows: Rows, cursor: str | None) -> Beginnings:
    issuer, _, revision = (cursor or ":0").partition(":")
    found = rows.db.run(_SINCE, rows.scope, rows.scope, int(revision))
    era, latest = found[0][0], max(row[1] or int(revision) for row in found)
    if cursor and issuer != era:
        return beginnings_since(rows, None)
    return Beginnings([Beginning(*row[2:]) for row in found if row[1]], f"{era}:{latest}", not cursor)
