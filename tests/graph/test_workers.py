"""Workers change how soon a long catch-up ends, and nothing else."""

import json
import os
import subprocess
import sys

import pytest
from graphs import DEMO, everything

from graphmem import Memory
from graphmem.graph import extraction, workers
from graphmem.graph.workers import in_workers


@pytest.fixture
def started(monkeypatch):
    """The processes that get started."""
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1])
    return processes


@pytest.mark.parametrize("count", [0, 1, 3])
def test_results_come_in_order_and_no_worker_is_left(started, count):
    assert list(in_workers(abs, range(0, -9, -1), count)) == [(-number, number) for number in range(9)]
    assert len(started) == count and all(process.poll() is not None for process in started)


def test_the_work_is_done_in_other_processes():
    assert os.getpid() not in {pid for _, pid in in_workers(eval, ["__import__('os').getpid()"] * 4, 2)}


def test_the_tasks_of_a_worker_that_is_killed_are_done_here(started):
    results = in_workers(abs, range(0, -9, -1), 2)
    first = next(results)
    started[1].kill()
    assert [first, *results] == [(-number, number) for number in range(9)]


@pytest.mark.parametrize("executable", ["/no/such/python", "false", None])
def test_with_no_python_to_start_the_work_is_done_here(monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert list(in_workers(abs, [-1, -2, -3], 2)) == [(-1, 1), (-2, 2), (-3, 3)]


def test_a_tasks_error_is_raised_here_and_stops_the_workers(started):
    with pytest.raises(ValueError, match="'two'"):
        list(in_workers(int, ["1", "two", "3"], 2))
    assert all(process.poll() is not None for process in started)


def test_a_worker_ends_when_its_parent_has_gone():
    assert subprocess.run([sys.executable, "-m", workers.__name__], input=b"", timeout=60).returncode == 0


def test_a_long_catch_up_gives_the_graph_of_a_short_one(tmp_path, take, clean, extracted, monkeypatch):
    monkeypatch.setattr(extraction, "_WORTH_WORKERS", 1)
    monkeypatch.setattr(extraction, "_PAGE", 7)
    monkeypatch.setattr(workers, "worker_count", lambda: 2)
    extracted.clear()
    with Memory(tmp_path / "memory") as memory:
        calls = [{name: step[name] for name in step.keys() - {"observation", "exit_code", "error"}} for step in DEMO]
        (tmp_path / "calls.jsonl").write_text("".join(f"{json.dumps(call)}\n" for call in calls))
        memory.ingest(tmp_path / "calls.jsonl")  # so that a step lies on two pages
        take(memory, DEMO)
        assert extracted == []  # in this process
        assert everything(memory) == clean
