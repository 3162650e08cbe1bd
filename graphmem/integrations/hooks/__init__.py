"""`graphmem hook HOST`: records what a coding agent does, and tells it what it should know and why a step failed.

It runs on every tool call, so all but `advice` and `briefing` load nothing slow.
"""

import io
import json
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from graphmem.errors import BadInput
from graphmem.formats.long_strings import with_long_strings_cut
from graphmem.integrations.hooks import last_error
from graphmem.integrations.hooks.events import HookEvent
from graphmem.integrations.hooks.handling import SECONDS, handle, is_duplicate
from graphmem.integrations.hosts import HOSTS
from graphmem.journal.default_folder import default_folder, followed
from graphmem.journal.folder import open_journal

_USAGE = f"usage: graphmem hook {{{','.join(HOSTS)}}} [--db DIR] [--scope NAME], with the host's JSON on standard input"


def main(argv: list[str]) -> int:
    """Run the hook and return 0: any other status may block the user's work."""
    if not argv or {"-h", "--help"} & set(argv):
        print(_USAGE, file=sys.stderr)
        return 0
    words = [part for word in argv[1:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
    options = dict(zip(words[::2], words[1::2], strict=False))
    db, cwd = options.get("--db"), None

    def folder() -> Path:
        begun_in = os.environ.get(HOSTS[argv[0]].project_variable) if argv[0] in HOSTS else None
        return Path(followed(db, begun_in, cwd)) if db else default_folder(Path(begun_in or cwd or ""))

    try:
        if argv[0] not in HOSTS or len(words) % 2 or options.keys() - {"--db", "--scope"}:
            raise BadInput(_USAGE)
        event = HookEvent.parse(argv[0], _standard_input())
        cwd = event.cwd
        with closing(open_journal(folder(), options.get("--scope", "default"), patience=SECONDS)) as journal:
            if not is_duplicate(journal, event, argv) and (note := handle(journal, event)):
                print(json.dumps(event.adapter.answer(event.name, note)), flush=True)
    except (Exception, KeyboardInterrupt) as error:
        with suppress(Exception):
            last_error.keep(folder(), argv[0], error)
    return 0


def _standard_input() -> bytes:
    """Read the host's JSON, without the middle of an output that is too long to keep."""
    text = io.TextIOWrapper(sys.stdin.buffer, "utf-8", "replace")
    try:
        return b"".join(map(str.encode, with_long_strings_cut(text.readline)))
    finally:
        text.detach()
