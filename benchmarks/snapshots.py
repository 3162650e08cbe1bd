"""What watching adds to a step that changed nothing, beside `git status` on the same files.

python benchmarks/snapshots.py [--files 10000]
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from statistics import median

from graphmem import Memory

ROUNDS = 41


def cpu_time() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, (RUSAGE_SELF, RUSAGE_CHILDREN)))


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU in this process and its children."""
    clock, cpu = time.perf_counter(), cpu_time()
    action()
    return 1000 * (time.perf_counter() - clock), 1000 * (cpu_time() - cpu)


def make_project(folder: Path, files: int) -> None:
    for number in range(files):
        file = folder / f"package{number // 1000}/part{number // 50}/module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"def function{number}(value):\n    return value + {number}\n\n" * 20)
    (folder / ".env").write_text("DB_PASSWORD=correct-horse-9\n")
    time.sleep(1)  # git reads a file again if it is as new as the index
    commit = "git -c user.name=dev -c user.email=dev@example.com -c gc.auto=0 commit -qm start"
    subprocess.run(f"git init -q && git add . && {commit}", shell=True, cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=10_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as scratch, Memory(f"{scratch}/memory") as memory:
        make_project(folder := Path(scratch, "project"), files)
        first = timed(lambda: memory.session("watched", watch=folder))
        watched, plain = memory.session("watched", watch=folder), memory.session("plain")

        def edit() -> None:
            (folder / "notes.txt").write_text(os.urandom(8).hex())
            watched.record("bash", {"command": "./edit"}, "", 0)

        actions: dict[str, Callable[[], object]] = {
            "git status": lambda: subprocess.run(["git", "status"], cwd=folder, capture_output=True, check=True),
            "a step, not watched": lambda: plain.record("bash", {"command": "ls"}, "", 0),
            "a step that changed nothing": lambda: watched.record("bash", {"command": "ls"}, "", 0),
        }
        rounds = [{name: timed(action) for name, action in actions.items()} for _ in range(ROUNDS)]
        samples = {name: [done[name] for done in rounds] for name in actions}
        samples |= {"a step that changed a file": [timed(edit) for _ in range(ROUNDS)], "the first snapshot": [first]}
    medians = {name: [median(column) for column in zip(*times, strict=True)] for name, times in samples.items()}
    print(f"{files:,} files, medians in ms{'clock':>15}{'CPU':>9}   CPU over git status")
    for name, (clock, cpu) in medians.items():
        print(f"{name:<34}{clock:9.1f}{cpu:9.1f}{cpu / medians['git status'][1]:9.2f}")


if __name__ == "__main__":
    main()
