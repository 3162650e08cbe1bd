"""Brings the index and the graph up to date with the journal."""

import json
import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from graphmem.effects.projects import Places
from graphmem.effects.rules import Rules, first_match
from graphmem.effects.steps import origin_of
from graphmem.graph.backlog import Backlog
from graphmem.graph.database import Batch, Database
from graphmem.graph.entry import Entry
from graphmem.graph.index import Index, Position
from graphmem.graph.linker import Linker
from graphmem.graph.sheet import Sheet
from graphmem.journal import Journal
from graphmem.journal.folding import moments
from graphmem.model.effect import Effects
from graphmem.record import Record

Progress = Callable[[int, int], None]  # done, total
_TO_COMMIT = 0.6  # seconds kept back from a deadline
_SEARCHED = 1500  # characters from each end of a text


class _Pace:
    """Counts the steps done, and says when to stop. Some work is always done, however late it is."""

    def __init__(self, total: int, progress: Progress | None, deadline: float | None) -> None:
        self._done, self._total, self._progress, self._deadline = 0, total, progress, deadline
        self.is_hurried, self.is_over = deadline is not None, False

    def advance(self) -> None:
        self._done += 1
        if self._progress:
            self._progress(min(self._done, self._total), self._total)
        self.is_over = self._deadline is not None and time.monotonic() > self._deadline - _TO_COMMIT


def catch_up(
    journal: Journal, index: Index, database: Database, rules: Rules, progress: Progress | None, deadline: float | None
) -> bool:
    """Returns False if the deadline, by `time.monotonic`, left work for the next call.

    The graph commits first, with a stamp. If the index then fails to, the two differ and the graph is rebuilt.
    """
    news, backlog = journal.since(index.setting("cursor")), Backlog(index, hurried=deadline is not None)
    waiting = news.steps | backlog.steps()
    if not (waiting or news.start_over or index.projects_to_link()):
        return True
    pace = _Pace(2 * len(waiting), progress, deadline)
    with index.db, database.loading() as batch:
        backlog.add(news)
        disturbed = _extract(journal, backlog, index, rules, pace)
        for project in sorted(disturbed | set(filter(index.is_backdated, index.projects_to_link()))):
            index.unlink(project)
            for query in ("unlink_states", "unlink_project"):
                database.ask(query, project=project)
        for project in index.projects_to_link():
            if not pace.is_over:
                _link(project, index, batch, rules, pace)
        index.set("cursor", news.cursor)
        index.set("stamp", stamp := uuid.uuid4().hex)
        database.ask("set_cursor", cursor=stamp)
    return not (backlog.steps() or index.projects_to_link())


def _extract(journal: Journal, backlog: Backlog, index: Index, rules: Rules, pace: _Pace) -> set[str]:
    """Index the waiting steps. Returns the projects in which a step that was already indexed has changed or moved."""
    places, waiting = Places(journal.beginnings(), rules.projects), backlog.steps()
    moved = {session for session, given, place in index.places() if places.of_session(session, given) != place}
    disturbed = set()
    for session in sorted(journal.sessions_of(waiting) | moved):
        records, known = journal.steps(session=session), index.positions(session)
        moment = moments(records)
        for arrival, record in enumerate(records):
            step = record["id"]
            position = Position(*places.of(record), moment[step], arrival)
            if step in known and known[step] != position:
                index.move(step, position)
                disturbed.add(known[step].project)
            if step in waiting:
                if pace.is_over:
                    return disturbed
                skim = pace.is_hurried and _may_state_a_cause(record, rules)
                entry = _skimmed(record, rules) if skim else Entry.of(record, rules)
                if not _put(index, record, entry, position, rules) and step in known:
                    disturbed.add(known[step].project)
                backlog.done(step, skim)
                pace.advance()
    return disturbed


def _put(index: Index, record: Record, entry: Entry, position: Position, rules: Rules) -> bool:
    """Returns whether the step stays linked, as it does when a transcript confirms a hook and changes no effect."""
    query = "SELECT key, request, entry FROM steps WHERE id = ?"
    key, request, before = index.db.execute(query, [entry.id]).fetchone() or (None, None, None)
    index.put(entry, position, _kind(record, entry, rules), *_words(record, entry.effects))
    if key is None or index.db.execute(query, [entry.id]).fetchone()[2] != before:
        return False
    index.mark_linked(entry.id, key, request)
    return True


def _may_state_a_cause(record: Record, rules: Rules) -> bool:
    spoken = (record.get("text") or record.get("thought") or "").lower()
    return any(cue in spoken for cue in rules.english.cause_follows + rules.english.cause_precedes)


def _skimmed(record: Record, rules: Rules) -> Entry:
    """Without its stated causes: spaCy alone would use up a deadline. It is never loaded for a host's words."""
    is_request = "role" in record and origin_of(record) == "person"
    return replace(Entry.of(record | {"origin": "host"}, rules), is_request=is_request)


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
    arguments = json.dumps(list(record.get("args", {}).values()), ensure_ascii=False)
    said = f"{record['tool']} {arguments}".replace("\\n", " ")
    shown = [_ends(record.get("observation", "")), *(problem.text for problem in effects.problems)]
    return _ends(said), "\n".join(shown)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _SEARCHED else f"{text[:_SEARCHED]}\n{text[-_SEARCHED:]}"


def _link(project: str, index: Index, batch: Batch, rules: Rules, pace: _Pace) -> None:
    world, store = index.world(project), _Store(project, index, batch)
    linker = Linker(project, world, store, rules, index.key_of)
    for entry, root in index.unlinked(project):
        index.mark_linked(entry.id, *linker.link(entry, root))
        pace.advance()
        if pace.is_over:
            break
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
