"""Cheap signs that a step failed. They only decide whether it is worth loading the code that really judges."""

import re
from pathlib import Path

from graphmem import packs
from graphmem.formats.content import dig, object_in
from graphmem.journal import Journal
from graphmem.record import Record

_ENDS = 20_000  # characters of output, from each end
_LONGEST_LINE = 400
_ROLLOUT_TAIL = 2**17  # bytes
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def may_have_failed(step: Record, user_packs: Path | None) -> bool:
    if step.get("refused"):
        return False
    if step.get("error") or step.get("exit_code"):
        return True
    if not (output := step.get("observation")):
        return False
    signs = packs.section("outcomes", user_packs)
    if not step.get("args", {}).keys() & {"command", "cmd", "code"}:
        return any(re.search(sign, output[:_LONGEST_LINE]) for sign in signs["tool_failed"])
    ends = output if len(output) < 2 * _ENDS else f"{output[:_ENDS]}\n{output[-_ENDS:]}"
    text = "\n".join(line[:_LONGEST_LINE] for line in _COLOURS.sub("", ends).splitlines())
    return any(re.search(sign, text, re.MULTILINE) for sign in signs["failed"] + signs["shell_failed"])


def rollout_ends_in_failure(rollouts: list[Path]) -> bool:
    """Report whether Codex's log ends in a failure. Codex tells a hook no exit code, and often logs one late."""
    from graphmem.formats.codex import unwrapped

    for rollout in rollouts[:1]:
        with rollout.open("rb") as file:
            file.seek(max(rollout.stat().st_size - _ROLLOUT_TAIL, 0))
            lines = file.read().decode(errors="replace").split("\n")
        for line in reversed(lines):
            if '_call_output"' in line and (output := dig(object_in(line), "payload", "output")) is not None:
                return unwrapped(output)[1].get("exit_code") not in (None, 0, "0")
    return False


def latest_by_exit_code(journal: Journal, session: str) -> str | None:
    return next((step for step, code in reversed(journal.field(session, "exit_code").items()) if code), None)
