"""Problems that were solved: what caused them, what fixed them, and what was tried in vain."""

from collections import defaultdict
from collections.abc import Iterable

from graphmem.context.history import History, projects_in
from graphmem.context.task import Task, stems
from graphmem.graph.derived import Graph
from graphmem.model.experience import Cited, Lesson
from graphmem.recall.embedders import load_embedder
from graphmem.recall.meaning import similarities
from graphmem.trace.earlier import TELLING
from graphmem.trace.past import Made, made_by, select, with_keys
from graphmem.trace.repairs import Deed, Repair, attempts_at, deeds_after, fix_among, repairs_of
from graphmem.trace.why import Question, trace_cause

Repeats = list[Repair]  # of one problem, newest first
_TIMES_TOLD = 3
_MOST_TOLD = 4
_COMPARED = 100  # by meaning
_RELATED = 0.35


def lessons(graph: Graph, question: str | None, k: int, project: str | None, embedder: str | None) -> list[Lesson]:
    task = Task(graph, question or "")
    named = [] if project else [step.project for step in task.best if step.outcome == "failed"][:k]
    histories = [
        History.of(graph, name, [step.key for step in task.best if step.outcome == "failed"])
        for name in dict.fromkeys([*named, *projects_in(graph, project)])
    ]
    found = [(history, repeats) for history in histories for repeats in solved_in(history)]
    found.sort(key=lambda pair: (len(pair[1]), pair[1][0].passed.moment), reverse=True)
    if not task.is_vague:
        found = sorted(found, key=lambda pair: -bearing(pair[1], task))[:_COMPARED]
        texts = [f"{repeats[0].showings[0].gist} {repeats[0].line}" for _, repeats in found]
        cosines = similarities(task.text, texts, load_embedder(embedder) if texts else None, graph.index)
        scores = [bearing(repeats, task) + cosine for (_, repeats), cosine in zip(found, cosines, strict=True)]
        found = [found[at] for at in sorted(range(len(found)), key=lambda at: -scores[at]) if scores[at] >= _RELATED]
    return [lesson_of(history, repeats) for history, repeats in found[:k]]


def solved_in(history: History) -> list[Repeats]:
    merged = defaultdict(list)
    for bout in history.bouts:
        for repair in repairs_of(bout) if not bout.routine.is_chore else ():
            is_telling = len(repair.signature.split()) >= TELLING
            merged[repair.signature, "" if is_telling else bout.routine.family].append(repair)
    # One pass that ends the failures of two spellings of a command is one time.
    return [
        sorted({repair.passed: repair for repair in same}.values(), key=lambda repair: -repair.passed.key)
        for same in merged.values()
    ]


def bearing(repeats: Repeats, task: Task) -> float:
    """How much of the task's wording the failures have."""
    failures = [failure for repair in repeats for failure in repair.showings]
    shared = task.stems & stems(f"{failures[0].gist} {failures[0].error}")
    return max(len(shared) / max(len(task.stems), 1), *map(task.match, failures))


def lesson_of(history: History, repeats: Repeats, may_walk: bool = True) -> Lesson:
    graph, routines, told = history.graph, history.routines, repeats[:_TIMES_TOLD]
    deeds = [deeds_after(graph, repair, routines) for repair in told]
    proven = _proven_cause(graph, repeats)
    cause = proven or (_inferred_cause(graph, told[0], deeds[0]) if may_walk else None)
    caused = cause.made if cause else []
    fixes = _merged(fix for repair, done in zip(told, deeds, strict=True) for fix in fix_among(done, repair, caused))
    attempts = _merged(attempt for repair in told for attempt in attempts_at(graph, repair, routines))
    return Lesson(
        problem=Cited(text=told[0].line, steps=tuple(repair.showings[0].id for repair in repeats)),
        command=told[0].showings[0].gist,
        project=history.project,
        weight=len(repeats),
        caused_by=cause.cited(made.resource for deed in deeds[0] for made in deed.made) if cause else None,
        proven=bool(proven),
        fixed_by=fixes,
        did_not_help=tuple(tried for tried in attempts if all(tried.text != fix.text for fix in fixes)),
        time=told[0].passed.time,
    )


def _proven_cause(graph: Graph, repeats: Repeats) -> Deed | None:
    failures = [failure.key for repair in repeats for failure in repair.showings]
    for row in graph.database.ask("proven_causes", steps=failures):
        [step] = with_keys(graph, [row["key"]])
        return Deed(step, made_by(graph, [step.key]).get(step.key, []))
    return None


def _inferred_cause(graph: Graph, repair: Repair, deeds: list[Deed]) -> Deed | None:
    """Hindsight settles what the walk could not: the cause is the suspect whose change the fix undid."""
    trace = trace_cause(graph, Question("Why did this fail?", repair.showings[0].id), _MOST_TOLD, None)
    steps = [step for cause in trace.causes + trace.runners_up for step in select(graph, "id = ?", cause.step.id)]
    made: dict[int, list[Made]] = made_by(graph, [step.key for step in steps])
    suspects = [Deed(step, made.get(step.key, [])) for step in steps]
    undone = [one for one in suspects if any(deed.undoes(change) for deed in deeds for change in one.made)]
    return next(iter(undone or suspects[: trace.verdict in ("explained", "proven")]), None)


def _merged(lines: Iterable[Cited]) -> tuple[Cited, ...]:
    steps = defaultdict[str, list[str]](list)
    for line in lines:
        steps[line.text] += line.steps
    return tuple(Cited(text=text, steps=tuple(cited)) for text, cited in steps.items())[:_MOST_TOLD]
