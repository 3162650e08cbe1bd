"""Real transcripts, replayed as the events that their hosts would have sent."""

import io
import json
import sys
from contextlib import closing

import pytest
from formats.builders import steps_of, view

from graphmem.formats.content import dig, object_in, text_of
from graphmem.formats.source import values
from graphmem.integrations import hooks
from graphmem.journal.folder import open_journal
from graphmem.journal.importing.ingest import ingest


def claude_code(lines):
    calls = {}
    for line in lines:
        content, common = dig(line, "message", "content"), {"session_id": line.get("sessionId"), "cwd": line.get("cwd")}
        is_typed = line.get("type") == "user" and not any(map(line.get, ("isMeta", "isCompactSummary", "isSidechain")))
        if is_typed and isinstance(content, str) and not content.startswith("<"):
            yield common | {"hook_event_name": "UserPromptSubmit", "prompt": content}
        for block in content if isinstance(content, list) else []:
            if block["type"] == "tool_use":
                calls[block["id"]] = {
                    "tool_name": block["name"],
                    "tool_input": block["input"],
                    "tool_use_id": block["id"],
                }
            elif call := calls.get(block.get("tool_use_id")):
                failure = {"hook_event_name": "PostToolUseFailure", "error": text_of(block.get("content"))}
                success = {"hook_event_name": "PostToolUse", "tool_response": line.get("toolUseResult")}
                yield common | call | (failure if block.get("is_error") else success)
            elif block["type"] == "text" and line["type"] == "assistant":
                yield common | {"hook_event_name": "Stop", "last_assistant_message": block["text"]}


def codex(lines):
    common, calls = {"session_id": lines[0]["payload"]["id"], "cwd": lines[0]["payload"]["cwd"]}, {}
    for item in (line["payload"] for line in lines):
        if item.get("type") == "user_message":
            yield common | {"hook_event_name": "UserPromptSubmit", "prompt": item["message"]}
        elif item.get("type") == "task_complete":
            yield common | {"hook_event_name": "Stop", "last_assistant_message": item.get("last_agent_message")}
        elif item.get("name") in ("exec_command", "apply_patch"):
            command = item.get("input") or object_in(item["arguments"])["cmd"]
            tool = "Bash" if item["name"] == "exec_command" else item["name"]
            calls[item["call_id"]] = {
                "tool_name": tool,
                "tool_input": {"command": command},
                "tool_use_id": item["call_id"],
            }
        elif "output" in item and (call := calls.get(item.get("call_id"))):
            response = text_of(item["output"]).partition("Output:\n")[2]
            yield common | call | {"hook_event_name": "PostToolUse", "tool_response": response}


def gemini_cli(lines):
    for message in lines[0]["messages"]:
        common = {"session_id": lines[0]["sessionId"], "timestamp": message["timestamp"]}
        if message["type"] == "user":
            yield common | {"hook_event_name": "BeforeAgent", "prompt": text_of(message["content"])}
        elif message["type"] == "gemini" and not message.get("toolCalls"):
            yield common | {"hook_event_name": "AfterAgent", "prompt_response": message["content"]}
        for call in message.get("toolCalls", []):
            response = dig(call, "result", 0, "functionResponse", "response") or {}
            error = {"message": response["error"]} if "error" in response else None
            given = {"llmContent": response.get("output"), "error": error}
            used = {"tool_name": call["name"], "tool_input": call["args"], "tool_response": given}
            yield common | used | {"hook_event_name": "AfterTool"}


@pytest.mark.parametrize("hooks_first", [True, False])
@pytest.mark.parametrize(
    ("events", "pattern"),
    [(claude_code, "runs/claude-code/*"), (codex, "runs/codex/*"), (gemini_cli, "formats/gemini-cli/*.json")],
)
def test_hooks_add_nothing_to_the_transcript(public_data, tmp_path, monkeypatch, events, pattern, hooks_first):
    monkeypatch.setattr("graphmem.integrations.hooks.failures.may_have_failed", lambda *_: False)  # walks are slow
    files = sorted(public_data.glob(pattern))
    for file in files[:: 1 + len(files) // 8]:
        folder = tmp_path / file.name
        with closing(open_journal(folder, "default")) as both, closing(open_journal(folder, "alone")) as alone:
            ingest(alone, file)
            if not hooks_first:
                ingest(both, file)
            for event in events([value.data for value in values(file)]):
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
                hooks.main([events.__name__.replace("_", "-"), "--db", str(folder)])
            assert hooks.last_error.read(folder) is None
            assert any("via" in step for step in both.steps())
            assert ingest(both, file).skipped == []
            fields = "time", "role", "text", "tool", "args", "observation", "exit_code"
            assert sorted(view(steps_of(both), *fields), key=str) == sorted(view(steps_of(alone), *fields), key=str)
