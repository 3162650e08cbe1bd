"""Composes a working set: picks the project, and shares the budget out among the sections."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import filterfalse
from typing import get_args

from graphmem.context.budget import BYTES_PER_TOKEN, check_budget
from graphmem.context.sections import Sections
from graphmem.errors import BadInput
from graphmem.experience.history import History, projects_in
from graphmem.experience.task import Task, stems
from graphmem.facts.keeping import ledger_of
from graphmem.facts.ledger import SHARED
from graphmem.facts.standing import Standing
from graphmem.graph.derived import Graph
from graphmem.model.experience import Item, Section, WorkingSet

_MISSES = 3  # lines that do not fit, after which a section is closed
_CLEARLY = 1.5  # times better, for a task to belong to another project than the latest


def prefetch(
    graph: Graph, task: str, budget: int, project: str | None, embedder: str | None, deadline: float | None = None,
    is_known: Callable[[Item], bool] = lambda item: False, home: str | None = None,
) -> WorkingSet:  # fmt: skip
    """`project` limits what is read. `home` only says where the task is, so facts of no project count as well.

    Past the deadline, by `time.monotonic`, it goes without walks and without facts that are not yet read.
    """
    if not isinstance(task, str):
        raise BadInput(f"give the task as text, not as a {type(task).__name__}")
    check_budget(budget)
    about = Task(graph, task)
    home = project or home or _project_for(graph, about)
    history = History.of(graph, home or SHARED, list(about.matches)[:300])
    weights = _weights(history)
    standing = None
    with suppress(TimeoutError):
        standing = Standing(ledger_of(graph, embedder, deadline=deadline), home, project or SHARED)
    sections = Sections(history, about, standing, deadline)
    offers: dict[Section, Iterator[Item]] = {name: filterfalse(is_known, sections.lines(name)) for name in weights}
    return _packed(WorkingSet(task=about.text, project=home), offers, weights, budget * BYTES_PER_TOKEN)


def _project_for(graph: Graph, task: Task) -> str | None:
    """The one last worked on, unless another's work clearly has more to do with the task, or the task names another."""
    latest, fits = next(iter(projects_in(graph, None)), None), dict[str | None, list[float]]()
    for step in task.best:
        if step.is_action or step.gist[:80] not in " ".join(task.text[:1000].split()):  # else it is the task itself
            fits.setdefault(step.project, []).append(task.match(step))
    scores = {name: sum(matches[:3]) * (_CLEARLY if name == latest else 1) for name, matches in fits.items()}
    for name in scores:  # only an edge, since a project may be called "api" or "docs"
        scores[name] *= _CLEARLY**2 if set() < stems(name or "") <= task.stems else 1
    return max(scores, key=scores.__getitem__, default=latest)


def _weights(history: History) -> dict[Section, float]:
    routines = history.routines
    if (domain := routines.projects.get(history.project, routines.domain)) == "auto":
        kinds = Counter(touch.kind for touch in history.touches)
        has_acted = any(step.is_action for step in history.steps)
        domain = "operations" if kinds["record"] > kinds["file"] else "coding" if has_acted else "conversation"
    return {name: weight for name in get_args(Section) if (weight := routines.domains[domain].get(name))}


def _packed(
    empty: WorkingSet, offers: dict[Section, Iterator[Item]], weights: dict[Section, float], room: int
) -> WorkingSet:
    """The section that has had least, for its weight, adds its next line. A line is never cut."""
    packed, size, used, misses = empty, 0, Counter[Section](), Counter[Section]()
    order = list(offers)
    while offers:
        name = min(offers, key=lambda name: (used[name] / weights[name], -weights[name]))
        if misses[name] >= _MISSES or not (item := next(offers[name], None)):
            del offers[name]
            continue
        items = sorted([*packed.items, item], key=lambda item: order.index(item.section))
        grown = packed.model_copy(update={"items": tuple(items)})
        if (new_size := len(str(grown).encode())) <= room:
            used[name] += new_size - size if packed else len(item.text)
            packed, size = grown, new_size
        else:
            misses[name] += 1
    return packed.model_copy(update={"is_whole": not misses})
