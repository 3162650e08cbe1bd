"""Read a symptom's error, and date it: when it began, and when things were last well."""

from collections import Counter
from dataclasses import replace

from graphmem.effects.calls import Call, call_of
from graphmem.effects.output import Output, signature
from graphmem.effects.words import numbers, split_lines, words
from graphmem.graph.derived import Graph
from graphmem.graph.lookups import Lookups, PastRun
from graphmem.record import Record
from graphmem.trace.patterns import load_patterns
from graphmem.trace.symptom.symptom import Moment, Symptom

_MOST_RUNS, _MOST_SHOWINGS = 2000, 500
_RUNS_COMPARED = 20


def symptom_at(
    graph: Graph, at: Moment, project: str, question: str, pasted: str | None, is_step: bool = True
) -> Symptom:
    """Return the symptom that a step shows. A pasted error that no step shows stands after `at`."""
    [record] = graph.journal.steps(ids=[at.id])
    lookups, patterns = Lookups(graph.index, project), load_patterns(graph.journal.packs)
    text = _output(graph, record).text if is_step else ""
    if pasted and pasted.strip() not in text:
        text = f"{text}\n{pasted}".strip()
    sought = split_lines(str(graph.rules.argument(record.get("args", {}), "old") or "")) if is_step else []
    if sought:  # the error repeats the text that was not found, which is no quotation from the file
        text = text.partition("\n")[0]
    for aside in patterns.asides:
        text = aside.sub("", text).strip("\n") or text
    output, runs = Output.of(text, graph.rules.outcomes), lookups.runs(at.key, _MOST_RUNS)
    own = runs[0] if is_step and runs and runs[0].key == at.key else None
    symptom = Symptom(
        at=at,
        is_step=is_step,
        project=project,
        session=record["session"],
        question=question,
        output=output,
        patterns=patterns,
        lines=[problem.text for problem in output.problems()],
        failed=own is None or own.outcome == "failed",
        check=own.check if own else "",
        runs=runs,
        sought=sought,
    )
    earlier = [run for run in runs[1:] if own and run.check == own.check]
    if symptom.failed:
        return _dated_failure(graph, lookups, symptom, earlier)
    return _dated_wrong_value(graph, symptom, call_of(record, graph.rules), earlier)


def _dated_failure(graph: Graph, lookups: Lookups, symptom: Symptom, earlier: list[PastRun]) -> Symptom:
    """A failure began when the newest of its problems did: one output often mixes old problems with new."""
    if passed := next((run for run in earlier if run.outcome == "ok"), None):
        printed = _output(graph, *graph.journal.steps(ids=[passed.id])).text
        symptom = replace(symptom, last_pass=Moment(passed.key, passed.id), passing_output=printed)
    passes = {run.check: run.key for run in reversed(symptom.runs) if run.outcome == "ok"}
    showings: dict[str, list[Moment]] = {}
    for problem, text in lookups.problems_of(symptom.at.key):
        rows = lookups.steps_showing(problem, symptom.at.key, _MOST_SHOWINGS)
        if since_a_pass := [Moment(key, id) for key, id, check in rows if passes.get(check, 0) < key]:
            showings.setdefault(signature(text), []).extend(since_a_pass)
    judged = [Moment(run.key, run.id) for run in earlier if run.outcome in ("ok", "failed")]
    onsets, newest, last_clear = {}, None, None
    for name, shown in showings.items():
        clear = next((run for run in judged if run not in shown), None)
        onset = min(moment for moment in [*shown, symptom.at] if clear is None or moment > clear)
        onsets[name] = onset.key
        if newest is None or onset > newest:
            newest, last_clear = onset, clear
    first_seen = newest if newest != symptom.at else None
    every_showing = {moment for shown in showings.values() for moment in shown}
    return replace(symptom, onsets=onsets, showings=every_showing, last_clear=last_clear, first_seen=first_seen)


def _dated_wrong_value(graph: Graph, symptom: Symptom, call: Call, earlier: list[PastRun]) -> Symptom:
    """Nothing failed, so the last pass is the last run that did not print what the question complains of."""
    printed = [line for line in symptom.output.lines if line.strip()]
    complained_of = numbers(symptom.question) & numbers(symptom.output.text)
    hoped_for = numbers(symptom.question) - complained_of
    asked = words(symptom.question) - words(" ".join([*graph.rules.english.question_words, symptom.check]))
    about = [line for line in printed if numbers(line) & complained_of]
    lines = (about or [line for line in printed if words(line) & asked] or printed)[-8:]
    recent = [run for run in earlier if run.outcome == "ok"][:_RUNS_COMPARED]
    calls = {step["id"]: call_of(step, graph.rules) for step in graph.journal.steps(ids=[run.id for run in recent])}
    as_hoped = [run for run in recent if hoped_for and hoped_for <= numbers(calls[run.id].output.text)]
    first_seen = None
    for run in recent:
        then = calls[run.id].output
        was_wrong = complained_of <= numbers(then.text) if complained_of else set(lines) <= set(then.lines)
        is_comparable = run in as_hoped or _would_show(calls[run.id], call, lines)
        if not was_wrong and is_comparable and (not as_hoped or run.key <= as_hoped[0].key):
            return replace(
                symptom,
                lines=[line for line in lines if line not in then.lines] or lines,
                last_pass=Moment(run.key, run.id),
                passing_output=then.text,
                pass_is_certain=bool(hoped_for & numbers(then.text)),
                first_seen=first_seen,
            )
        if was_wrong:
            first_seen = Moment(run.key, run.id)
    return replace(symptom, lines=lines)  # it always printed this, so the question must be about something else in it


def _would_show(then: Call, now: Call, lines: list[str]) -> bool:
    """Return whether an earlier run would have printed these lines. One that showed another part would not."""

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
