"""Finds sessions by the time of a step."""

from datetime import datetime, timedelta

from graphmem.journal import Journal
from graphmem.record import utc

_SLACK = timedelta(seconds=10)  # a hook may have timed a session's first step, a little apart from its transcript


def sessions_begun_at(journal: Journal, time: str) -> set[str]:
    moment = datetime.fromisoformat(time)
    query = "SELECT session FROM beginnings WHERE scope = ? AND time BETWEEN ? AND ?"
    return {session for (session,) in journal._db.run(query, journal.scope, utc(moment - _SLACK), utc(moment + _SLACK))}


def sessions_with_a_step_at(journal: Journal, time: str) -> set[str]:
    """This reads every record, so it is for rare cases."""
    query = f"SELECT session FROM records WHERE scope = ? AND kind = 'step' AND {journal._db.body_has}"
    return {session for (session,) in journal._db.run(query, journal.scope, f'"time": "{time}"')}
