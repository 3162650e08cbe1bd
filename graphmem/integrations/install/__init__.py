"""Connects a coding agent to a project's memory, by the project's own settings files."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.errors import BadInput
from graphmem.integrations.hooks.events import HOSTS, PROJECT_VARIABLES, SHELL_TOOLS
from graphmem.integrations.install.settings import Settings
from graphmem.journal.default_folder import movable

_SERVER = "graphmem"
_MATCHERS = {"action": "*", "compress": "manual"}
_OUR_HOOK = re.compile(rf"\bgraphmem(?:\.exe)?['\"]? hook (?:{'|'.join(HOSTS)})\b")


class HostLayout(NamedTuple):
    """Where a host keeps a project's settings."""

    hooks: str
    servers: str
    servers_key: str
    timeout: int  # of a hook, in the host's unit
    last_step: str  # what only the user can do


LAYOUTS = {
    "claude-code": HostLayout(
        ".claude/settings.local.json", ".mcp.json", "mcpServers", 30,
        "Restart Claude Code, and approve the graphmem MCP server when it asks.",
    ),
    "codex": HostLayout(
        ".codex/hooks.json", ".codex/config.toml", "mcp_servers", 30,
        "Restart Codex and trust this project. Then trust the graphmem hooks in /hooks: until then Codex skips them.",
    ),
    "gemini-cli": HostLayout(
        ".gemini/settings.json", ".gemini/settings.json", "mcpServers", 30_000,
        "Restart Gemini CLI, and trust this folder if it asks.",
    ),
}  # fmt: skip


class Connection(NamedTuple):
    """What a project's settings hold of graphmem, for one host."""

    hooks: dict[str, str]  # event → command
    server: list[str]  # its command line, if there is one


def installed(host: str, root: Path, memory: Path | str, scope: str) -> list[Settings]:
    """Return the host's files with graphmem in them, not yet saved."""
    # -P keeps the project's own modules, such as a json.py, off the path.
    start = [*_python(host, root), "-P", "-m", "graphmem"]
    where = [
        "--db",
        movable(memory, root) if isinstance(memory, Path) else memory,
        *(["--scope", scope] if scope != "default" else []),
    ]
    command = _command_line([*start, "hook", host, *where])
    groups = {event: _group(host, event, command) for event in HOSTS.get(host, ())}
    return _edited(host, root, groups, {"command": start[0], "args": [*start[1:], "mcp", *where]})


def uninstalled(host: str, root: Path) -> list[Settings]:
    """Return the host's files without graphmem, not yet saved."""
    return _edited(host, root, {}, None)


def connection(host: str, root: Path) -> Connection:
    layout = LAYOUTS[host]
    hooks = {
        event: hook["command"]
        for event, groups in Settings(root / layout.hooks).hook_groups().items()
        for group in groups
        for hook in filter(_is_ours, group.get("hooks", []))
    }
    match Settings(root / layout.servers).table(layout.servers_key).get(_SERVER):
        case {"command": command, "args": list(args)}:
            return Connection(hooks, [str(word) for word in (command, *args)])
    return Connection(hooks, [])


def _edited(host: str, root: Path, groups: dict[str, Any], server: dict[str, Any] | None) -> list[Settings]:
    if host not in HOSTS:
        raise BadInput(f"{host!r} is not a host that graphmem knows: name one of {', '.join(HOSTS)}")
    layout = LAYOUTS[host]
    files = {name: Settings(root / name) for name in (layout.hooks, layout.servers)}
    _set_hooks(files[layout.hooks], groups)
    servers = files[layout.servers].table(layout.servers_key)
    if server is None:
        servers.pop(_SERVER, None)
    elif isinstance(known := servers.get(_SERVER), dict):  # the user may have added to it
        known.update({key: value for key, value in server.items() if known.get(key) != value})
    else:
        files[layout.servers].put(layout.servers_key, _SERVER, server)
    files[layout.servers].tidy(layout.servers_key)
    return list(files.values())


def _set_hooks(settings: Settings, wanted: dict[str, Any]) -> None:
    """Leave graphmem with these groups of hooks, one an event, and no others."""
    before, table = settings.hook_groups(), settings.table("hooks")
    for event in before | wanted:
        groups, ours = [], wanted.get(event)
        for group in before.get(event, []):
            others = [hook for hook in group.get("hooks", []) if not _is_ours(hook)]
            if group == ours or others == group.get("hooks", []):
                groups.append(group)
            elif others:
                groups.append(group | {"hooks": others})
        table[event] = [*groups, ours] if ours and ours not in groups else groups
        if not table[event] and before.get(event):
            del table[event]
    settings.tidy("hooks")


def program_of(command: list[str], root: Path) -> str:
    """Return the program that an installed command starts in the end."""
    match command:
        case ["sh", "-c", _, "graphmem", python, in_project, *_]:
            return python if os.access(python, os.X_OK) else str(root / in_project)
    return command[0]


def _python(host: str, root: Path) -> list[str]:
    """Return the words that start this Python. One inside the project is looked for again if the project has moved."""
    python = Path(sys.executable)
    if os.name == "nt" or not python.is_relative_to(root) or root in (Path.home(), *Path.home().parents):
        return [sys.executable]
    told = f"printenv {PROJECT_VARIABLES[host]} || " if host in PROJECT_VARIABLES else ""
    find = f"$({told}git rev-parse --show-toplevel 2>/dev/null || pwd)"
    script = f'python=$1; test -x "$1" || python={find}/$2; shift 2; exec "$python" "$@"'
    return ["sh", "-c", script, "graphmem", sys.executable, str(python.relative_to(root))]


def _group(host: str, event: str, command: str) -> dict[str, Any]:
    timeout = 3 if (host, event) == ("codex", "SessionEnd") else LAYOUTS[host].timeout  # the most that Codex allows
    kind = HOSTS[host][event]
    matchers = _MATCHERS | {"before": SHELL_TOOLS[host]}  # other tools say themselves what they change
    matcher = {"matcher": matchers[kind]} if kind in matchers else {}
    return matcher | {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _command_line(words: list[str]) -> str:
    """Return a command that succeeds even if Python is gone: Gemini CLI would take the shell's 127 for a veto."""
    return subprocess.list2cmdline(words) if os.name == "nt" else f"{shlex.join(words)} || true"


def _is_ours(hook: dict[str, Any]) -> bool:
    return bool(_OUR_HOOK.search(str(hook.get("command"))))
