"""What writing costs: recording a step beside a bare SQLite append, and importing many.

python benchmarks/writes.py FOLDER [STEPS...]

FOLDER holds transcripts, whose actions are written again and again under new ids. For each number of steps, a tenth
of them are imported from small files, and then all from one file, and then steps are recorded into that memory. Times
are CPU times.
"""

import json
import resource
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

from redaction import steps_in

from graphmem import Memory
from graphmem.record import Record

SESSION = 100  # steps


def lines(actions: list[Record], count: int) -> Iterator[str]:
    for number, action in enumerate(islice(cycle(actions), count)):
        session = number // SESSION
        place = {"session": f"s{session}", "time": 1.7e9 + number, "cwd": f"/srv/project{session % 300}"}
        yield (
            json.dumps({name: action.get(name) for name in ("tool", "args", "observation", "exit_code")} | place) + "\n"
        )


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def recording(memory: Memory, actions: list[Record], scratch: Path) -> None:
    bare = sqlite3.connect(scratch / "bare.sqlite", isolation_level=None)
    bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE steps (body TEXT)")

    def append(number: int, action: Record) -> None:
        bare.execute("INSERT INTO steps VALUES (?)", [json.dumps(action)])

    def record(number: int, action: Record):
        session = memory.session(f"live{number // SESSION}")
        return session.record(*map(action.get, ("tool", "args", "observation", "exit_code")), cwd="/srv/project1")

    def judge(number: int, action: Record) -> str:
        return record(number, action).outcome

    ways = {"bare append": append, "record": record, "record, and read its outcome": judge}
    numbered, costs = list(enumerate(actions)), {name: list[float]() for name in ways}
    for start in range(0, len(actions), 2 * SESSION):  # by turns, so that a busy machine slows all alike
        for name, work in ways.items():
            costs[name] += [seconds(work, *action) * 1e3 for action in numbered[start : start + 2 * SESSION]]
    for name, times in costs.items():
        print(f"  {name}: mean {statistics.mean(times):.3f} ms, median {statistics.median(times):.3f} ms")
    bare.close()


def importing(actions: list[Record], count: int, per_file: int, scratch: Path) -> Memory:
    (scratch / "runs").mkdir(parents=True)
    remaining = lines(actions, count)
    for number in range(0, count, per_file):
        with (scratch / "runs" / f"{number:08}.jsonl").open("w") as file:
            file.writelines(islice(remaining, per_file))
    memory = Memory(scratch / "memory")
    cost = seconds(memory.ingest, scratch / "runs")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} steps, {per_file:,} a file: {cost:.1f} s, {count / cost:,.0f} a second; peak {peak:.0f} MB")
    return memory


if __name__ == "__main__":
    actions = [step for step in steps_in(Path(sys.argv[1])) if "tool" in step]
    for count in map(int, sys.argv[2:] or ["10000"]):
        with tempfile.TemporaryDirectory() as scratch:
            importing(actions, count // 10, 10, Path(scratch)).close()
        with tempfile.TemporaryDirectory() as scratch, importing(actions, count, count, Path(scratch)) as memory:
            recording(memory, actions, Path(scratch))
