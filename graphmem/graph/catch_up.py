"""Brings the index and the graph up to date with the journal."""

import json
from collections.abc import Callable

from graphmem.effects.projects import Places
from graphmem.effects.rules import Rules, first_match
from graphmem.effects.steps import origin_of
from graphmem.graph.database import Batch, Database
from graphmem.graph.entry import Entry
from graphmem.graph.index import Index, Position
from graphmem.graph.linker import Linker
from graphmem.graph.sheet import Sheet
from graphmem.journal import Journal
from graphmem.journal.folding import moments
from graphmem.journal.store import News
from graphmem.model.effect import Effects
from graphmem.record import Record

Progress = Callable[[int, int], None]  # done, total
_SEARCHED = 1500  # characters from each end of a text


def catch_up(
    journal: Journal, news: News, index: Index, database: Database, rules: Rules, progress: Progress | None
) -> None:
    """The graph commits first, with its cursor. If the index then fails to, the two differ and the graph is rebuilt."""
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(min(done, 2 * len(news.steps)), 2 * len(news.steps))

    with index.db, database.loading() as batch:
        disturbed = _extract(journal, news, index, rules, advance)
        for project in sorted(disturbed | set(filter(index.is_backdated, index.projects_to_link()))):
            index.unlink(project)
            for query in ("unlink_states", "unlink_project"):
                database.ask(query, project=project)
        for project in index.projects_to_link():
            _link(project, index, batch, rules, advance)
        index.set("cursor", news.cursor)
        database.ask("set_cursor", cursor=news.cursor)


def _extract(journal: Journal, news: News, index: Index, rules: Rules, advance: Callable[[], None]) -> set[str]:
    """Index the new steps. Returns the projects in which a step that was already linked has changed or moved."""
    places = Places(journal.beginnings(), rules.projects)
    moved = {session for session, given, place in index.places() if places.of_session(session, given) != place}
    disturbed = set()
    for session in sorted(news.sessions | moved):
        records, known = journal.steps(session=session), index.positions(session)
        moment = moments(records)
        for arrival, record in enumerate(records):
            step = record["id"]
            position = Position(*places.of(record), moment[step], arrival)
            if step in news.steps:
                entry = Entry.of(record, rules)
                index.put(entry, position, _kind(record, entry, rules), *_words(record, entry.effects))
                advance()
            elif step in known and known[step] != position:
                index.move(step, position)
            else:
                continue
            if step in known:
                disturbed.add(known[step].project)
    return disturbed


def _kind(record: Record, entry: Entry, rules: Rules) -> str:
    """An action's activity; or whether a message is a person's report of a problem, or any other."""
    if "tool" in record:
        return entry.effects.activity
    reports = entry.is_request and first_match(rules.english.reports, _ends(record.get("text", "")))
    return "report" if reports else "message"


def _words(record: Record, effects: Effects) -> tuple[str, str]:
    """What a step said, and what it was shown, for the text index."""
    if "tool" not in record:
        return "" if origin_of(record) == "host" else _ends(record.get("text", "")), ""
    said = f"{record['tool']} {json.dumps(list(record.get('args', {}).values()), ensure_ascii=False)}".replace(
        "\\n", " "
    )
    shown = [_ends(record.get("observation", "")), *(problem.text for problem in effects.problems)]
    return _ends(said), "\n".join(shown)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _SEARCHED else f"{text[:_SEARCHED]}\n{text[-_SEARCHED:]}"


def _link(project: str, index: Index, batch: Batch, rules: Rules, advance: Callable[[], None]) -> None:
    world, store = index.world(project), _Store(project, index, batch)
    linker = Linker(project, world, store, rules, index.key_of)
    for entry, root in index.unlinked(project):
        index.mark_linked(entry.id, *linker.link(entry, root))
        advance()
    index.keep_world(project, world)
    index.set("last key", store.last_key)


class _Store:
    """Sends rows to the graph and texts to the index. Keys rise with time, and are never used twice."""

    def __init__(self, project: str, index: Index, batch: Batch) -> None:
        self._project, self._index, self._batch = project, index, batch
        self._sheets: dict[int, Sheet] = {}
        self.last_key = index.last_key

    def new_key(self) -> int:
        self.last_key += 1
        return self.last_key

    def add(self, table: str, *row: object) -> None:
        self._batch.add(table, *row)

    def sheet(self, resource: int) -> Sheet:
        if resource not in self._sheets:
            self._sheets[resource] = self._index.sheet(resource)
        return self._sheets[resource]

    def keep_sheet(self, resource: int, step: int, sheet: Sheet, changed: bool) -> None:
        self._sheets[resource] = sheet
        self._index.keep_sheet(resource, step, changed, self._project, sheet)
