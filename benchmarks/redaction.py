"""What redaction finds in a folder of transcripts, what it costs, and whether any pattern is worse than linear.

python benchmarks/redaction.py FOLDER
"""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from graphmem import packs
from graphmem.formats.detection import detect, entries
from graphmem.formats.hosts import Hosts
from graphmem.formats.reader import Entry
from graphmem.formats.source import values
from graphmem.journal.redaction import PLACEHOLDER, redactor
from graphmem.record import Record, opaque_id

OPENINGS = ["", " ", "=", '="', ": "]
FILLERS = ["a", "aB1", " ", "\\", "a&"]


def steps_in(folder: Path) -> list[Record]:
    """Return a folder's steps straight from the readers, so not yet redacted."""
    steps: dict[tuple[Path, str], Record] = {}
    for file in sorted(folder.rglob("*.json*")):
        for entry in entries(detect(file), values(file), Hosts()):
            if isinstance(entry, Entry):
                steps.setdefault((file, entry.record["id"]), {}).update(entry.record)
    return list(steps.values())


def seconds(work: Callable[[Record], object], record: Record) -> float:
    start = time.process_time()
    work(record)
    return time.process_time() - start


def hits_and_cost(records: list[Record]) -> None:
    first_use = seconds(lambda record: redactor(None)(record), {"text": "ls"})
    redact = redactor(None)
    changed = [json.dumps(clean) for record in records if (clean := redact(record)) != record]
    hits = {match[0]: text[: match.end()][-80:] for text in changed for match in re.finditer(PLACEHOLDER, text)}
    print(f"{sum(len(json.dumps(record)) for record in records) / 1e6:.0f} MB of steps")
    print(*hits.values(), sep="\n")
    print(f"{len(hits)} distinct values in {len(changed)} of {len(records)} steps; set-up {first_use * 1e3:.1f} ms")
    redact = redactor(None)  # one that has not met these steps' words
    known = redact.by_rules({"text": "\n".join(f"password=Vx7#{'k' * n}" for n in range(4, 9))})[1]
    with_known = partial(redact, known=known)
    for name, work in [("redaction", redact), ("with 5 known values", with_known), ("json.dumps", json.dumps)]:
        costs = [seconds(work, record) * 1e3 for record in records]
        print(f"{name}: median {statistics.median(costs):.3f} ms a step, mean {statistics.mean(costs):.3f} ms")


def growth() -> None:
    """Lines made to hurt each rule, at two lengths. Linear time makes the longer 8 times dearer, quadratic 64."""
    redact, found = redactor(None), []
    for word in {word for rule in packs.section("secrets")["rules"].values() for word in rule["keywords"][:1]}:
        for head in (word + opening for opening in OPENINGS):
            for unit in [head, *FILLERS]:
                short, long = (seconds(redact, {"text": head + unit * (n // len(unit))}) for n in (1000, 8000))
                found.append((long, long / short, head, unit))
    ids = [f"user {opaque_id(number).title()}x7Q " for number in range(400)]  # each to be judged by its context
    short, long = (seconds(redact, {"text": "".join(ids[:count])}) for count in (50, 400))
    found.append((long, long / short, ids[0], "others like it"))
    print(f"The slowest of {len(found)} lines:")
    for cost, ratio, head, unit in sorted(found, reverse=True)[:5]:
        print(f"  {head!r} then {unit!r}: {cost * 1e3:.0f} ms, {ratio:.0f} times the cost of an eighth of it")


if __name__ == "__main__":
    hits_and_cost(steps_in(Path(sys.argv[1])))
    growth()
