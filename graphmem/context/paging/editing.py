"""Makes changed copies of a message, of the caller's own types. The original is never changed."""

import json
from collections.abc import Callable, Container
from dataclasses import replace
from functools import reduce
from typing import Any

from graphmem.context.paging.conversation import Message, Path, ToolCall, ToolResult, is_text, kind_of
from graphmem.formats.content import dig, object_in

_PICTURE = "[image]"  # as the journal reads a picture, so the message is still recognised as recorded


def with_result(message: Message, result: ToolResult, text: str) -> Message:
    """Replace all of a result's content, but for the caller's mark for the cache."""
    blocks = result.content if isinstance(result.content, list) else []
    mark = next(filter(None, (dig(block, "cache_control") for block in reversed(blocks))), None)
    content = [{"type": "text", "text": text, "cache_control": mark}] if mark else text
    return Message(replaced(message.given, result.path, content))


def with_arguments(message: Message, call: ToolCall, texts: dict[str, str]) -> Message:
    """Replace some of a call's arguments. The others stay, and so does their form: an object, JSON or raw text."""
    given = message.given
    for path in call.paths:
        old = dig(message.data, *path)
        new: Any = call.record["args"] | texts
        if isinstance(old, str):
            new = texts["input"] if object_in(old) is None else json.dumps(new, ensure_ascii=False)
        given = replaced(given, path, new)
    return Message(given)


def with_words(message: Message, text: str) -> Message:
    """Put one text in place of all the message's own."""
    if isinstance(message.data[message.key], str):
        return Message(replaced(message.given, (message.key,), text))
    first, *others = (index for index, block in enumerate(message.blocks) if is_text(block))
    given, block, path = message.given, message.blocks[first], (message.key, first)
    if isinstance(block, str):
        given = replaced(given, path, text)
    else:
        given = replaced(given, (*path, "text" if "text" in block else "content"), text)
        for references in ("citations", "annotations"):  # these point into the old text
            given = replaced(given, (*path, references), []) if block.get(references) else given
    return Message(without_items(given, message.key, others))


def without_pictures(message: Message) -> Message:
    given = message.given
    for path in message.pictures:
        block = dig(message.data, *path)
        text = {"type": "input_text" if kind_of(block) == "input_image" else "text", "text": _PICTURE}
        mark = {"cache_control": block["cache_control"]} if block.get("cache_control") else {}
        given = replaced(given, path, f"[{block['media_type']}]" if message.key == "parts" else text | mark)
    return Message(given)


def without_results(message: Message) -> Message | None:
    """Return what is left of a message of results, such as the person's words beside them, or None."""
    if len(message.results[0].path) == 1 or len(message.results) == len(message.blocks):
        return None
    return Message(without_items(message.given, message.key, [result.path[1] for result in message.results]))


def without_items(value: Any, key: str, indexes: Container[object]) -> Any:
    return _updated(value, (key,), lambda items: [item for index, item in enumerate(items) if index not in indexes])


def replaced(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    key, child = path[0], replaced(_child(value, path[0]), path[1:], new)
    if isinstance(key, int):
        return [*value[:key], child, *value[key + 1 :]]
    if isinstance(value, dict):
        return value | {key: child}
    return value.model_copy(update={key: child}) if hasattr(value, "model_copy") else replace(value, **{key: child})


def _updated(value: Any, path: Path, change: Callable[[Any], Any]) -> Any:
    return replaced(value, path, change(reduce(_child, path, value)))


def _child(value: Any, key: str | int) -> Any:
    if isinstance(key, int):
        return value[key]
    return value.get(key) if isinstance(value, dict) else getattr(value, key)
