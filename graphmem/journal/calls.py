"""What cannot be derived about facts: calls to `remember` and `restore`, and a model's verdicts."""

import os
from datetime import UTC, datetime
from typing import Any

from graphmem.errors import BadInput
from graphmem.journal.folder import HOOK_ERROR
from graphmem.journal.store import Journal
from graphmem.record import Record, checked_call, opaque_id


def write_call(journal: Journal, kind: str, **fields: Any) -> Record:
    """Append one, and return it as it is stored."""
    made = {"kind": kind, "id": opaque_id(os.urandom(12).hex()), "recorded": datetime.now(UTC)}
    record = checked_call(made | fields)
    if rejected := journal.append([record], imported=True).rejected:
        raise BadInput(rejected[0])
    return journal.as_stored(record)


def unsay(journal: Journal, quotes: dict[str, list[str]]) -> int:
    """Erase calls, and cut words out of messages, by id. The rest of a message stays. Counts the records."""
    with journal.transaction():
        journal.erase_calls(quotes)
        for message in journal.steps(ids=quotes):
            rest = message["text"]
            for quote in quotes[message["id"]]:
                rest = rest.replace(quote, "")
            journal.erase(session=None, step=message["id"])
            if rest != message["text"] and any(map(str.isalnum, rest)):
                journal.append([message | {"text": rest.strip()}])
    (journal.folder / HOOK_ERROR).unlink(missing_ok=True)  # it may quote a message
    journal.scrub()
    return len(quotes)
