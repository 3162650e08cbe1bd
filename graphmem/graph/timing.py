"""Ask the index when steps happened, for a look at their folder."""

from graphmem.graph.index import Index

_MOST_WITNESSES = 200


def moment_of(index: Index, step: str) -> str:
    """Return the time by which a step sorts."""
    return str(index.db.execute("SELECT moment FROM steps WHERE id = ?", [step]).fetchone()[0])


def last_pass_of(index: Index, step: str) -> str | None:
    """Return when the step's check last passed before it, if it ever did."""
    query = """SELECT earlier.moment FROM steps own JOIN steps earlier USING (project, checked)
               WHERE own.id = ? AND own.checked <> '' AND earlier.key < own.key AND earlier.outcome = 'ok'
               ORDER BY earlier.key DESC LIMIT 1"""
    return next((moment for (moment,) in index.db.execute(query, [step])), None)


def noticed_outside_changes(index: Index, project: str) -> dict[str, str]:
    """Return the latest steps at which a change by no recorded step came to light, each with its time."""
    query = """SELECT id, moment FROM steps WHERE key IN (
                   SELECT noticed FROM changes WHERE project = ? AND how = 'outside' ORDER BY key DESC LIMIT ?)"""
    return dict(index.db.execute(query, (index.number_of(project), _MOST_WITNESSES)))
