"""Words the stubs. Most later uses of an old result need only a name, so a stub lists those that leave with it."""

from collections.abc import Iterable

from graphmem.context.budget import BYTES_PER_TOKEN
from graphmem.context.paging.window import Window
from graphmem.journal.stubs import Stub, stub_in

_OF_WHAT_LEAVES = 0.25  # the most that one stub's names may take
_OF_THE_ROOM = 0.35  # for the names in all stubs together
_SMALL_BUDGET = 10_000  # has no room for names
_HEADING = 5  # tokens


class PageWording:
    def __init__(self, window: Window, budget: int, room: float) -> None:
        """`room` is the part of the budget that is not taken by what can never leave."""
        self._window, self._allowance = window, min(room * _OF_THE_ROOM, (budget - _SMALL_BUDGET) / 2)
        self.recount()

    def recount(self, leaving: Iterable[int] = ()) -> None:
        """Take stock of the names in the window, as it will be without some messages."""
        gone = set(leaving)
        messages = [message for index, message in self._window.messages.items() if index not in gone]
        self._in_view = set[str]().union(*(message.names for message in messages))
        stubs = [result.stub for message in messages for result in message.results]
        stubs += [call.stub for message in messages for call in message.calls]
        stubs += [stub_in(text) for message in messages for text in message.texts]
        self.tokens_left = self._allowance - sum(_tokens_of(stub.names) for stub in stubs if stub)

    def stub(self, tokens: int, step: str, what: str, names: Iterable[str] = (), share: float = 0.25) -> str:
        """Return a stub with the first of the names that fit in a share of the allowance that is left."""
        room, chosen = (min(tokens * _OF_WHAT_LEAVES, self.tokens_left * share) - _HEADING) * BYTES_PER_TOKEN, []
        for name in names if room > 0 else ():
            if name not in self._in_view:
                if (room := room - len(name.encode()) - 1) < 0:
                    break
                chosen.append(name)
                self._in_view.add(name)
        self.tokens_left -= _tokens_of(chosen)
        return Stub(tokens, step, tuple(chosen)).text(what)


def _tokens_of(names: Iterable[str]) -> float:
    return len(" ".join(names).encode()) / BYTES_PER_TOKEN
