"""How quick graphmem is, beside mem0, Chroma and a bare SQLite append. docs/speed.md explains the figures.

    python benchmarks/speed [--sizes 100000 1000000] [--work FOLDER] [--peers PYTHON]

The steps are made from `runs` in the folder that GRAPHMEM_DATA names. A million take 12 GB and over half an hour.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import ours
import workload
from ours import Figures, seconds
from peers import STORED

HERE = Path(__file__).parent
PEERS = ["chromadb==1.5.9", "mem0ai==2.2.1", "onnxruntime", "tokenizers<1", "huggingface-hub"]


def imported(real: list[workload.Step], size: int, work: Path) -> Figures:
    """Until `trace_cause` answers, in a process of its own. A folder given with --work keeps the result."""
    folder, steps, kept = work / str(size), work / f"{size}.jsonl", work / f"{size}.json"
    if not kept.exists():
        shutil.rmtree(folder, ignore_errors=True)
        workload.write(workload.laps(real, size), steps)
        start, process = time.perf_counter(), subprocess.Popen([sys.executable, HERE / "ours.py", folder, steps])
        _, status, used = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The import of {size:,} steps failed.")
        figures = {"wall": time.perf_counter() - start, "cpu": used.ru_utime + used.ru_stime}
        kept.write_text(json.dumps(figures | {"peak": used.ru_maxrss / 1024}))
        steps.unlink()
    on_disk = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return json.loads(kept.read_text()) | {"disk": on_disk / 1e9}


def peers_python(work: Path) -> str:
    """They get an environment of their own, since mem0 changes what it does by what else is installed."""
    python = work / "peers-env" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return str(python)


def whole_processes(commands: dict[str, list[Any]], scratch: Path, given: str = "") -> Figures:
    """In turn, with bytecode cached as it is in an installed package."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    options = {"env": environment, "check": True, "capture_output": True, "text": True}
    inputs = [given.replace("NUMBER", str(number)) for number in range(21 if given else 2)]
    rounds = [
        {name: seconds(subprocess.run, line, input=text, **options) for name, line in commands.items()}
        for text in inputs
    ]
    return {name: statistics.median(taken[name] for taken in rounds[1:]) for name in commands}


def starting(folder: Path, asked: list[str], peers: list[Any], scratch: Path) -> Figures:
    graphmem = [sys.executable, "-P", "-m", "graphmem"]
    event = {"session_id": "hooked", "cwd": "/srv/hooked", "hook_event_name": "PostToolUse", "tool_name": "Bash"}
    event |= {"tool_use_id": f"{time.time()} NUMBER", "tool_input": {"command": "ls"}}
    hook = {"hook": [*graphmem, "hook", "claude-code", "--db", folder], "python": [sys.executable, "-c", "pass"]}
    figures = whole_processes(hook, scratch, json.dumps(event | {"tool_response": {"stdout": "a line\n" * 200}}))
    cold = [
        whole_processes({"why": [*graphmem, "why", question, "--db", folder], "chroma": [*peers, question]}, scratch)
        for question in asked[::3]
    ]
    return figures | {name: statistics.median(taken[name] for taken in cold) for name in cold[0]}


def row(what: str, measured: str, beside: str, ratio: float, target: str, met: bool) -> None:
    print(f"| {what} | {measured} | {beside} | {ratio:.3g} | {target} | {'yes' if met else '**no**'} |", flush=True)


def at_most(what: str, own: float, name: str, other: float, most: float) -> None:
    row(what, shown(own), f"{name}: {shown(other)}", own / other, f"at most {most:g}", own / other <= most)


def shown(taken: float) -> str:
    return f"{taken:,.1f} s" if taken >= 1 else f"{taken * 1e3:.3g} ms"


def main(sizes: list[int], work: Path, python: str | None, scratch: Path) -> None:
    real = workload.real_steps(Path(os.environ["GRAPHMEM_DATA"], "runs"))
    imports = {size: imported(real, size, work) for size in sizes}
    small, large = min(sizes), max(sizes)
    folder = Path(shutil.copytree(work / str(small), scratch / "memory"))  # this one is written to
    asked, failures = map(list, zip(*ours.questions(folder, real), strict=True))
    sample = random.Random(0).sample(real, STORED)
    job = {"texts": [workload.text_of(step) for step in sample], "questions": asked}
    (scratch / "job.json").write_text(json.dumps(job))
    script = [python or peers_python(work), "-P", HERE / "peers.py"]
    peers = json.loads(subprocess.run([*script, "measure", scratch], check=True, stdout=subprocess.PIPE).stdout)
    print("Peers:", peers, "\nImports:", imports)
    print("\n| | graphmem | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")

    writes = ours.recording(folder, [step for step in sample if "tool" in step], scratch)
    quickest = min(peers["chroma record"], peers["mem0 record"])
    at_most("Record a step", writes["record"], "the faster peer", quickest, 1 / 50)
    at_most("Record a step", writes["record"], "a bare append", writes["bare append"], 10)
    rate, rival = small / imports[small]["wall"], max(peers["chroma steps a second"], peers["mem0 steps a second"])
    beside = f"the faster peer: {rival:.0f}"
    row(
        f"Import {small:,}, until a trace answers",
        f"{rate:.0f} steps/s",
        beside,
        rate / rival,
        "at least 10",
        rate >= 10 * rival,
    )
    traces = {size: ours.tracing(work / str(size), asked) for size in sizes}
    for kind, words in (("first", "a new question"), ("again", "asked again")):
        at_most(f"Warm trace at {small:,}, {words}", traces[small][kind], "mem0's search", peers["mem0 search"], 1)
        at_most(f"The same at {large:,}", traces[large][kind], f"at {small:,}", traces[small][kind], 2)
    extra = ours.recording_then_tracing(folder, failures)
    at_most("Record, then trace: the time added", extra, "a bare Kuzu catch-up", ours.bare_catch_up(folder, scratch), 1)
    whole = starting(folder, asked, [*script, "ask", scratch], scratch)
    at_most("A hook that only records", whole["hook"], "`python -c pass`", whole["python"], 10)
    at_most("`graphmem why`, cold", whole["why"], "Chroma, cold", whole["chroma"], 1)
    for clock in ("wall", "cpu"):
        own, other = imports[large][clock], imports[small][clock]
        at_most(f"Import {large:,}, {clock} time", own, f"{small:,}", other, 1.2 * large / small)
    peak = imports[large]["peak"]
    row("Its peak memory", f"{peak:.0f} MB", "1 GB", peak / 1000, "under 1", peak < 1000)
    print(f"\nTraces: {traces}\nEmbedding every gist: {ours.embedding(folder):.0f} steps a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000], metavar="STEPS")
    parser.add_argument("--work", type=Path, help="keep the imported memories here, and use them again")
    parser.add_argument("--peers", metavar="PYTHON", help=f"one that has {', '.join(PEERS)}")
    options = parser.parse_args()
    if not os.environ.get("GRAPHMEM_DATA"):
        sys.exit("Skipped: GRAPHMEM_DATA does not name the folder of public transcripts.")
    with tempfile.TemporaryDirectory() as scratch:
        (work := options.work or Path(scratch, "work")).mkdir(parents=True, exist_ok=True)
        main(options.sizes, work, options.peers, Path(scratch))
