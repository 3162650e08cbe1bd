"""What happened: steps, counts, search, states and Cypher."""

from typing import TYPE_CHECKING, Any, Unpack, overload

from graphmem.effects.rules import load_rules
from graphmem.effects.steps import as_steps
from graphmem.errors import NotFound
from graphmem.journal.folding import in_order
from graphmem.memory._base import Base, at_least_one
from graphmem.model import History, SessionSummary, State, Step
from graphmem.model.filters import Filters, Grouping
from graphmem.model.step import Timeline
from graphmem.record import Record

if TYPE_CHECKING:
    import pandas as pd

    from graphmem.views.frames import Rows


class Recall(Base):
    def step(self, id: str) -> Step:
        """The step with this id."""
        if found := self._visible(self._journal.steps(ids=[id])):
            return found[0]
        raise NotFound(f"no step has the id {id!r}")

    def steps(self, session: str | None = None, *, k: int | None = None, **filters: Unpack[Filters]) -> list[Step]:
        """Every step, or those of one session that pass the filters, in order of time.

        Args:
            k: Only the last so many; or the first, if `first` is given without `last`.
            filters: `first` and `last` (ids), `tool`, `outcome`, `since`, `until`, `contains` and `matches`.
        """
        if k is None and not filters:
            return self._visible(in_order(self._journal.steps(session=session)))

        from graphmem.recall.select import select

        with self._catalog() as catalog:
            return select(catalog, session, filters, at_least_one(k))

    @overload
    def count(self, session: str | None = None, *, by: None = None, **filters: Unpack[Filters]) -> int: ...
    @overload
    def count(self, session: str | None = None, *, by: Grouping, **filters: Unpack[Filters]) -> dict[str, int]: ...
    def count(
        self, session: str | None = None, *, by: Grouping | None = None, **filters: Unpack[Filters]
    ) -> int | dict[str, int]:
        """How many steps pass the filters of `steps`: in all, or `by` tool, outcome, session, project, day or gist."""
        from graphmem.recall.select import count

        with self._catalog() as catalog:
            counts = count(catalog, session, filters, by or "project")
        return counts if by else sum(counts.values())

    def search(self, question: str, k: int = 5, session: str | None = None) -> list[Step]:
        """The steps that hold the evidence for a question, best first. Those that it names lead the list."""
        from graphmem.recall.search import search

        with self._catalog() as catalog:
            return search(catalog, question, at_least_one(k), session, self._embedder)

    def sessions(self) -> list[SessionSummary]:
        """A summary of each session, oldest first."""
        from graphmem.recall.sessions import sessions

        with self._graph() as graph:
            return sessions(graph.index, self._project)

    def state(self, resource: str, at: str | None = None) -> State:
        """What a thing was like just after the step `at`, or now.

        Args:
            resource: A file's path or a record's id, a key of the recorded `state`, or whatever steps call the thing.
        """
        return self.history(resource, at, k=1).states[0]

    def history(self, resource: str, at: str | None = None, k: int | None = None) -> History:
        """A thing's states up to the step `at`, oldest first: all of them, or the last `k`."""
        from graphmem.recall.history import history

        with self._catalog() as catalog:
            return history(catalog, resource, at, at_least_one(k))

    def cypher(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """Run Cypher, or the query of that name, on the scope's whole graph. It cannot change the graph."""
        with self._graph(read_only=True) as graph:
            return graph.database.cypher(query, parameters)

    def timeline(self, session: str | None = None) -> Timeline:
        """The changes, passes, failures and fixes of one session or of all: the latest 1,000 steps."""
        from graphmem.views.timeline import timeline_of

        with self._graph() as graph:
            return timeline_of(graph, session, self._project)

    def to_dataframe(self, source: "str | Rows | None" = None, /, **parameters: Any) -> "pd.DataFrame":
        """A pandas DataFrame of every step, of a Cypher query's rows, or of any list that a memory returned."""
        from graphmem.views.frames import data_frame

        if source is None:
            return data_frame(self.steps(), Step.model_fields)
        return data_frame(self.cypher(source, **parameters) if isinstance(source, str) else source)

    def _visible(self, records: list[Record]) -> list[Step]:
        steps = as_steps(records, self._journal, load_rules(self._journal.packs))
        return [step for step in steps if self._project in (None, step.project)]
