"""Picks one project's records out of a journal, for its export."""

from collections.abc import Iterator

from graphmem.effects.identity import DEFAULT
from graphmem.effects.rules import load_rules
from graphmem.effects.steps import as_steps, places_of
from graphmem.journal import Journal
from graphmem.record import Record

_WITHOUT_TEXT = ("tombstone", "restore", "pin", "unpin", "verdict")  # they name things only by hashes


def records_of_project(journal: Journal, project: str | None) -> Iterator[Record]:
    """Yield a project's steps, its facts and the calls about its steps. With no project, yield every record."""
    if project is None:
        yield from journal.everything()
        return
    rules = load_rules(journal.packs)
    places = places_of(journal, rules)

    def is_inside(record: Record) -> bool:
        if "kind" not in record:
            return bool(as_steps([record], journal, rules, project))
        if record["kind"] == "fact":
            return places.current_name(record.get("project", DEFAULT)) == project
        return record["kind"] in _WITHOUT_TEXT or any(map(is_inside, journal.steps(ids=[record["target"]])))

    yield from filter(is_inside, journal.everything())
