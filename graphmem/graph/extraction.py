"""The first half of a catch-up: each new step's effects and words go into the index, a page at a time."""

import json
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing

from graphmem.effects.rules import Rules
from graphmem.effects.steps import places_of
from graphmem.graph.index import Index, Outdated
from graphmem.graph.pace import Pace
from graphmem.graph.placing import Placing, unlink
from graphmem.graph.step_rows import RecordPage, StepRows, checksum, rows_of_page
from graphmem.graph.words import add_words, refill_words
from graphmem.journal import Journal
from graphmem.journal.clock import time_of
from graphmem.record import Record
from graphmem.world.extracted_step import ExtractedStep

ENTRY_TABLES = ("entries", "whole_entries")
_PAGE, _HURRIED_PAGE = 500, 10  # records in a transaction
_WORTH_WORKERS = 10_000  # records. Each worker takes a second or two to start.
_LINKS = ("key", "request", "command", "commands")


def extract(journal: Journal, index: Index, rules: Rules, pace: Pace, expected: int) -> bool:
    """Return whether the records that were `expected` are done. Those written meanwhile cannot keep it going.

    A step that was skimmed waits for a reader who has time for its stated causes. So does one that has moved to another
    project, whose words are filed under the old one.
    """
    if not refill_words(journal, index, pace):
        return False
    marks = deque[tuple[str, int]]()  # of each page that is read and not yet stored, its cursor and size

    def pages(left: int, cursor: str | None) -> Iterator[RecordPage]:
        while left > 0 and not pace.is_over:
            news = journal.since(cursor, size := min(left, _HURRIED_PAGE if pace.is_hurried else _PAGE))
            if news.start_over and cursor:
                raise Outdated
            marks.append((cursor := news.cursor, size))
            left -= size
            yield _page_of(journal.steps(ids=news.steps), journal, index, pace.is_hurried)

    is_long = expected >= _WORTH_WORKERS and not pace.is_hurried
    with closing(_extracted(pages(expected, index.setting("cursor")), is_long)) as extracted:
        for page, rows in extracted:
            cursor, size = marks.popleft()
            with index.db:
                _put_page(page, rows, journal, index, rules)
                index.set("cursor", cursor)
            expected -= size
            pace.advance(size)
    query = f"SELECT id FROM steps WHERE is_skimmed LIMIT {_PAGE}"
    while not pace.is_hurried and (skimmed := [id for (id,) in index.db.execute(query)]):
        if len(records := journal.steps(ids=skimmed)) < len(skimmed):
            raise Outdated
        with index.db:
            put_all(records, journal, index, rules, hurried=False)
    return expected <= 0


def put_all(records: list[Record], journal: Journal, index: Index, rules: Rules, hurried: bool) -> None:
    page = _page_of(records, journal, index, hurried)
    _put_page(page, rows_of_page(page), journal, index, rules)


def _extracted(pages: Iterator[RecordPage], is_long: bool) -> Generator[tuple[RecordPage, list[StepRows]], None, None]:
    if is_long:
        from graphmem.graph.workers import in_workers, worker_count

        return in_workers(rows_of_page, pages, worker_count())
    return ((page, rows_of_page(page)) for page in pages)


def _page_of(records: list[Record], journal: Journal, index: Index, hurried: bool) -> RecordPage:
    """Return a page of the records that the index does not have as they are."""
    query = """SELECT id, checksum FROM steps JOIN entries USING (row)
               WHERE id IN (SELECT value FROM json_each(?)) AND (? OR NOT is_skimmed)"""
    known = dict(index.db.execute(query, (json.dumps([record["id"] for record in records]), hurried)))
    new = [record for record in records if record["id"] not in known or known[record["id"]] != checksum(record)]
    return RecordPage(new, journal.packs, hurried)


def _put_page(page: RecordPage, rows: list[StepRows], journal: Journal, index: Index, rules: Rules) -> None:
    placing = Placing(index, places_of(journal, rules))
    placing.follow_places({record["session"] for record in page.records})
    added = sum(_put(*step, index, placing) for step in zip(page.records, rows, strict=True))
    placing.follow_times()
    index.set("steps", index.size + added)


def _put(record: Record, rows: StepRows, index: Index, placing: Placing) -> bool:
    """Return whether the step is new. One that is completed stays linked, unless its effects or place have changed."""
    db, step = index.db, record["id"]
    query = """SELECT row, moment, arrival, is_timed, entry, project, root
               FROM steps JOIN entries USING (row) WHERE id = ?"""
    known, links = db.execute(query, [step]).fetchone(), {}
    place, site = placing.place_of(record, rows.site)
    if known:
        row, moment, arrival, was_timed, entry, *place_before = known
        if ExtractedStep.unpacked(entry) != ExtractedStep.unpacked(rows.entry) or list(place) != place_before:
            unlink(index, "id = ?", step)
        if (time := time_of(record)) and not (was_timed and moment == time):
            moment = time
            placing.retime(record["session"])
        [linked] = db.execute(f"SELECT {', '.join(_LINKS)} FROM steps WHERE row = ?", [row])
        links = dict(zip(_LINKS, linked, strict=True))
        for table in ENTRY_TABLES:
            db.execute(f"DELETE FROM {table} WHERE row = ?", [row])
    else:
        moment, arrival = placing.arrive(record)
    columns = rows.columns | links | place._asdict() | {"site": site, "moment": moment, "arrival": arrival}
    statement = f"REPLACE INTO steps ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    row = db.execute(statement, [*columns.values()]).lastrowid or 0
    db.execute("INSERT INTO entries VALUES (?, ?, ?)", (row, rows.checksum, rows.entry))
    if rows.whole_entry:
        db.execute("INSERT INTO whole_entries VALUES (?, ?)", (row, rows.whole_entry))
    add_words(index, row, rows.words, place.project, record["session"])
    return not known
