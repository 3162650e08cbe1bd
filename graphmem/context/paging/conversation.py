"""Reads a message of Chat Completions, Responses, Anthropic, LangChain or pydantic-ai: its size, calls and results."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphmem.context.budget import BYTES_PER_TOKEN
from graphmem.context.paging.traits import names_in
from graphmem.formats.content import Json, arguments, dig, text_of
from graphmem.journal.extend import plain
from graphmem.journal.stubs import Stub, stub_in
from graphmem.record import Record, as_text, usual_role

Path = tuple[str | int, ...]

_MEDIA_TOKENS = 1000  # a provider bills a picture by its area, which its bytes do not tell
_TEXT = ("text", "input_text", "output_text")
_PICTURES = ("image", "image_url", "input_image")
_MEDIA = (*_PICTURES, "computer_screenshot", "audio", "input_audio", "file", "input_file")
_ARGUMENTS = ("input", "args", "arguments")
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "tool-call")
# What a model is not sent. Callers also move `cache_control` each turn, which must not move a decision.
_UNSENT = {"cache_control", "artifact", "additional_kwargs", "response_metadata", "usage_metadata", "usage"}
_UNSENT |= {"timestamp", "instructions", "metadata", "provider_details", "run_id", "conversation_id", "partial_json"}


@dataclass(eq=False)
class ToolCall:
    record: Record  # its tool, args and call_id
    paths: list[Path] = field(default_factory=list)  # to each copy of its arguments, unless the API fixes their shape

    @cached_property
    def stub(self) -> Stub | None:
        """The stub that replaced one of the call's arguments, if there is one."""
        return next(filter(None, (stub_in(arg) for arg in self.record["args"].values() if isinstance(arg, str))), None)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {
            name: tokens_in([json.dumps(value, default=str, ensure_ascii=False)])
            for name, value in self.record["args"].items()
        }


@dataclass(eq=False)
class ToolResult:
    call_id: str
    path: Path  # to its content, within its message
    content: Any
    failed: bool

    @cached_property
    def text(self) -> str:
        """The content as the journal reads it."""
        return text_of(self.content)

    @cached_property
    def tokens(self) -> int:
        return tokens_in(self.content)

    @cached_property
    def stub(self) -> Stub | None:
        return stub_in(self.text)

    @property
    def has_media(self) -> bool:
        return isinstance(self.content, list) and any(map(is_media, self.content))

    @property
    def is_replaceable(self) -> bool:
        """Whether the result is only text and media. Later turns may refer to other blocks, like search results."""
        if isinstance(self.content, list):
            return all(isinstance(block, str) or is_text(block) or is_media(block) for block in self.content)
        return isinstance(self.content, str)


class Message:
    """One of the caller's messages, or a changed copy of one."""

    def __init__(self, given: Any) -> None:
        self.given, self.data = given, plain(given)

    @cached_property
    def tokens(self) -> int:
        return tokens_in(self.data)

    @cached_property
    def role(self) -> str:
        return usual_role(str(self.data.get("role") or self.data.get("kind") or self.data.get("type")))

    @cached_property
    def by_model(self) -> bool:
        return (
            self.role in ("assistant", "ai", "response", "reasoning") or self.role.endswith("_call") or bool(self.calls)
        )

    @property
    def by_user(self) -> bool:
        return self.role in ("user", "human", "request") and not self.results

    @property
    def key(self) -> str:
        """The key that holds the message's blocks."""
        return "parts" if "parts" in self.data else "content"

    @cached_property
    def blocks(self) -> list[Any]:
        """The message's blocks. Content that is a string counts as one."""
        content = self.data.get(self.key)
        return content if isinstance(content, list) else [content] if content else []

    @cached_property
    def texts(self) -> list[str]:
        """The message's text, block by block, without its results."""
        found = () if any(len(result.path) == 1 for result in self.results) else map(words_of, self.blocks)
        return [text for text in found if text.strip()]

    @cached_property
    def names(self) -> set[str]:
        """The identifiers in the message's text, calls and stubs."""
        stubs = (result.text for result in self.results if result.stub)
        return names_in("\n".join([*self.texts, *stubs, *_strings_in([call.record["args"] for call in self.calls])]))

    @cached_property
    def calls(self) -> list[ToolCall]:
        found: list[ToolCall] = []
        for path, call in self._call_objects():
            inner = [key for key in ("function", "custom") if call.get(key)][:1]
            function = dig(call, *inner)
            key = next((key for key in (*_ARGUMENTS, "action") if function.get(key)), "")
            call_id = str(call.get("call_id") or call.get("tool_call_id") or call.get("id"))
            # LangChain lists each call, and may have it among the blocks too.
            is_copy = path[:1] == ("content",) and self.data.get("tool_calls")
            if not (known := next((old for old in found if is_copy and old.record["call_id"] == call_id), None)):
                tool = function.get("name") or function.get("tool_name") or self.role.removesuffix("_call")
                found.append(
                    known := ToolCall(Record(tool=str(tool), args=arguments(function.get(key)), call_id=call_id))
                )
            if key in _ARGUMENTS and (path or self.role in ("function_call", "custom_tool_call")):
                known.paths.append((*path, *inner, key))
        return found

    @cached_property
    def results(self) -> list[ToolResult]:
        data, found = self.data, []
        if self.role in ("tool", "function"):
            found.append(
                ToolResult(str(data.get("tool_call_id")), ("content",), data.get("content"), _is_flagged(data))
            )
        elif self.role.endswith("_call_output"):
            call_id = str(data.get("call_id") or data.get("id"))
            found.append(ToolResult(call_id, ("output",), data.get("output"), _is_flagged(data)))
        for index, block in enumerate(self.blocks):
            kind = kind_of(block)
            if kind in ("tool_result", "tool-return") or (kind == "retry-prompt" and block.get("tool_name")):
                call_id, failed = block.get("tool_use_id") or block.get("tool_call_id"), kind == "retry-prompt"
                path = self.key, index, "content"
                found.append(ToolResult(str(call_id), path, _content_of(block), failed or _is_flagged(block)))
        return found

    @cached_property
    def pictures(self) -> list[Path]:
        """The paths to the pictures that are not in a result."""
        if self.by_model or any(len(result.path) == 1 for result in self.results):
            return []
        found: list[Path] = [
            (self.key, index) for index, block in enumerate(self.blocks) if kind_of(block) in _PICTURES
        ]
        for index, block in enumerate(self.blocks):
            if kind_of(block) == "user-prompt" and isinstance(items := block["content"], list):
                kinds = (dig(item, "kind") == "binary" and item.get("media_type") for item in items)
                found += [
                    (self.key, index, "content", n) for n, kind in enumerate(kinds) if str(kind).startswith("image/")
                ]
        return found

    def _call_objects(self) -> Iterator[tuple[Path, Json]]:
        if self.role.endswith("_call"):
            yield (), self.data
        yield from ((("tool_calls", index), call) for index, call in enumerate(self.data.get("tool_calls") or []))
        if self.data.get("function_call") and not self.data.get("tool_calls"):
            yield ("function_call",), self.data["function_call"]
        yield from (((self.key, index), block) for index, block in enumerate(self.blocks) if is_call(block))


def tokens_in(value: Any) -> int:
    """Estimate a value's tokens, at four bytes of its JSON each."""
    text = json.dumps(_sent(value), ensure_ascii=False, default=str)
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


def kind_of(block: Any) -> str:
    return "text" if isinstance(block, str) else str(dig(block, "type") or dig(block, "part_kind"))


def words_of(block: Any) -> str:
    if isinstance(block, str):
        return block
    return str(block.get("text") or block.get("content") or "") if is_text(block) else ""


def is_text(block: Any) -> bool:
    return kind_of(block) in _TEXT


def is_call(block: Any) -> bool:
    return kind_of(block) in _CALL_BLOCKS


def is_media(block: Any) -> bool:
    is_document = dig(block, "type") == "document" and dig(block, "source", "type") not in ("text", "content")
    is_typed = dig(block, "type") in _MEDIA and (text_of(block)[0] == "[" or "base64" in block)
    return is_document or is_typed or dig(block, "kind") == "binary"


def _content_of(result: Json) -> Any:
    """pydantic-ai keeps a tool's data as it is, and sends it as JSON. Files in it are sent apart."""
    content = result.get("content")
    is_data = "part_kind" in result and isinstance(content, dict | list) and not result.get("tool_kind")
    return text if is_data and 'media_type"' not in (text := as_text(content)) else content


def _is_flagged(result: Json) -> bool:
    return bool(result.get("is_error")) or (result.get("status") or result.get("outcome")) in ("error", "failed")


def _sent(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_sent, value))
    if not isinstance(value, dict):
        return value
    if is_media(value):
        return " " * (_MEDIA_TOKENS * BYTES_PER_TOKEN)
    kept = ((key, item) for key, item in value.items() if item is not None and key not in _UNSENT)
    return {str(key): item if key in _ARGUMENTS else _sent(item) for key, item in kept}


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)
