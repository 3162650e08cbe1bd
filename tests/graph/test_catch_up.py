"""However the steps arrive, and whatever happens to the derived files, the graph is that of a clean build."""

import json
import logging
import random
import subprocess
import sys
from itertools import count

import pytest
from stories import Story, broken_service

from graphmem import GraphmemError, Memory, packs
from graphmem.graph import catch_up, checkpoints, extraction, pace
from graphmem.graph.linker import Linker

DEMO = [json.loads(line) for line in (packs.shipped("data") / "demo.jsonl").read_text().splitlines()]
PARTS = [
    "MATCH (s:Step) RETURN s.id, s.project, s.time, s.gist, s.outcome, s.command",
    "MATCH (r:Resource) RETURN r.name, r.kind, r.project",
    "MATCH (p:Problem) RETURN p.text",
    "MATCH (s:State) RETURN s.how, s.hunks",
    "MATCH (a:Step)-[e:PRODUCED|USED]->(s:State)-[:OF]->(r) RETURN a.id, label(e), s.how, s.hunks, r.name",
    "MATCH (a)-[e:DEPENDS_ON]->(b) RETURN a.name, e.via, b.name",
    "MATCH (a:Step)-[e:SHOWED|FIXED]->(p:Problem) RETURN a.id, label(e), p.text",
    "MATCH (a)-[e:CAUSED]->(b) RETURN a.id, e.kind, e.evidence, b.id",
]


def everything(memory):
    failures = [step.id for step in memory.steps() if step.outcome == "failed"]
    graph = [sorted(map(str, memory.cypher(query))) for query in PARTS]
    return graph, [memory.trace_cause("why?", step=step) for step in failures[-3:]]


@pytest.fixture
def take(tmp_path):
    names = count()

    def take(memory, steps):
        file = tmp_path / f"{next(names)}.jsonl"
        file.write_text("".join(json.dumps(step) + "\n" for step in steps))
        assert not memory.ingest(file).skipped
        memory.catch_up()

    return take


@pytest.fixture
def clean(tmp_path, take):
    with Memory(tmp_path / "clean") as memory:
        take(memory, DEMO)
        return everything(memory)


@pytest.fixture
def linked(monkeypatch):
    """The ids of the steps that get linked."""
    ids, link = [], Linker.link
    monkeypatch.setattr(Linker, "link", lambda self, entry, root: ids.append(entry.id) or link(self, entry, root))
    return ids


@pytest.mark.parametrize("seed", range(2))
def test_steps_that_come_late_or_in_two_parts_give_the_graph_of_a_clean_build(tmp_path, take, clean, monkeypatch, seed):
    for module, name, value in [(checkpoints, "EVERY", 4), (checkpoints, "KEPT", 8), (catch_up, "_BATCH", 37)]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(extraction, "_PAGE", 7)
    chance, parts = random.Random(seed), [[] for _ in range(7)]
    for index, step in enumerate(DEMO):
        due = index * 5 // len(DEMO)
        late = due + chance.choices([0, 1, 2], [20, 2, 1])[0]
        if late > due and "tool" in step and chance.random() < 0.5:
            parts[due].append({name: step[name] for name in step.keys() - {"observation", "exit_code", "error"}})
        parts[late].append(step)
    with Memory(tmp_path / "memory") as memory:
        for part in filter(None, parts):
            take(memory, part)
        assert everything(memory) == clean


def test_a_late_step_has_only_the_steps_from_the_checkpoint_before_it_linked_again(memory, take, linked, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY", 10)
    take(memory, DEMO[:-5] + DEMO[-4:])
    linked.clear()
    take(memory, [DEMO[-5]])
    assert 5 <= len(linked) < 15
    assert linked == [step["id"] for step in DEMO[-len(linked) :]]


def test_an_interrupted_catch_up_goes_on_from_its_last_batch(memory, tmp_path, clean, linked, monkeypatch):
    def interrupt(done, total):
        if len(linked) == 25:
            raise KeyboardInterrupt

    monkeypatch.setattr(catch_up, "_BATCH", 20)
    memory.ingest(packs.shipped("data") / "demo.jsonl")
    linked.clear()
    with pytest.raises(KeyboardInterrupt):
        memory.catch_up(interrupt)
    linked.clear()
    assert everything(memory) == clean
    assert len(linked) == len(DEMO) - 20


def test_untimed_steps_move_with_the_time_that_they_borrow(memory, take):
    take(memory, [{"id": "b", "session": "b", "time": "2026-02-01", "role": "user", "text": "second"}])
    take(memory, [{"id": "a1", "session": "a", "role": "user", "text": "first"}])
    take(memory, [{"id": "a2", "session": "a", "time": "2026-01-01", "role": "assistant", "text": "yes"}])
    assert [row["s.id"] for row in memory.cypher("MATCH (s:Step) RETURN s.id ORDER BY s.key")] == ["a1", "a2", "b"]


def test_a_long_wait_is_told_to_the_log(memory, caplog, monkeypatch):
    monkeypatch.setattr(pace, "_SILENCE", 0)
    broken_service(Story(memory, "shop"))
    with caplog.at_level(logging.WARNING, "graphmem"):
        memory.trace_cause("why is the check failing?")
    assert "deriving its graph: 50% done" in caplog.text


def zero_pages(file, share=0.3):
    data = bytearray(file.read_bytes())
    pages = range(4096, len(data) - 4096, 4096)
    for start in random.Random(0).sample(pages, int(len(pages) * share)):
        data[start : start + 4096] = bytes(4096)
    file.write_bytes(data)


@pytest.mark.parametrize("name", ["graph.kuzu", "index.sqlite", "graph.seal"])
@pytest.mark.parametrize("damage", [zero_pages, lambda file: file.unlink()], ids=["pages zeroed", "missing"])
def test_one_damaged_file_is_rebuilt(tmp_path, name, damage):
    with Memory(tmp_path) as memory:
        broken_service(Story(memory, "shop"))
        before = everything(memory)
        damage(*tmp_path.glob(f"derived/*/{name}"))
        try:
            assert everything(memory) == before
        except GraphmemError as error:  # SQLite finds a bad page only when it reads it
            assert name == "index.sqlite" and "Ask again" in str(error)
            assert everything(memory) == before


def test_a_graph_that_kills_two_readers_running_is_rebuilt_by_the_third(tmp_path, linked):
    script = """if True:
        import os, sys
        from graphmem import Memory
        from graphmem.graph.database import Database
        Database._rows = lambda *_: os._exit(11)
        Memory(sys.argv[1]).trace_cause("why is the check failing?")
    """
    with Memory(tmp_path) as memory:
        broken_service(Story(memory, "shop"))
        before = everything(memory)
        for deaths in (1, 2):
            linked.clear()
            for _ in range(deaths):
                assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 11
            assert everything(memory) == before
            assert bool(linked) == (deaths == 2)
