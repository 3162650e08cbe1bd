"""Each tool is a method. Its docstring and its arguments' descriptions are what a model reads.

An argument that may be left out is empty by default, not null: strict modes allow a request only a few unions.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Protocol, Unpack

from pydantic import Field

from graphmem.errors import BadInput, NotFound
from graphmem.model import History, Impact, Step, Trace
from graphmem.model.filters import Filters, Grouping
from graphmem.model.provenance import Attempt, Blame, ProblemStatus, StepDetails
from graphmem.recall.anchors import numbered
from graphmem.tools import answers
from graphmem.tools.context import Provider
from graphmem.tools.cypher import MOST_ROWS, reading_only
from graphmem.tools.facts import Keeper

_FOUND, _LISTED, _AROUND, _STATES, _PROBLEMS, _ATTEMPTS = 8, 30, 50, 30, 8, 3  # the most that one answer holds

Session = Annotated[str, Field(description="A session's name, or empty for all sessions.")]
Offset = Annotated[int, Field(description="Where to go on from in a long text, as the last answer said. Otherwise 0.")]


class ToolMemory(Keeper, Provider, Protocol):
    """The part of `Memory` that the tools may use. Nothing in it names a scope."""

    def trace_cause(self, question: str, *, step: str | None, error: str | None) -> Trace: ...
    def trace_effect(self, source: str) -> Impact: ...
    def search(self, question: str, k: int, session: str | None) -> list[Step]: ...
    def steps(self, session: str | None = None, *, k: int | None = None, **filters: Unpack[Filters]) -> list[Step]: ...
    def count(self, session: str | None, *, by: Grouping, **filters: Unpack[Filters]) -> dict[str, int]: ...
    def history(self, resource: str, at: str | None, k: int) -> History: ...
    def step(self, id: str, session: str | None = None) -> Step: ...
    def details(self, steps: Sequence[Step]) -> list[StepDetails]: ...
    def numbers(self, steps: Sequence[Step]) -> dict[str, int]: ...
    def blame(self, file: str) -> Blame: ...
    def problems(self, k: int) -> list[ProblemStatus]: ...
    def attempts(self, question: str, k: int) -> list[Attempt]: ...


class Definitions:
    def __init__(self, memory: ToolMemory, budget: int) -> None:
        self._memory, self._budget = memory, budget

    def trace_cause(
        self,
        question: Annotated[
            str,
            Field(description='In plain words, such as "why is the deploy failing?". Empty for the latest failure.'),
        ],
        step: Annotated[str, Field(description="The id or number of the step that shows the symptom, or empty.")] = "",
        error: Annotated[str, Field(description="The error's text if no recorded step showed it, or empty.")] = "",
    ) -> str:
        """Find which earlier step caused a failure or a wrong value, in this session or any before it.

        Call this first when something fails that used to work, and before you revert or rewrite anything: the latest
        change is often not the cause. Returns suspects by step id, each with its diff and the evidence against it.
        """
        trace = self._memory.trace_cause(question, step=self._id(step), error=error or None)
        return answers.trace(trace, self._budget)

    def trace_effect(
        self, source: Annotated[str, Field(description="A step's id or number, a file's path or a record's id.")]
    ) -> str:
        """Find the later steps that a step or a file went on to affect, failures first.

        Call this before you undo a change, to see what has come to rely on it.
        """
        try:
            impact = self._memory.trace_effect(source)
        except NotFound:
            if not source.isdigit():
                raise
            impact = self._memory.trace_effect(self._memory.step(source).id)
        return answers.impact(impact, self._budget)

    def search_memory(
        self,
        question: Annotated[
            str, Field(description='A question or keywords. It may name steps or dates: "after step 12", "last week".')
        ],
        session: Session = "",
    ) -> str:
        """Find the recorded steps that hold the evidence for a question, by words, meaning and the causal graph.

        Call this to recall what was done, seen or decided earlier, for "who added X, and why?", and for "did we try
        this already?". To learn why something fails, call trace_cause.
        """
        steps = self._memory.search(question, _FOUND + len(numbered(question).numbers), session or None)
        ids = {step.id for step in steps}
        tried = self._memory.attempts(question, _ATTEMPTS) if steps else []
        tried = [attempt for attempt in tried if not ids.isdisjoint(attempt.what.steps)]
        return answers.found(self._memory.details(steps), tried, question, self._budget)

    def list_problems(self) -> str:
        """List the commands that are failing, with their errors, and those that were mended, with their fixes.

        Call this to learn the state of the work, or when trace_cause finds no symptom.
        """
        return answers.problems(self._memory.problems(_PROBLEMS), self._budget)

    def read_steps(
        self,
        step: Annotated[
            str, Field(description='An id, a number in a session ("36"), or a range of numbers ("30-36").')
        ],
        before: Annotated[int, Field(description=f"How many earlier steps to add, from 0 to {_AROUND}.")] = 0,
        after: Annotated[int, Field(description=f"How many later steps to add, from 0 to {_AROUND}.")] = 0,
        offset: Offset = 0,
        session: Annotated[str, Field(description="The session that numbers refer to, or empty for the latest.")] = "",
    ) -> str:
        """Read one step in full, or a range of steps in order.

        Call this to check a suspect or a search result before you rely on it, or when a question names steps by number.
        """
        _within("before", before, 0, _AROUND)
        _within("after", after, 0, _AROUND)
        steps = self._memory.steps(session or None, named=step)
        earlier = self._memory.steps(last=steps[0].id, k=before + 1)[:-1] if before else []
        later = self._memory.steps(first=steps[-1].id, k=after + 1)[1:] if after else []
        details = self._memory.details(earlier + steps + later)
        if before or after or steps[1:]:
            return answers.in_order(details, self._budget)
        return answers.whole(details[0], offset, self._budget)

    def find_steps(
        self,
        contains: Annotated[str, Field(description="Exact text that a step holds, case included, or empty.")] = "",
        matches: Annotated[str, Field(description="A regular expression, or empty. (?i) ignores case.")] = "",
        tool: Annotated[str, Field(description="The name of the tool that a step called, or empty.")] = "",
        outcome: Annotated[
            Literal["any", "ok", "failed", "refused", "unknown"], Field(description="How the call ended.")
        ] = "any",
        session: Session = "",
        since: Annotated[str, Field(description='An ISO 8601 date or time, words such as "last week", or empty.')] = "",
        until: Annotated[str, Field(description="As for since.")] = "",
        last: Annotated[str, Field(description="A step's id or number, to look only up to it, or empty.")] = "",
        count_by: Annotated[
            Literal["nothing", Grouping],
            Field(description='Give counts in place of steps. "gist" counts each distinct command or call.'),
        ] = "nothing",
    ) -> str:
        """Count the steps that pass every filter given, and list the latest of them.

        Call this for "how many", "how often" and "which steps", for exact names, and to list sessions or tools.
        """
        filters = Filters(
            contains=contains or None,
            matches=matches or None,
            tool=tool or None,
            outcome=None if outcome == "any" else outcome,
            since=since or None,
            until=until or None,
            last=last or None,
        )
        counts = self._memory.count(session or None, by="session" if count_by == "nothing" else count_by, **filters)
        if count_by != "nothing":
            return answers.counts(counts, count_by, self._budget)
        steps = self._memory.steps(session or None, k=_LISTED, **filters)
        return answers.listed(self._memory.details(steps), sum(counts.values()), filters, self._budget)

    def resource_state(
        self,
        resource: Annotated[str, Field(description="A file's path, a record's id, or what steps call the thing.")],
        at: Annotated[str, Field(description="A step's id or number, or empty for the latest state.")] = "",
        history: Annotated[bool, Field(description="List its changes up to that step, in place of its text.")] = False,
        offset: Offset = 0,
        blame: Annotated[
            bool, Field(description='Say who wrote each line of a file, and why. Narrow it as "a.py:4" or "a.py:4-9".')
        ] = False,
    ) -> str:
        """See what a file, record, page or object was like after a step, how it changed, or who wrote a file's lines.

        Call this for "what was it before" and "when did it change". With blame, call it before you alter a line that
        looks odd: it gives the step or commit that wrote the line, the person's request and the agent's reason.
        """
        if blame and (at or history):
            raise BadInput("blame is of a file as it is now, so it takes neither at nor history")
        if blame:
            return answers.blamed(self._memory.blame(resource), self._budget)
        found = self._memory.history(resource, self._id(at), _STATES if history else 1)
        numbers = self._memory.numbers([state.step for state in found.states])
        if history:
            return answers.changes(found, numbers, self._budget)
        return answers.state(found, numbers, offset, self._budget)

    def _id(self, step: str) -> str | None:
        return self._memory.step(step).id if step else None


class GraphQueries:
    def __init__(self, run: Callable[[str], list[dict[str, Any]]], budget: int) -> None:
        self._run, self._budget = run, budget

    def query_graph(self, query: Annotated[str, Field(description="One Cypher query that only reads.")]) -> str:
        """Run Cypher (Kuzu's dialect) on the causal graph. Call this only when no other tool can answer.

        Nodes: Step(id, key, session, project, time, role, tool, gist, outcome, command), Resource(name, kind, project),
        State(key, how, note), Problem(text). A key rises with time. Edges: (Step)-[:PRODUCED|USED]->(State),
        (State)-[:OF]->(Resource), (Resource)-[:DEPENDS_ON]->(Resource), (Step)-[:SHOWED|FIXED]->(Problem),
        (Step)-[:CAUSED {kind, evidence}]->(Step).
        """
        return answers.rows(self._run(reading_only(query)), MOST_ROWS, self._budget)


def _within(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise BadInput(f"{name} must be from {least} to {most}, not {value}")
