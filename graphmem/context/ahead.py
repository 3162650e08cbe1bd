"""Does ahead of time the slow work that working sets and lessons need, so that a hook only has to look it up."""

import gc
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from graphmem.errors import GraphmemError
from graphmem.experience.causes import SureCauses
from graphmem.experience.history import LATEST, RECENT, RecentHistory, projects_in
from graphmem.experience.lessons import lesson_of, solved_in
from graphmem.experience.past import select
from graphmem.experience.procedures import procedure_of, usages_in
from graphmem.facts.derive import load_facts
from graphmem.graph.derived import Derived, Graph

# Any other failure is walked from when it is first asked about.
_MOST_FAILURES = 100  # of each project
_MOST_WINDOWS = 4  # of `RECENT` steps each
_TO_CATCH_UP = 2.0  # seconds


def work_ahead(graph: Graph, project: str | None) -> None:
    """Read new messages for facts, and find the causes of new problems and the commands that work."""
    load_facts(graph)
    has_walked = False
    for name in projects_in(graph, project):
        causes, setting = SureCauses(graph, most=_MOST_FAILURES), f"verdicts ahead {graph.index.number_of(name)}"
        done = int(graph.index.setting(setting) or 0)
        if select(graph, "outcome = 'failed' AND project = ? AND key > ? LIMIT 1", name, done):
            history = RecentHistory.of(graph, name)
            for usage in usages_in(history):
                procedure_of(history, usage, None)
            for streak in reversed(history.streaks):
                if not streak.passed and not streak.routine.is_chore and streak.failures[-1].key > done:
                    causes.of(streak.failures[-1])
            for part in islice(_back_from(history, done), _MOST_WINDOWS):
                for repeats in solved_in(part):
                    if repeats[0].passed.key > done:
                        lesson_of(part, repeats, causes)
            with graph.index.db:
                graph.index.set(setting, graph.index.last_key)
            has_walked = True
    if has_walked:  # which filled a cache, and a full collection of that would soon fall on some read
        gc.collect()


def work_ahead_again(derived: Derived) -> None:
    """Redo what an erasure has undone, if facts are in use and little else waits. A later read reports any error."""
    if derived.exists:
        with suppress(TimeoutError, GraphmemError), derived.open(deadline=time.monotonic() + _TO_CATCH_UP) as graph:
            if graph.index.setting("facts row") is not None:
                work_ahead(graph, None)


def _back_from(history: RecentHistory, until: int) -> Iterator[RecentHistory]:
    """Yield a history, and then those before it, back to a key. A lesson can match a task however old it is."""
    graph, project = history.graph, history.project
    while history.steps and history.steps[-1].key > until:
        yield history
        history = RecentHistory(graph, project, [select(graph, LATEST, project, history.steps[0].key - 1, RECENT)])
