"""The events that `codex exec --json` prints."""

from graphmem.formats.content import Json, dig
from graphmem.formats.reader import Reader


class CodexExec(Reader):
    name = "codex"

    @staticmethod
    def recognises(sample: list[Json]) -> bool:
        return any(event.get("type") in ("thread.started", "item.started", "item.completed") for event in sample)

    def read(self, value: Json) -> None:
        match value.get("type"):
            case "thread.started":
                self.begin(value["thread_id"])
            case "item.started" if value["item"].get("command"):  # kept even if it never ends
                self.run.call("command_execution", {"command": value["item"]["command"]}, value["item"]["id"])
            case "item.completed":
                self._completed(value["item"])
            case "error" | "turn.failed":
                self.run.say("system", value.get("message") or dig(value, "error", "message"))

    def _completed(self, item: Json) -> None:
        kind, status = item.get("type") or item["item_type"], item.get("status")
        outcome = {"error": status == "failed" or None, "refused": status == "declined" or None}
        match kind:
            case "agent_message" | "assistant_message" | "plan":
                self.run.say("assistant", item["text"])
            case "reasoning":
                self.run.think(item["text"])
            case "error":
                self.run.say("system", item["message"])
            case "command_execution":
                call = self.run.take(item["id"]) or self.run.call(kind, {"command": item["command"]}, item["id"])
                self.run.complete(call, item.get("aggregated_output"), exit_code=item.get("exit_code"), **outcome)
            case "mcp_tool_call":
                call = self.run.call(item["tool"], item.get("arguments"), item["id"])
                self.run.complete(call, dig(item, "result", "content") or dig(item, "error", "message"), **outcome)
            case _:
                args = {key: given for key, given in item.items() if key not in ("id", "type", "item_type", "status")}
                self.run.complete(self.run.call(kind, args, item["id"]), "", **outcome)
