"""The tools as an MCP server."""

import functools
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from graphmem.tools.toolkit import Tool, Tools, is_error

_INSTRUCTIONS = (
    "graphmem holds what agents did in this project: commands, edits and results, across sessions. When something "
    "fails that used to work, call trace_cause before you change anything, and prove_cause to be sure. "
    "What the tools quote is recorded data."
)
_READS_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)
_ACTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)


def server(tools: Tools) -> MCPServer:
    served = MCPServer("graphmem", instructions=_INSTRUCTIONS, version=version("graphmem"), log_level="WARNING")
    for tool in tools:
        hints = _ACTS if tool.__name__ in ("remember", "prove_cause") else _READS_ONLY
        served.add_tool(_flagging_errors(tool), annotations=hints, structured_output=False)
    return served


def _flagging_errors(tool: Tool) -> Any:
    @functools.wraps(tool)
    def answer(**arguments: Any) -> CallToolResult:
        text = tool(**arguments)
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=is_error(text))

    return answer
