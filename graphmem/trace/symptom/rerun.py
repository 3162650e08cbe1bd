"""Tells whether a symptom's step can be repeated without harm."""

from pathlib import Path

from graphmem.effects.words import with_name_parts
from graphmem.model import Step
from graphmem.recall.phrasing import load_phrasing, says


def is_safe_to_rerun(step: Step, user_packs: Path | None) -> bool:
    """Report whether the step neither deploys, publishes nor pays, as far as its tool and command show."""
    command = step.args.get("command") or step.args.get("cmd") or ""
    line = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    return not says(load_phrasing(user_packs).irreversible, f"{with_name_parts(step.tool or '')}\n{line}")
