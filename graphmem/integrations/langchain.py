"""Middleware for LangChain's agents and LangGraph's `ToolNode`: it records the run, and offers the tools."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from graphmem.errors import GraphmemError
from graphmem.integrations.hooks.advice import advise
from graphmem.memory import Memory
from graphmem.record import opaque_id
from graphmem.session import Session

__all__ = ["GraphmemMiddleware"]

_Result = ToolMessage | Command[Any]
_SECONDS = 2  # for catching the graph up, before a failed step goes back with no trace


class GraphmemMiddleware(AgentMiddleware[Any, Any]):
    """Pass it to `create_agent(middleware=[…])`.

    Args:
        session: By default the run's `thread_id`, or else a new session for each conversation.
        budget: The most tokens in one answer of a tool.
        advise: When a step fails and the history has a good suspect, add a short trace to its result.
    """

    def __init__(self, memory: Memory, session: str | None = None, *, budget: int = 2000, advise: bool = True) -> None:
        self._memory, self._name, self._advises = memory, session, advise
        self.tools = [
            StructuredTool.from_function(tool, handle_validation_error=str) for tool in memory.tools(budget=budget)
        ]

    def before_agent(self, state: Any, runtime: Any) -> None:
        asked = takewhile(lambda message: isinstance(message, HumanMessage), reversed(state["messages"]))
        for message in reversed(list(asked)):
            self._say(state, "user", message)

    def after_model(self, state: Any, runtime: Any) -> None:
        if isinstance(message := state["messages"][-1], AIMessage):
            self._say(state, "assistant", message)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        try:
            result = handler(request)
        except Exception as error:
            self._record_crash(request, error)
            raise
        return self._recorded(request, result)

    async def abefore_agent(self, state: Any, runtime: Any) -> None:
        await asyncio.to_thread(self.before_agent, state, runtime)

    async def aafter_model(self, state: Any, runtime: Any) -> None:
        await asyncio.to_thread(self.after_model, state, runtime)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        try:
            result = await handler(request)
        except Exception as error:
            await asyncio.to_thread(self._record_crash, request, error)
            raise
        return await asyncio.to_thread(self._recorded, request, result)

    def _say(self, state: Any, role: str, message: HumanMessage | AIMessage) -> None:
        if message.text.strip():
            with _only_logged():
                session = self._session(state)
                # A run that is resumed or replayed says it again, under the same id.
                session.say(role, str(message.text), id=opaque_id(session.name, message.id, message.text))

    def _record_crash(self, request: ToolCallRequest, error: Exception) -> None:
        call = request.tool_call
        if not isinstance(error, GraphBubbleUp) and not self._is_own(request):  # an interrupt is no failure
            with _only_logged():
                self._session(request.state).record(call["name"], call["args"], error=error)

    def _recorded(self, request: ToolCallRequest, result: _Result) -> _Result:
        if self._is_own(request):
            return result
        call, reply = request.tool_call, _reply_in(result)
        with _only_logged():
            failed = True if reply and reply.status == "error" else None
            step = self._session(request.state).record(call["name"], call["args"], reply and reply.text, error=failed)
            if self._advises and reply and (note := advise(self._memory._journal, step.id, _SECONDS)):
                content = reply.content
                block = {"type": "text", "text": note}
                reply.content = f"{content}\n\n{note}" if isinstance(content, str) else [*content, block]
        return result

    def _is_own(self, request: ToolCallRequest) -> bool:
        return any(request.tool is tool for tool in self.tools)

    def _session(self, state: Any) -> Session:
        thread = get_config().get("configurable", {}).get("thread_id")
        if self._name or thread is not None:
            return self._memory.session(self._name or str(thread))
        messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
        return self._memory.session(f"langchain-{opaque_id(messages[0].id if messages else None)}")


def _reply_in(result: _Result) -> ToolMessage | None:
    """A tool that returns a `Command` puts its reply among the updates."""
    if isinstance(result, ToolMessage):
        return result
    messages = result.update.get("messages", []) if isinstance(result.update, dict) else []
    return next((message for message in messages if isinstance(message, ToolMessage)), None)


@contextmanager
def _only_logged() -> Iterator[None]:
    """A memory that cannot be written must not stop the agent."""
    try:
        yield
    except (GraphmemError, OSError) as error:
        logging.getLogger("graphmem").warning("A step was not recorded or traced: %s", error)
