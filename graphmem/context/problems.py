"""The commands that are failing, as far as a task should hear of them, and what may have broken them."""

from graphmem.context.history import History
from graphmem.context.task import Task, stems
from graphmem.effects.rules import first_match
from graphmem.graph.derived import Graph
from graphmem.model.experience import Cited
from graphmem.trace.past import Past, select
from graphmem.trace.repairs import Bout, deeds_of
from graphmem.trace.why import Question, trace_cause

_BEARS = 0.3  # the share of a task's words that a failure has
_STILL_NEWS = 3  # sessions
_MOVED_ON = 12  # actions
_GOOD_SCORE = 4.0  # for a suspect, where no pass shows that the command ever worked
_LABELS = {"proven": "Proven cause", "explained": "Likely cause"}


def open_problems(history: History, task: Task, is_at_home: bool) -> list[Past]:
    """The last failure of each: those that match the task, then the recent ones if the task belongs here."""
    found = []
    for bout in history.bouts:
        if not bout.passed and not bout.routine.is_chore and not _is_superseded(history, bout):
            last = bout.failures[-1]
            match = max(task.match(last), len(task.stems & stems(last.gist)) / max(len(task.stems), 1))
            if match >= _BEARS or ((is_at_home or task.says_failure) and _is_news(history, bout)):
                found.append((match * (match >= _BEARS), last))
    distinct: list[Past] = []
    for _, last in sorted(found, reverse=True):
        if not last.error or all(last.problems.keys().isdisjoint(other.problems) for other in distinct):
            distinct.append(last)
    return distinct


def suspects_of(graph: Graph, failure: Past) -> Cited | None:
    trace = trace_cause(graph, Question("Why did this fail?", failure.id), 2, None)
    least = 0 if trace.last_pass else _GOOD_SCORE
    unsure = [cause for cause in trace.causes if trace.verdict == "uncertain" and cause.score > least]
    if not (causes := trace.causes[:1] if trace.verdict in _LABELS else unsure):
        return None
    deeds = deeds_of(graph, [select(graph, "id = ?", cause.step.id)[0] for cause in causes])
    diffs = [[diff.resource, *diff.removed, *diff.added] if (diff := cause.diff) else [] for cause in causes]
    listed = "; ".join(deed.cited("\n".join(diff)).text for deed, diff in zip(deeds, diffs, strict=True))
    return Cited(text=f"{_LABELS.get(trace.verdict, 'Suspects')}: {listed}", steps=tuple(d.step.id for d in deeds))


def _is_news(history: History, bout: Bout) -> bool:
    """A failure that nobody came back to is forgotten in time, and a one-off as soon as the agent has moved on."""
    last = bout.failures[-1]
    routine, age = bout.routine, history.age.get(last.session, _STILL_NEWS)
    is_usual = routine.purpose not in (None, "setup") and not routine.operands
    if is_usual or routine in history.last_passes:
        return age < _STILL_NEWS
    since = sum(step.is_action and step > last for step in history.sessions.get(last.session, []))
    return since <= _MOVED_ON and age < (_STILL_NEWS if routine.purpose else 1)


def _is_superseded(history: History, bout: Bout) -> bool:
    """The command is no more, and another has done its job since."""
    last = bout.failures[-1]
    if not bout.routine.purpose or not first_match(history.routines.gone, last.error):
        return False
    return any(part.purpose == bout.routine.purpose and step > last for part, step in history.last_passes.items())
