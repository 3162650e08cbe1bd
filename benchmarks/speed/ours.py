"""graphmem, timed. As a script it is the process that imports, so that its peak memory is its own."""

import csv
import json
import shutil
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from graphmem import Memory

Figures = dict[str, float]
_FIELDS = ("tool", "args", "observation", "exit_code", "error", "cwd")


def seconds(call: Callable[..., object], *arguments: Any, **named: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **named)
    return time.perf_counter() - start


def questions(folder: Path, real: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """About the last two commands that failed in each project, each with its step."""
    with Memory(folder) as memory:
        rows = memory.cypher(
            """MATCH (step:Step {outcome: 'failed'})-[:SHOWED]->(problem:Problem) WHERE step.command IS NOT NULL
               RETURN step.project AS project, step.id AS id, step.command AS command, min(problem.text) AS error,
                      step.key AS key ORDER BY key"""
        )
    by_id = {step["id"]: step for step in real}
    projects = sorted({row["project"] for row in rows})
    latest = [row for project in projects for row in [row for row in rows if row["project"] == project][-2:]]
    return [
        (f"why is {row['command'][:50]} failing with {row['error'][:60]}?", by_id[row["id"].rpartition("-")[0]])
        for row in latest
    ]


def tracing(folder: Path, asked: list[str]) -> Figures:
    """In a process that has loaded everything: each question is asked, and then asked again."""
    with Memory(folder) as memory:
        memory.trace_cause("why is the output slow and wrong?")
        times = [[seconds(memory.trace_cause, question) for _ in range(2)] for question in asked]
    first, again = zip(*times, strict=True)
    return {
        "first": statistics.median(first),
        "again": statistics.median(again),
        "quickest": min(again),
        "slowest": max(first),
    }


def recording(folder: Path, actions: list[dict[str, Any]], scratch: Path) -> Figures:
    """In turn with a bare append, so that both meet the same machine."""
    with Memory(folder, scope="recording") as memory, closing(sqlite3.connect(scratch / "bare.sqlite")) as bare:
        bare.isolation_level = None
        bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE steps (body TEXT)")
        session, ours, floor = memory.session("live"), [], []
        for action in actions:
            fields = {name: action.get(name) for name in _FIELDS}
            floor.append(seconds(lambda step: bare.execute("INSERT INTO steps VALUES (?)", [json.dumps(step)]), fields))
            ours.append(seconds(session.record, **fields))
    return {"record": statistics.median(ours), "bare append": statistics.median(floor)}


def recording_then_tracing(folder: Path, failures: list[dict[str, Any]]) -> float:
    """How much longer it takes to record a failure and trace it, than to trace it once more."""
    extra = []
    with Memory(folder) as memory:

        def fail(step: dict[str, Any]) -> str:
            session = memory.session(f"again in {step['project']}", step["project"])
            recorded = session.record(**{name: step.get(name) for name in _FIELDS}).id
            memory.trace_cause("why?", step=recorded)
            return recorded

        for step in failures:
            symptom = fail(step)
            warm = seconds(memory.trace_cause, "why?", step=symptom)
            extra.append(seconds(fail, step) - warm)
    return statistics.median(extra)


def bare_catch_up(folder: Path, scratch: Path) -> float:
    """Kuzu alone, on a copy of the graph: open, copy in the rows of one failing command, commit and close."""
    import kuzu

    copy = shutil.copy(max(folder.glob("derived/*/graph.kuzu"), key=lambda file: file.stat().st_size), scratch)

    def catch_up(key: int) -> None:
        sizes = {"max_db_size": 1 << 35, "buffer_pool_size": 384 << 20, "max_num_threads": 2}
        with kuzu.Database(copy, **sizes) as database, kuzu.Connection(database) as connection:
            rows = {"Step": [key, *"isp", "", *"rtgoc"], "USED": [key, state], "SHOWED": [key, problem]}
            connection.execute("BEGIN TRANSACTION")
            for table, row in (rows | {"CAUSED": [step, key, "data", "changed it", key]}).items():
                with (scratch / "row.csv").open("w", newline="") as file:
                    csv.writer(file).writerow(row)
                connection.execute(f"COPY {table} FROM '{file.name}' (header=false, auto_detect=false, parallel=false)")
            connection.execute("COMMIT")

    with kuzu.Database(copy, max_db_size=1 << 35) as database, kuzu.Connection(database) as connection:
        tables = ("Step", "State", "Problem")
        step, state, problem = (connection.execute(f"MATCH (n:{t}) RETURN max(n.key)").get_next()[0] for t in tables)
    return statistics.median(seconds(catch_up, 10**12 + number) for number in range(9))


def embedding(folder: Path) -> float:
    """Steps a second, if every step's gist were embedded. A read embeds only those that it compares."""
    from graphmem.recall.embedders import OnnxMiniLM

    with Memory(folder) as memory:
        rows = memory.cypher("MATCH (step:Step) RETURN step.gist AS gist ORDER BY step.key % 997 LIMIT 1000")
    gists = sorted((row["gist"] or "" for row in rows), key=len)
    return len(gists) / seconds(OnnxMiniLM().embed, gists)


if __name__ == "__main__":
    with Memory(sys.argv[1]) as memory:
        memory.ingest(sys.argv[2])
        assert memory.trace_cause("why are the tests failing?").symptom
