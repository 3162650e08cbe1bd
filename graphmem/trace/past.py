"""Steps as the index lists them, and what they changed. Reading these parses nothing."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from graphmem.effects.output import signature
from graphmem.effects.words import shorten
from graphmem.graph.derived import Graph
from graphmem.graph.sheet import Hunk

_LINE = 60  # characters of each side of a change


class Past(NamedTuple):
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
        """The lines of its error, by their signatures."""
        return {signature(line): line for line in self.error.split("\n")}


class Made(NamedTuple):
    """A change to one resource."""

    resource: str
    kind: str
    how: str
    note: str
    hunks: list[Hunk]

    def __str__(self) -> str:
        """
        >>> print(Made("app.ini", "file", "edited", "", [Hunk(3, ["pool = 6"], ["pool = 24"])]))
        app.ini: `pool = 6` → `pool = 24`
        """
        hunks = [hunk for hunk in self.hunks if not hunk.guessed and "".join(hunk.removed + hunk.added).strip()]
        if not hunks or self.how in ("created", "deleted", "formatted", "generated"):
            return f"{self.resource}: {shorten(self.note) or self.how}"
        old, new = (" ".join(" ".join(side).split()) for side in (hunks[0].removed, hunks[0].added))
        same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        start = old.rfind(" ", 0, same - 10) + 1 if same > _LINE // 2 else 0  # a little before they part
        old, new = (f"`{'…' * bool(start)}{shorten(side[start:], _LINE)}`" if side else "" for side in (old, new))
        change = f"{old} → {new}" if old and new else f"added {new}" if new else f"removed {old}"
        return f"{self.resource}: {change}" + (f" and {len(hunks) - 1} more" if hunks[1:] else "")


def select(graph: Graph, rest: str, *values: object) -> list[Past]:
    """The steps that `rest`, the SQL after WHERE, picks. They come in the order of their projects' histories."""
    rows = graph.index.db.execute(f"SELECT {', '.join(Past._fields)} FROM steps WHERE {rest}", values)
    return sorted(map(Past._make, rows))


def with_keys(graph: Graph, keys: Iterable[int]) -> list[Past]:
    return select(graph, "key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))


def made_by(graph: Graph, steps: Iterable[int]) -> dict[int, list[Made]]:
    made = defaultdict(list)
    if keys := sorted(steps):
        for row in graph.database.ask("changes_made", steps=keys, first=keys[0], last=keys[-1]):
            hunks = [Hunk(*fields) for fields in json.loads(row["hunks"] or "[]")]
            made[row["step"]].append(Made(row["name"], row["kind"], row["how"], row["note"] or "", hunks))
    return dict(made)
