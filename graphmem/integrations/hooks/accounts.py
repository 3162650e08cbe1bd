"""Turn an event into records, through the reader of its host's transcripts, so that the two agree."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from graphmem.errors import BadInput
from graphmem.formats.content import Json, dig
from graphmem.formats.hosts import Hosts
from graphmem.formats.reader import Entry, Reader
from graphmem.integrations.hooks.events import HookEvent
from graphmem.journal.checkout import locate
from graphmem.journal.own_output import Echoes
from graphmem.record import Record, checked, opaque_id

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")  # a transcript has it expanded, as the host's words
_TYPED = (None, "user", "sdk")  # a prompt's other sources are timers, notifications and other sessions
# Ids that do not name one call of the transcript: those of a Codex script's calls, and those that a provider counts.
_OTHER_ID = re.compile(r"exec-|.*:")


def records_of(event: HookEvent, hosts: Hosts) -> list[Record]:
    """Return the event's steps. Only one whose id the transcript shares has a `call_id`."""
    data, steps, echoes = event.data, dict[str, Record](), Echoes()
    time = data.get("timestamp") or datetime.now(UTC)
    shared = checked({"via": "hook", "time": time, "cwd": event.cwd, "agent": data.get("agent_id")})
    for record in _action(event, hosts) if event.kind == "action" else _message(event, hosts):
        if kept := echoes.removed(record):
            steps[record["id"]] = steps.get(record["id"], shared | locate(event.cwd or "")) | kept
    for step in steps.values():
        if not data.get("tool_use_id") or _OTHER_ID.match(data["tool_use_id"]):
            step.pop("call_id", None)
            step["id"] = opaque_id(step, data.get("tool_use_id"))
    return list(steps.values())


def _message(event: HookEvent, hosts: Hosts) -> list[Record]:
    data = event.data
    if event.kind == "prompt" and not _SLASH_COMMAND.match(prompt := data.get("prompt") or ""):
        sender = "agent" if data.get("agent_id") else "person" if data.get("source") in _TYPED else "host"
        typed = [text for who, text in hosts.passages(prompt) if who == "person"]
        said = [{"role": "user", "text": text, "origin": sender} for text in typed]
    elif event.kind == "reply":
        reply = data.get("last_assistant_message") or data.get("prompt_response") or ""
        said = [{"role": "assistant", "text": reply.removeprefix("[no response text]"), "origin": "agent"}]
    else:
        return []
    return [checked({"id": "said", "session": event.session, **fields}) for fields in said if fields["text"].strip()]


def _action(event: HookEvent, hosts: Hosts) -> list[Record]:
    if not isinstance(event.data.get("tool_name"), str):
        raise BadInput(f"{event.name} has no tool_name")
    reader, lines = _TRANSCRIBERS[event.host](event, event.data.get("tool_use_id") or "unknown", hosts)
    for line in lines:
        reader.read(line)
    records = []
    for found in reader.found:
        if not isinstance(found, Entry):
            raise BadInput(found.reason)
        records.append(found.record)
    return records


# Each imports its own reader, since a hook has no time for the others.


def _claude_code(event: HookEvent, call_id: str, hosts: Hosts) -> tuple[Reader, list[Json]]:
    from graphmem.formats.claude_code import ClaudeCode

    data, response = event.data, event.data.get("tool_response")
    failed = event.name == "PostToolUseFailure"
    call = {"type": "tool_use", "id": call_id, "name": data["tool_name"], "input": data.get("tool_input")}
    shown = data.get("error") if failed else _as_claude_sees(response)
    result = {"type": "tool_result", "tool_use_id": call_id, "content": shown, "is_error": failed or None}
    return ClaudeCode(hosts), [
        {"type": "assistant", "sessionId": event.session, "message": {"content": [call]}},
        {"type": "user", "sessionId": event.session, "message": {"content": [result]}, "toolUseResult": response},
    ]


def _as_claude_sees(response: Any) -> Any:
    """Return the text that Claude Code shows the model, made from the data that it gives a hook."""
    match response:
        case {"stdout": out}:
            return "\n".join(filter(None, [out, response.get("stderr")])).strip("\n")
        case {"file": {"content": str(text)}}:
            first = response["file"].get("startLine") or 1
            return "\n".join(f"{n}\t{line}" for n, line in enumerate(text.split("\n"), first))
        case {"file": _, "type": kind}:
            return f"[{kind}]"
        case {"filePath": path}:
            return f"The file {path} has been updated successfully."
        case {"content": content}:
            return content
        case {"filenames": [*names]}:
            return "\n".join(names)
    return response


def _codex(event: HookEvent, call_id: str, hosts: Hosts) -> tuple[Reader, list[Json]]:
    from graphmem.formats.codex import Codex

    data, given = event.data, event.data.get("tool_input")
    if data["tool_name"] == "apply_patch":
        given = dig(given, "command") or given
    call = {"type": "function_call", "call_id": call_id, "name": data["tool_name"], "arguments": given}
    result = {"type": "function_call_output", "call_id": call_id, "output": data.get("tool_response")}
    items = [{"type": "response_item", "payload": item} for item in (call, result)]
    return Codex(hosts), [{"type": "session_meta", "payload": {"id": event.session, "cwd": event.cwd}}, *items]


def _gemini_cli(event: HookEvent, call_id: str, hosts: Hosts) -> tuple[Reader, list[Json]]:
    from graphmem.formats.gemini_cli import GeminiCli

    data = event.data
    error, content = (dig(data, "tool_response", key) for key in ("error", "llmContent"))
    parts = content if isinstance(content, list) else [content or ""]
    output = "\n".join(part if isinstance(part, str) else dig(part, "text") or "[file]" for part in parts)
    response = {"error": dig(error, "message") or error} if error else {"output": output}
    call = {
        "id": call_id,
        "name": data["tool_name"],
        "args": data.get("tool_input"),
        "status": "error" if error else "success",
        "result": [{"functionResponse": {"response": response}}],
    }
    return GeminiCli(hosts), [{"sessionId": event.session}, {"type": "gemini", "toolCalls": [call]}]


_TRANSCRIBERS: dict[str, Callable[[HookEvent, str, Hosts], tuple[Reader, list[Json]]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
}
