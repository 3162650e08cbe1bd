"""Words the stubs. Most later uses of an old result need only a name, so a stub lists those that it takes away."""

from functools import lru_cache

from graphmem.context.budget import BYTES_PER_TOKEN
from graphmem.context.paging.conversation import tokens_in
from graphmem.context.paging.needs import Page
from graphmem.journal.stubs import Stub

_OF_A_RESULT = 0.25  # the most that names may take
_OF_THE_BUDGET = 0.25  # for all stubs together, which never shrink
_OF_THE_ROOM_LEFT = 0.25
_SMALL_BUDGET = 10_000  # has no room for names
_HEADING = 5  # tokens


class Wording:
    def __init__(self, budget: int) -> None:
        self._room = min(budget * _OF_THE_BUDGET, (budget - _SMALL_BUDGET) / 2)
        self._in_view: set[str] = set()  # the names that stay, whatever leaves

    def note(self, said: set[str]) -> None:
        self._in_view |= said

    def stub(self, page: Page, spare: int) -> str:
        if page.result.stub:
            names, stub = page.result.stub.names, page.result.text.partition("\n")[0]
        else:
            names = self._names(page, min(page.result.tokens * _OF_A_RESULT, self._room * _OF_THE_ROOM_LEFT, spare))
            stub = Stub(page.result.tokens, page.step or "", names).text(page.traits.what)
        self._in_view.update(names)
        self._room -= most_saving(page) - saving(page, stub)
        return stub

    def _names(self, page: Page, tokens: float) -> tuple[str, ...]:
        room, chosen = (tokens - _HEADING) * BYTES_PER_TOKEN, list[str]()
        if room <= 0:
            return ()
        for name in (name for name in page.traits.names if name not in self._in_view):
            if (room := room - len(name.encode()) - 1) < 0:
                break
            chosen.append(name)
        return tuple(chosen)


def saving(page: Page, stub: str) -> int:
    return page.result.tokens - tokens_in(stub)


def most_saving(page: Page) -> int:
    return _bare_saving(page.result.tokens, page.step, page.traits.what)


@lru_cache(maxsize=4096)  # each batch asks about every result that is left
def _bare_saving(tokens: int, step: str | None, what: str) -> int:
    return tokens - tokens_in(Stub(tokens, step or "").text(what))
