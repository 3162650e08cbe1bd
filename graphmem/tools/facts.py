"""The tools for facts. Only `remember` writes, and it is offered only on request."""

from collections.abc import Iterable
from typing import Annotated, Literal, Protocol

from pydantic import Field

from graphmem.model.fact import Fact, FactHistory, Room
from graphmem.views.facts import fact_line, history_lines
from graphmem.views.prompt import first_that_fits

_FOUND = 20


class Keeper(Protocol):
    def facts(self, question: str | None, k: int, as_of: str | None, *, room: Room | None) -> list[Fact]: ...
    def fact_history(self, fact: str) -> FactHistory: ...
    def remember(self, text: str, replaces: str | None) -> Fact: ...


class FactTools:
    def __init__(self, memory: Keeper, budget: int) -> None:
        self._memory, self._budget = memory, budget

    def recall_facts(
        self,
        question: Annotated[str, Field(description="In plain words, or empty for the newest facts.")] = "",
        as_of: Annotated[str, Field(description="An ISO 8601 date or time, or empty for now.")] = "",
        room: Annotated[Literal["any", Room], Field(description='"user" is the person\'s profile.')] = "any",
        history_of: Annotated[str, Field(description="A fact's id, to see how and why it changed, or empty.")] = "",
    ) -> str:
        """Recall the decisions, settings and preferences that people have stated, and that still hold.

        Call this before you assume how things are done here. Trust a later fact over one marked possibly outdated.
        """
        if history_of:
            return self._quoted(history_lines(self._memory.fact_history(history_of)))
        found = self._memory.facts(question or None, _FOUND, as_of or None, room=None if room == "any" else room)
        return self._quoted(map(fact_line, found)) if found else "No fact matches. Try search_memory."

    def remember(
        self,
        fact: Annotated[str, Field(description="One short sentence that names its subject.")],
        replaces: Annotated[str, Field(description="The id of a fact that this makes untrue, or empty.")] = "",
    ) -> str:
        """Keep a decision, setting or preference for later sessions.

        Call this for what the person has confirmed and will still matter next week. Never store a guess.
        """
        return f"Remembered as {self._memory.remember(fact, replaces or None).id}."

    def _quoted(self, lines: Iterable[str]) -> str:
        quoted = [f"> {line}" for line in lines]
        shortened = ([*quoted[:n], f"{len(quoted) - n} more lines."] for n in range(len(quoted) - 1, 0, -1))
        return first_that_fits(map("\n".join, (quoted, *shortened)), self._budget)
