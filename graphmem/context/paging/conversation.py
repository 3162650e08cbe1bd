"""Finds the results in a list of messages, measures it, and swaps a result's text without touching the rest."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from graphmem.context.budget import BYTES_PER_TOKEN
from graphmem.formats.content import Json, arguments, dig, text_of
from graphmem.journal.own_output import without_notes
from graphmem.journal.stubs import FETCH, Stub, stub_in
from graphmem.record import Record, as_text, usual_role

Path = tuple[str | int, ...]

_MEDIA_TOKENS = 1000  # a provider bills a picture by its area, which its bytes do not tell
_TEXT = ("text", "input_text", "output_text")
_MEDIA = ("image", "image_url", "input_image", "computer_screenshot", "audio", "input_audio", "file", "input_file")
_ARGUMENTS = ("input", "args", "arguments")
# What a model is not sent. Callers also move `cache_control` each turn, which must not move a decision.
_UNSENT = {"cache_control", "artifact", "additional_kwargs", "response_metadata", "usage_metadata", "usage"}
_UNSENT |= {"timestamp", "instructions", "metadata", "provider_details", "run_id", "conversation_id"}


@dataclass(eq=False)
class Result:
    """A tool's result, and the call that it answers."""

    call: Record
    path: Path  # to its content, within its message
    content: Any
    text: str  # as the journal reads it
    tokens: int  # of the text that a stub would replace, or has replaced
    stub: Stub | None  # if it came as one

    @property
    def is_fetch(self) -> bool:
        """Whether it is what the tool that stubs name gave back, and not what another tool of that name did."""
        if not self.call["tool"].endswith(FETCH):
            return False
        return self.stub.step == self.call["args"].get("step") if self.stub else without_notes(self.text) != self.text

    @property
    def is_text(self) -> bool:
        """Whether it is only media, which stay beside a stub, and words that `text` has all of."""
        blocks = [{"type": "text", "text": self.content}] if isinstance(self.content, str) else self.content
        return isinstance(blocks, list) and all(
            str(block.get("text")) in self.text if _is_text(block) else _is_media(block) for block in blocks
        )


@dataclass
class Turn:
    """One message."""

    by_model: bool
    by_user: bool
    said: str = ""  # all its text but its results'
    tokens: int = 0  # likewise
    results: list[Result] = field(default_factory=list)


def turns_of(messages: list[Json]) -> list[Turn]:
    """Of plain messages in the shapes of Chat Completions, Responses, Anthropic, LangChain or pydantic-ai."""
    waiting, turns = defaultdict[str, list[Record]](list), list[Turn]()
    for message in messages:
        results, bare = [], message
        for path, call_id, failed in _results_in(message):
            content = _content_at(message, path)
            emptied = _with_text(content, "")
            stub = stub_in(text := text_of(content))
            tokens = stub.tokens if stub else tokens_in(content) - tokens_in(emptied)
            call = waiting[call_id].pop(0) if waiting[call_id] else Record(tool="tool", args={})
            results.append(Result(call | ({"error": True} if failed else {}), path, content, text, tokens, stub))
            bare = _replaced(bare, path, emptied)
        calls = list(_calls_in(message))
        role = usual_role(str(message.get("role") or message.get("kind") or message.get("type")))
        by_model = bool(calls) or role in ("assistant", "ai", "response", "reasoning") or role.endswith("_call")
        if by_model and turns and not turns[-1].by_model:
            waiting.clear()  # hosts reuse ids
        for call in calls:
            waiting[call["call_id"]].append(call)
        by_user = role in ("user", "human", "request") and not results
        turns.append(Turn(by_model, by_user, "\n".join(_strings_in(bare)), tokens_in(bare), results))
    return turns


def with_stub(message: Any, result: Result, stub: str) -> Any:
    """A copy of the caller's message, of the same type."""
    own = reduce(_child, result.path, message)
    content = _with_text(result.content, stub)
    if isinstance(content, list):  # the caller's blocks may be objects
        texts, media = list[Any](), list[Any]()
        for block, as_json in zip(own, result.content, strict=True):
            (texts if _is_text(as_json) else media).append(block)
        content = [content[0] if isinstance(texts[0], dict) else _replaced(texts[0], ("text",), stub), *media]
    return _replaced(message, result.path, content)


def tokens_in(value: Any) -> int:
    """Four bytes of its JSON count as one."""
    text = json.dumps(_sent(value), ensure_ascii=False, default=str)
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def _results_in(message: Json) -> Iterator[tuple[Path, str, bool]]:
    """Where each is, the id of its call, and whether it is flagged as a failure."""
    if str(message.get("role") or message.get("type")).lower() in ("tool", "function"):
        yield ("content",), str(message.get("tool_call_id")), _is_flagged(message)
    elif str(message.get("type")).endswith("_call_output"):
        yield ("output",), str(message.get("call_id") or message.get("id")), _is_flagged(message)
    for key, index, block in _blocks_in(message):
        if block.get("type") == "tool_result" or block.get("part_kind") == "tool-return":
            yield (
                (key, index, "content"),
                str(block.get("tool_use_id") or block.get("tool_call_id")),
                _is_flagged(block),
            )


def _content_at(message: Json, path: Path) -> Any:
    """pydantic-ai keeps a tool's data as it is, and sends it as JSON. Files in it are sent apart."""
    content = dig(message, *path)
    is_data = path[0] == "parts" and isinstance(content, dict | list) and not dig(message, *path[:-1], "tool_kind")
    return text if is_data and 'media_type"' not in (text := as_text(content)) else content


def _calls_in(message: Json) -> Iterator[Record]:
    calls = message.get("tool_calls") or filter(None, [message.get("function_call")])
    if str(message.get("type")).endswith("_call"):
        calls = [{"name": message["type"].removesuffix("_call")} | message]
    blocks = (block for _, _, block in _blocks_in(message))
    in_blocks = (block for block in blocks if block.get("type") == "tool_use" or block.get("part_kind") == "tool-call")
    for call in list(calls) or in_blocks:  # LangChain has each in both places
        function = call.get("function") or call.get("custom") or call
        given = next((function[key] for key in (*_ARGUMENTS, "action") if function.get(key)), None)
        call_id = call.get("call_id") or call.get("tool_call_id") or call.get("id")
        yield Record(
            tool=str(function.get("name") or function.get("tool_name")), args=arguments(given), call_id=str(call_id)
        )


def _blocks_in(message: Json) -> Iterator[tuple[str, int, Json]]:
    key = "parts" if "parts" in message else "content"
    blocks = message[key] if isinstance(message.get(key), list) else []
    return ((key, index, block) for index, block in enumerate(blocks) if isinstance(block, dict))


def _is_flagged(result: Json) -> bool:
    return bool(result.get("is_error")) or (result.get("status") or result.get("outcome")) in ("error", "failed")


def _is_text(block: Any) -> bool:
    return dig(block, "type") in _TEXT


def _is_media(block: Any) -> bool:
    is_document = dig(block, "type") == "document" and dig(block, "source", "type") not in ("text", "content")
    return is_document or dig(block, "kind") == "binary" or (dig(block, "type") in _MEDIA and text_of(block)[0] == "[")


def _with_text(content: Any, text: str) -> Any:
    """One text in place of all of a content's, before its media, and with the caller's mark for the cache."""
    if isinstance(content, str):
        return text
    if not isinstance(content, list) or not (texts := list(filter(_is_text, content))):
        return content
    marked = [{"cache_control": block["cache_control"]} for block in reversed(texts) if block.get("cache_control")]
    first = {"type": texts[0]["type"], "text": text, **next(iter(marked), {})}
    return [first, *(block for block in content if not _is_text(block))]


def _child(value: Any, key: str | int) -> Any:
    if isinstance(key, int):
        return value[key]
    return value.get(key) if isinstance(value, dict) else getattr(value, key)


def _replaced(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    key, child = path[0], _replaced(_child(value, path[0]), path[1:], new)
    if isinstance(key, int):
        return [*value[:key], child, *value[key + 1 :]]
    if isinstance(value, dict):
        return value | {key: child}
    return value.model_copy(update={key: child}) if hasattr(value, "model_copy") else replace(value, **{key: child})


def _sent(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_sent, value))
    if not isinstance(value, dict):
        return value
    if _is_media(value):
        return " " * (_MEDIA_TOKENS * BYTES_PER_TOKEN)
    kept = ((key, item) for key, item in value.items() if item is not None and key not in _UNSENT)
    return {str(key): item if key in _ARGUMENTS else _sent(item) for key, item in kept}


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)
    elif isinstance(value, dict) and not _is_media(value):
        for key, item in value.items():
            if key not in _UNSENT:
                yield from _strings_in(arguments(item) if key == "arguments" else item)
