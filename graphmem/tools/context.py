"""The tools that fill the context window."""

from typing import Annotated, Protocol

from pydantic import Field

from graphmem.tools import answers


class Provider(Protocol):
    def _paged_text(self, reference: str) -> str: ...
    def prefetch(self, task: str, budget: int) -> object: ...


class ContextTools:
    def __init__(self, memory: Provider, budget: int) -> None:
        self._memory, self._budget = memory, budget

    def prefetch(self, task: Annotated[str, Field(description="What you are about to do, in plain words.")]) -> str:
        """See what earlier sessions know that bears on a task: facts, files, commands that work, problems, past fixes.

        Call this once before you start on a new task, and again if earlier messages have been summarised away.
        """
        return str(self._memory.prefetch(task, self._budget)) or "Nothing that is recorded bears on this task."

    def read_result(
        self,
        step: Annotated[str, Field(description="The id that the stub gives.")],
        offset: Annotated[int, Field(description="Where to go on from, as the last answer said. Otherwise 0.")] = 0,
    ) -> str:
        """Get back what was paged out of this conversation, as it was then, with secrets redacted.

        Call this when you need what a "[graphmem paged out …]" stub stands for, and do not guess at it. Unlike
        repeating the call, it runs nothing. What you get back stays in the conversation.
        """
        return answers.as_stored(self._memory._paged_text(step), offset, self._budget)
