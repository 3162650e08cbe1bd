"""Middleware for LangChain's agents and LangGraph's `ToolNode`: it records, fills the context and offers tools."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Annotated, Any, NotRequired, TypeGuard, cast

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from graphmem.context.paging import paged
from graphmem.context.paging.conversation import Message
from graphmem.context.paging.thinking import without_thinking
from graphmem.errors import BadInput, GraphmemError
from graphmem.integrations.hooks.advice import advise
from graphmem.journal.aliases import safe_step_id
from graphmem.journal.own_output import as_note
from graphmem.journal.stubs import FETCH
from graphmem.memory import Memory
from graphmem.record import Record, opaque_id
from graphmem.session import Session

__all__ = ["GraphmemMiddleware"]

_Result = ToolMessage | Command[Any]
_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_log = logging.getLogger("graphmem")
_FRAME = len(as_note("")) // 4 + 1  # tokens
_SECONDS = 2  # for catching the graph up, before a failed step goes back with no trace


class _State(AgentState[Any]):
    graphmem_working_set: NotRequired[Annotated[str, PrivateStateAttr]]
    graphmem_earlier_replies: NotRequired[Annotated[list[str | None], PrivateStateAttr]]  # ids, from before that set


class GraphmemMiddleware(AgentMiddleware[Any, Any]):
    """Pass it to `create_agent(middleware=[…])`.

    Args:
        session: By default the run's `thread_id`, or else a new session for each conversation.
        budget: The most tokens in one answer of a tool.
        advise: When a step fails and the history has a good suspect, add a short trace to its result.
        prefetch: The most tokens of earlier experience that are added to the system prompt. By default, none.
        page: The tokens of messages past which old ones are sent as stubs. By default all are sent.
    """

    state_schema = _State

    def __init__(
        self,
        memory: Memory,
        session: str | None = None,
        *,
        budget: int = 2000,
        advise: bool = True,
        prefetch: int | None = None,
        page: int | None = None,
    ) -> None:
        for name, tokens in (("prefetch", prefetch), ("page", page)):
            if tokens is True or (tokens or 0) < 0:
                raise BadInput(f"{name} must be a number of tokens or None, not {tokens}")
        self._memory, self._name, self._advises, self._prefetch, self._page = memory, session, advise, prefetch, page
        self.tools = [
            StructuredTool.from_function(tool, handle_validation_error=str) for tool in memory.tools(budget=budget)
        ]

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        asked = list(takewhile(lambda message: isinstance(message, HumanMessage), reversed(state["messages"])))[::-1]
        task, update = "\n".join(message.text for message in asked).strip(), None
        # Once for a thread, since a new system prompt would void the provider's cache of all that follows it.
        if self._prefetch and task and "graphmem_working_set" not in state:
            with _only_logged("Nothing was prefetched"):
                found = self._memory.prefetch(task, max(self._prefetch - _FRAME, 1))
                replies = [message.id for message in state["messages"] if isinstance(message, AIMessage)]
                note = as_note(str(found)) if found else ""
                update = {"graphmem_working_set": note, "graphmem_earlier_replies": replies}
        for message in asked:
            self._say(state, "user", message)
        return update

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        return handler(self._prepared(request))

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

    async def abefore_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        return await handler(await asyncio.to_thread(self._prepared, request))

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

    def _prepared(self, request: _Request) -> _Request:
        """Only the request changes. The thread keeps its whole history."""
        if note := request.state.get("graphmem_working_set"):
            own = request.system_message
            system = own.model_copy(update={"content": _with_note(own.content, str(note))}) if own else None
            request = request.override(system_message=system or SystemMessage(str(note)))
        # Claude's thinking is bound to the system prompt too, which may have been another when these were made.
        if earlier := set(cast(list[str | None], request.state.get("graphmem_earlier_replies", []))):
            kept = (without_thinking(Message(old)) if old.id in earlier else Message(old) for old in request.messages)
            request = request.override(messages=[message.given for message in kept if message])
        if self._page and not any(self._is_own(tool) and tool.name == FETCH for tool in request.tools):
            _log.warning("Nothing was paged out: the model is not offered graphmem's %s, to get it back", FETCH)
        elif self._page:
            with _only_logged("Nothing was paged out"):
                place = self._session(request.state).name, self._memory._project
                done = paged(self._memory._journal, request.messages, self._page, *place, record=False)
                if done.shortfall:
                    _log.warning("Paging fell short: %s", done.shortfall)
                request = request.override(messages=done.messages)
        return request

    def _say(self, state: Any, role: str, message: HumanMessage | AIMessage) -> None:
        if message.text.strip():
            with _only_logged():
                session = self._session(state)
                # A run that is resumed or replayed says it again, under the same id.
                said = Record(session=session.name, text=str(message.text))
                journal, place = self._memory._journal, (session.name, message.id)
                id = safe_step_id(journal, said, lambda step: opaque_id(*place, step["text"]))
                session.say(role, said["text"], id=id)

    def _record_crash(self, request: ToolCallRequest, error: Exception) -> None:
        call = request.tool_call
        if not isinstance(error, GraphBubbleUp) and not self._is_own(request.tool):  # an interrupt is no failure
            with _only_logged():
                self._session(request.state).record(call["name"], call["args"], error=error)

    def _recorded(self, request: ToolCallRequest, result: _Result) -> _Result:
        if self._is_own(request.tool):
            return result
        call, reply = request.tool_call, _reply_in(result)
        with _only_logged():
            failed = True if reply and reply.status == "error" else None
            step = self._session(request.state).record(call["name"], call["args"], reply and reply.text, error=failed)
            if self._advises and reply and (note := advise(self._memory._journal, step.id, _SECONDS)):
                reply.content = _with_note(reply.content, note)
        return result

    def _is_own(self, tool: object) -> TypeGuard[StructuredTool]:
        return any(tool is own for own in self.tools)

    def _session(self, state: Any) -> Session:
        thread = get_config().get("configurable", {}).get("thread_id")
        if self._name or thread is not None:
            return self._memory.session(self._name or str(thread))
        messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
        return self._memory.session(f"langchain-{opaque_id(messages[0].id if messages else None)}")


def _with_note(content: str | list[Any], note: str) -> str | list[Any]:
    if isinstance(content, str):
        return f"{content}\n\n{note}"
    return [*content, {"type": "text", "text": note}]


def _reply_in(result: _Result) -> ToolMessage | None:
    """A tool that returns a `Command` puts its reply among the updates."""
    if isinstance(result, ToolMessage):
        return result
    messages = result.update.get("messages", []) if isinstance(result.update, dict) else []
    return next((message for message in messages if isinstance(message, ToolMessage)), None)


@contextmanager
def _only_logged(loss: str = "A step was not recorded or traced") -> Iterator[None]:
    """A memory that cannot be written must not stop the agent."""
    try:
        yield
    except (GraphmemError, OSError) as error:
        _log.warning("%s: %s", loss, error)
