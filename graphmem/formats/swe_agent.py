"""SWE-agent's `.traj` files. The steps are in `trajectory`; `history` adds the task, and the calls' arguments."""

from itertools import takewhile

from graphmem.formats.content import Json, arguments, dig, text_of
from graphmem.formats.reader import Reader
from graphmem.formats.sandbox import place

_NO_INSTANCE = ("main", "swe_main")  # what `environment` says where it does not name the task


class SweAgent(Reader):
    name = "swe-agent"

    @staticmethod
    def recognises(sample: list[Json]) -> bool:
        return any(
            isinstance(run.get("trajectory"), list)
            and ({"history", "info"} <= run.keys() or {"action", "response"} <= set(dig(run, "trajectory", 0) or ()))
            for value in sample
            for run in value.get("attempts") or [value]
        )

    def read(self, value: Json) -> None:
        instance = value.get("instance_id") or value.get("environment")
        for attempt in value.get("attempts") or [value]:
            self._attempt(attempt, None if instance in _NO_INSTANCE else instance)

    def _attempt(self, attempt: Json, instance: str | None) -> None:
        steps = attempt["trajectory"]
        history = [message for message in attempt.get("history") or [] if not message.get("is_demo")]
        prompts = list(takewhile(lambda message: message["role"] != "assistant", history))
        task = [text_of(prompt.get("content")) for prompt in prompts] or dig(steps, 0)
        self.begin(**place(None, instance, task) | {"cwd": _folder(dig(steps, 0) or {})})
        for prompt in prompts:
            self.run.say(prompt["role"], prompt.get("content"))
        calls = {message.get("action"): dig(message, "tool_calls", 0) for message in history}
        self.each("step", steps, lambda step: self._step(step, calls.get(step.get("action"))))

    def _step(self, step: Json, call: Json | None) -> None:
        folder = _folder(step) or self.run.context["cwd"]
        if isinstance(step.get("state"), str):  # version 0 keeps the state before the step, and version 1 that after
            self.run.context["cwd"] = folder
        if command := (step.get("action") or "").strip():
            function = dig(call, "function") or {"name": "bash", "arguments": {"command": command}}
            self.run.think(step.get("thought"))
            action = self.run.call(function["name"], function.get("arguments"), dig(call, "id"))
            if step.get("observation") is not None:
                self.run.complete(action, text_of(step["observation"]).replace("\r\n", "\n"))
        else:  # a malformed reply, or the exit
            self.run.say("assistant", step.get("response") or step.get("thought"))
        self.run.context["cwd"] = folder


def _folder(step: Json) -> str | None:
    return arguments(step.get("state")).get("working_dir")
