"""Lists the sessions, from the index."""

from graphmem.effects.observed import SESSION_PREFIX
from graphmem.graph.index import Index
from graphmem.model import SessionSummary

_SESSIONS = """
    SELECT found.session, found.project, started, steps, failed, gist FROM (
        SELECT session, project, min(moment) AS first, min(moment) FILTER (WHERE is_timed) AS started,
               count(*) AS steps, sum(outcome = 'failed') AS failed, min(key) FILTER (WHERE request = key) AS asked
        FROM steps WHERE (?1 IS NULL OR project = ?1) AND session NOT GLOB ?2 GROUP BY session, project
    ) found LEFT JOIN steps ON key = asked ORDER BY first, found.session, found.project"""


def sessions(index: Index, project: str | None) -> list[SessionSummary]:
    """Return the sessions, oldest first. What graphmem found in a folder is no session of anybody's."""
    rows = index.db.execute(_SESSIONS, [project, f"{SESSION_PREFIX}*"])
    return [SessionSummary(**dict(zip(SessionSummary.model_fields, row, strict=True))) for row in rows]
