"""Takes results, arguments and whole exchanges out of the window, and leaves stubs that read them back."""

from collections.abc import Iterator

from graphmem.context.paging import editing
from graphmem.context.paging.conversation import Message, is_call, is_text, kind_of, tokens_in
from graphmem.context.paging.pages import SMALLEST, Page
from graphmem.context.paging.storage import Archive
from graphmem.context.paging.traits import names_in
from graphmem.context.paging.window import Exchange, Window
from graphmem.context.paging.wording import PageWording
from graphmem.formats.content import text_of
from graphmem.journal.stubs import span, stub_in
from graphmem.record import as_text

STUB_TOKENS = 45  # about, without names
_SHORT_STUB = 2 * STUB_TOKENS
_OF_THE_NAMES_LEFT = 0.5  # that a stub for whole exchanges may take
_THINKING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")


class Evictor:
    def __init__(
        self, window: Window, archive: Archive, wording: PageWording, pages: dict[Exchange, list[Page]]
    ) -> None:
        self._window, self._archive, self._wording, self._pages = window, archive, wording, pages

    def result_saving(self, page: Page) -> int:
        """Estimate the tokens that a stub for the result would save. Zero if there can be none."""
        result = page.pair.result
        can_leave = page.step and not page.is_persons and result.is_replaceable and not result.stub
        return result.tokens - STUB_TOKENS if can_leave and result.tokens >= SMALLEST else 0

    def argument_saving(self, page: Page) -> int:
        return sum(size - STUB_TOKENS for size in self._large_arguments(page).values())

    def evict_result(self, page: Page) -> None:
        if self.result_saving(page):
            result, index = page.pair.result, page.pair.result_at[0]
            what = page.traits.what + (" (only its text was stored)" if result.has_media else "")
            stub = self._wording.stub(result.tokens, str(page.step), what, page.traits.names)
            self._window.put(index, editing.with_result(self._window.messages[index], result, stub))

    def evict_arguments(self, page: Page) -> None:
        if (sizes := self._large_arguments(page)) and (call := page.pair.call) and page.pair.call_at:
            index, step, stubs = page.pair.call_at[0], span(str(page.call_step), str(page.call_step)), {}
            for name, size in sizes.items():
                stubs[name] = self._wording.stub(size, step, "this argument, which was sent in full")
            self._window.put(index, editing.with_arguments(self._window.messages[index], call, stubs))

    def evict_message(self, index: int) -> None:
        """Replace the words of a message that a host or another agent put in the user's role."""
        message = self._window.messages[index]
        steps = [self._archive.step_of_words(text, "user") for text in message.texts]
        if all(steps):
            step = self._archive.span_of(step["id"] for step in steps if step)
            stub = self._wording.stub(tokens_in(message.texts), step, "a message from the host", sorted(message.names))
            self._window.put(index, editing.with_words(message, stub))

    def can_fold(self, exchange: Exchange) -> bool:
        return self._window.is_closed(exchange) and all(map(self._is_stored, self._pages[exchange]))

    def fold(self, exchanges: list[Exchange]) -> None:
        """Replace exchanges with one stub.

        One of them stays to carry it, in place of its result or its words. So roles still alternate, and a call keeps
        its reasoning item or signature.
        """
        window, archive = self._window, self._archive
        exchanges = [exchange for exchange in exchanges if window.messages_of(exchange)]
        references = {exchange: found for exchange in exchanges if (found := self._references(exchange)) is not None}
        carriers = [exchange for exchange in references if self._can_carry(exchange)]
        if not carriers or not any(references.values()):
            return
        carrier = carriers[-1] if not self._pages[carriers[-1]] else min(carriers, key=self._cost_of_carrying)
        others = [exchange for exchange in references if exchange is not carrier]
        if not others and (window.tokens_of(carrier) < 2 * SMALLEST or not self._words_in(carrier)):
            return
        step = archive.span_of(reference for found in references.values() for reference in found)
        tokens, names = sum(map(self._whole_tokens, references)), list(self._names(list(references)))
        leaving = [index for exchange in others for index in exchange.indexes if index in window.messages]
        for index in leaving:
            message = window.messages[index]
            window.put(index, editing.without_results(message) if message.results else None)
        for exchange in others:
            self._pages[exchange], exchange.indexes = [], []
        self._wording.recount(carrier.indexes)
        what = "this and earlier replies, calls and results"
        self._carry(carrier, self._wording.stub(tokens, step, what, names, _OF_THE_NAMES_LEFT), step)

    def _carry(self, carrier: Exchange, stub: str, step: str) -> None:
        window, pages = self._window, self._pages[carrier]
        holder = next((page.pair for page in pages if page.pair.result.is_replaceable), None)
        if holder:
            window.put(
                holder.result_at[0], editing.with_result(window.messages[holder.result_at[0]], holder.result, stub)
            )
        for page in pages:
            self.evict_result(page)
            self.evict_arguments(page)
        spoken = [
            index for index in carrier.indexes if window.messages[index].by_model and window.messages[index].texts
        ]
        for index in spoken:
            message = window.messages[index]
            if not holder and index == spoken[-1]:
                window.put(index, editing.with_words(message, stub))
            elif (size := tokens_in(message.texts)) >= _SHORT_STUB:
                window.put(index, editing.with_words(message, self._wording.stub(size, step, "this reply")))

    def _large_arguments(self, page: Page) -> dict[str, int]:
        call, at = page.pair.call, page.pair.call_at
        if not (call and at and call.paths and page.call_step) or page.is_persons or call.stub:
            return {}
        large = {name: size for name, size in call.sizes.items() if size >= SMALLEST}
        # Gemini asks for a signed call back exactly as it came. It can only leave whole.
        return {} if large and "thought_signature" in as_text(self._window.messages[at[0]].data) else large

    def _is_stored(self, page: Page) -> bool:
        result = page.pair.result
        if page.is_own_answer:
            return True
        is_built_in = result.path == ("output",) and not result.is_replaceable  # OpenAI's shell or computer tool
        is_whole = page.step or not page.is_large or is_built_in
        return bool(page.call_step and is_whole) and not page.is_persons

    def _references(self, exchange: Exchange) -> list[str] | None:
        """Return the steps and spans that hold an exchange, or None if the session lacks part of it."""
        found: list[str | None] = []
        for page in self._pages[exchange]:
            if not page.is_own_answer:
                stub = page.pair.result.stub  # which this batch may have put there
                found += [page.call_step, stub.step if stub else page.step or page.call_step]
        for message in self._window.messages_of(exchange):
            for text in _to_store(message):
                step = None if (stub := stub_in(text)) else self._archive.step_of_words(text)
                found.append(stub.step if stub else step["id"] if step else None)
        references = [reference for reference in found if reference and self._archive.positions(reference)]
        return references if len(references) == len(found) else None

    def _can_carry(self, exchange: Exchange) -> bool:
        if pages := self._pages[exchange]:
            return any(page.pair.result.is_replaceable for page in pages)
        return any(message.texts for message in self._window.messages_of(exchange))

    def _cost_of_carrying(self, exchange: Exchange) -> tuple[bool, int]:
        """A stub should not stand under an error flag, or look like the answer to a fetch."""
        pages = self._pages[exchange]
        is_unfit = not pages or any(page.pair.result.failed or page.is_fetch for page in pages)
        return is_unfit, sum(message.tokens for message in self._window.messages_of(exchange) if message.by_model)

    def _words_in(self, exchange: Exchange) -> bool:
        texts = (text for message in self._window.messages_of(exchange) if message.by_model for text in message.texts)
        return tokens_in([text for text in texts if not stub_in(text)]) >= SMALLEST

    def _whole_tokens(self, exchange: Exchange) -> int:
        """Count an exchange with what its stubs stand for."""
        messages = self._window.messages_of(exchange)
        stubs = [result.stub for message in messages for result in message.results]
        stubs += [stub_in(text) for message in messages for text in message.texts]
        return self._window.tokens_of(exchange) + sum(stub.tokens for stub in stubs if stub)

    def _names(self, exchanges: list[Exchange]) -> Iterator[str]:
        """Yield the names that the model has used, and then those that it was only shown. The latest come first."""
        messages = [message for exchange in exchanges for message in self._window.messages_of(exchange)][::-1]
        shown: list[str] = []
        for message in messages:
            stubs = [stub for stub in map(stub_in, message.texts) if stub]
            if message.by_model and not stubs:
                steps = {end for call in message.calls if call.stub for end in names_in(call.stub.step)}
                yield from sorted(message.names - steps - {"read_result"})
            shown += [name for stub in stubs for name in stub.names]
            for result in message.results:
                shown += result.stub.names if result.stub else sorted(names_in(result.text))
        yield from shown


def _to_store(message: Message) -> list[str]:
    """Return a reply's words, and as text any block or item of a tool that the provider ran."""
    if not message.by_model:
        return []
    if message.role.endswith("_call") and not message.data.get("call_id"):
        return [text_of(message.data)]
    blocks = [] if message.role == "reasoning" else message.blocks
    others = [block for block in blocks if not (is_text(block) or is_call(block) or kind_of(block) in _THINKING)]
    return [*message.texts, *map(text_of, others)]
