"""Does `trace_cause` name the step at fault? Beside BM25, MiniLM and latest-change-first, on the same cases.

    python benchmarks/causes.py [SET ...] [--haystack FOLDER] [--misses]

A set is a folder with `cases.jsonl`, or a folder of such folders. By default: benchmarks/incidents, and `incidents` and
`real` in the folder that GRAPHMEM_DATA names. docs/measurements.md explains the figures.
"""

import argparse
import gzip
import json
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import Any

from baselines import MiniLM, bm25

from graphmem import Memory, Trace

Row = dict[str, Any]
Figures = dict[str, bool]
CHANGES = """MATCH (step:Step {project: $project})-[:PRODUCED]->(:State)-[:OF]->(:Resource)
             RETURN step.id AS id, max(step.key) AS key ORDER BY key DESC"""


def read(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def cases_of(folder: Path) -> Iterator[Row]:
    """Yield the cases of a set, each with the whole path of its history."""
    for file in sorted(folder.glob("cases.jsonl")) or sorted(folder.glob("*/cases.jsonl")) or [folder / "cases.jsonl"]:
        yield from (case | {"history": file.parent / case["history"]} for case in read(file))


def history_of(case: Row) -> list[Row]:
    history = read(case["history"])
    return history[: [step["id"] for step in history].index(case["symptom"]) + 1] if case.get("cut") else history


@contextmanager
def memory_of(history: list[Row], haystack: Path | None = None) -> Iterator[Memory]:
    """Yield a temporary memory of a history, on top of a copy of the memory in `haystack`."""
    with tempfile.TemporaryDirectory() as scratch:
        if haystack:
            shutil.copytree(haystack, Path(scratch, "memory"))
        Path(scratch, "history.jsonl").write_text("".join(json.dumps(step) + "\n" for step in history))
        with Memory(Path(scratch, "memory"), workspace=False) as memory:
            memory.ingest(Path(scratch, "history.jsonl"))
            yield memory


def ranked(steps: list[str], case: Row) -> Figures:
    hits = [step in case["causes"] for step in steps[:5]]
    return {"top1": any(hits[:1]), "top5": any(hits)}


def judge_trace(trace: Trace, case: Row, is_last: bool) -> Figures:
    figures = ranked([cause.step.id for cause in trace.causes], case)
    is_right = figures["top1"] and trace.verdict != "no_recorded_cause"
    is_sure = trace.verdict == "explained"
    if case["causes"]:
        listed = re.findall(r"^\d+ +(\S+)", trace.to_prompt(2000), re.MULTILINE)
        figures |= {"top1": is_right, "in_prompt": not set(listed).isdisjoint(case["causes"]), "explained": is_sure}
    else:
        figures = {"no_false_blame": not is_sure}
    if is_sure:
        figures["explained_right"] = is_right
    if not is_last:  # the last step is too easy a guess
        figures["symptom"] = trace.symptom is not None and trace.symptom.id == case["symptom"]
    return figures


def measure(case: Row, history: list[Row], memory: Memory, minilm: MiniLM) -> Iterator[tuple[str, Figures]]:
    """The baselines are told the symptom, and rank the actions before it."""
    yield "graphmem", judge_trace(memory.trace_cause(case["question"]), case, history[-1]["id"] == case["symptom"])
    if not case["causes"]:
        return
    symptom, ids = memory.step(case["symptom"]), [step["id"] for step in history]
    earlier = {step["id"]: step for step in history[: ids.index(symptom.id)] if "tool" in step}
    texts = [" ".join(map(str, [*step["args"].values(), step.get("observation", "")])) for step in earlier.values()]
    query = f"{case['question']} {(symptom.observation or '')[-1000:]}"
    for name, rank in (("BM25", bm25), ("MiniLM", minilm)):
        yield name, ranked([list(earlier)[index] for index in rank(texts, query)[:5]], case)
    changed = [row["id"] for row in memory.cypher(CHANGES, project=symptom.project)]
    yield "latest change", ranked([step for step in changed if step in earlier], case)


def score(folder: Path, haystack: Path | None, minilm: MiniLM, misses: bool) -> dict[str, dict[str, list[bool]]]:
    table: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for case in cases_of(folder):
        history = history_of(case)
        with memory_of(history, haystack) as memory:
            for method, figures in measure(case, history, memory, minilm):
                for name, value in figures.items():
                    table[method][name].append(value)
                if misses and method == "graphmem" and not figures.get("top1", True):
                    print(f"  missed {case['case']}: {case.get('why', case['question'])}")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET")
    parser.add_argument("--haystack", type=Path, help="unrelated transcripts to load before each case")
    parser.add_argument("--misses", action="store_true", help="name each case whose cause is not first")
    options = parser.parse_args()
    sets = options.sets or [Path(__file__).with_name("incidents")]
    if public := os.environ.get("GRAPHMEM_DATA"):
        sets += [] if options.sets else [Path(public, "incidents"), Path(public, "real")]
    elif not options.sets:
        print("Skipping the public sets: GRAPHMEM_DATA does not name their folder.")

    with tempfile.TemporaryDirectory() as loaded:
        if options.haystack:
            with Memory(loaded) as memory:
                memory.ingest(options.haystack)
                memory.catch_up()
        minilm = MiniLM()
        for folder in sets:
            print(folder, flush=True)
            for method, figures in score(folder, options.haystack and Path(loaded), minilm, options.misses).items():
                shown = (f"{name} {mean(values):.2f} ({sum(values)}/{len(values)})" for name, values in figures.items())
                print(f"  {method:<14}{', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
