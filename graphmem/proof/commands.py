"""The commands that a model may have a proof run: the symptom's own check, a narrower form of it, or an allowed one."""

import re
import shlex
from collections.abc import Collection

from graphmem.effects.calls import Call, call_of
from graphmem.effects.watched import with_its_exit_code
from graphmem.errors import BadInput
from graphmem.proof.pack import ReplayPack
from graphmem.proof.products import Build

_SHELL_SYNTAX = re.compile(r"[|&;<>()$`\\\n*?{}~!#]")


def own_check(call: Call) -> str:
    """Return a recorded command without the edits that led up to it, or the filters that hid its exit code."""
    is_hidden = not (call.record.get("exit_code") or call.output.exit_code or call.record.get("error"))
    line = with_its_exit_code(call.line, call.rules) if is_hidden else call.line.strip()
    return Build(call_of(call.record | {"tool": "bash", "args": {"command": line}}, call.rules), []).line


def permitted_command(asked: str, call: Call | None, allowed: Collection[str]) -> str:
    """Return the command to run at the top of the project for a model that asked for one. Raises if it may not run."""
    if (asked := asked.strip()) and asked in allowed:
        return asked
    others = f" The user has also allowed: {'; '.join(allowed)}" if allowed else ""
    if not (call and call.kind == "shell" and call.line):
        raise BadInput(f"the symptom is no recorded shell command, so it has no check of its own to run.{others}")
    own = own_check(call)
    if asked not in ("", own, call.line) and not _is_narrower(asked, own, call):
        raise BadInput(f"command must be empty, or `{own}` with at most a failing test named after it.{others}")
    command = own if asked in ("", call.line) else asked
    folder, top = call.record.get("cwd"), call.record.get("snapshot", {}).get("folder") or call.record.get("root")
    return f"cd {shlex.quote(folder)} && {command}" if folder and top and folder != top else command


def _is_narrower(asked: str, own: str, call: Call) -> bool:
    """Tell whether the command only adds words that pick among the tests which the symptom's output names."""
    try:
        words, own_words = shlex.split(asked), shlex.split(own)
    except ValueError:
        return False
    same = next((at for at, pair in enumerate(zip(words, own_words, strict=False)) if pair[0] != pair[1]), None)
    added, replaced = (side[min(len(words), len(own_words)) if same is None else same :] for side in (words, own_words))
    pack = ReplayPack(call.rules)
    return (
        len(replaced) < len(own_words)
        and _SHELL_SYNTAX.findall(asked) == _SHELL_SYNTAX.findall(own)
        and all(any(word.startswith((f"{old.rstrip('/')}/", f"{old}::")) for word in added) for old in replaced)
        and all(
            pack.search("selecting_flags", word) if word.startswith("-") else word in call.output.text for word in added
        )
    )
