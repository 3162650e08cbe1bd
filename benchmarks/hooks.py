"""What a hook costs beside bare Python, and how often it would speak in some real transcripts.

python benchmarks/hooks.py [FOLDER]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from graphmem.effects.rules import load_rules
from graphmem.effects.steps import as_steps
from graphmem.integrations.hooks.advice import advise
from graphmem.integrations.hooks.failures import may_have_failed
from graphmem.journal.folder import open_journal
from graphmem.journal.folding import in_order
from graphmem.journal.importing.importer import Importer

ROUNDS = 25
OUTPUT = "".join(f"tests/test_{number}.py ........ [{number}%]\n" for number in range(60))


def event(host: str, number: int) -> dict[str, object]:
    call = {"session_id": host, "cwd": str(Path.cwd()), "tool_input": {"command": f"pytest -k case_{number}"}}
    if host == "gemini-cli":
        response = {"llmContent": f"Output: {OUTPUT}Process Group PGID: 1"}
        return call | {"hook_event_name": "AfterTool", "tool_name": "run_shell_command", "tool_response": response}
    call |= {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": f"call_{number}"}
    return call | {"tool_response": OUTPUT if host == "codex" else {"stdout": OUTPUT, "stderr": ""}}


def cost() -> None:
    """Whole processes, in turn, with bytecode cached as it is in an installed package."""
    times: dict[str, list[float]] = {name: [] for name in ("python -c pass", "claude-code", "codex", "gemini-cli")}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
        for number in range(ROUNDS):
            for name, taken in times.items():
                hook = ["-P", "-m", "graphmem", "hook", name, "--db", f"{folder}/memory"]
                command = [sys.executable, *(["-c", "pass"] if " " in name else hook)]
                start = time.perf_counter()
                subprocess.run(command, input=json.dumps(event(name, number)), text=True, env=environment, check=True)
                taken.append(time.perf_counter() - start)
        with closing(open_journal(f"{folder}/memory", "default")) as journal:
            assert len(journal.steps()) == 3 * ROUNDS
    bare = statistics.median(times["python -c pass"])
    for name, taken in times.items():
        print(f"{name:<16}{statistics.median(taken) * 1e3:5.0f} ms  {statistics.median(taken) / bare:4.1f}×")


def talkativeness(transcripts: Path) -> None:
    """Each transcript is fed, step by step, to a memory of its own, so the walk sees only what came before."""
    counts = Counter[str]()
    for file in sorted(transcripts.rglob("*.jsonl*")):
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(open_journal(folder, "whole")) as whole,
            closing(open_journal(folder, "live")) as live,
        ):
            Importer(whole).read([file])
            records = in_order(whole.steps())
            counts["transcripts"] += 1
            for record, step in zip(records, as_steps(records, whole, load_rules()), strict=True):
                live.append([record])
                suspected = "tool" in record and may_have_failed(record, None)
                counts["calls"] += "tool" in record
                counts["failed"] += step.outcome == "failed"
                counts["failed, unnoticed"] += step.outcome == "failed" and not suspected
                counts["false alarms"] += step.outcome != "failed" and suspected
                if suspected and (note := advise(live, step.id, seconds=60)):
                    counts["notes"] += 1
                    print(file.name, step.id, note, sep="\n", file=sys.stderr)
    print(*(f"{name}: {count:,}" for name, count in counts.items()), sep="\n")


if __name__ == "__main__":
    talkativeness(Path(sys.argv[1])) if sys.argv[1:] else cost()
