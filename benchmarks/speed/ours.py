"""graphmem, timed. Each job runs as a process of its own, so that its caches start empty and its peak is its own.

python ours.py JOB < ARGUMENTS.json
"""

import json
import math
import resource
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from graphmem import Memory

Figures = dict[str, Any]
_FIELDS = ("tool", "args", "observation", "exit_code", "error", "cwd")


def timed(call: Callable[..., object], *arguments: Any, **named: Any) -> Figures:
    """Return the seconds that a call takes by the clock, and those of CPU, with its child processes'."""

    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    used, wall = cpu(), time.perf_counter()
    call(*arguments, **named)
    return {"wall": time.perf_counter() - wall, "cpu": cpu() - used}


def median(times: Iterable[Figures]) -> Figures:
    times = list(times)
    middle = {clock: statistics.median(taken[clock] for taken in times) for clock in ("wall", "cpu")}
    return middle | {"slowest": max(taken["wall"] for taken in times)}


def warm(call: Callable[[Any], object], inputs: list[Any]) -> Figures:
    """Time a call on each input but the first, which loads what the call needs."""
    first, *others = (timed(call, given) for given in inputs)
    return median(others) | {"first": first["wall"]}


def importing(folder: str, steps: str) -> Figures:
    with Memory(folder) as memory:
        memory.ingest(steps)
        if not memory.trace_cause("why are the tests failing?").symptom:
            sys.exit("The trace found no symptom.")
    return {}


def catching_up(folder: str) -> Figures:
    """Derive what the first trace did not need."""
    with Memory(folder) as memory:
        memory.catch_up()
    return {}


def tracing(folder: str, failures: list[str], root: str) -> Figures:
    with Memory(folder) as memory:
        session = memory.session("live")

        def record_then_trace(step: str) -> None:
            session.record("bash", {"command": "git status"}, "nothing to commit", 0, cwd=root)
            memory.trace_cause("", step=step)

        return {
            "trace": warm(lambda step: memory.trace_cause("", step=step), failures),
            "record, then trace": median(timed(record_then_trace, step) for step in failures),
        }


def reading(folder: str, questions: list[str], searches: list[str], tasks: list[str]) -> Figures:
    with Memory(folder) as memory:
        return {
            "search": warm(memory.search, searches),
            "question": warm(memory.trace_cause, questions),
            "prefetch": warm(memory.prefetch, tasks),
            "lessons": warm(memory.lessons, questions[:4]),
        }


def hooks(folder: str, root: str) -> Figures:
    """Time whole processes, as a host starts them."""

    def hook(event: str, session: str, **fields: Any) -> str:
        command = [sys.executable, "-P", "-m", "graphmem", "hook", "claude-code", "--db", folder]
        given = json.dumps({"hook_event_name": event, "session_id": session, "cwd": root, **fields})
        return subprocess.run(command, input=given, cwd=root, capture_output=True, text=True, check=True).stdout

    def start(session: str) -> Figures:
        """Saying nothing is no way to be quick."""
        said: list[str] = []
        taken = timed(lambda: said.append(hook("SessionStart", session, source="startup")))
        return taken if said[0] else dict.fromkeys(taken, math.inf)

    call = {"tool_name": "Bash", "tool_input": {"command": "make check"}}
    worked, failed = call | {"tool_response": {"stdout": "a line\n" * 200}}, call | {"error": "Exit code 2\n3 failed"}
    figures = {
        "python": median(timed(subprocess.run, [sys.executable, "-c", "pass"]) for _ in range(15)),
        "start hook": start("hooked"),
        "prompt hook": timed(hook, "UserPromptSubmit", "hooked", prompt="Make the checks pass."),
        "recording hook": median(timed(hook, "PostToolUse", "hooked", tool_use_id=f"c{n}", **worked) for n in range(9)),
        "failure hook": timed(hook, "PostToolUseFailure", "hooked", tool_use_id="c9", **failed),
    }
    with Memory(folder) as memory:
        figures["forget"] = timed(memory.forget, step=memory.session("live").say("user", "Leave that.").id)
    return figures | {"start hook after forget": start("later")}


def recording(folder: str, actions: list[dict[str, Any]]) -> Figures:
    """Record in turn with a bare append, so that both meet the same machine."""
    with Memory(folder) as memory, closing(sqlite3.connect(Path(folder, "bare.sqlite"), isolation_level=None)) as bare:
        bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE steps (body TEXT)")
        session, ours, floor = memory.session("live"), [], []
        for action in actions:
            fields = {name: action.get(name) for name in _FIELDS}
            floor.append(timed(lambda step: bare.execute("INSERT INTO steps VALUES (?)", [json.dumps(step)]), fields))
            ours.append(timed(session.record, **fields))
    return {"record": median(ours), "bare append": median(floor)}


def run(job: Callable[..., Figures], **arguments: object) -> Figures:
    """Return a job's figures, with its whole time and its peak memory in MB under its own name."""
    command, printed = [sys.executable, "-P", __file__, job.__name__], []
    given = json.dumps(arguments, default=str).encode()
    whole = timed(lambda: printed.append(subprocess.check_output(command, input=given)))
    figures = json.loads(printed[0])
    whole["peak"] = figures.pop("peak")
    return figures | {job.__name__: whole}


def peak_megabytes() -> float:
    """Return the most memory that this process, or a child, has held."""
    own, children = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    if sys.platform == "darwin":
        return max(own, children) / 2**20
    # On Linux, `own` is never less than what the parent held when it started this process.
    own = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return max(own, children) / 2**10


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (importing, catching_up, tracing, reading, hooks, recording)}
    print(json.dumps(jobs[sys.argv[1]](**json.load(sys.stdin)) | {"peak": peak_megabytes()}))
