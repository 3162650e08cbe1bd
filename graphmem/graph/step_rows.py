"""Work out all that the index holds about a step from its record alone. Nothing here reads or writes the index."""

import hashlib
import marshal
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.effects.projects import Site, site_of
from graphmem.effects.rules import Rules, first_match, load_rules
from graphmem.effects.steps import origin_of
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.graph.words import ends_of, words_of_step
from graphmem.record import Record
from graphmem.world.extracted_step import ExtractedStep

_MOST_ERRORS = 5


class RecordPage(NamedTuple):
    """Some records to extract. In a hurry a step is *skimmed*, without its stated causes."""

    records: list[Record]
    packs: Path | None
    is_hurried: bool


class StepRows(NamedTuple):
    checksum: bytes
    site: Site
    columns: dict[str, object]  # of the table `steps`
    entry: bytes
    whole_entry: bytes | None  # if the other is abridged
    words: tuple[str, str]


@garbage_collection_paused()
def rows_of_page(page: RecordPage) -> list[StepRows]:
    rules = load_rules(page.packs)
    return [_rows_of(record, rules, page.is_hurried) for record in page.records]


def checksum(record: Record) -> bytes:
    """Return a digest by which a record that was redacted can be told from the one that was extracted."""
    plain: Any = record
    return hashlib.sha256(marshal.dumps(plain, 2)).digest()[:8]  # later formats depend on which objects are shared


def _rows_of(record: Record, rules: Rules, is_hurried: bool) -> StepRows:
    is_skimmed = is_hurried and _may_state_a_cause(record, rules)
    entry = _skimmed(record, rules) if is_skimmed else ExtractedStep.of(record, rules)
    effects, abridged = entry.effects, entry.abridged()
    columns: dict[str, object] = {
        "id": entry.id,
        "session": entry.session,
        "given_project": entry.given_project,
        "is_timed": "time" in record,
        "is_skimmed": is_skimmed,
        "parent": entry.parent,
        "delegates": record.get("tool", "").lower() in rules.tools.names["delegate"],
        "kind": _kind(record, entry, rules),
        "outcome": effects.outcome,
        "gist": effects.gist,
        "checked": effects.check,
        "error": "\n".join(problem.text for problem in effects.problems[:_MOST_ERRORS]),
        "given_time": entry.time,
        "role": entry.role,
        "tool_name": entry.tool,
        "user": record.get("user"),
    }
    whole, words = None if abridged is entry else entry.packed(), words_of_step(record, effects.problems)
    return StepRows(checksum(record), site_of(record, effects), columns, abridged.packed(), whole, words)


def _may_state_a_cause(record: Record, rules: Rules) -> bool:
    spoken = (record.get("text") or record.get("thought") or "").lower()
    return any(cue in spoken for cue in rules.english.cause_follows + rules.english.cause_precedes)


def _skimmed(record: Record, rules: Rules) -> ExtractedStep:
    """Extract a step without its stated causes, since loading spaCy would use up a deadline."""
    is_request = "role" in record and origin_of(record) == "person"
    return replace(ExtractedStep.of(record | {"origin": "host"}, rules), is_request=is_request)


def _kind(record: Record, entry: ExtractedStep, rules: Rules) -> str:
    """Return an action's activity or, for a message, whether it is a person's report of a problem."""
    if "tool" in record:
        return entry.effects.activity
    reports = entry.is_request and first_match(rules.english.reports, ends_of(record.get("text", "")))
    return "report" if reports else "message"
