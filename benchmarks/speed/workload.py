"""Steps for the speed benchmark: the public transcripts, lived through again and again in the same twelve projects.

Each lap has new ids, new sessions and later times, so every project's history and its busiest files keep growing.
"""

import io
import json
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Any

Step = dict[str, Any]
_START = datetime.fromisoformat("2020-01-01T00:00:00Z")
_BETWEEN_STEPS = timedelta(seconds=20)


def real_steps(runs: Path) -> list[Step]:
    """In the native format, in order of time."""
    from graphmem import Memory

    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        memory.ingest(runs)
        memory.export(text := io.StringIO())
        exported = {step["id"]: step for step in map(json.loads, text.getvalue().split("\n")[:-1])}
        return [exported[step.id] | {"project": step.project} for step in memory.steps()]


def laps(steps: list[Step], total: int) -> Iterator[Step]:
    """The last lap is whole, so that histories of any length end with the same failures."""
    endless = (_in_lap(step, lap) for lap in count() for step in steps)
    skipped = -total % len(steps)
    for index, step in enumerate(islice(endless, skipped, skipped + total)):
        yield step | {"time": (_START + index * _BETWEEN_STEPS).isoformat()}


def write(steps: Iterator[Step], file: Path) -> None:
    with file.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(step) + "\n" for step in steps)


def text_of(step: Step) -> str:
    """What a store of texts is given."""
    return step.get("text") or f"{step.get('tool')} {json.dumps(step.get('args'))}\n{step.get('observation', '')}"


def _in_lap(step: Step, lap: int) -> Step:
    renamed = {name: f"{step[name]}-{lap}" for name in ("id", "session", "parent") if name in step}
    return {name: value for name, value in step.items() if name != "recorded"} | renamed
