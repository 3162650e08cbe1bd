"""Each tool is a method. Its docstring and its arguments' descriptions are what a model reads.

An argument that may be left out is empty by default, not null: strict modes allow a request only a few unions.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Protocol, Unpack

from pydantic import Field

from graphmem.errors import BadInput
from graphmem.model import History, Impact, Step, Trace
from graphmem.model.filters import Filters, Grouping
from graphmem.tools import answers
from graphmem.tools.context import Provider
from graphmem.tools.cypher import MOST_ROWS, reading_only
from graphmem.tools.facts import Keeper

_FOUND, _LISTED, _AROUND, _STATES = 8, 30, 50, 30  # the most that one answer holds

Session = Annotated[str, Field(description="A session's name, or empty for all sessions.")]
Offset = Annotated[int, Field(description="Where to go on from in a long text, as the last answer said. Otherwise 0.")]


class Reader(Keeper, Provider, Protocol):
    """The part of `Memory` that the tools may use. Nothing in it names a scope."""

    def trace_cause(self, question: str, *, step: str | None, error: str | None) -> Trace: ...
    def trace_effect(self, source: str) -> Impact: ...
    def search(self, question: str, k: int, session: str | None) -> list[Step]: ...
    def steps(self, session: str | None = None, *, k: int, **filters: Unpack[Filters]) -> list[Step]: ...
    def count(self, session: str | None, *, by: Grouping, **filters: Unpack[Filters]) -> dict[str, int]: ...
    def history(self, resource: str, at: str | None, k: int) -> History: ...


class Definitions:
    def __init__(self, memory: Reader, budget: int) -> None:
        self._memory, self._budget = memory, budget

    def trace_cause(
        self,
        question: Annotated[str, Field(description='In plain words, such as "why is the staging deploy failing?".')],
        step: Annotated[str, Field(description="The id of the step that shows the symptom, or empty.")] = "",
        error: Annotated[str, Field(description="The error's text if no recorded step showed it, or empty.")] = "",
    ) -> str:
        """Find which earlier step caused a failure or a wrong value, in this session or any before it.

        Call this first when something fails that used to work, and before you revert or rewrite anything: the latest
        change is often not the cause. Returns suspects by step id, each with its diff and the evidence against it.
        """
        trace = self._memory.trace_cause(question, step=step or None, error=error or None)
        return answers.trace(trace, self._budget)

    def trace_effect(
        self, source: Annotated[str, Field(description="A step's id, a file's path or a record's id.")]
    ) -> str:
        """Find the later steps that a step or a file went on to affect, failures first.

        Call this before you undo a change, to see what has come to rely on it.
        """
        return answers.impact(self._memory.trace_effect(source), self._budget)

    def search_memory(
        self,
        question: Annotated[
            str, Field(description='A question or keywords. It may name steps, as in "after step 12".')
        ],
        session: Session = "",
    ) -> str:
        """Find the recorded steps that hold the evidence for a question, by words, meaning and the causal graph.

        Call this to recall what was done, seen or decided earlier. To learn why something fails, call trace_cause.
        """
        return answers.found(self._memory.search(question, _FOUND, session or None), question, self._budget)

    def read_steps(
        self,
        step: Annotated[str, Field(description="A step's id, from another tool's answer.")],
        before: Annotated[int, Field(description=f"How many earlier steps to add, from 0 to {_AROUND}.")] = 0,
        after: Annotated[int, Field(description=f"How many later steps to add, from 0 to {_AROUND}.")] = 0,
        offset: Offset = 0,
    ) -> str:
        """Read one step in full, or a range of steps around it in its session.

        Call this to check a suspect or a search result before you rely on it.
        """
        earlier = self._memory.steps(last=step, k=_within("before", before, 0, _AROUND) + 1)
        later = self._memory.steps(first=step, k=_within("after", after, 0, _AROUND) + 1)[1:] if after else []
        if before or after:
            return answers.in_order(earlier + later, self._budget)
        return answers.whole(earlier[0], offset, self._budget)

    def find_steps(
        self,
        contains: Annotated[str, Field(description="Exact text that a step holds, case included, or empty.")] = "",
        matches: Annotated[str, Field(description="A regular expression, or empty. (?i) ignores case.")] = "",
        tool: Annotated[str, Field(description="The name of the tool that a step called, or empty.")] = "",
        outcome: Annotated[
            Literal["any", "ok", "failed", "refused", "unknown"], Field(description="How the call ended.")
        ] = "any",
        session: Session = "",
        since: Annotated[str, Field(description="An ISO 8601 date or time, or empty.")] = "",
        until: Annotated[str, Field(description="An ISO 8601 date or time, or empty.")] = "",
        last: Annotated[str, Field(description="A step's id, to look only up to it in its session, or empty.")] = "",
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
        return answers.listed(steps, sum(counts.values()), filters, self._budget)

    def resource_state(
        self,
        resource: Annotated[str, Field(description="A file's path, a record's id, or what steps call the thing.")],
        at: Annotated[str, Field(description="A step's id, or empty for the latest state.")] = "",
        history: Annotated[bool, Field(description="List its changes up to that step, in place of its text.")] = False,
        offset: Offset = 0,
    ) -> str:
        """See what a file, record, page or object was like just after a step, or how it changed over time.

        Call this for "what was it before" and "when did it change". It knows only what recorded steps showed.
        """
        found = self._memory.history(resource, at or None, _STATES if history else 1)
        return answers.changes(found, self._budget) if history else answers.state(found, offset, self._budget)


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


def _within(name: str, value: int, least: int, most: int) -> int:
    if not least <= value <= most:
        raise BadInput(f"{name} must be from {least} to {most}, not {value}")
    return value
