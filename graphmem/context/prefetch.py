"""Composes a working set: picks the project, and shares the budget out among the sections."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from typing import NamedTuple, get_args

from graphmem.context.budget import BYTES_PER_TOKEN, check_budget
from graphmem.context.sections import SectionItems
from graphmem.context.text import FoundItem, working_set_text
from graphmem.errors import BadInput
from graphmem.experience.history import RecentHistory, projects_in
from graphmem.experience.task import Task, stems
from graphmem.facts.derive import load_facts
from graphmem.facts.table import DEFAULT_PROJECT
from graphmem.facts.task_facts import TaskFacts
from graphmem.graph.derived import Graph
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.model.kinds import Section

_MISSES = 3  # items that do not fit, after which a section is closed
_CLEARLY = 1.5  # times better, for a task to belong to another project than the latest
_FOR_ESSENTIALS = 0.6  # of the budget, before any section has its turn
_MOST_FOR_BARE = 2000  # bytes; a longer list of names is noise, however large the budget


class FoundWorkingSet(NamedTuple):
    """The fields of a `WorkingSet`, which explains them."""

    task: str
    project: str | None
    items: list[FoundItem]
    is_whole: bool


def prefetch(
    graph: Graph, task: str, budget: int, project: str | None, embedder: str | None, deadline: float | None = None,
    is_known: Callable[[FoundItem], bool] | None = None, home: str | None = None, ongoing: str | None = None,
) -> FoundWorkingSet:  # fmt: skip
    """Return the working set for a task.

    Args:
        project: Limits what is read.
        deadline: By `time.monotonic`. Past it, the set goes without suspects and without facts that are not yet read.
        is_known: Says which items the agent already has.
        home: The project that the task is in. Unlike `project`, it lets facts of no project count as well.
        ongoing: A session that the agent has in its context, and so needs no summary of.
    """
    if not isinstance(task, str):
        raise BadInput(f"give the task as text, not as a {type(task).__name__}")
    check_budget(budget)
    table = None
    with suppress(TimeoutError):
        if not graph.is_partial:  # or a message that it lacks may have retired any fact
            table = load_facts(graph, deadline=deadline)
    with garbage_collection_paused():
        parsed = Task(graph, task)
        home = project or home or _project_for(graph, parsed)
        history = RecentHistory.of(graph, home or DEFAULT_PROJECT, list(parsed.matches)[:300])
        is_told = (lambda id: is_known(FoundItem("facts", "", (id,), is_bare=False))) if is_known else None
        scope = project or DEFAULT_PROJECT
        facts = TaskFacts(table, home, scope, embedder=embedder, is_told=is_told) if table else None
        packer = _packed(SectionItems(history, parsed, facts, deadline, ongoing), history, budget, is_known)
    return FoundWorkingSet(parsed.text, home, packer.items, is_whole=not packer.misses)


def _packed(
    sections: SectionItems, history: RecentHistory, budget: int, is_known: Callable[[FoundItem], bool] | None
) -> "_ItemPacker":
    weights, packer = _section_weights(history), _ItemPacker(budget * BYTES_PER_TOKEN)
    unknown = partial(filterfalse, is_known or (lambda item: False))
    for item in unknown(sections.essential_facts() if "facts" in weights else ()):
        if packer.size <= _FOR_ESSENTIALS * packer.room:
            packer.add(item)
    packer.share_out({name: unknown(sections.items(name)) for name in weights}, weights)
    return packer


def _project_for(graph: Graph, task: Task) -> str | None:
    """Return the project last worked on, unless the task names another or clearly matches another's work better."""
    latest, fits = next(iter(projects_in(graph, None)), None), dict[str | None, list[float]]()
    for step in task.best:
        if step.is_action or step.gist[:80] not in " ".join(task.text[:1000].split()):  # else it is the task itself
            fits.setdefault(step.project, []).append(task.match(step))
    scores = {name: sum(matches[:3]) * (_CLEARLY if name == latest else 1) for name, matches in fits.items()}
    for name in scores:  # a name is only an advantage, since a project may be called "api" or "docs"
        scores[name] *= _CLEARLY**2 if set() < stems(name or "") <= task.stems else 1
    return max(scores, key=scores.__getitem__, default=latest)


def _section_weights(history: RecentHistory) -> dict[Section, float]:
    routines = history.routines
    if (domain := routines.projects.get(history.project, routines.domain)) == "auto":
        kinds = Counter(touch.kind for touch in history.touches)
        has_acted = any(step.is_action for step in history.steps)
        domain = "operations" if kinds["record"] > kinds["file"] else "coding" if has_acted else "conversation"
    return {name: weight for name in get_args(Section) if (weight := routines.domains[domain].get(name))}


class _ItemPacker:
    """Fills a working set up to `room` bytes of text. An item is never cut."""

    def __init__(self, room: int) -> None:
        self.room, self.size, self.items = room, 0, list[FoundItem]()
        self._used, self.misses = Counter[Section](), Counter[Section]()

    def add(self, item: FoundItem) -> None:
        if item in self.items:
            return
        items = sorted([*self.items, item], key=lambda item: get_args(Section).index(item.section))
        is_too_bare = sum(len(item.text) for item in items if item.is_bare) > _MOST_FOR_BARE
        if (size := len(working_set_text(items).encode())) > self.room or is_too_bare:
            self.misses[item.section] += 1
            return
        self._used[item.section] += size - self.size if self.items else len(item.text)
        self.items, self.size = items, size

    def share_out(self, offers: dict[Section, Iterator[FoundItem]], weights: dict[Section, float]) -> None:
        """Let the section that has had least, for its weight, add its next item, until none has one that fits."""
        while offers:
            name = min(offers, key=lambda name: (self._used[name] / weights[name], -weights[name]))
            if self.misses[name] < _MISSES and (item := next(offers[name], None)):
                self.add(item)
            else:
                del offers[name]
