"""Lists what is failing and what was mended."""

from collections.abc import Iterator
from dataclasses import replace

from graphmem.effects.output import signature
from graphmem.effects.steps import read_steps
from graphmem.experience.history import ProjectHistory, projects_in
from graphmem.experience.past import Past
from graphmem.experience.repairs import Bout, deeds_after, fix_among, repair_of
from graphmem.graph.derived import Graph
from graphmem.model.provenance import ProblemStatus
from graphmem.trace.why import Question

_MOST_OTHERS = 3
_MOVED_ON = 12  # actions after which a one-off command's failure is no longer a problem


def problems(graph: Graph, k: int, project: str | None) -> list[ProblemStatus]:
    """Return up to `k` open problems and then up to `k` mended ones, each newest first."""
    histories = [ProjectHistory.of(graph, name) for name in projects_in(graph, project)]
    failing = sorted((showings for one in histories for showings in _open(one)), key=lambda run: _when(run[-1]))
    mended = [(bout, one) for one in histories for bout in one.bouts if bout.passed]
    mended.sort(key=lambda pair: _when(pair[0].passed or pair[0].failures[-1]))
    found = [_status(graph, showings) for showings in failing[::-1][:k]]
    return found + [_mended(history, bout) for bout, history in mended[::-1][:k]]


def about_latest_problem(graph: Graph, question: Question) -> Question:
    """Return an empty question with the latest open problem as its symptom, and the next few as the others."""
    runs = (run for name in projects_in(graph, question.project) for run in _open(ProjectHistory.of(graph, name)))
    latest, *others = [step.id for step in sorted((run[-1] for run in runs), key=_when, reverse=True)] or [""]
    return replace(question, step=latest or None, other_problems=tuple(others[:_MOST_OTHERS]))


def _open(history: ProjectHistory) -> Iterator[list[Past]]:
    """Yield the showings of each open problem."""
    actions = [step for step in history.steps if step.is_action]
    recent, in_bouts = set(actions[-_MOVED_ON:]), {step for bout in history.bouts for step in bout.failures}
    for bout in history.bouts:
        if (
            not bout.passed
            and (bout.failures[-1] in recent or _still_matters(history, bout))
            and not _is_covered(history, bout)
        ):
            yield bout.failures
    # Nothing would show that these are over, so they count only until the work goes on.
    for step in reversed(history.steps):
        if step.kind == "report" or (step.outcome == "failed" and step not in in_bouts and step == actions[-1]):
            yield [step]
            return
        if step.kind == "change" and step.outcome != "failed":
            return


def _still_matters(history: ProjectHistory, bout: Bout) -> bool:
    """Report whether the command is one of the project's own, rather than a one-off."""
    routine = bout.routine
    return routine.purpose not in (None, "setup") or (routine in history.last_passes and not routine.is_chore)


def _is_covered(history: ProjectHistory, bout: Bout) -> bool:
    """Report whether a part of a job failed, and all of it has passed since by another command, as `make test` may."""
    routine, last = bout.routine, bout.failures[-1]
    later = (other for other, step in history.last_passes.items() if step > last and not other.operands)
    return bool(routine.operands) and any(other.purpose == routine.purpose for other in later)


def _mended(history: ProjectHistory, bout: Bout) -> ProblemStatus:
    graph, passed = history.graph, bout.passed or bout.failures[-1]
    repair = repair_of(bout, signature(bout.failures[-1].headline), passed)
    fixed_by = fix_among(deeds_after(graph, repair, history.routines), repair)
    step = read_steps(graph.journal, graph.rules, [passed.id])[passed.id]
    return _status(graph, bout.failures).model_copy(update={"status": "mended", "passed": step, "fixed_by": fixed_by})


def _status(graph: Graph, showings: list[Past]) -> ProblemStatus:
    first, last = showings[0], showings[-1]
    steps = read_steps(graph.journal, graph.rules, [first.id, last.id])
    return ProblemStatus(
        status="open", step=steps[last.id], error=last.headline, failures=len(showings), first_seen=steps[first.id]
    )


def _when(step: Past) -> tuple[str, int]:
    return step.moment, step.key
