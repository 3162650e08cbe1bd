"""Records a conversation, has the policy decide on it, and puts the stubs in."""

import json
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, NamedTuple

from graphmem import packs
from graphmem.context.budget import check_budget
from graphmem.context.paging.conversation import Result, Turn, tokens_in, turns_of, with_stub
from graphmem.context.paging.needs import SMALLEST, Page
from graphmem.context.paging.policy import Pager
from graphmem.context.paging.storage import Shelf, session_of, text_in
from graphmem.context.paging.traits import traits_of
from graphmem.effects.rules import load_rules
from graphmem.errors import BadInput, GraphmemError
from graphmem.experience.routines import load_routines
from graphmem.formats.hosts import Hosts
from graphmem.journal import Journal
from graphmem.journal.extend import listed, plain, steps_in
from graphmem.record import Record, opaque_id

_OF_A_CALL = ("tool", "args", "exit_code", "error")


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
    """`record=False` is for a caller that names a session, and records it itself."""
    check_budget(budget)
    if session == "":
        raise BadInput("a session needs a name")
    given, hosts = listed(messages), Hosts(journal.packs)
    plains = list(map(plain, given))
    steps = steps_in(plains, hosts) if record else []
    for number, message in enumerate(plains, 1):
        if not isinstance(message, dict):
            raise BadInput(f"message {number}: expected a JSON object")
    turns, shelf = turns_of(plains), None
    session = session or session_of(steps, project)
    results = [result for turn in turns for result in turn.results]
    tokens = sum(turn.tokens for turn in turns) + sum(map(_tokens_now, results))
    if session and (record or tokens > budget):
        with _only_logged():
            shelf = Shelf(journal, session, project)
            if record:
                shelf.record(steps)
    if tokens <= budget:
        return Paged(given, tokens, sum(result.stub is not None for result in results), None)

    homes = _homes(shelf, results) if shelf else {}
    pager = Pager(budget)
    pager.play(turns, _Pages(journal, hosts, homes).of, _first_sight(turns, homes))
    for index, turn in enumerate(turns):
        for result in turn.results:
            if result in pager.stubs and not result.stub:
                given[index] = with_stub(given[index], result, pager.stubs[result])
    return Paged(given, pager.tokens, len(pager.stubs), _shortfall(pager, budget) if pager.tokens > budget else None)


class _Pages:
    """Judges a result by its stored text, which is all there is of one that comes back as a stub."""

    def __init__(self, journal: Journal, hosts: Hosts, homes: dict[Result, Record]) -> None:
        self._journal, self._hosts, self._homes, self._rules = journal, hosts, homes, load_rules(journal.packs)
        self._kept_tools, self._routines = _kept_tools(journal), load_routines(journal.packs)

    def of(self, result: Result, turn: int) -> Page:
        home, tool = self._homes.get(result, Record()), result.call["tool"]
        text = text_in(home) if home else result.text
        call = home if result.is_fetch and "tool" in home else result.call
        facts = home | call if home.get("tool") == call["tool"] else call  # a caller may have recorded how it ended
        known = {name: value for name, value in facts.items() if name in _OF_A_CALL}
        traits = traits_of(json.dumps(known, default=str), text, self._rules, self._routines)
        is_persons = tool.lower().rpartition("__")[2] in self._kept_tools or self._hosts.is_refusal(text)
        step = result.stub.step if result.stub else home.get("id")
        return Page(result, traits, opaque_id(tool, result.call["args"]), step, is_persons, turn)


def _kept_tools(journal: Journal) -> set[str]:
    match packs.section("paging", journal.packs):
        case {"kept_tools": list(names), **rest} if not rest and all(isinstance(name, str) for name in names):
            return {name.lower().rpartition("__")[2] for name in names}
    files = ", ".join(str(file) for file in packs.user_files(journal.packs) if "paging" in packs.read(file))
    raise BadInput(f"{files}: [paging] takes only kept_tools, a list of tools' names")


def _tokens_now(result: Result) -> int:
    return tokens_in(result.text.partition("\n")[0]) if result.stub else result.tokens


def _homes(shelf: Shelf, results: list[Result]) -> dict[Result, Record]:
    homes: dict[Result, Record] = {}
    with _only_logged():
        homes |= {result: home for result in results if (home := shelf.home_of(result))}
        for result in results:
            if result not in homes and result.tokens >= SMALLEST and (home := shelf.keep(result)):
                homes[result] = home
    return homes


def _first_sight(turns: list[Turn], homes: dict[Result, Record]) -> int:
    """The last message whose results were recorded along with the first. One write gives all its steps one time."""
    placed = ((index, homes[result]) for index, turn in enumerate(turns) for result in turn.results if result in homes)
    times = [(index, home.get("time")) for index, home in placed if "tool" in home]
    return max((index for index, _ in takewhile(lambda pair: pair[1] == times[0][1], times)), default=0)


def _shortfall(pager: Pager, budget: int) -> str:
    staying = pager.staying()
    staying["messages, calls, stubs and short results"] = pager.tokens - staying.total()
    parts = ", ".join(f"{reason} ({tokens:,})" for reason, tokens in staying.most_common())
    return f"the conversation is {pager.tokens:,} tokens, over its budget of {budget:,}. What stays: {parts}."


@contextmanager
def _only_logged() -> Iterator[None]:
    """A memory that cannot be written must not stop the agent. What it does not hold stays in the conversation."""
    try:
        yield
    except (GraphmemError, OSError) as error:
        logging.getLogger("graphmem").warning("The conversation was not recorded: %s", error)
