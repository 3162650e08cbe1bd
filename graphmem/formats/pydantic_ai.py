"""Pydantic AI's message history, as `all_messages_json()` writes it."""

from typing import Any

from graphmem.formats.content import Json, dig, text_of
from graphmem.formats.hosts import Hosts
from graphmem.formats.reader import Reader

_LISTS = ("messages", "all_messages", "message_history")
_OUTCOMES: dict[object, Json] = {
    "failed": {"error": True},
    "retried": {"error": True},
    "denied": {"refused": True},
    "skipped": {"refused": True},
    "interrupted": {"refused": True},
}


class PydanticAI(Reader):
    name = "pydantic-ai"

    def __init__(self, hosts: Hosts) -> None:
        super().__init__(hosts)
        self._instructions: str | None = None

    @staticmethod
    def recognises(sample: list[Json]) -> bool:
        return any(dig(message, "parts", 0, "part_kind") for value in sample for message in _history(value) or [value])

    def read(self, value: Json) -> None:
        if messages := _history(value):
            self.begin()
            self._instructions = None
            self.each("message", messages, self._message)
        else:
            self._message(value)

    def _message(self, message: Json) -> None:
        self.run.context["time"] = dig(message, "parts", 0, "timestamp") or message.get("timestamp")
        if message.get("instructions") not in (None, self._instructions):  # they repeat on every request
            self._instructions = message["instructions"]
            self.run.say("system", self._instructions)
        self.each("part", message["parts"], self._part)

    def _part(self, part: Json) -> None:
        content, call_id = part.get("content"), part.get("tool_call_id")
        match part["part_kind"].removeprefix("builtin-"):
            case "tool-call":
                args = part.get("args")
                self.run.call(part["tool_name"], dig(args, "args_json") or dig(args, "args_dict") or args, call_id)
            case "tool-return":
                self.run.answer(call_id, _text(content), **_OUTCOMES.get(part.get("outcome"), {}))
            case "retry-prompt" if part.get("tool_name"):
                self.run.answer(call_id, text_of(content), error=True)
            case "retry-prompt" | "retry-feedback":
                self.run.say("user", content, origin="host")
            case "user-prompt":
                self.run.say("user", "\n".join(map(_text, content)) if isinstance(content, list) else content)
            case "system-prompt":
                self.run.say("system", content)
            case "text" | "compaction":
                self.run.say("assistant", content)
            case "speech":
                self.run.say(part["speaker"], part.get("transcript"))
            case "thinking":
                self.run.think(content)


def _history(value: Json) -> list[Any]:
    return next((value[key] for key in _LISTS if isinstance(value.get(key), list)), [])


def _text(content: Any) -> str:
    if isinstance(content, list) and any(dig(item, "kind") == "binary" for item in content):
        return "\n".join(map(_text, content))
    return f"[{content.get('media_type')}]" if dig(content, "kind") == "binary" else text_of(content)
