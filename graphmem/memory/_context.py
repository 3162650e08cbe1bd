"""What goes into an agent's context, and what comes out of it."""

from collections.abc import Iterable
from typing import Any

from graphmem.memory._base import Base, at_least_one
from graphmem.model.experience import Episode, Lesson, Procedure, WorkingSet


class Context(Base):
    def prefetch(self, task: str, budget: int = 1000) -> WorkingSet:
        """What an agent should know before it starts on a task, within `budget` tokens. `str()` gives the text."""
        from graphmem.context.prefetch import prefetch

        with self._graph() as graph:
            return prefetch(graph, task, budget, self._project, self._embedder)

    def episodes(self, session: str | None = None, k: int = 5) -> list[Episode]:
        """Summaries of the latest sessions, newest first, or of one. Each line cites its steps."""
        from graphmem.context.episodes import episodes

        with self._graph() as graph:
            return episodes(graph, session, at_least_one(k), self._project)

    def lessons(self, question: str | None = None, k: int = 5) -> list[Lesson]:
        """What caused and what fixed past problems, best first or, with no question, weightiest first."""
        from graphmem.context.lessons import lessons

        with self._graph() as graph:
            return lessons(graph, question, at_least_one(k), self._project, self._embedder)

    def procedures(self) -> list[Procedure]:
        """The commands that build, test and deploy here and still work, each with what must come first."""
        from graphmem.context.procedures import procedures

        with self._graph() as graph:
            return procedures(graph, self._project, self._embedder)

    def page(self, messages: Iterable[Any], budget: int = 20_000, session: str | None = None) -> list[Any]:
        """The same conversation, with cold results stored and replaced by stubs.

        It may be in the form of OpenAI, Anthropic, LangChain or pydantic-ai.

        Args:
            budget: In tokens. If it cannot be met without losing what must stay, a warning says so.
            session: Where the conversation is recorded. By default it is named after how it begins.
        """
        from graphmem.context.paging import page

        return page(self._journal, messages, budget, session, self._project)
