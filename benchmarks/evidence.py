"""Does `Memory.search` find the turns that answer AMA-Bench's questions? Beside BM25, on the same questions.

    GRAPHMEM_DATA=… python benchmarks/evidence.py [--half development | held-out]

The figure is recall at 5 of the turns that the answer cites and the question does not. The search was developed on
every other episode, in order of id.
"""

import argparse
import gzip
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

from baselines import bm25

from graphmem import Memory

Row = dict[str, Any]
HALVES = {"development": 0, "held-out": 1}


def recall(ranked: list[int], label: Row) -> float:
    top = [turn for turn in ranked if turn not in label["question_steps"]][:5]
    return len(set(top).intersection(label["hidden_steps"])) / len(set(label["hidden_steps"]))


def measure(episode: Row, labels: list[Row]) -> Iterator[tuple[float, float, float]]:
    """For each question: graphmem's recall, BM25's, and graphmem's seconds."""
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory")) as memory:
        file = Path(folder, "episode.json")
        file.write_text(json.dumps({key: episode[key] for key in ("episode_id", "task", "trajectory")}))
        memory.ingest(file)
        actions = [step.id for step in memory.steps() if step.tool]
        for label in labels:
            question, began = episode["qa_pairs"][label["qa_index"]]["question"], time.perf_counter()
            found = memory.search(question, k=6 + len(label["question_steps"]))
            seconds = time.perf_counter() - began
            ranked = [actions.index(step.id) for step in found if step.tool]
            texts = [f"{turn['action']} {turn['observation']}" for turn in episode["trajectory"]]
            yield recall(ranked, label), recall(bm25(texts, question), label), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--half", choices=HALVES)
    only = parser.parse_args().half
    folder = Path(os.environ.get("GRAPHMEM_DATA", ""), "ama-bench")
    if not folder.is_dir():
        sys.exit("GRAPHMEM_DATA must name a folder that holds ama-bench/")
    labels = defaultdict(list)
    for label in map(json.loads, (folder / "evidence.jsonl").read_text().splitlines()):
        labels[label["episode_id"]].append(label)
    half_of = {id: half for half, start in HALVES.items() for id in sorted(labels)[start::2] if only in (None, half)}

    results = defaultdict(list)
    with gzip.open(folder / "episodes.jsonl.gz", "rt", encoding="utf-8") as lines:
        for episode in map(json.loads, lines):
            if half := half_of.get(episode["episode_id"]):
                for result in measure(episode, labels[episode["episode_id"]]):
                    for group in {
                        (half, "all"),
                        (half, episode["domain"]),
                        ("whole", "all"),
                        ("whole", episode["domain"]),
                    }:
                        results[group].append(result)
    print(f"{'':26}questions  graphmem  BM25  median seconds")
    for (half, domain), rows in sorted(results.items()):
        if only in (None, half):
            ours, theirs, seconds = zip(*rows, strict=True)
            print(f"{half:13}{domain:13}{len(rows):9}{mean(ours):10.3f}{mean(theirs):7.3f}{median(seconds):15.2f}")


if __name__ == "__main__":
    main()
