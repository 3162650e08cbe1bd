"""Reads steps, and what they changed, from the index. Nothing is parsed again."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from graphmem.effects.output import signature
from graphmem.effects.words import shorten, tokens
from graphmem.graph.derived import Graph
from graphmem.graph.stored_texts import unpacked_hunks
from graphmem.world.file_text import Hunk

_LINE = 60  # characters of each side of a change
_MOST_CHANGES = 30
# For `select`: the runs of a check with one outcome, nearest to a key on one side of it.
RUNS = "project = ? AND checked = ? AND checked <> '' AND outcome = ? AND key {} ? ORDER BY key {} LIMIT ?"


class Citation(NamedTuple):
    """One line, and the ids of the steps that it was taken from. Callers get it as a `Cited`."""

    text: str
    steps: tuple[str, ...]


class IndexedStep(NamedTuple):
    key: int
    id: str
    session: str
    project: str
    moment: str
    kind: str
    outcome: str
    gist: str
    checked: str
    error: str
    request: int | None

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.moment)

    @property
    def is_action(self) -> bool:
        return self.kind not in ("message", "report")

    @property
    def problems(self) -> dict[str, str]:
        """The lines of the step's error, by their signatures."""
        return {signature(line): line for line in self.error.split("\n")}

    @property
    def headline(self) -> str:
        """The first line of the step's error that is more than a bare path."""
        return min(self.error.split("\n"), key=lambda line: " " not in line)


class ResourceChange(NamedTuple):
    """A change to one resource."""

    key: int
    resource: str
    kind: str
    how: str
    note: str
    hunks: list[Hunk]

    @property
    def removed(self) -> set[str]:
        return _distinctive(line for hunk in self.hunks for line in hunk.removed)

    @property
    def added(self) -> set[str]:
        return _distinctive(line for hunk in self.hunks for line in hunk.added)

    def undoes(self, other: "ResourceChange") -> bool:
        """Say whether this change removes a line that the other added, or restores one that it removed."""
        gone, come = self.removed - self.added, self.added - self.removed
        return self.key == other.key and bool(gone & (other.added - other.removed) or come & other.removed)

    def in_short(self, about: str = "") -> str:
        """Describe the change in one line, by the hunk that has most in common with `about`.

        >>> ResourceChange(1, "app.ini", "file", "edited", "", [Hunk(3, ["pool = 6"], ["pool = 24"])]).in_short()
        'app.ini: `pool = 6` → `pool = 24`'
        """
        hunks = [hunk for hunk in self.hunks if not hunk.guessed and "".join(hunk.removed + hunk.added).strip()]
        if not hunks or self.how in ("created", "deleted", "formatted", "generated"):
            return f"{self.resource}: {shorten(self.note) or self.how}"
        wanted = set(tokens(about))
        hunk = max(hunks, key=lambda hunk: _likeness(wanted, set(tokens(" ".join(hunk.removed + hunk.added)))))
        old, new = (" ".join(" ".join(side).split()) for side in (hunk.removed, hunk.added))
        same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        start = old.rfind(" ", 0, same - 10) + 1 if same > _LINE // 2 else 0  # a little before they part
        old, new = (f"`{'…' if start else ''}{shorten(side[start:], _LINE)}`" if side else "" for side in (old, new))
        change = f"{old} → {new}" if old and new else f"added {new}" if new else f"removed {old}"
        return f"{self.resource}: {change}" + (f" and {len(hunks) - 1} more" if hunks[1:] else "")


def _distinctive(lines: Iterable[str]) -> set[str]:
    """Return the lines that are distinctive, unlike a closing brace."""
    return {line.strip() for line in lines if len(line.strip()) > 3}


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def select(graph: Graph, rest: str, *values: object) -> list[IndexedStep]:
    """Return the steps that `rest`, the SQL after WHERE, picks, in the order of their projects' histories."""
    rows = graph.index.db.execute(
        f"SELECT {', '.join(IndexedStep._fields)} FROM steps WHERE key NOT NULL AND {rest}", values
    )
    return sorted(map(IndexedStep._make, rows))


def with_keys(graph: Graph, keys: Iterable[int]) -> list[IndexedStep]:
    return select(graph, "key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))


def made_by(graph: Graph, steps: Sequence[IndexedStep], names: Collection[str] = ()) -> dict[int, list[ResourceChange]]:
    """Return the changes that steps of one project made, by the steps' keys: all, or those to the named resources."""
    if not steps:
        return {}
    among = """changes.project = ?1 AND since IN (SELECT value FROM json_each(?2))
               AND (?3 = '[]' OR +name IN (SELECT value FROM json_each(?3)))"""
    keys = json.dumps([step.key for step in steps])
    return _changes(graph, among, graph.index.number_of(steps[0].project), keys, json.dumps(list(names)))


def made_to(graph: Graph, resource: int, after: int, until: int) -> dict[int, list[ResourceChange]]:
    """Return the latest changes to a resource between two keys."""
    latest = "SELECT key FROM changes WHERE resource = ? AND since > ? AND since <= ? ORDER BY since DESC LIMIT ?"
    return _changes(graph, f"changes.key IN ({latest})", resource, after, until, _MOST_CHANGES)


def _changes(graph: Graph, condition: str, *values: object) -> dict[int, list[ResourceChange]]:
    query = f"""SELECT step, resource, name, kind, how, note, hunks FROM changes CROSS JOIN resources
                ON resources.key = resource WHERE {condition} AND step AND how <> 'seen' ORDER BY +changes.key"""
    made = defaultdict(list)
    for step, key, name, kind, how, note, hunks in graph.index.db.execute(query, values):
        made[step].append(ResourceChange(key, name, kind, how, note or "", unpacked_hunks(hunks)))
    return dict(made)
