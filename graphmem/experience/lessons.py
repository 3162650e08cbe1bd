"""Problems that were solved: what caused them, what fixed them, and what was tried in vain."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from graphmem.experience.causes import SureCauses, proven_cause
from graphmem.experience.history import RecentHistory, projects_in
from graphmem.experience.past import RUNS, Citation, made_to, select, with_keys
from graphmem.experience.repairs import (
    TELLING,
    CandidateFix,
    Repair,
    attempts_at,
    candidates_after,
    candidates_of,
    fix_among,
    repairs_of,
)
from graphmem.experience.task import Task, stems
from graphmem.graph.derived import Graph
from graphmem.graph.garbage import garbage_collection_paused
from graphmem.recall.embedders import load_embedder

Repeats = list[Repair]  # of one problem, newest first
_TIMES_TOLD = 3
_MOST_TOLD = 4
_COMPARED = 100  # by meaning
_STRONG = 0.5
_RELATED = 0.35


class FoundLesson(NamedTuple):
    """The fields of a `Lesson`, which explains them."""

    problem: Citation
    command: str
    project: str
    weight: int
    caused_by: Citation | None
    proven: bool
    fixed_by: tuple[Citation, ...]
    did_not_help: tuple[Citation, ...]
    time: datetime


@garbage_collection_paused()
def lessons(graph: Graph, question: str | None, k: int, project: str | None, embedder: str | None) -> list[FoundLesson]:
    task = Task(graph, question or "")
    named = [] if project else [step.project for step in task.best if step.outcome == "failed"][:k]
    histories = [
        RecentHistory.of(graph, name, [step.key for step in task.best if step.outcome == "failed"])
        for name in dict.fromkeys([*named, *projects_in(graph, project)])
    ]
    found = [(history, repeats) for history in histories for repeats in solved_in(history)]
    found.sort(key=lambda pair: (len(pair[1]), pair[1][0].passed.moment), reverse=True)
    if not task.is_vague:
        from graphmem.recall.meaning import similarities  # which needs numpy

        found = sorted(found, key=lambda pair: -bearing(pair[1], task))[:_COMPARED]
        texts = [f"{repeats[0].showings[0].gist} {repeats[0].line}" for _, repeats in found]
        cosines = similarities(task.text, texts, load_embedder(embedder) if texts else None, graph.index)
        scores = [bearing(repeats, task) + cosine for (_, repeats), cosine in zip(found, cosines, strict=True)]
        found = [found[at] for at in sorted(range(len(found)), key=lambda at: -scores[at]) if scores[at] >= _RELATED]
    return [lesson_of(history, repeats, SureCauses(graph)) for history, repeats in found[:k]]


def solved_in(history: RecentHistory) -> list[Repeats]:
    merged = defaultdict(list)
    for streak in history.streaks:
        for repair in repairs_of(streak) if not streak.routine.is_chore else ():
            is_telling = len(repair.signature.split()) >= TELLING
            merged[repair.signature, "" if is_telling else streak.routine.family].append(repair)
    # One pass that ends the failures of two spellings of a command is one time.
    return [
        sorted({repair.passed: repair for repair in same}.values(), key=lambda repair: -repair.passed.key)
        for same in merged.values()
    ]


def bearing(repeats: Repeats, task: Task) -> float:
    """Return how much of the task's wording the failures have."""
    failures = [failure for repair in repeats for failure in repair.showings]
    shared = task.stems & stems(f"{failures[0].gist} {failures[0].error}")
    match = max(map(task.match, failures))  # which counts all of a long output, and so has to be strong
    return max(len(shared) / max(len(task.stems), 1), match * (match >= _STRONG))


def lesson_of(history: RecentHistory, repeats: Repeats, causes: SureCauses) -> FoundLesson:
    graph, routines, told = history.graph, history.routines, repeats[:_TIMES_TOLD]
    candidates = [candidates_after(graph, repair, routines) for repair in told]
    proven = proven_cause(graph, [failure for repair in repeats for failure in repair.showings])
    first = told[0].showings[0]
    passes = select(graph, RUNS.format("<", "DESC"), first.project, first.checked, "ok", first.key, 1)
    cause = proven or _undone(graph, told[0], candidates[0], passes[0].key if passes else 0)
    if not cause and passes and (sure := causes.of(first)):  # where the command never worked, a walk is seldom sure
        cause = sure.change
    fixes = _merged(
        fix for repair, done in zip(told, candidates, strict=True) for fix in fix_among(done, repair, cause)
    )
    about = "\n".join(
        [told[0].line, *(candidate.wording for candidate in candidates[0] if cause and candidate.undoes(cause))]
    )
    attempts = _merged(attempt for repair in told for attempt in attempts_at(graph, repair, routines))
    return FoundLesson(
        problem=Citation(text=told[0].line, steps=tuple(repair.showings[0].id for repair in repeats)),
        command=told[0].showings[0].gist,
        project=history.project,
        weight=len(repeats),
        caused_by=cause.cited(about) if cause else None,
        proven=bool(proven),
        fixed_by=fixes,
        did_not_help=tuple(tried for tried in attempts if all(tried.text != fix.text for fix in fixes)),
        time=told[0].passed.time,
    )


def _undone(graph: Graph, repair: Repair, candidates: list[CandidateFix], last_pass: int) -> CandidateFix | None:
    """Return the change since the last pass that the fix undid. The pass that followed shows it to be the cause."""
    named = [candidate for candidate in candidates if candidate.is_named_in(repair.line)]
    for fix in (named or candidates)[::-1][:_MOST_TOLD]:
        for made in fix.made[:_MOST_TOLD]:
            earlier = made_to(graph, made.key, last_pass, repair.showings[0].key)
            if keys := [key for key, changes in earlier.items() if any(map(made.undoes, changes))]:
                return candidates_of(graph, with_keys(graph, [max(keys)]))[0]
    return None


def _merged(lines: Iterable[Citation]) -> tuple[Citation, ...]:
    steps = defaultdict[str, list[str]](list)
    for line in lines:
        steps[line.text] += line.steps
    return tuple(Citation(text=text, steps=tuple(cited)) for text, cited in steps.items())[:_MOST_TOLD]
