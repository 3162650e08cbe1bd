"""A page is a call with its result, and all that the policy needs to know about the two."""

import json
from dataclasses import dataclass

from graphmem import packs
from graphmem.context.paging.conversation import Message, ToolCall, ToolResult
from graphmem.context.paging.storage import Archive, is_fetch, is_own_answer, text_in
from graphmem.context.paging.traits import Traits, traits_of
from graphmem.context.paging.window import Pair
from graphmem.effects.rules import load_rules
from graphmem.errors import BadInput
from graphmem.experience.routines import load_routines
from graphmem.formats.hosts import Hosts
from graphmem.journal import Journal
from graphmem.record import Record, opaque_id

SMALLEST = 125  # tokens; a stub for less would save too little
_OF_A_CALL = ("tool", "args", "exit_code", "error")


@dataclass(eq=False)
class Page:
    pair: Pair
    turn: int  # of the model's
    traits: Traits
    call: str  # the same for the same tool with the same arguments
    step: str | None  # from which the result can be read back. Without one it cannot be replaced
    call_step: str | None  # likewise for the arguments
    tokens: int  # of the result, before any stub replaced it
    is_persons: bool
    is_fetch: bool

    @property
    def is_large(self) -> bool:
        return self.tokens >= SMALLEST

    @property
    def is_own_answer(self) -> bool:
        return self.is_fetch or is_own_answer(self.pair.result)


class Pages:
    """Makes pages. A result is judged by its stored text, which is all there is of one that has become a stub."""

    def __init__(self, journal: Journal, hosts: Hosts, archive: Archive) -> None:
        self._hosts, self._archive, self._rules = hosts, archive, load_rules(journal.packs)
        self._kept_tools, self._routines = _kept_tools(journal), load_routines(journal.packs)
        self._made: dict[tuple[ToolCall | None, ToolResult], Page] = {}

    def of(self, pair: Pair, turn: int) -> Page:
        if (key := (pair.call, pair.result)) not in self._made:
            self._made[key] = self._new(pair)
        page = self._made[key]
        page.pair, page.turn = pair, turn
        return page

    def is_injected(self, message: Message) -> bool:
        """Return whether a host or another agent wrote all of a long message in the user's role."""
        authors = (author for text in message.texts for author, _ in self._hosts.passages(text))
        return message.tokens >= SMALLEST and bool(message.texts) and "person" not in authors

    def _new(self, pair: Pair) -> Page:
        result, archive = pair.result, self._archive
        call = pair.call.record if pair.call else Record(tool="tool", args={})
        fetched, tokens = is_fetch(call, result), result.stub.tokens if result.stub else result.tokens
        call_step = archive.step_of_call(pair.call, result) if pair.call else None
        holder = archive.step_of_result(call, result, keep=tokens >= SMALLEST) or Record()
        text = text_in(holder or (call_step if result.stub else None) or Record(observation=result.text))
        # The stored call has its whole arguments, and a caller may have recorded how it ended.
        described = holder if fetched and "tool" in holder else call_step or call
        known = {name: value for name, value in described.items() if name in _OF_A_CALL}
        known |= {"error": True} if result.failed else {}
        traits = traits_of(json.dumps(known, default=str), text, self._rules, self._routines)
        step = result.stub.step if result.stub else holder.get("id")
        if fetched and archive.positions(str(call["args"].get("step"))):
            step = call["args"]["step"]
        is_persons = call["tool"].lower().rpartition("__")[2] in self._kept_tools or self._hosts.is_refusal(text)
        key = opaque_id(call["tool"], (call_step or call)["args"])
        return Page(pair, 0, traits, key, step, call_step["id"] if call_step else None, tokens, is_persons, fetched)


def _kept_tools(journal: Journal) -> set[str]:
    match packs.section("paging", journal.packs):
        case {"kept_tools": list(names), **rest} if not rest and all(isinstance(name, str) for name in names):
            return {name.lower().rpartition("__")[2] for name in names}
    files = ", ".join(str(file) for file in packs.user_files(journal.packs) if "paging" in packs.read(file))
    raise BadInput(f"{files}: [paging] takes only kept_tools, a list of tools' names")
