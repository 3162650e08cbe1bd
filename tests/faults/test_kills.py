"""A process that dies while it derives or forgets."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from readable import readable_bytes
from stories import Story, assert_blames, broken_service

from graphmem.journal.calls import unsay
from graphmem.journal.forget import forget

KILLS = Path(__file__).parents[2] / "benchmarks" / "kills.py"
KILLED_WHILE_COPYING = """
import os, sys
from graphmem import Memory
from graphmem.graph import copying

real = getattr(copying, sys.argv[2])
setattr(copying, sys.argv[2], lambda *given: (real(*given), os.kill(os.getpid(), 9)))
Memory(sys.argv[1]).cypher("open_problems")
"""


def test_kills_at_random_moments_lose_nothing():
    done = subprocess.run([sys.executable, KILLS, "--kills", "4"], capture_output=True, text=True)
    assert done.stdout == "4 kills (record 1, import 1, catch up 1, forget 1): 0 faults\n", done.stderr


@pytest.mark.parametrize("after", ["_run_writer", "copy_rows"])
def test_a_kill_after_the_graph_is_written_and_before_the_index_knows(memory, tmp_path, after):
    story = Story(memory, "shop")
    story.run("ls")
    memory.cypher("open_problems")
    cause, symptom = broken_service(story)
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_COPYING, tmp_path / "memory", after]).returncode == -9
    assert memory.cypher("MATCH (s:Step) RETURN count(s) AS n") == [{"n": memory.count()}]
    assert_blames(story.why(symptom), cause)
    assert len(list(tmp_path.rglob("graph.kuzu"))) == 1


def test_a_writer_that_outlives_its_parent_does_not_stop_the_next(memory, monkeypatch):
    def rmdir_after_a_late_file(path, **where):
        monkeypatch.setattr(os, "rmdir", rmdir)
        (abandoned / "graph.kuzu.wal").touch()
        rmdir(path, **where)

    rmdir = os.rmdir
    Story(memory, "shop").run("ls")
    memory.catch_up()
    (abandoned := memory._journal.derived_folder / "copying-killed").mkdir()
    monkeypatch.setattr(os, "rmdir", rmdir_after_a_late_file)
    assert memory.cypher("MATCH (s:Step) RETURN count(s) AS n") == [{"n": 1}] and not abandoned.exists()


# Below, only the journal is erased from, as when the process died just then or ran on another machine.


def test_the_next_reader_erases_a_fact_from_a_memory_that_has_no_steps(memory, tmp_path):
    fact = memory.remember("We feed the zebra on Mondays")
    assert memory.facts() != []
    unsay(memory._journal, {fact.id: [fact.text]})
    memory.catch_up()
    assert not any(b"zebra" in readable_bytes(file) for file in tmp_path.rglob("*") if file.is_file())


def test_the_next_reader_erases_a_session_s_snapshots(memory, tmp_path):
    (watched := tmp_path / "watched").mkdir()
    session = memory.session("s", watch=watched)
    (watched / "notes.txt").write_text("zebra")
    session.record("bash", "echo zebra > notes.txt")
    memory.catch_up()
    assert list((tmp_path / "memory" / "snapshots").rglob("objects"))
    forget(memory._journal, session="s")
    memory.catch_up()
    assert not list((tmp_path / "memory" / "snapshots").rglob("objects"))
