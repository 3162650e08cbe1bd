"""Records a conversation, replays its requests through the policy, and returns the last one."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from graphmem.context.budget import check_budget
from graphmem.context.paging.conversation import Message
from graphmem.context.paging.pages import Pages
from graphmem.context.paging.policy import EvictionBatch
from graphmem.context.paging.storage import Archive, is_fetch, only_logged, session_of
from graphmem.context.paging.thinking import SentRequests, without_thinking
from graphmem.context.paging.window import Window
from graphmem.errors import BadInput
from graphmem.formats.hosts import Hosts
from graphmem.journal import Journal
from graphmem.journal.extend import listed, steps_in
from graphmem.journal.stubs import Stub, ends_of, stub_in
from graphmem.record import Record


class Paged(NamedTuple):
    messages: list[Any]
    tokens: int
    stubs: int
    shortfall: str | None  # why it is over the budget, if it is


def page(journal: Journal, messages: Iterable[Any], budget: int, session: str | None, project: str | None) -> list[Any]:
    done = paged(journal, messages, budget, session, project)
    if done.shortfall:
        warnings.warn(f"graphmem: {done.shortfall}", stacklevel=3)
    return done.messages


def paged(
    journal: Journal,
    messages: Iterable[Any],
    budget: int,
    session: str | None,
    project: str | None,
    *,
    record: bool = True,
) -> Paged:
    """Fit messages into a budget. `record=False` is for a caller that names a session, and records it itself."""
    check_budget(budget)
    if session == "":
        raise BadInput("a session needs a name")
    given, hosts = list(map(Message, listed(messages))), Hosts(journal.packs)
    steps = steps_in([message.data for message in given], hosts) if record else []
    window = Window()
    for index, message in enumerate(given):
        if not isinstance(message.data, dict):
            raise BadInput(f"message {index + 1}: expected a JSON object")
        window.put(index, message)
    is_over, shortfall = window.tokens > budget, None
    session = session or _session_of_stubs(journal, window)
    if not session and (opening := _opening(steps, window, budget)):
        session = session_of(journal, opening, project)
    if not session:
        return Paged([message.given for message in given], window.tokens, 0, None)
    if record or is_over:
        archive = Archive(journal, session, project)
        if record:
            archive.record(steps)
        if is_over:
            pages = Pages(journal, hosts, archive)
            window = _replayed(given, _first_request(window, archive), budget, archive, pages)
            shortfall = (
                _shortfall(EvictionBatch(window, budget, archive, pages), window, budget)
                if window.tokens > budget
                else None
            )
    _drop_stale_thinking(SentRequests(journal, session), given, window)
    stubs = sum(len(_stubs_in(message)) for message in window.messages.values())
    return Paged([message.given for message in window.messages.values()], window.tokens, stubs, shortfall)


def _replayed(given: list[Message], first: int, budget: int, archive: Archive, pages: Pages) -> Window:
    """Return the window after a batch at each request that was over the budget, from the message `first` on."""
    window = Window()
    for index, message in enumerate(given):
        window.put(index, message)
        ends_request = index + 1 == len(given) or (given[index + 1].by_model and not message.by_model)
        if ends_request and index >= first and window.tokens > budget:
            EvictionBatch(window, budget, archive, pages).run()
    return window


def _first_request(window: Window, archive: Archive) -> int:
    """Return the index from which requests are replayed.

    Those before the last stub have had their batches. Those that were recorded in one write were never paged.
    """
    last_stub = max((index for index, message in window.messages.items() if _stubs_in(message)), default=0)
    times = _recording_times(window, archive)
    index, first_time = next(times, (0, None))
    return max(last_stub, index, *(index for index, _ in takewhile(lambda pair: pair[1] == first_time, times)))


def _recording_times(window: Window, archive: Archive) -> Iterator[tuple[int, str | None]]:
    for exchange in window.exchanges():
        for pair in window.pairs(exchange):
            if pair.call and (step := archive.step_of_call(pair.call, pair.result)):
                yield pair.result_at[0], step.get("time")


def _drop_stale_thinking(requests: SentRequests, given: list[Message], window: Window) -> None:
    def current() -> list[Message | None]:
        return [window.messages.get(index) for index in range(len(given))]

    last = len(given)  # if the journal cannot say, all of it may be stale
    with only_logged():
        last = requests.last_stale(given, current())
        requests.note(given, current())
    for index in [index for index in window.messages if index <= last]:
        window.put(index, without_thinking(window.messages[index]))


def _stubs_in(message: Message) -> list[Stub]:
    stubs = [*(result.stub for result in message.results), *(call.stub for call in message.calls)]
    return list(filter(None, [*stubs, *map(stub_in, message.texts)]))


def _session_of_stubs(journal: Journal, window: Window) -> str | None:
    """A paged list may have lost the messages that its session was named after."""
    for exchange in window.exchanges():
        if not any(pair.call and is_fetch(pair.call.record, pair.result) for pair in window.pairs(exchange)):
            ids = [
                end
                for message in window.messages_of(exchange)
                for stub in _stubs_in(message)
                for end in ends_of(stub.step)
            ]
            if ids and (steps := journal.steps(ids=ids)):
                return steps[0]["session"]
    return None


def _opening(steps: list[Record], window: Window, budget: int) -> list[Record]:
    """Return a conversation up to its first call, whose id tells it from others that open alike.

    If it outgrows the budget before that, return it up to that point; if it has done neither, nothing.
    """
    tokens, before_a_call = 0, list(takewhile(lambda message: not message.calls, window.messages.values()))
    for count, message in enumerate(before_a_call, 1):
        if (tokens := tokens + message.tokens) > budget:
            return [Record(role=old.role, text=str(old.texts)) for old in before_a_call[:count]]
    return next((steps[: index + 1] for index, step in enumerate(steps) if "tool" in step), [])


def _shortfall(batch: EvictionBatch, window: Window, budget: int) -> str:
    parts = ", ".join(f"{reason} ({tokens:,})" for reason, tokens in batch.staying().most_common())
    return f"the conversation is {window.tokens:,} tokens, over its budget of {budget:,}. What stays: {parts}."
