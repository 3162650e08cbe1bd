"""Decides what leaves, by playing the conversation from its start.

So each turn, in any process, arrives at the decisions of the turns before it, and the provider's cache stays valid.
"""

from collections import Counter
from collections.abc import Callable

from graphmem.context.paging.conversation import Result, Turn
from graphmem.context.paging.needs import Needs, Page
from graphmem.context.paging.traits import names_in
from graphmem.context.paging.wording import Wording, most_saving, saving

# Shares of the budget. Any change costs the cache from there on, so it had better be a large one.
_AFTER_A_BATCH = 0.5
_LEAST_BATCH = 0.15  # where the budget is lost anyway, this much must go at once, and as much is left to work with
_OF_THE_SPARE = 0.4  # of the room beside what must stay, which warm results may keep


class Pager:
    def __init__(self, budget: int) -> None:
        self._budget, self._needs, self._wording = budget, Needs(), Wording(budget)
        self.stubs: dict[Result, str] = {}
        self.tokens = 0
        self._turn = 0
        self._resident: list[Page] = []  # those large enough to matter
        self._evicted: list[Page] = []

    def play(self, turns: list[Turn], page_of: Callable[[Result, int], Page], first_sight: int) -> None:
        """`first_sight`: the message up to which the conversation had grown when it was first recorded."""
        is_seen = False
        for index, turn in enumerate(turns):
            following = turns[index + 1] if index + 1 < len(turns) else None
            self._turn += turn.by_model and not (index and turns[index - 1].by_model)
            self._add(turn, [page_of(result, self._turn) for result in turn.results])
            if following and (following.results or (following.by_model and turn.by_model)):
                continue  # no request ends here
            if not is_seen and index >= first_sight:
                self._take_back()
                is_seen = True
            if not following:  # what came as a stub stays one, even if the budget has changed or messages are gone
                self._evict([page for page in self._resident if page.result.stub], down_to=0, spare=0)
            if self.tokens > self._budget:
                self._make_room()

    def staying(self) -> Counter[str]:
        """How many tokens of results are left, by the reason."""
        kept, counts = self._needs.kept(), Counter[str]()
        for page in self._resident:
            counts[self._reason(page, kept) or "results left for a later batch"] += page.result.tokens
        return counts

    def _add(self, turn: Turn, pages: list[Page]) -> None:
        self.tokens += turn.tokens + sum(result.tokens for result in turn.results)
        self._wording.note(names := names_in(turn.said))
        self._needs.note_names(names, self._turn)
        if turn.by_user:
            self._needs.note_request(self._turn + 1)
        for page in pages:
            earlier = self._needs.latest_of(page.call)
            self._needs.add(page, is_repeat=earlier is not None and earlier.result in self.stubs)
            if page.is_large:
                self._resident.append(page)

    def _make_room(self) -> None:
        kept, batch, low = self._needs.kept(), self._budget * _LEAST_BATCH, self._budget * _AFTER_A_BATCH
        warmth = {page: self._needs.warmth(page, self._turn) for page in self._resident if not self._reason(page, kept)}
        floor = self.tokens - sum(map(most_saving, warmth))
        if floor <= self._budget:
            spare = self._budget - floor
            with_warm = max(low, floor + spare * _OF_THE_SPARE)
        elif self.tokens - floor >= 2 * batch:
            spare, with_warm = self._budget, floor + batch
        else:
            return
        free = sorted(warmth, key=lambda page: warmth[page] / page.result.tokens)
        spare = self._evict([page for page in free if warmth[page] < 1], low, spare)
        self._evict([page for page in free if warmth[page] >= 1], with_warm, spare)

    def _reason(self, page: Page, kept: dict[Page, str]) -> str | None:
        if page.is_persons:
            return "the person's words"
        if page.turn == self._turn:
            return "the newest results"
        return kept.get(page) or (None if page.step else "results that are not stored whole")

    def _evict(self, pages: list[Page], down_to: float, spare: int) -> int:
        """`spare`: the tokens that their stubs may spend on names. Returns what is left of it."""
        for page in pages:
            if self.tokens <= down_to:
                break
            stub = self.stubs[page.result] = self._wording.stub(page, spare)
            spare -= most_saving(page) - saving(page, stub)
            self.tokens -= saving(page, stub)
            self._evicted.append(page)
        self._resident = [page for page in self._resident if page.result not in self.stubs]
        return spare

    def _take_back(self) -> None:
        """Nobody has seen the stubs so far, so what has turned out to be needed can still stay."""
        kept = self._needs.kept()
        for page in self._evicted:
            if page in kept:
                self.tokens += saving(page, self.stubs.pop(page.result))
                self._resident.append(page)
