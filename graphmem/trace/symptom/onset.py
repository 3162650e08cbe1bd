"""Studies a symptom's past: when it began, and when things were last well."""

from collections import Counter

from graphmem.effects.calls import Call, call_of
from graphmem.effects.output import Output, signature
from graphmem.effects.words import numbers, split_lines, words
from graphmem.graph.derived import Graph
from graphmem.record import Record
from graphmem.trace.symptom.symptom import Moment, PastRun, Symptom

_RUNS_COMPARED = 20
_RUNS = """SELECT key, id, command, outcome, commands FROM steps
           WHERE project = ? AND key <= ? AND command NOT NULL ORDER BY key DESC LIMIT 2000"""
_PROBLEMS = "SELECT problem, text FROM showings JOIN problems ON key = problem WHERE step = ? ORDER BY problem"
_SHOWINGS = """SELECT key, id, command FROM showings JOIN steps ON key = step
               WHERE problem = ? AND step <= ? ORDER BY step DESC LIMIT 500"""


def symptom_at(
    graph: Graph, at: Moment, project: str, question: str, pasted: str | None, is_step: bool = True
) -> Symptom:
    """Study a step. A pasted error that no step shows stands after `at`, and borrows nothing else from it."""
    [record] = graph.journal.steps(ids=[at.id])
    output = _output(graph, record) if is_step else Output.of("", graph.rules.outcomes)
    if pasted and pasted.strip() not in output.text:
        output = Output.of(f"{output.text}\n{pasted}".strip(), output.rules)
    runs = list(map(PastRun._make, graph.index.db.execute(_RUNS, (project, at.key))))
    own = runs[0] if is_step and runs and runs[0].key == at.key else None
    failed = own is None or own.outcome == "failed"
    sought = split_lines(str(graph.rules.argument(record.get("args", {}), "old") or "")) if is_step else []
    if sought:  # the error repeats the text that was not found, which is no quotation from the file
        output = Output.of(output.text.partition("\n")[0], output.rules)
    lines = [problem.text for problem in output.problems()]
    symptom = Symptom(at, project, record["session"], question, output, lines, failed, own.check if own else "", runs)
    symptom.sought = sought
    earlier = [run for run in runs[1:] if own and run.check == own.check]
    if failed:
        _date_failure(graph, symptom, earlier)
    else:
        _date_wrong_value(graph, symptom, call_of(record, graph.rules), earlier)
    return symptom


def _date_failure(graph: Graph, symptom: Symptom, earlier: list[PastRun]) -> None:
    """The failure began when the newest of its problems did: one output often mixes old problems with new."""
    if passed := next((run for run in earlier if run.outcome == "ok"), None):
        symptom.last_pass = Moment(passed.key, passed.id)
        symptom.passing_output = _output(graph, *graph.journal.steps(ids=[passed.id])).text
    passes = {run.check: run.key for run in reversed(symptom.runs) if run.outcome == "ok"}
    showings: dict[str, list[Moment]] = {}
    for problem, text in graph.index.db.execute(_PROBLEMS, [symptom.at.key]).fetchall():
        rows = graph.index.db.execute(_SHOWINGS, (problem, symptom.at.key))
        if since_a_pass := [Moment(key, id) for key, id, check in rows if passes.get(check, 0) < key]:
            showings.setdefault(signature(text), []).extend(since_a_pass)
            symptom.showings.update(since_a_pass)
    newest = None
    for problem, shown in showings.items():
        keys = {moment.key for moment in shown}
        clear = next(
            (Moment(run.key, run.id) for run in earlier if run.key not in keys and run.outcome in ("ok", "failed")),
            None,
        )
        onset = min(moment for moment in [*shown, symptom.at] if clear is None or moment > clear)
        symptom.onsets[problem] = onset.key
        if newest is None or onset > newest:
            newest, symptom.last_clear = onset, clear
    symptom.first_seen = newest if newest != symptom.at else None


def _date_wrong_value(graph: Graph, symptom: Symptom, call: Call, earlier: list[PastRun]) -> None:
    """Nothing failed, so the last pass is the last run that did not print what the question complains of."""
    printed = [line for line in symptom.output.lines if line.strip()]
    complained_of = numbers(symptom.question) & numbers(symptom.output.text)
    hoped_for = numbers(symptom.question) - complained_of
    asked = words(symptom.question) - words(" ".join([*graph.rules.english.question_words, symptom.check]))
    about = [line for line in printed if numbers(line) & complained_of]
    about = about or [line for line in printed if words(line) & asked]
    symptom.lines = (about or printed)[-8:]
    recent = [run for run in earlier if run.outcome == "ok"][:_RUNS_COMPARED]
    calls = {step["id"]: call_of(step, graph.rules) for step in graph.journal.steps(ids=[run.id for run in recent])}
    as_hoped = [run for run in recent if hoped_for and hoped_for <= numbers(calls[run.id].output.text)]
    for run in recent:
        then = calls[run.id].output
        was_wrong = complained_of <= numbers(then.text) if complained_of else set(symptom.lines) <= set(then.lines)
        is_telling = run in as_hoped or _would_show(calls[run.id], call, symptom.lines)
        if not was_wrong and is_telling and (not as_hoped or run.key <= as_hoped[0].key):
            symptom.last_pass, symptom.passing_output = Moment(run.key, run.id), then.text
            symptom.pass_is_certain = bool(hoped_for & numbers(then.text))
            symptom.lines = [line for line in symptom.lines if line not in then.lines] or symptom.lines
            return
        if was_wrong:
            symptom.first_seen = Moment(run.key, run.id)
    symptom.first_seen = None  # it always printed this, so the question must be about something else in it


def _would_show(then: Call, now: Call, lines: list[str]) -> bool:
    """Whether an earlier run would have printed these lines. One that showed another part of the result would not."""

    def viewers(call: Call, piped: bool) -> set[tuple[str, ...]]:
        viewing = (command for command in call.commands if command.rule.does in ("show", "search", "look"))
        return {tuple(command.words) for command in viewing if bool(command.piped_from) == piped}

    if viewers(then, piped=True) <= viewers(now, piped=True) and viewers(now, piped=False) <= viewers(
        then, piped=False
    ):
        return True
    shapes = Counter(map(signature, then.output.lines))
    return any(shapes[signature(line)] == 1 for line in lines)


def _output(graph: Graph, record: Record) -> Output:
    if "tool" in record:
        return call_of(record, graph.rules).output
    return Output.of(record.get("text", ""), graph.rules.outcomes)
