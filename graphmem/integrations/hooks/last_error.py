"""Keep a hook's last error for `graphmem doctor`, since a hook must not disturb the user."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

from graphmem.errors import GraphmemError
from graphmem.journal.folder import HOOK_ERROR, make_folder, packs_of
from graphmem.journal.redaction import redactor

_LONGEST = 1000


def keep(folder: Path, host: str, error: BaseException) -> None:
    text = str(error) if isinstance(error, GraphmemError) else f"{type(error).__name__}: {error}"
    try:
        redact = redactor(packs_of(folder))
    except GraphmemError:  # perhaps the very error, and then no step got far enough to be quoted
        redact = redactor(None)
    message = redact({"text": f"{host}: {text}"})["text"][:_LONGEST]
    now = datetime.now(UTC).isoformat(timespec="seconds")
    try:
        (make_folder(folder) / HOOK_ERROR).write_text(json.dumps({"time": now, "message": message}))
    except (GraphmemError, OSError):
        print(f"graphmem hook {message}", file=sys.stderr)


def read(folder: Path) -> str | None:
    try:
        return "{time}  {message}".format_map(json.loads((folder / HOOK_ERROR).read_bytes()))
    except (OSError, ValueError):
        return None
