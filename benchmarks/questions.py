"""Are loose questions about real transcripts answered as they were meant?

    GRAPHMEM_DATA=… python benchmarks/questions.py [--half development | held-out]

`failure`: the symptom is a showing of the problem that was meant. `absent`: a failure that never happened gets no
symptom. `origin` and `past`: one of the first five search results is an answer. The development half is the project
with the most questions.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from graphmem import Memory
from graphmem.model import Step


def is_answered(memory: Memory, row: dict[str, Any]) -> bool:
    def is_answer(step: Step | None) -> bool:
        return bool(step) and ({"text": step.text[:60]} if step.role else {"call_id": step.call_id}) in row["answers"]

    if row["kind"] in ("origin", "past"):
        return any(map(is_answer, memory.search(row["question"], k=5)))
    trace = memory.trace_cause(row["question"])
    return is_answer(trace.symptom) if row["kind"] == "failure" else trace.verdict == "no_symptom"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--half", choices=("development", "held-out"))
    only = parser.parse_args().half
    data = Path(os.environ.get("GRAPHMEM_DATA", ""))
    if not (data / "questions").is_dir():
        sys.exit("GRAPHMEM_DATA must name a folder that holds questions/ and runs/")
    rows = [json.loads(line) for line in (data / "questions/questions.jsonl").read_text().splitlines()]
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        with Memory(folder) as memory:
            memory.ingest(data / "runs")
            project_of = {session.name: session.project for session in memory.sessions()}
        [(largest, _)] = Counter(project_of[row["session"]] for row in rows).most_common(1)
        for row in rows:
            project = project_of[row["session"]]
            half = "development" if project == largest else "held-out"
            if only in (None, half):
                with Memory(folder, project=project, workspace=False) as memory:
                    results[half, row["kind"]].append(is_answered(memory, row))
    for (half, kind), answered in sorted(results.items()):
        print(f"{half:13}{kind:9}{sum(answered):3} of {len(answered)}")


if __name__ == "__main__":
    main()
