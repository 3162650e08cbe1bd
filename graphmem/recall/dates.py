"""Finds the span of time that a question names, such as "last Tuesday" or "in February"."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from graphmem.graph.index import Index
from graphmem.recall.phrasing import DatePhrases, Phrasing, says
from graphmem.record import utc

_EARLIEST, _LATEST = utc("1970-01-02"), utc("9000-01-01")
_YEARS_TRIED = 5
_LENGTHS = {"week": timedelta(days=7), "month": timedelta(days=32), "year": timedelta(days=367)}


class TimeSpan(NamedTuple):
    """From `start` up to, but without, `end`. Both compare as text with the index's times."""

    start: str
    end: str
    phrase: str

    def holds(self, moment: str) -> bool:
        return self.start <= moment < self.end


def span_in(question: str, phrasing: Phrasing, index: Index, project: str | None) -> TimeSpan | None:
    """Return the span of work that a question asks about.

    A date with no year is the latest such date on which there are steps. One on which there are none may be a value,
    as in "the invoice due on 9 May", so it is a span only if the question asks what was done.
    """
    if not (match := _find(question, phrasing.dates)) or not _has_steps(index, project, _EARLIEST, _LATEST):
        return None
    now = _now()
    spans = list(_spans(match, now))
    if match["calendar"] and not re.search(r"\d{4}", match[0]):
        earlier = (now.replace(year=now.year - back, day=min(now.day, 28)) for back in range(1, _YEARS_TRIED))
        spans += [span for then in earlier for span in _spans(match, then)]
    if busy := next((span for span in spans if _has_steps(index, project, span.start, span.end)), None):
        return busy
    return spans[0] if spans and (says(phrasing.about_work, question) or not match["calendar"]) else None


def span_of(text: str, phrasing: Phrasing) -> TimeSpan | None:
    """Return the span for a text that is nothing but a date in words."""
    match = _find(f"in {text.strip()}", phrasing.dates)
    return next(_spans(match, _now()), None) if match and len(match[0]) >= len(text.strip()) else None


def _now() -> datetime:
    """Local time, since "yesterday" is the asker's."""
    return datetime.now()


def _find(text: str, phrases: DatePhrases) -> re.Match[str] | None:
    relative, calendar, recent = ("|".join(part) for part in (phrases.relative, phrases.calendar, phrases.recent))
    pattern = (
        r"(?<![\w/.-])(?:(?P<side>since|after|before|until|between|from|on|in|during) )?"
        rf"(?:{recent}|(?P<first>(?P<calendar>{calendar})|{relative}))"
        rf"(?: (?:and|to|until|through) (?P<last>{calendar}|{relative}|MONTH))?(?![\w/-]|\.\w)"
    )
    for name, words in (("MONTH", phrases.months), ("DAY", phrases.days), ("COUNT", phrases.counts)):
        pattern = pattern.replace(name, words)
    return re.search(pattern, text, re.IGNORECASE)


def _spans(match: re.Match[str], now: datetime) -> Iterator[TimeSpan]:
    """Yield the span, unless the phrase names no real date."""
    if match["length"]:
        if parsed := _parse(f"{match['length']} ago", now):
            yield TimeSpan(_utc(parsed[0]), _LATEST, match[0])
        return
    last = _period(match["last"] or match["first"], now)
    first = last and (_period(match["first"], min(now, last[1])) if match["last"] else last)
    if first and last:
        start, end = _utc(first[0]), _utc(last[1])
        sides = {"since": (start, _LATEST), "after": (end, _LATEST), "before": (_EARLIEST, start)}
        sides["until"] = _EARLIEST, end
        yield TimeSpan(*sides.get((match["side"] or "").lower(), (start, end)), match[0])


def _period(phrase: str, now: datetime) -> tuple[datetime, datetime] | None:
    """Return the start and end of the day, week, month or year that a phrase names."""
    bare = re.sub(r"(?i)^(?:last|this) (?!week|month|year)", "", phrase)  # dateparser refuses "last February"
    if not (parsed := _parse(bare, now)):
        return None
    day, period = parsed[0].replace(hour=0, minute=0, second=0, microsecond=0), parsed[1]
    if period == "week":
        day -= timedelta(days=day.weekday())
    elif period in ("month", "year"):
        day = day.replace(day=1, month=1 if period == "year" else day.month)
    end = day + _LENGTHS.get(period, timedelta(days=1))
    return day, end.replace(day=1) if period in ("month", "year") else end


def _parse(phrase: str, now: datetime) -> tuple[datetime, str] | None:
    from dateparser.date import DateDataParser  # takes 0.3 s to load, so only a question with a date pays

    parser = DateDataParser(["en"], settings={"PREFER_DATES_FROM": "past", "RELATIVE_BASE": now})
    found = parser.get_date_data(phrase)
    return (found.date_obj, found.period or "day") if found.date_obj and 1970 < found.date_obj.year < 9000 else None


def _utc(local: datetime) -> str:
    return utc(local.astimezone())


def _has_steps(index: Index, project: str | None, start: str, end: str) -> bool:
    query = """SELECT 1 FROM steps WHERE moment >= ?1 AND moment < ?2 AND is_timed AND (?3 IS NULL OR +project = ?3)
               LIMIT 1"""
    return bool(index.db.execute(query, (start, end, project)).fetchone())
