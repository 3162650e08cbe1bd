"""The conversation as the model will see it, grouped into exchanges."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from graphmem.context.paging.conversation import Message, ToolCall, ToolResult, kind_of
from graphmem.formats.content import dig


class Window:
    """Messages by their index in the caller's list, which stays the same when others are removed."""

    def __init__(self) -> None:
        self.messages: dict[int, Message] = {}
        self.tokens = 0

    def put(self, index: int, message: Message | None) -> None:
        """Add the next message, replace one, or with None remove one."""
        self.tokens += (message.tokens if message else 0) - (
            self.messages[index].tokens if index in self.messages else 0
        )
        if message:
            self.messages[index] = message
        else:
            del self.messages[index]

    def tokens_of(self, exchange: "Exchange") -> int:
        return sum(message.tokens for message in self.messages_of(exchange))

    def messages_of(self, exchange: "Exchange") -> list[Message]:
        return [self.messages[index] for index in exchange.indexes if index in self.messages]

    def exchanges(self) -> list["Exchange"]:
        found: list[Exchange] = []
        previous = None
        for index, message in self.messages.items():
            is_open = bool(found) and found[-1].indexes[-1] == previous
            if message.by_model and not (is_open and self.messages[found[-1].indexes[-1]].by_model):
                found.append(Exchange(len(found) + 1, [index]))
            elif is_open and (message.by_model or message.results):
                found[-1].indexes.append(index)
            elif is_open:
                found[-1].is_answered = message.by_user
            previous = index
        return found

    def pairs(self, exchange: "Exchange") -> Iterator["Pair"]:
        """Yield each result of an exchange with its call. Hosts reuse ids, so those are matched in order."""
        waiting = defaultdict[str, list[tuple[int, int]]](list)
        for index in filter(self.messages.__contains__, exchange.indexes):
            for number, call in enumerate(self.messages[index].calls):
                waiting[call.record["call_id"]].append((index, number))
            for number, result in enumerate(self.messages[index].results):
                yield Pair(self, waiting[result.call_id].pop(0) if waiting[result.call_id] else None, (index, number))

    def is_closed(self, exchange: "Exchange") -> bool:
        """Return whether an exchange can be removed without leaving a call, a result or a reasoning item unpaired."""
        messages = self.messages_of(exchange)
        blocks = [block for message in messages if message.by_model for block in message.blocks]
        # A tool that OpenAI runs has its result in the call, and no `call_id`.
        own = [message for message in messages if not message.role.endswith("_call") or message.data.get("call_id")]
        calls = [call.record["call_id"] for message in own for call in message.calls]
        calls += [str(block.get("id")) for block in blocks if kind_of(block).endswith("_tool_use")]
        results = [result.call_id for message in messages for result in message.results]
        results += [str(dig(block, "tool_use_id")) for block in blocks if kind_of(block).endswith("_tool_result")]
        has_summary = any(kind_of(block) == "compaction" for block in blocks)  # the API reads nothing before one
        return sorted(calls) == sorted(results) and bool(results or exchange.is_answered) and not has_summary


@dataclass(eq=False)
class Exchange:
    """One reply of the model, with the results of its calls."""

    turn: int
    indexes: list[int]
    is_answered: bool = False  # whether the person spoke next


@dataclass(eq=False)
class Pair:
    """A call and its result, each by the index of its message and its number in that, as they now stand."""

    window: Window = field(repr=False)
    call_at: tuple[int, int] | None
    result_at: tuple[int, int]

    @property
    def call(self) -> ToolCall | None:
        return self.window.messages[self.call_at[0]].calls[self.call_at[1]] if self.call_at else None

    @property
    def result(self) -> ToolResult:
        return self.window.messages[self.result_at[0]].results[self.result_at[1]]
