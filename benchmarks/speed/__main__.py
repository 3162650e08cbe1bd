"""How quick graphmem is in one large project, beside mem0, Chroma and a bare SQLite append.

    python benchmarks/speed [--sizes STEPS ...] [--work FOLDER] [--peers PYTHON]

The steps are made from `runs` in the folder that GRAPHMEM_DATA names. The README beside this file has the method.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ours
import workload
from ours import Figures
from peers import STORED
from workload import Lap

PEERS = ["chromadb==1.5.9", "mem0ai==2.2.1", "onnxruntime", "tokenizers<1", "huggingface-hub"]
# The most CPU time that each may take, in starts of bare Python.
IN_STARTS = {
    "trace": ("A trace of a new failure", 15),
    "record, then trace": ("Record a step, then trace", 25),
    "search": ("A search", 10),
    "prefetch": ("Prefetch", 25),
    "lessons": ("Lessons", 25),
    "recording hook": ("A hook that only records", 10),
    "start hook": ("The hook at a start", 50),
    "prompt hook": ("The hook at a prompt", 50),
    "failure hook": ("The hook at a failure", 75),
    "start hook after forget": ("The hook at a start, after `forget`", 100),
}


def measure_size(lap: Lap, size: int, failures: list[workload.Step], work: Path) -> Figures:
    root, source = work / "project", work / "steps.jsonl"
    folder = root / ".graphmem"
    subprocess.run(["git", "init", "--quiet", root], check=True)
    with source.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(step) + "\n" for step in lap.repeated(size, root))
    figures = {"input": source.stat().st_size} | ours.run(ours.importing, folder=folder, steps=source)
    source.unlink()
    figures |= ours.run(ours.catching_up, folder=folder)
    questions = [lap.questions[step["id"]] for step in failures]
    asked = {"questions": list(dict.fromkeys(questions)), "searches": workload.SEARCHES, "tasks": workload.TASKS}
    figures |= ours.run(ours.reading, folder=folder, **asked)
    figures |= ours.run(ours.tracing, folder=folder, root=root, failures=[lap.last_id(step, size) for step in failures])
    figures["disk"] = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    figures |= ours.run(ours.hooks, folder=folder, root=root)
    shutil.rmtree(root)
    return figures


def measure_peers(python: str | None, texts: list[str], questions: list[str], work: Path) -> Figures:
    """Run the peers in an environment of their own, since mem0 changes what it does by what else is installed."""
    if not python:
        subprocess.run([sys.executable, "-m", "venv", work / "peers"], check=True)
        subprocess.run([python := str(work / "peers/bin/python"), "-m", "pip", "install", "-q", *PEERS], check=True)
    given = json.dumps({"texts": texts, "questions": questions}).encode()
    command = [python, "-P", Path(__file__).with_name("peers.py"), work]
    return json.loads(subprocess.run(command, input=given, check=True, stdout=subprocess.PIPE).stdout)


def row(what: str, own: float, other: float, beside: str, unit: str, most: float = 0, least: float = 0) -> None:
    """Print a figure, its ratio to another, and whether that ratio meets its target."""
    ratio = own / other
    target, is_met = (f"at most {most:g}", ratio <= most) if most else (f"at least {least:g}", ratio >= least)
    cells = what, shown(own, unit), f"{beside}: {shown(other, unit)}", f"{ratio:.3g}", target, "yes" if is_met else "NO"
    print(f"| {' | '.join(cells)} |", flush=True)


def shown(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:,.0f} {unit}"
    return f"{value:,.1f} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def report_size(size: int, own: Figures, peers: Figures) -> None:
    for name, what, most in (("question", "A warm trace with a new question", 6), ("search", "A search", 3)):
        row(f"{what}, at {size:,}", own[name]["wall"], peers["mem0 search"], "mem0's search", "s", most)
    rate, rival = size / own["importing"]["wall"], max(peers["chroma import"], peers["mem0 import"])
    row(f"Import {size:,}, until a trace answers", rate, rival, "the faster peer", "steps/s", least=25)
    peak = max(own["reading"]["peak"], own["tracing"]["peak"])
    row(f"Peak memory of reads, at {size:,}", peak, 600, "the limit", "MB", 1)
    row(f"Disk, at {size:,}", own["disk"] / 1e6, own["input"] / 1e6, "the input", "MB", 2)
    for name, (what, most) in IN_STARTS.items():
        row(f"{what}, at {size:,} (CPU)", own[name]["cpu"], own["python"]["cpu"], "a start of Python", "s", most)


def main(sizes: list[int], python: str | None, work: Path) -> None:
    lap = Lap.read(Path(os.environ["GRAPHMEM_DATA"], "runs"))
    failures, sample = lap.last_failures(within=sizes[0]), random.Random(0).sample(lap.steps, STORED)
    if len(failures) < 2:
        sys.exit(f"The last {sizes[0]:,} steps have too few failures to ask about. Give a larger size.")
    questions = [lap.questions[step["id"]] for step in failures]
    peers = measure_peers(python, list(map(workload.text_of, sample)), [*questions, *workload.SEARCHES], work)
    writes = ours.run(ours.recording, folder=work / "writes", actions=[step for step in sample if "tool" in step])

    print("| | graphmem | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    record, rival = writes["record"]["wall"], min(peers["chroma record"], peers["mem0 record"])
    row("Record a step", record, writes["bare append"]["wall"], "a bare append", "s", 10)
    row("Record a step", record, rival, "the faster peer", "s", 0.02)
    by_size = {}
    for size in sizes:
        by_size[size] = measure_size(lap, size, failures, work)
        report_size(size, by_size[size], peers)
    if (small := sizes[0]) < (large := sizes[-1]):
        for name, what in (("question", "A warm trace with a new question"), ("search", "A search")):
            own, other = by_size[large][name]["wall"], by_size[small][name]["wall"]
            row(f"{what}, at {large:,}", own, other, f"at {small:,}", "s", 1.5)
    print("\nEverything that was measured, in seconds, bytes and MB:")
    figures = {"peers": peers, "writes": writes, **by_size}
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.3g}"))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000], metavar="STEPS")
    parser.add_argument("--work", type=Path, metavar="FOLDER", help="where the temporary files go")
    parser.add_argument("--peers", metavar="PYTHON", help=f"one that has {', '.join(PEERS)}")
    options = parser.parse_args()
    if not os.environ.get("GRAPHMEM_DATA"):
        sys.exit("Skipped: GRAPHMEM_DATA does not name the folder of public transcripts.")
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        main(sorted(set(options.sizes)), options.peers, Path(scratch).resolve())
