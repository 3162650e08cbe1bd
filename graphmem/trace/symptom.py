"""What is wrong: the error's words and places, when it began, and when things were last well."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from graphmem.effects.calls import call_of
from graphmem.effects.output import Output
from graphmem.effects.rules import first_match
from graphmem.effects.words import tokens, words
from graphmem.graph.derived import Graph
from graphmem.model.effect import Location
from graphmem.record import Record

_RUNS_COMPARED = 20


class Moment(NamedTuple):
    """A step, by its key in the graph and by its id."""

    key: int
    id: str


class PastRun(NamedTuple):
    key: int
    id: str
    check: str
    outcome: str
    commands: tuple[int, ...]  # their keys as resources


@dataclass
class Symptom:
    at: Moment
    project: str
    session: str
    question: str
    output: Output
    lines: list[str]  # those that show what is wrong
    failed: bool
    check: str = ""
    runs: list[PastRun] = field(default_factory=list)  # everything that ran in the project, newest first
    last_pass: Moment | None = None
    passing_output: str = ""
    pass_is_certain: bool = True  # False if all that is known is that the output was different then
    first_seen: Moment | None = None
    earlier_outputs: list[tuple[int, Output]] = field(default_factory=list)

    @property
    def onset(self) -> int:
        return (self.first_seen or self.at).key

    @cached_property
    def locations(self) -> list[Location]:
        return self.output.locations()

    @cached_property
    def quotes(self) -> set[str]:
        return self.output.quotes()

    @cached_property
    def text(self) -> str:
        """The lines that show what is wrong, with a little context if the output is short."""
        return "\n".join(self.output.lines if len(self.output.lines) <= 12 else self.lines)

    @cached_property
    def new_tokens(self) -> set[str]:
        """Words and numbers in the error that the last pass did not print."""
        return set(tokens(self.text)) - set(tokens(self.passing_output))

    @cached_property
    def missing_tokens(self) -> set[str]:
        """Words on the lines which say that something is not there."""
        lines = (line for line in self.output.lines if first_match(self.output.rules.missing, line))
        return {token for line in lines for token in tokens(line)}

    @cached_property
    def words(self) -> set[str]:
        return words(self.text)

    @property
    def blames_environment(self) -> bool:
        return any(first_match(self.output.rules.environment, line) for line in self.lines)


def symptom_at(
    graph: Graph, at: Moment, project: str, question: str, pasted: str | None, is_step: bool = True
) -> Symptom:
    """Study a step. A pasted error that no step shows stands after `at`, and borrows nothing else from it."""
    [record] = graph.journal.steps(ids=[at.id])
    output = _output(graph, record) if is_step else Output.of("", graph.rules.outcomes)
    if pasted and pasted.strip() not in output.text:
        output = Output.of(f"{output.text}\n{pasted}".strip(), output.rules)
    rows = graph.database.ask("runs", project=project, until=at.key)
    runs = [
        PastRun(row["key"], row["id"], row["check_name"], row["outcome"], tuple(row["commands"] or ())) for row in rows
    ]
    own = runs[0] if is_step and runs and runs[0].key == at.key else None
    failed = own is None or own.outcome == "failed"
    lines = [problem.text for problem in output.problems()]
    symptom = Symptom(at, project, record["session"], question, output, lines, failed, own.check if own else "", runs)
    earlier = [run for run in runs[1:] if own and run.check == own.check]
    if failed:
        _date_failure(graph, symptom, earlier)
    else:
        _date_wrong_value(graph, symptom, earlier)
    return symptom


def _date_failure(graph: Graph, symptom: Symptom, earlier: list[PastRun]) -> None:
    """The failure began when the newest of its problems did: one output often mixes old problems with new."""
    if passed := next((run for run in earlier if run.outcome == "ok"), None):
        symptom.last_pass = Moment(passed.key, passed.id)
        symptom.passing_output = _output(graph, *graph.journal.steps(ids=[passed.id])).text
    passes = {run.check: run.key for run in reversed(symptom.runs) if run.outcome == "ok"}
    showings: dict[int, list[Moment]] = {}
    for row in graph.database.ask("same_problems", step=symptom.at.key):
        if passes.get(row["check_name"], 0) < row["key"]:
            showings.setdefault(row["problem"], []).append(Moment(row["key"], row["id"]))
    onsets = []
    for shown in showings.values():
        keys = {moment.key for moment in shown}
        clear = next((run.key for run in earlier if run.key not in keys and run.outcome in ("ok", "failed")), 0)
        onsets.append(min(moment for moment in [*shown, symptom.at] if moment.key > clear))
    if onsets and max(onsets) != symptom.at:
        symptom.first_seen = max(onsets)


def _date_wrong_value(graph: Graph, symptom: Symptom, earlier: list[PastRun]) -> None:
    """Nothing failed, so the last pass is the last run that did not print what the question complains of."""
    numbers = set(re.findall(r"\d+(?:\.\d+)?", symptom.question))
    quoted = [line for line in symptom.output.lines if numbers.intersection(tokens(line))]
    symptom.lines = quoted or [line for line in symptom.output.lines if line.strip()][-8:]
    recent = [run for run in earlier if run.outcome == "ok"][:_RUNS_COMPARED]
    outputs = {record["id"]: _output(graph, record) for record in graph.journal.steps(ids=[run.id for run in recent])}
    for run in recent:
        printed = outputs[run.id]
        still_wrong = (
            numbers & set(tokens(symptom.output.text)) <= set(tokens(printed.text))
            if quoted
            else printed.text == symptom.output.text
        )
        if not still_wrong:
            symptom.last_pass, symptom.passing_output, symptom.pass_is_certain = (
                Moment(run.key, run.id),
                printed.text,
                False,
            )
            symptom.lines = (
                quoted or [line for line in symptom.output.lines if line not in printed.lines][:8] or symptom.lines
            )
            return
        symptom.first_seen = Moment(run.key, run.id)
    symptom.first_seen = None  # it always printed this, so the question must be about something else in it


def _output(graph: Graph, record: Record) -> Output:
    return (
        call_of(record, graph.rules).output
        if "tool" in record
        else Output.of(record.get("text", ""), graph.rules.outcomes)
    )
