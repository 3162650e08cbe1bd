"""Steps by their fields and their exact text: ranges, lists and counts."""

import json
import time
from collections import Counter
from datetime import datetime, timedelta
from typing import Any, get_args

import regex

from graphmem.errors import BadInput
from graphmem.model import Outcome, Step
from graphmem.model.filters import Filters, Grouping
from graphmem.recall.catalog import IN_ORDER, Catalog
from graphmem.recall.dates import span_of
from graphmem.recall.numbering import id_named, ids_named
from graphmem.recall.phrasing import load_phrasing
from graphmem.recall.terms import whole_text
from graphmem.record import utc

_SECONDS = 5  # for a regular expression, over all steps
_PAGE = 500
_LONGEST_REPEAT = 100_000
_CONDITIONS = {
    "session": "session = :session",
    "named": "id IN (SELECT value FROM json_each(:named))",
    "first": "key >= :first",
    "last": "key <= :last",
    "tool": "tool = :tool COLLATE NOCASE",
    "outcome": "outcome = :outcome AND tool IS NOT NULL",
    "since": "time >= :since",
    "until": "time <= :until",
}
_GROUPS = {
    "tool": "coalesce(tool, '(message)')",
    "outcome": "iif(tool IS NULL, '(message)', outcome)",
    "day": "coalesce(substr(time, 1, 10), '(no time)')",
}


def select(catalog: Catalog, session: str | None, filters: Filters, k: int | None) -> list[Step]:
    """Return the matching steps. With `k`, return the last `k`, or the first if the range has a start and no end."""
    ids = _passing(catalog, session, filters, "id")
    if k is not None:
        ids = ids[:k] if filters.get("first") and not filters.get("last") else ids[-k:]
    return catalog.steps(ids)


def count(catalog: Catalog, session: str | None, filters: Filters, by: Grouping) -> dict[str, int]:
    """Return how many matching steps are in each group, commonest first."""
    _one_of("by", by, get_args(Grouping))
    return dict(Counter(_passing(catalog, session, filters, _GROUPS.get(by, by))).most_common())


def pattern_of(filters: Filters) -> regex.Pattern[str] | None:
    if not (source := filters.get("matches")):
        return None
    # Counted repeats are unrolled when compiled, which no timeout covers, and nested ones multiply.
    size = 1
    for least in regex.findall(r"\{\s*(\d{1,12})", source):
        size *= max(int(least), 1)
    if size > _LONGEST_REPEAT:
        raise BadInput(f"the regular expression {source!r:.80} counts too many repeats: use + in place of some {{n}}")
    try:
        return regex.compile(source, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise BadInput(f"{source!r:.80} is not a regular expression: {error}") from None


def _passing(catalog: Catalog, session: str | None, filters: Filters, column: str) -> list[str]:
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise BadInput(f"there is no filter {min(unknown)!r}; there are: {', '.join(Filters.__annotations__)}")
    pattern, text = pattern_of(filters), filters.get("contains")
    values = _values(catalog, session, filters)
    conditions = " AND ".join(["1", *(_CONDITIONS[name] for name in values)])
    rows = catalog.rows(f"SELECT id, {column} FROM visible WHERE {conditions} {IN_ORDER}", **values)
    if not (pattern or text):
        return [value for _, value in rows]
    passing, left = [], float(_SECONDS)
    for start in range(0, len(rows), _PAGE):
        page = dict(rows[start : start + _PAGE])
        for record in catalog.records(list(page)):
            whole, began = whole_text(record), time.monotonic()
            try:
                if (text or "") in whole and (not pattern or pattern.search(whole, timeout=max(left, 0.001))):
                    passing.append(page[record["id"]])
            except TimeoutError:
                left = 0
            left -= time.monotonic() - began
            if pattern and left <= 0:
                raise BadInput(f"the regular expression took over {_SECONDS} s: simplify it, or add other filters")
    return passing


def _values(catalog: Catalog, session: str | None, filters: Filters) -> dict[str, Any]:
    """Return the parameters of the conditions that apply, checked."""
    session = catalog.session_named(session)
    catalog.require("tool", filters.get("tool"))
    values: dict[str, Any] = {"session": session} | {name: filters.get(name) for name in filters.keys() & _CONDITIONS}
    values = {name: value for name, value in values.items() if value is not None}
    if "outcome" in values:
        _one_of("outcome", values["outcome"], get_args(Outcome))
    for name in values.keys() & {"since", "until"}:
        values[name] = _time(catalog, values[name], is_end=name == "until")
    if "named" in values:
        values["named"] = json.dumps(ids_named(catalog, str(values["named"]), session))
    for name in sorted(values.keys() & {"first", "last"}):
        step = id_named(catalog, str(values[name]), values.get("session"))
        values[name] = catalog.graph.index.whereabouts(step, catalog.project)[0]
        [(home,)] = catalog.rows("SELECT session FROM visible WHERE id = :id", id=step)
        if values.setdefault("session", home) != home:
            raise BadInput(f"a range lies in one session, but {step} is in {home!r}, not {values['session']!r}")
    if values.get("first", 0) > values.get("last", float("inf")):
        raise BadInput(f"first ({filters['first']}) comes after last ({filters['last']}): swap them")
    return values


def _time(catalog: Catalog, given: datetime | str, is_end: bool) -> str:
    """Return a time as the catalog spells it. A day, or a span in words, gives its first or last moment."""
    if regex.fullmatch(r"\d{4}-\d\d-\d\d", text := str(given).strip()):
        return utc(f"{text}T23:59:59.999999" if is_end else text)
    if span := span_of(text, load_phrasing(catalog.graph.journal.packs)):
        return utc(datetime.fromisoformat(span.end) - timedelta(microseconds=1)) if is_end else span.start
    return utc(given)


def _one_of(name: str, value: str, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise BadInput(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
