"""Picks the changes that are weighed. A long history has too many, and nearly all are in a few busy files."""

import json
from collections import defaultdict
from typing import Any

from graphmem.graph.derived import Graph
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.sites import Sites
from graphmem.trace.walk.upstream import Upstream

_MOST = 400
_RECENT_STEPS = 1000  # changes that are not upstream are considered this far back
_SEEN_OF_EACH = 25  # before that, of each resource that is

_RECENT = "SELECT resource, since, key FROM changes WHERE project = ? AND since BETWEEN ? AND ?"
_OLDER = """
    SELECT resource, since, changes.key FROM json_each(?1) wanted JOIN changes ON changes.key IN (
        SELECT key FROM changes WHERE resource = wanted.value AND since < ?2 ORDER BY since DESC LIMIT ?3)"""
_ROWS = """
    SELECT changes.key, since, noticed, how, note, hunks, undoes, carries, resource, steps.id AS step, session
    FROM changes LEFT JOIN steps ON steps.key = changes.step
    WHERE changes.key IN (SELECT value FROM json_each(?)) AND since <= ? ORDER BY changes.key"""


def changes_to_weigh(
    graph: Graph, symptom: Symptom, documents: Upstream, sites: Sites, reached: set[int], upstream: set[int]
) -> tuple[list[dict[str, Any]], int]:
    """Their rows in order of time, and how many more were passed over.

    Each resource's latest change comes before any other's tenth, so a busy file cannot crowd out a quiet one.
    """
    db, until = graph.index.db, symptom.at.key
    recent = graph.index.key_before(symptom.project, until, _RECENT_STEPS)
    found = db.execute(_RECENT, (documents.number, recent, until)).fetchall()
    if recent:
        found += db.execute(_OLDER, (json.dumps(sorted(reached | upstream)), recent, _SEEN_OF_EACH))
    well_at = symptom.last_pass.key if symptom.last_pass else recent
    began_at = symptom.first_seen.key if symptom.first_seen else until
    later, urgency = defaultdict[tuple[int, bool], int](int), {}
    for resource, since, key in sorted(found, reverse=True):
        later[resource, since > began_at] += 1
        remoteness = 1 if resource in sites.named else 4 if resource in reached else 16
        is_timely = well_at < since <= began_at
        urgency[key] = (later[resource, since > began_at] * remoteness * (1 if is_timely else 8), -key)
    chosen = {*sorted(urgency, key=urgency.__getitem__)[:_MOST], *_authors_of_the_error(sites, documents)}
    cursor = db.execute(_ROWS, (json.dumps(sorted(chosen)), until))
    rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
    for row in rows:
        row.update(undoes=json.loads(row["undoes"]), carries=json.loads(row["carries"]))
    return rows, len(urgency.keys() - chosen)


def _authors_of_the_error(sites: Sites, documents: Upstream) -> list[int]:
    """The changes that wrote the lines which it points at, however old."""
    lines = (
        line
        for key, places in sites.lines.items()
        for place in places[:20]
        for line in documents[key].file_text.lines[place.line - 1 : place.line]
    )
    return [origin for line in lines for origin in line.origins]
