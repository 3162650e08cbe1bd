"""The tools that fill the context window."""

from typing import Annotated, Protocol

from pydantic import Field

from graphmem.model import Step
from graphmem.tools import answers


class Provider(Protocol):
    def step(self, id: str) -> Step: ...


class ContextTools:
    def __init__(self, memory: Provider, budget: int) -> None:
        self._memory, self._budget = memory, budget

    def read_result(
        self,
        step: Annotated[str, Field(description="The id that the stub gives.")],
        offset: Annotated[int, Field(description="Where to go on from, as the last answer said. Otherwise 0.")] = 0,
    ) -> str:
        """Get back a result that was paged out of this conversation, as it was then, with secrets redacted.

        Call this when you need what a "[graphmem paged out …]" stub stands for, and do not guess at it. Unlike
        repeating the call, it runs nothing. What you get back stays in the conversation.
        """
        return answers.as_stored(self._memory.step(step), offset, self._budget)
