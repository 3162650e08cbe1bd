"""Decides what leaves the window in one batch.

A batch depends only on the window as it stands. So replaying a whole conversation reaches the same requests as passing
each paged list back, in any process, and the provider's cache stays valid between batches.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from graphmem.context.paging.conversation import Message, tokens_in
from graphmem.context.paging.editing import without_pictures, without_results
from graphmem.context.paging.eviction import STUB_TOKENS, Evictor
from graphmem.context.paging.needs import Needs
from graphmem.context.paging.pages import Page, Pages
from graphmem.context.paging.storage import Archive
from graphmem.context.paging.thinking import without_thinking
from graphmem.context.paging.window import Exchange, Window
from graphmem.context.paging.wording import PageWording

# Any change costs the cache from there on, so a batch frees much at once. These are shares of the room: the part of the
# budget that is left beside what can never leave.
_COLD_DOWN_TO = 0.6
_FOLD_PAST, _FOLD_DOWN_TO = 0.7, 0.5  # not counting warm results
_WARM_KEEP = 0.6  # of the room that is then left
_CROWDED, _RELIEVED = 0.9, 0.8  # past the first, even what is needed leaves, down to the second
_TURNS_AHEAD, _MOST_AHEAD = 6, 0.6  # a batch makes room for so many turns like the last few, up to this share
_STUBS_MERGE_PAST = 0.25
_LOST_BUDGET_ROOM = 0.3  # of the budget: the room that is allowed where the budget cannot be met
_RECENT_TURNS = 3  # are folded only when the window is crowded
_RECENT_PICTURES = 3  # likewise
_CARRIER_TOKENS = 3 * STUB_TOKENS


class _Candidate(NamedTuple):
    """A result, or the large arguments of a call."""

    page: Page
    warmth: float
    saving: int
    is_needed: bool
    evict: Callable[[], None]


class EvictionBatch:
    def __init__(self, window: Window, budget: int, archive: Archive, pages: Pages) -> None:
        self._window, self._budget, self._archive, self._source = window, budget, archive, pages
        self._survey()

    def run(self) -> None:
        window = self._window
        if window.tokens <= self._limit:
            return
        self._drop_thinking(but=self._newest)
        self._survey()
        before = dict(window.messages)
        if window.tokens > self._level(_COLD_DOWN_TO):
            self._make_room()
        if window.messages != before:  # every thinking block that is left now follows a change
            self._drop_thinking()

    def staying(self) -> Counter[str]:
        """Count the window's tokens by the reason that they stay."""
        window, counts = self._window, Counter[str]()
        counts["the system prompt and the person's words"] = self._outside_exchanges + self._persons
        counts["the newest results and their calls"] = self._current
        counts["results that are not stored whole"] = self._unstored
        counts["other messages, calls and stubs"] = window.tokens - counts.total()
        return +counts

    def _survey(self) -> None:
        window, exchanges = self._window, self._window.exchanges()
        self._pages = {old: [self._source.of(pair, old.turn) for pair in window.pairs(old)] for old in exchanges}
        self._turn = len(exchanges)
        is_open = bool(exchanges) and (self._pages[exchanges[-1]] or not exchanges[-1].is_answered)
        self._newest = exchanges[-1] if is_open else None
        self._old = [exchange for exchange in exchanges if exchange is not self._newest]
        last_reply = exchanges[-1].indexes[0] if exchanges else -1
        self._with_pictures = [n for n, message in window.messages.items() if n < last_reply and message.pictures]
        pictures = sum(
            window.messages[n].tokens - without_pictures(window.messages[n]).tokens for n in self._with_pictures
        )
        first_reply = exchanges[0].indexes[0] if exchanges else -1  # what a host says before that is its system prompt
        between = [n for n, message in window.messages.items() if first_reply < n < last_reply and message.by_user]
        self._injected = [n for n in between if self._source.is_injected(window.messages[n])]
        injected = sum(tokens_in(window.messages[n].texts) for n in self._injected)
        large = [page for exchange in self._old for page in self._pages[exchange] if page.is_large]
        self._outside_exchanges = window.tokens - sum(map(window.tokens_of, exchanges)) - pictures - injected
        self._persons = sum(page.pair.result.tokens for page in large if page.is_persons)
        self._unstored = sum(
            page.pair.result.tokens for page in large if not (page.step or page.is_persons or page.is_own_answer)
        )
        self._current = window.tokens_of(self._newest) if self._newest else 0
        self._fixed = self._outside_exchanges + self._persons + self._unstored + self._current
        self._limit = self._budget if self._fixed < self._budget else self._fixed + self._budget * _LOST_BUDGET_ROOM
        self._room = self._limit - self._fixed
        recent = sorted(map(window.tokens_of, exchanges[-_RECENT_TURNS:]))
        typical = recent[len(recent) // 2] if recent else 0
        self._ceiling = self._limit - min(_TURNS_AHEAD * typical, self._room * _MOST_AHEAD)

    def _level(self, share: float) -> float:
        """Return the size of the window when a share of the room is in use."""
        return self._fixed + self._room * share

    def _make_room(self) -> None:
        window, needs = self._window, self._needs()
        self._wording = PageWording(window, self._budget, self._room)
        self._evictor = Evictor(window, self._archive, self._wording, self._pages)
        kept = needs.kept(self._turn)
        candidates = sorted(self._candidates(needs, kept), key=lambda one: one.warmth / one.saving)
        needed, free = [one for one in candidates if one.is_needed], [one for one in candidates if not one.is_needed]
        warm = [one for one in free if one.warmth >= 1]
        low = min(self._level(_COLD_DOWN_TO), self._ceiling)
        self._evict([one for one in free if one.warmth < 1], low)
        self._drop_pictures(self._with_pictures[:-_RECENT_PICTURES], low)

        in_use = {*kept, *(one.page for one in warm)}
        cold = [
            old for old in self._old if old.turn <= self._turn - _RECENT_TURNS and in_use.isdisjoint(self._pages[old])
        ]
        in_warm = sum(one.saving for one in warm)
        if window.tokens - in_warm > self._level(_FOLD_PAST):
            self._fold(cold, self._level(_FOLD_DOWN_TO) + in_warm)
        floor = window.tokens - in_warm
        self._evict(warm, min(max(low, floor + (self._limit - floor) * _WARM_KEEP), self._ceiling))
        if window.tokens <= self._level(_CROWDED):
            return

        relieved = self._level(_RELIEVED)
        self._evict(free, relieved)
        self._fold([old for old in self._old[:-_RECENT_TURNS] if kept.isdisjoint(self._pages[old])], relieved)
        if sum(map(window.tokens_of, cold)) > self._room * _STUBS_MERGE_PAST:
            self._fold(cold, min(relieved, self._ceiling), across_messages=True)
        for index in self._injected:
            if window.tokens > relieved:
                self._evictor.evict_message(index)
        self._evict(sorted(needed, key=lambda one: one.page.turn), relieved)
        self._fold(self._old, relieved)
        self._drop_pictures(self._with_pictures, relieved)
        if window.tokens > self._limit:
            self._fold(self._old, min(relieved, self._ceiling), across_messages=True)

    def _needs(self) -> Needs:
        needs, ends, turn = Needs(), {exchange.indexes[-1]: exchange for exchange in self._pages}, 0
        firsts = {exchange.indexes[0] for exchange in self._pages}
        for index, message in self._window.messages.items():
            turn += index in firsts
            if not message.results:
                needs.note_names(message.names, turn)
            if message.by_user:
                needs.note_request(turn + 1)
            for page in self._pages[ends[index]] if index in ends else ():
                needs.add(page)
        return needs

    def _candidates(self, needs: Needs, kept: set[Page]) -> Iterator[_Candidate]:
        evictor = self._evictor
        for page in (page for exchange in self._old for page in self._pages[exchange]):
            if saving := evictor.result_saving(page):
                warmth = needs.warmth(page, self._turn)
                yield _Candidate(page, warmth, saving, page in kept, partial(evictor.evict_result, page))
            if saving := evictor.argument_saving(page):
                warmth = needs.warmth_of_arguments(page, self._turn)
                yield _Candidate(page, warmth, saving, False, partial(evictor.evict_arguments, page))

    def _is_present(self, candidate: _Candidate) -> bool:
        pair = candidate.page.pair
        return pair.call_at is None or pair.call_at[0] in self._window.messages

    def _evict(self, candidates: list[_Candidate], down_to: float) -> None:
        for candidate in candidates:
            if self._window.tokens > down_to and self._is_present(candidate):
                candidate.evict()

    def _fold(self, exchanges: list[Exchange], down_to: float, across_messages: bool = False) -> None:
        """Fold the oldest exchanges. Those on either side of another message share a stub only if that is asked for."""
        window, runs = self._window, list[list[Exchange]]()
        if window.tokens <= down_to:
            return
        order = {index: place for place, index in enumerate(window.messages)}
        for exchange in exchanges:
            if not exchange.indexes or not self._evictor.can_fold(exchange):
                continue
            if not across_messages and any(map(_has_more_than_results, window.messages_of(exchange))):
                continue
            if runs and (across_messages or order[runs[-1][-1].indexes[-1]] + 1 == order[exchange.indexes[0]]):
                runs[-1].append(exchange)
            else:
                runs.append([exchange])
        for run in runs:
            wanted, chosen = window.tokens - down_to, list[Exchange]()
            if wanted <= 0:
                break
            wanted += _CARRIER_TOKENS + max(self._wording.tokens_left, 0) / 2
            while run and wanted > 0:
                chosen.append(run.pop(0))
                wanted -= window.tokens_of(chosen[-1])
            self._evictor.fold(chosen)

    def _drop_pictures(self, indexes: list[int], down_to: float) -> None:
        for index in indexes:
            if self._window.tokens > down_to and index in self._window.messages:
                self._window.put(index, without_pictures(self._window.messages[index]))

    def _drop_thinking(self, but: Exchange | None = None) -> None:
        for index, message in list(self._window.messages.items()):
            if not (but and index in but.indexes):
                self._window.put(index, without_thinking(message))


def _has_more_than_results(message: Message) -> bool:
    return bool(message.results) and without_results(message) is not None
