"""Reads the changes that steps made from the index."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from graphmem.graph.derived import Graph
from graphmem.graph.stored_texts import unpacked_hunks
from graphmem.world.file_text import Hunk


class StoredChange(NamedTuple):
    """A row of the index's `changes`."""

    key: int
    step: int
    resource: int
    name: str
    how: str
    note: str
    undoes: list[int]
    hunks: list[Hunk]


def changes_by_step(graph: Graph, steps: Iterable[int]) -> dict[int, list[StoredChange]]:
    """Return what the steps with these keys changed. A guess gives way to what a later read showed."""
    among = """(changes.project, since) IN (
        SELECT number, key FROM steps CROSS JOIN projects ON projects.name = project
        WHERE key IN (SELECT value FROM json_each(?))) AND step = since"""
    found = defaultdict[int, list[StoredChange]](list)
    for change in stored_changes(graph, among, json.dumps(list(steps))):
        found[change.step] = [*(other for other in found[change.step] if other.key not in change.undoes), change]
    return dict(found)


def stored_changes(graph: Graph, condition: str, *values: object) -> list[StoredChange]:
    """Return the changes that steps made and that meet an SQL condition, oldest first."""
    query = f"""SELECT changes.key, step, resource, name, how, note, undoes, hunks FROM changes CROSS JOIN resources
                ON resources.key = resource WHERE {condition} AND step AND how <> 'seen' ORDER BY +changes.key"""
    return [
        StoredChange(key, step, resource, name, how, note or "", json.loads(undoes), unpacked_hunks(hunks))
        for key, step, resource, name, how, note, undoes, hunks in graph.index.db.execute(query, values)
    ]
