"""Keeps a paged request within Anthropic's rule for thinking blocks.

A block is valid only after the very messages that were sent when it was made. Blocks may be left out from the start of
a conversation, but not from between others. OpenAI's reasoning items and Gemini's signatures are bound only to their
own reply, so they stay for as long as it does.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from graphmem.context.paging.conversation import Message, kind_of
from graphmem.context.paging.editing import without_items
from graphmem.formats.content import dig
from graphmem.journal import Journal
from graphmem.record import opaque_id

_CLAUDES_PROVIDERS = ("anthropic", "bedrock", "bedrock_converse")
_LISTS = ("thinking_blocks", "reasoning_details")  # where LiteLLM and OpenRouter put them


def has_thinking(message: Message) -> bool:
    return message.by_model and bool(_places(message))


def without_thinking(message: Message) -> Message | None:
    """Return the message without Claude's thinking, or None if it held nothing else."""
    if not has_thinking(message):
        return message
    given = message.given
    for key, indexes in _places(message).items():
        given = without_items(given, key, indexes)
    bare = Message(given)
    return bare if bare.blocks or bare.calls else None


class SentRequests:
    """Remembers, as hashes, what was sent for each conversation that paging changed.

    Replaying a conversation gives its earlier requests again only if each was paged, and with the same budget.
    """

    def __init__(self, journal: Journal, session: str) -> None:
        self._journal, self._session = journal, session

    def last_stale(self, given: list[Message], paged: list[Message | None]) -> int:
        """Return the index of the last message whose thinking followed other messages than it now would, or -1."""
        thinking = [index for index, message in enumerate(paged) if message and has_thinking(message)]
        if not thinking:
            return -1
        before, now = list(_prefix_hashes(given)), list(_prefix_hashes(paged))
        sent = self._journal.imports(self._key(before[index]) for index in thinking)
        return max((n for n in thinking if sent.get(self._key(before[n]), before[n]) != now[n]), default=-1)

    def note(self, given: list[Message], paged: list[Message | None]) -> None:
        (*_, before), (*_, now) = _prefix_hashes(given), _prefix_hashes(paged)
        if self._journal.imports([key := self._key(before)]).get(key, before) != now:
            self._journal.note_imports({key: now})

    def _key(self, conversation: str) -> str:
        return opaque_id("request", self._session, conversation)


def _prefix_hashes(messages: list[Message] | list[Message | None]) -> Iterator[str]:
    """Yield a hash of what precedes each message, and then of them all. Thinking and cache marks are not part of it."""
    digest = hashlib.blake2b(digest_size=10)
    yield digest.hexdigest()
    for message in messages:
        if message:
            results = [result.text for result in message.results]
            parts = [*message.texts, *results, *(str(call.record) for call in message.calls)]
            digest.update("\0".join([*parts, *map(str, message.pictures)]).encode(errors="replace"))
        yield digest.hexdigest()


def _places(message: Message) -> dict[str, list[int]]:
    """Return the indexes of the thinking blocks, by the key of their list."""
    provider = dig(message.data, "response_metadata", "model_provider")
    lists = {key: message.data.get(key) or [] for key in _LISTS} | {message.key: message.blocks}
    found = {
        key: [n for n, block in enumerate(blocks) if _is_claudes(block, provider)] for key, blocks in lists.items()
    }
    return {key: indexes for key, indexes in found.items() if indexes}


def _is_claudes(block: Any, provider: str | None) -> bool:
    if not isinstance(block, dict):
        return False
    kind, provider = kind_of(block.get("value") or block), block.get("provider_name") or provider
    if kind in ("thinking", "redacted_thinking") and "part_kind" not in block:
        return not str(provider).startswith("google")  # LangChain gives Gemini's thoughts the same type
    if kind in ("thinking", "reasoning", "reasoning_content"):
        return provider in _CLAUDES_PROVIDERS
    return str(block.get("format")).startswith("anthropic")
