"""However the steps arrive, and whatever happens to the derived files, the graph is that of a clean build."""

import json
import logging
import random
import shutil
import subprocess
import sys
from itertools import count

import pytest
from stories import Story, broken_service, start_service
from watched import Agent

from graphmem import GraphmemError, Memory, packs
from graphmem.graph import catch_up, checkpoints, database, extraction, pace
from graphmem.graph.index import Index
from graphmem.recall import lexical
from graphmem.trace.symptom import locate
from graphmem.world.linker import Linker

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


def rebuilt(folder):
    shutil.rmtree(folder / "derived")
    with Memory(folder) as memory:
        return everything(memory)


def action(id, second, command="ls", **more):
    """The id's letter names its project and session."""
    where = {"id": id, "project": id[0], "session": id[0], "time": f"2026-01-01T00:{second // 60:02}:{second % 60:02}Z"}
    return where | {"tool": "bash", "args": {"command": command}, "observation": "", "exit_code": 0} | more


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


@pytest.mark.parametrize("table", ["PRODUCED", "SHOWED", "CAUSED"])
def test_a_large_graph_that_got_only_some_edges_of_a_batch_is_cut_back(memory, take, clean, linked, monkeypatch, table):
    def interrupt(self, name, folder):
        if name == table:
            monkeypatch.setattr(database.GraphDatabase, "_copy", copy)
            raise KeyboardInterrupt
        copy(self, name, folder)

    copy, half = database.GraphDatabase._copy, len(DEMO) // 2
    monkeypatch.setattr(database, "_LARGE", 0)
    take(memory, DEMO[:half])
    monkeypatch.setattr(database.GraphDatabase, "_copy", interrupt)
    with pytest.raises(KeyboardInterrupt):
        take(memory, DEMO[half:])
    linked.clear()
    assert everything(memory) == clean
    assert len(linked) == len(DEMO) - half


def test_untimed_steps_move_with_the_time_that_they_borrow(memory, take):
    take(memory, [{"id": "b", "session": "b", "time": "2026-02-01", "role": "user", "text": "second"}])
    take(memory, [{"id": "a1", "session": "a", "role": "user", "text": "first"}])
    take(memory, [{"id": "a2", "session": "a", "time": "2026-01-01", "role": "assistant", "text": "yes"}])
    assert [row["s.id"] for row in memory.cypher("MATCH (s:Step) RETURN s.id ORDER BY s.key")] == ["a1", "a2", "b"]


@pytest.mark.parametrize(("cause", "effect"), ["ab", "ba"])
def test_a_cause_in_another_project_stays_linked_whichever_is_linked_first_or_again(
    memory, tmp_path, take, monkeypatch, cause, effect
):
    monkeypatch.setattr(checkpoints, "EVERY", 1)
    take(memory, [action(f"{effect}1", 20, caused_by=[f"{cause}1"], exit_code=1), action(f"{effect}2", 30)])
    for name, second in [(f"{cause}1", 10), (f"{effect}3", 25), (f"{cause}0", 0), (f"{effect}0", 0)]:
        take(memory, [action(name, second)])
        assert memory.cypher("MATCH (a)-[:CAUSED]->(b) RETURN a.id, b.id") == [
            {"a.id": f"{cause}1", "b.id": f"{effect}1"}
        ]
    assert memory.trace_cause("why?", step=f"{effect}1").causes[0].step.id == f"{cause}1"
    assert everything(memory) == rebuilt(tmp_path / "memory")


def test_sub_agents_that_change_folder_at_once_each_keep_their_own(memory, tmp_path, take):
    def by(agent, id, second, command, cwd):
        return action(id, second, command, parent=agent, cwd=cwd)

    take(memory, [by("x", "a1", 1, "cd web", "/app"), by("y", "a2", 2, "cd api", "/app")])
    take(memory, [by("y", "a3", 3, "ls", "/app/api"), by("x", "a4", 4, "ls", "/app/web")])
    take(memory, [by("x", "a5", 5, "cd /app/docs", "/app/web"), by("x", "a6", 6, "ls", "/app/docs")])
    [row] = memory.cypher("MATCH (:Step {id: 'a5'})-[:PRODUCED]->(state) RETURN state.hunks")
    assert json.loads(row["state.hunks"])[0][1:3] == [["folder = web"], ["folder = docs"]]
    assert everything(memory) == rebuilt(tmp_path / "memory")


def test_a_change_from_outside_is_dated_after_the_step_before_it(memory, tmp_path):
    agent = Agent(memory, tmp_path / "app", {"size": "1\n"})
    agent.run("true")
    before = agent.run("true")
    agent.put("size", "2\n")
    agent.write("notes", "none\n")
    query = "MATCH (state:State {how: 'outside'}), (step:Step {id: $id}) RETURN state.since > step.key AS after"
    assert memory.cypher(query, id=before.id) == [{"after": True}]


def test_text_that_is_shown_again_after_a_catch_up_is_not_stored_again(memory):
    story, counts = Story(memory, "shop"), []
    for _ in range(2):
        start_service(story)
        with memory._graph() as graph:
            counts += graph.index.db.execute("SELECT count(*) FROM file_texts")
    assert counts[0] == counts[1]


def test_the_words_of_a_session_that_moves_are_found_in_its_new_project(memory, take, monkeypatch):
    monkeypatch.setattr(lexical, "_MOST_HITS", 1)
    step = {"tool": "bash", "args": {"command": "make deploy"}}
    take(memory, [step | {"id": "old", "session": "1", "cwd": "/srv/shop/web"}])
    take(memory, [step | {"id": "up", "session": "2", "cwd": "/srv/shop", "args": {"command": "ls"}}])
    take(memory, [step | {"id": "new", "session": "3", "cwd": "/srv/blog"}])
    with memory._graph() as graph:
        assert lexical.word_hits(["deploy"], graph.index, "shop")[0].said == {graph.index.key_of("old")}


def test_the_index_does_no_more_for_a_late_step_or_a_result_when_the_rest_has_grown(memory, take, monkeypatch):
    ticks, opened = [], Index.__init__

    def counting(self, file):
        opened(self, file)
        self.db.set_progress_handler(lambda: ticks.append(1), 10)

    monkeypatch.setattr(Index, "__init__", counting)
    monkeypatch.setattr(lexical, "_MOST_HITS", 5)
    monkeypatch.setattr(checkpoints, "EVERY", 5)
    monkeypatch.setattr(checkpoints, "KEPT", 5)
    story = Story(memory, "shop")
    broken_service(story)

    def work(*steps):
        ticks.clear()
        take(memory, steps)
        with memory._graph() as graph:
            assert locate.find_symptom(graph, "why is the check failing?", "shop", None, None)
        return len(ticks)

    spent = []
    for seconds in (range(100), range(100, 1100)):
        take(memory, [action(f"b{at}", at, f"echo check {at} > f{at}") for at in seconds])
        call = action(f"b{seconds.stop}x", seconds.stop - 1)
        take(memory, [{name: call[name] for name in call.keys() - {"observation", "exit_code"}}])
        spent.append(work(call, action(f"shop{seconds.stop}", 0, project="shop", time="2020-01-01")))
    assert spent[1] < 1.5 * spent[0]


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
        from graphmem.graph.database import GraphDatabase
        GraphDatabase._rows = lambda *_: os._exit(11)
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
