"""Decides whose each record is as it is appended."""

from graphmem.journal.rows import Rows
from graphmem.record import Record

_NAMED_BY_CONTENT = ("tombstone", "verdict")  # so two users may each have one with the same id


def with_users(
    rows: Rows, records: dict[int, Record], stored: dict[str, Record], writer: str | None, rejected: dict[int, str]
) -> dict[int, Record]:
    """Return the records, each with its user. One that would be, or would alter, someone else's goes in `rejected`.

    A record that names no user is the writer's. If the operator writes it, it takes the user of its session or of
    what it is about, so that leaving `user=` out once does not publish a conversation.

    Args:
        rows: Every user's.
        stored: The steps that already have these records' ids.
    """
    users = {id: step.get("user") for id, step in stored.items()}
    latest: dict[str, str | None] = {}  # by session
    kept = {}
    for index, record in records.items():
        id, session, user = record["id"], record.get("session"), record.get("user", writer)
        if writer not in (None, user):
            rejected[index] = "it is another user's"
            continue
        if "kind" in record:
            if writer is not None and record["kind"] not in _NAMED_BY_CONTENT and rows.named([id]):
                continue  # a call is stored once, whoever imports it
            user = user or _user_of_target(rows, record, users)
        elif id in users:
            if user not in (None, users[id]):
                rejected[index] = f"the id {id!r} is taken: give the step another"
                continue
            user = users[id]
        elif session is not None:
            if not user:
                user = latest[session] if session in latest else rows.user_of_session(session)
            latest[session] = user
        users[id] = user
        kept[index] = record if user is None else record | {"user": user}
    return kept


def _user_of_target(rows: Rows, call: Record, users: dict[str, str | None]) -> str | None:
    if "target" not in call or call["kind"] == "proof":  # the operator's proof may quote any user's step
        return None
    return users.get(call["target"]) or next((target.get("user") for target in rows.named([call["target"]])), None)
