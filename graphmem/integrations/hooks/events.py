"""What hosts send to a hook."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from graphmem.errors import BadInput
from graphmem.formats.content import Json
from graphmem.record import checked, opaque_id

# A command is about to run; a step was taken; the person spoke; the agent finished its turn;
# the transcript is worth reading; a context began; or one is about to be compressed by a host that will not say when
# it has been.
Kind = Literal["before", "action", "prompt", "reply", "pause", "start", "compress"]

_SESSION: dict[str, Kind] = {"SessionStart": "start", "SessionEnd": "pause"}
_SHARED: dict[str, Kind] = _SESSION | {
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "action",
    "Stop": "reply",
    "SubagentStop": "pause",
    "PreCompact": "pause",
}
_GEMINI: dict[str, Kind] = {
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "action",
    "AfterAgent": "reply",
    "PreCompress": "compress",
}
HOSTS: dict[str, dict[str, Kind]] = {
    "claude-code": _SHARED | {"PostToolUseFailure": "action"},
    "codex": _SHARED,
    "gemini-cli": _SESSION | _GEMINI,
}
SHELL_TOOLS = {"claude-code": "Bash", "codex": "Bash", "gemini-cli": "run_shell_command"}
# The variable in which a host tells a hook the folder that the session began in.
PROJECT_VARIABLES = {"claude-code": "CLAUDE_PROJECT_DIR", "gemini-cli": "GEMINI_PROJECT_DIR"}


class HookEvent(NamedTuple):
    host: str
    name: str
    session: str
    cwd: str | None
    data: Json

    @classmethod
    def parse(cls, host: str, given: bytes) -> "HookEvent":
        try:
            data = json.loads(given.decode("utf-8-sig", errors="replace"))
        except ValueError as error:
            raise BadInput(f"standard input is not JSON: {error}") from None
        match data:
            case {"hook_event_name": str(name), "session_id": str(session)} if session:
                cwd = checked({"cwd": data.get("cwd")}).get("cwd")
                return cls(host, name, session, cwd or None, data)
        raise BadInput("standard input must be an object with a hook_event_name and a session_id")

    @property
    def kind(self) -> Kind | None:
        return HOSTS[self.host].get(self.name)

    @property
    def call_key(self) -> str:
        """What the events before and after one tool call have in common. Gemini CLI gives a call no id."""
        return opaque_id(self.session, self.data.get("tool_use_id") or self.data.get("tool_input"))

    @property
    def transcripts(self) -> list[Path]:
        """The transcripts that exist so far: the session's, and that of the sub-agent which the event is about."""
        named = [Path(path) for key in ("transcript_path", "agent_transcript_path") if (path := self.data.get(key))]
        if named and self.host == "claude-code" and (agent := self.data.get("agent_id")):
            named.append(named[0].with_suffix("") / "subagents" / f"agent-{agent}.jsonl")
        return [path for path in dict.fromkeys(named) if path.is_file() and path.stat().st_size]
