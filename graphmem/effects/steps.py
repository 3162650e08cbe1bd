"""Turns folded records into `Step`s, with the fields that are judged rather than stored."""

from pathlib import Path

from graphmem.journal import Journal
from graphmem.model import Outcome, Step
from graphmem.record import Origin, Record

_ORIGIN_OF_ROLE: dict[str, Origin] = {"user": "person", "human": "person", "system": "host", "developer": "host"}


class StepReader:
    def __init__(self, journal: Journal, packs: Path) -> None:
        self._journal, self._packs = journal, packs

    def steps(self, records: list[Record]) -> list[Step]:
        return [
            Step.model_validate(
                {"origin": origin_of(record), "project": "default", **record, "outcome": _flagged(record)}
            )
            for record in records
        ]


def origin_of(record: Record) -> Origin:
    return record.get("origin") or _ORIGIN_OF_ROLE.get(record.get("role", ""), "agent")


def _flagged(record: Record) -> Outcome:
    if record.get("refused"):
        return "refused"
    if record.get("error") or record.get("exit_code"):
        return "failed"
    return "ok" if "observation" in record else "unknown"
