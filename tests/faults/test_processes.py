"""Processes that run together, fork, and are killed."""

import subprocess
import sys

import pytest
from readable import readable_bytes

from graphmem import Memory

CROWD = """
import multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
from graphmem import Memory
import graphmem.graph.derived, graphmem.recall.select

def work(memory, name):
    for n in range(8):
        step = memory.session(name).record("bash", {"command": f"echo {n} > {name}.txt"}, "", id=f"{name}:{n}")
        memory.session("shared").extend([{"role": "user", "content": str(turn)} for turn in range(n + 1)])
        assert memory.step(step.id) == step
        if n == int(name[0]) and name.endswith("a"):
            assert memory.count(name) == n + 1

def process(number):
    with Memory(sys.argv[1]) as memory, ThreadPoolExecutor() as pool:
        list(pool.map(work, [memory] * 3, [f"{number}{thread}" for thread in "abc"]))

crowd = [multiprocessing.get_context("fork").Process(target=process, args=[number]) for number in range(8)]
[one.start() for one in crowd], [one.join() for one in crowd]
sys.exit(any(one.exitcode for one in crowd))
"""
FORK = """
import os, sys, threading
from graphmem import Memory

memory, (closed, closing), stop = Memory(sys.argv[1]), os.pipe(), threading.Event()
session = memory.session("s")
session.say("user", "before")
assert memory.count() == 1

def keep_busy():
    while not stop.is_set():
        memory.steps()

(busy := threading.Thread(target=keep_busy)).start()
if not (child := os.fork()):
    session.say("user", "child")
    os.read(closed, 1)
    session.say("user", "child, alone")
    assert memory.count() == 4
    os._exit(0)
stop.set(), busy.join()
session.say("user", "parent")
memory.close()
os.write(closing, b".")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
KILLED_IN_FORGET = """
import os, signal, sys
from graphmem import Memory
from graphmem.graph.derived import Derived
from graphmem.journal import Journal

memory = Memory(sys.argv[1])
stage = {"scrub": (Journal, "scrub"), "remove": (Derived, "_follow_erasure")}[sys.argv[2]]
setattr(*stage, lambda _: os.kill(os.getpid(), 9))
memory.forget(session="s")
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode in (0, -9), done.stdout + done.stderr
    return done


def test_eight_processes_of_three_threads_write_and_read_at_once(place):
    python("-c", CROWD, place)
    with Memory(place) as memory:
        expected = {f"{process}{thread}": 8 for process in range(8) for thread in "abc"} | {"shared": 8}
        assert memory.count(by="session") == expected
        assert memory._journal.count_since(None) == 200
        assert memory.cypher("MATCH (s:Step) RETURN count(s) AS n") == [{"n": 200}]


def test_a_memory_opened_before_a_fork_serves_both_sides(place):
    python("-c", FORK, place)
    with Memory(place) as memory:
        assert sorted(step.text for step in memory.steps()) == ["before", "child", "child, alone", "parent"]


@pytest.mark.parametrize("before", ["scrub", "remove"])
def test_an_interrupted_forget_is_finished_by_whoever_comes_next(tmp_path, before):
    def holding():
        return [file.name for file in tmp_path.rglob("*") if file.is_file() and b"zebra" in readable_bytes(file)]

    with Memory(tmp_path) as memory:
        memory.session("s").record("bash", "echo zebra", "zebra " * 9000)
        memory.catch_up()
    assert python("-c", KILLED_IN_FORGET, tmp_path, before).returncode == -9
    assert ("journal.sqlite" in holding()) == (before == "scrub") and "index.sqlite" in holding()
    with Memory(tmp_path) as memory:
        assert not any(name.startswith("journal") for name in holding())
        assert memory.count() == 0
    assert holding() == []


def test_text_that_the_process_has_freed_does_not_reach_the_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "zebra " * 9000)
    with Memory(tmp_path) as memory:
        memory.session("s").record("bash", "echo zebra", "zebra " * 9000)
        memory.session("other").record("bash", "echo okapi > pen")
        memory.cypher("open_problems")
        held = [b"zebra " * times for times in range(100, 3000, 7)]
        held.clear()
        memory.forget(session="s")
        assert memory.cypher("MATCH (s:Step) RETURN count(s) AS n") == [{"n": 1}]
    [graph] = tmp_path.rglob("graph.kuzu")
    assert b"okapi" in graph.read_bytes() and b"zebra" not in graph.read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the limit is not enforced")
def test_the_graph_is_written_and_read_within_four_gigabytes_of_address_space(tmp_path):
    script = """if True:
        import resource, sys
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        from graphmem import Memory
        memory = Memory(sys.argv[1])
        for count in (1, 2):
            memory.session("s").record("bash", "make", "Error: no rule", 2)
            assert memory.trace_cause("why does make fail?").symptom
            assert memory.cypher("MATCH (s:Step) RETURN count(s) AS n") == [{"n": count}]
    """
    assert python("-c", script, tmp_path).returncode == 0
