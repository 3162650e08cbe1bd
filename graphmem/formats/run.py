"""What a reader tells its steps to. It gives them ids, and pairs each result with its call."""

from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from graphmem.errors import BadInput
from graphmem.formats.content import Json, arguments, text_of
from graphmem.formats.hosts import Hosts
from graphmem.record import Origin, Record, action_id, checked, mark_of, opaque_id, usual_role

PROVISIONAL = "\0"  # opens the ids of a run with no name, until the journal has found it one

_REMEMBERED = 20_000
_ORIGINS: dict[str, Origin] = {"system": "host", "developer": "host", "tool": "tool"}
_Value = TypeVar("_Value")


class Recent(OrderedDict[Any, _Value]):
    """A dictionary that drops its oldest entries, so that memory does not grow with the file."""

    def __setitem__(self, key: Any, value: _Value) -> None:
        super().__setitem__(key, value)
        if len(self) > _REMEMBERED:
            self.popitem(last=False)


@dataclass
class Call:
    """An action that may yet get a result, or more of one."""

    id: str
    tool: str
    args: Json
    turn: int = 0
    output: str = ""


class Run:
    """One session's steps, in the order of the file. Methods take any field of `Record` as a keyword."""

    def __init__(self, session: str | None, hosts: Hosts, emit: Callable[["Run", Record], None]) -> None:
        self.session, self._hosts, self._emit = session, hosts, emit
        self.context: Json = {}  # fields for every step from here on, such as cwd and time
        self._thoughts: list[str] = []
        self._open: Recent[list[Call]] = Recent()
        self._first_uses: Recent[str] = Recent()
        self._repeats: Counter[str] = Counter()
        self._count = self._turn = 0

    def say(self, role: str, content: Any, key: object = None, **fields: Any) -> None:
        """A message. `key` is the host's id for it. Unless `origin` is given, a user's text is split by author."""
        if not (text := text_of(content)).strip():
            return
        self._turn += 1
        role, origin = usual_role(role), fields.pop("origin", None)
        passages = [(origin or _ORIGINS.get(role, "agent"), text)]
        if role in ("user", "human"):
            self._thoughts.clear()
            passages = passages if origin else self._hosts.passages(text)
        for number, (author, passage) in enumerate(passages):
            step_id = None if key is None else self._id(key, number)
            self.add({"id": step_id, "role": role, "text": passage, "origin": author} | fields)

    def think(self, content: Any) -> None:
        """Reasoning, which becomes the `thought` of the next action."""
        if (text := text_of(content)).strip():
            self._thoughts.append(text)

    def call(self, tool: str, args: Any = None, call_id: str | None = None, key: object = None, **fields: Any) -> Call:
        """An action. Give it a result by `answer` with the same `call_id`, or by `complete`.

        `key` is the host's id for the entry that holds the call. With one, the step's id is `action_id`.
        """
        if not tool:
            raise BadInput("a tool call has no name")
        args, thought = arguments(args), "\n\n".join(self._thoughts) or None
        self._thoughts.clear()
        step = {"tool": tool, "args": args, "call_id": call_id, "thought": thought} | fields
        if key is not None and call_id and self.session:
            use = opaque_id(self.session, call_id, key)
            is_first = self._first_uses.setdefault(call_id, use) == use
            step.setdefault("id", action_id(self.session, call_id) if is_first else use)
        call = Call(self.add(step), tool, args, self._turn)
        # Ids are reused. Calls made together are answered in order; a later turn's call replaces them.
        together = [other for other in self._open.pop(call_id, []) if other.turn == call.turn and other.id != call.id]
        self._open[call_id] = [*together, call]
        return call

    def take(self, call_id: str | None) -> Call | None:
        """The open call that a result with this id answers. A result with no id answers the latest turn's first."""
        self._turn += 1
        if not call_id and call_id not in self._open and self._open:
            call_id = max(self._open, key=lambda waiting: self._open[waiting][0].turn)
        if not (calls := self._open.get(call_id)):
            return None
        if len(calls) == 1:
            del self._open[call_id]
        return calls.pop(0)

    def answer(self, call_id: str | None, content: Any, **fields: Any) -> Call | None:
        """A call's result. One that answers no call is kept as a message from the tool."""
        if call := self.take(call_id):
            self.complete(call, content, **fields)
        else:
            self.say("tool", content, call_id=call_id)
        return call

    def complete(self, call: Call, content: Any, **fields: Any) -> None:
        """Give an action its result. Doing so again adds output that came later."""
        text = text_of(content)
        gap = "\n" if text and call.output and not call.output.endswith("\n") else ""
        call.output += gap + text
        self._emit(self, checked({"id": call.id, "session": self.session, "observation": call.output} | fields))

    def join(self, poll: Call, command: Call, content: Any, **fields: Any) -> None:
        """Give a command the output that a later call fetched. That call only points to it, so it counts once."""
        self.complete(command, content, **fields)
        self.complete(poll, f"[joined to the earlier {command.tool} call]")

    def add(self, fields: Json) -> str:
        """A whole step, as it is. Returns its id."""
        step = checked({"session": self.session} | self.context | {k: v for k, v in fields.items() if v is not None})
        step["id"] = step.get("id") or self._id_from_content(step)
        self._emit(self, step)
        return step["id"]

    def _id_from_content(self, step: Record) -> str:
        """Identical steps are numbered, afresh in each stretch of the run so that the tally stays small."""
        stretch, position = divmod(self._count, _REMEMBERED)
        self._count += 1
        if position == 0:
            self._repeats.clear()
        content = opaque_id(mark_of(step), *map(step.get, ("time", "agent", "observation")))
        self._repeats[content] += 1
        return self._id(content, stretch, self._repeats[content])

    def _id(self, *parts: object) -> str:
        return ("" if self.session else PROVISIONAL) + opaque_id(self.session, *parts)
