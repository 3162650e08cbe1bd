"""Turns folded records into `Step`s, with the fields that are judged rather than stored."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from graphmem.effects.clue_cache import ClueCache
from graphmem.effects.clues import Clues
from graphmem.effects.namesakes import clones_among
from graphmem.effects.observed import is_observed, observed_details, observed_gist
from graphmem.effects.projects import Place, Places, site_of
from graphmem.effects.rules import Rules
from graphmem.effects.words import shorten
from graphmem.errors import tolerated
from graphmem.journal import Journal
from graphmem.journal.beginnings import Beginning
from graphmem.journal.checkout import fields_of
from graphmem.record import Origin, Record, utc

if TYPE_CHECKING:
    from graphmem.model import Step

_ORIGIN_OF_ROLE: dict[str, Origin] = {"user": "person", "human": "person", "system": "host", "developer": "host"}


class _KnownPlaces(NamedTuple):
    """A journal's places, and what they were worked out from."""

    rules: Rules
    cursor: str
    apart: Places  # before clones are joined
    cache: ClueCache
    sessions: Mapping[str, set[str]]
    clues: Mapping[str, Clues] | None
    places: Places


_known: WeakKeyDictionary[Journal, _KnownPlaces] = WeakKeyDictionary()


def origin_of(record: Record) -> Origin:
    return record.get("origin") or _ORIGIN_OF_ROLE.get(record.get("role", ""), "agent")


def places_of(journal: Journal, rules: Rules) -> Places:
    """Return the journal's places, brought up to date by a small query. The object is the same until they change."""
    known = _known.get(journal)
    if known and known.rules is not rules:
        known = None
    news = journal.beginnings_since(known.cursor if known else None)
    if not known or news.start_over:
        apart = Places(news.beginnings, rules.projects)
    else:
        apart = known.apart.updated(news.beginnings) if news.beginnings else known.apart
    cache = known.cache if known else ClueCache(journal, rules)
    sessions = known.sessions if known and apart is known.apart else apart.sessions_of_namesakes()
    clues = cache.clues(journal, sessions) if sessions else None
    if known and apart is known.apart and clues is known.clues:
        places = known.places
    else:
        places = apart.joined(clones_among(apart.namesakes, clues or {}))
    _known[journal] = _KnownPlaces(rules, news.cursor, apart, cache, sessions, clues, places)
    return places


def places_with(journal: Journal, rules: Rules, beginning: Beginning) -> Places:
    """Return the places as they would be if the journal had one more beginning."""
    apart = Places([*journal.beginnings(), beginning], rules.projects)
    if not apart.namesakes:
        return apart
    known = _known.get(journal)
    cache = known.cache if known and known.rules is rules else ClueCache(journal, rules)
    return apart.joined(clones_among(apart.namesakes, cache.clues(journal, apart.sessions_of_namesakes())))


def place_of_folder(journal: Journal, rules: Rules, folder: str) -> Place:
    """Return the place that a session would have if it began now in a folder of this machine."""
    fields = journal.copies.told_apart(fields_of(folder))
    beginning = Beginning.of(fields | {"session": "", "recorded": utc(datetime.now(UTC))})
    return places_with(journal, rules, beginning).of_session("", "")


def as_steps(records: list[Record], journal: Journal, rules: Rules, project: str | None = None) -> list["Step"]:
    """Return records as steps: all, or those in a project. An action is judged when that is first needed."""
    places = places_of(journal, rules)
    wanted = (record for record in records if project is None or _project_of(record, places, rules) == project)
    return [_as_step(record, places, rules) for record in wanted]


def read_steps(journal: Journal, rules: Rules, ids: Iterable[str]) -> dict[str, "Step"]:
    return {step.id: step for step in as_steps(journal.steps(ids=set(ids)), journal, rules)}


def _project_of(record: Record, places: Places, rules: Rules) -> str:
    session, given = record["session"], record.get("project", "")
    place = places.of(record)
    if not given and "tool" in record and places.may_name_another(record, place):
        from graphmem.effects.extract import effects_of  # which imports this module

        with tolerated(record["id"]):
            effects = effects_of(record | {"thought": ""}, rules)  # sentences would load spaCy
            place = places.of_step(session, given, site_of(record, effects))
    return place.project


def _as_step(record: Record, places: Places, rules: Rules) -> "Step":
    from graphmem.model.step import Step, judged_later  # a hook finds places without pydantic

    fields = {**record, "origin": origin_of(record)}
    if "tool" in record and not is_observed(record):
        return judged_later(fields, partial(_judged, record, places, rules))
    fields["project"] = _project_of(record, places, rules)
    if "tool" in record:
        shown = {"gist": observed_gist(record), "observation": observed_details(record), "outcome": "ok"}
        return Step.model_validate(fields | shown)
    return Step.model_validate(fields | {"gist": shorten(record.get("text", ""))})


def _judged(record: Record, places: Places, rules: Rules) -> dict[str, Any]:
    from graphmem.effects.calls import call_of
    from graphmem.effects.outcome import outcome_of

    call = call_of(record, rules)
    return {"outcome": outcome_of(call), "gist": call.gist, "project": _project_of(record, places, rules)}
