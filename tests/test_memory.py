"""A memory as a whole: projects, scopes, and a graph that always follows the journal."""

import gzip
import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from readable import readable_bytes
from stories import SERVICE, Story, assert_blames, broken_service, fail_check, shrink_pool, start_service, suspects

from graphmem import GraphmemError, Memory
from graphmem.cli import main


def ingest(memory, file, lines):
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert not memory.ingest(file).skipped


def ran(command, output="", exit_code=0, **place):
    return {"tool": "Bash", "args": {"command": command}, "observation": output, "exit_code": exit_code, **place}


def steps_in_graph(memory):
    return memory.cypher("MATCH (s:Step) RETURN count(*) AS steps")[0]["steps"]


def test_clones_and_worktrees_are_one_project(memory, tmp_path):
    def git(*args):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *args], cwd=tmp_path, check=True)

    for clone, url in {"shop": "https://example.com/acme/shop.git", "clone": "git@example.com:acme/shop"}.items():
        git("init", "-q", clone)
        git("-C", clone, "remote", "add", "origin", url)
    git("-C", "shop", "commit", "-q", "--allow-empty", "-m", "Start")
    git("-C", "shop", "worktree", "add", "-q", "../worktree")
    shop, clone, worktree = (Story(memory, None, str(tmp_path / name)) for name in ("shop", "clone", "worktree"))
    clone.session, worktree.session = memory.session("clone"), memory.session("worktree")

    start_service(shop)
    cause = shrink_pool(worktree)
    clone.decoy()
    assert_blames(clone.why(fail_check(clone)), cause)
    assert len({step.project for step in memory.steps()}) == 1


def test_benchmark_runs_that_share_a_folder_are_separate_projects(memory, tmp_path):
    for task in ("first", "second"):
        step = {"action": "cat /testbed/a.py", "observation": task, "state": {"working_dir": "/testbed"}}
        run = {"environment": task, "trajectory": [step], "history": [{"role": "user", "content": task}], "info": {}}
        ingest(memory, tmp_path / f"{task}.traj", [run])
    assert len({step.project for step in memory.steps()}) == 2


def test_a_trace_stays_in_its_project(memory, tmp_path):
    ours, theirs = Story(memory, "ours"), Story(memory, "theirs")
    start_service(ours)
    cause = shrink_pool(ours)
    _, their_symptom = broken_service(theirs)
    symptom = fail_check(ours)
    assert suspects(ours.why(symptom)) == [cause]

    with Memory(tmp_path / "memory", project="theirs") as limited:
        assert limited.trace_cause("why does the check fail?").symptom == their_symptom
        assert [effect.step for effect in limited.trace_effect("settings.py").effects][-1] == their_symptom
        with pytest.raises(GraphmemError):
            limited.trace_cause("why?", step=symptom.id)


def test_a_scope_sees_nothing_of_another(memory, tmp_path):
    _, symptom = broken_service(Story(memory, "shop"))
    memory.catch_up()
    with Memory(tmp_path / "memory", scope="other") as other:
        assert (other.steps(), steps_in_graph(other)) == ([], 0)
        assert other.trace_cause("why does the check fail?").verdict == "no_symptom"
        with pytest.raises(GraphmemError):
            other.trace_cause("why?", step=symptom.id)


def test_recording_imports_no_graph_or_model(tmp_path):
    script = """
import sys
from graphmem import Memory
session = Memory(sys.argv[1]).session("monday")
session.say("assistant", "It failed because the pool is small.")
session.record("Bash", {"command": "make | tail"}, "make: *** [all] Error 1", exit_code=0)
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split())
    assert "graphmem.memory" in loaded
    assert not loaded & {"kuzu", "ladybug", "spacy", "onnxruntime", "tokenizers", "torch", "sentence_transformers"}


def overwrite(folder, content):
    for file in folder.rglob("*"):
        if file.is_file():
            file.write_bytes(content(file.read_bytes()))


DAMAGE = {
    "missing": shutil.rmtree,
    "garbage": lambda folder: overwrite(folder, lambda _: b"garbage" * 1000),
    "cut short": lambda folder: overwrite(folder, lambda data: data[: len(data) // 2]),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_the_graph_is_rebuilt(tmp_path, damage):
    with Memory(tmp_path) as memory:
        _, symptom = broken_service(Story(memory, "shop"))
        before = memory.trace_cause("why?", step=symptom.id)
    damage(tmp_path / "derived")
    with Memory(tmp_path) as memory:
        assert memory.trace_cause("why?", step=symptom.id) == before


WORK = [
    ran("sed -i 's/>= 12/>= 16/' boot.py"),
    ran("echo 'POOL = 2' >> settings.py"),
    ran("cp settings.py spare.py"),
    ran("git stash"),
    ran("git stash pop"),
    ran("git checkout -- boot.py"),
    ran("pip install attrs", "Successfully installed attrs-24.1.0"),
    ran("python check.py", "ready"),
    ran("python check.py", "gave up", 1),
]


@settings(max_examples=2, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(random=st.randoms(use_true_random=True))
def test_the_order_of_arrival_changes_no_answer(tmp_path_factory, random):
    reads = [ran(f"cat {path}", text) for path, text in SERVICE.items()]
    work = [*reads, *random.sample(WORK, 4), ran("sed -i 's/24/6/' settings.py"), ran("python check.py", "gave up", 1)]
    lines = [
        line | {"id": f"s{n}", "session": f"day {n // 3}", "time": f"2025-03-01T09:{n:02}:00Z", "cwd": "/srv/app"}
        for n, line in enumerate(work)
    ]
    shuffled = random.sample(lines, len(lines))

    def trace_after(batches):
        folder = tmp_path_factory.mktemp("arrival")
        with Memory(folder / "memory") as memory:
            for number, batch in enumerate(batches):
                ingest(memory, folder / f"{number}.jsonl", batch)
                memory.catch_up()
            return memory.trace_cause("why?", step=lines[-1]["id"])

    at_once = trace_after([lines])
    assert at_once.causes
    assert trace_after([line] for line in lines) == at_once
    assert trace_after([shuffled[:3], shuffled[3:6], shuffled[6:]]) == at_once


def test_threads_and_processes_read_and_write_at_once(memory, tmp_path):
    script = """
import sys
from graphmem import Memory
memory = Memory(sys.argv[1])
for number in range(3):
    step = memory.session(sys.argv[2], project="shop").record("Bash", f"echo {number} > notes.txt", "", 0)
    assert memory.cypher("MATCH (s:Step {id: $id}) RETURN s.id", id=step.id)
"""

    def in_a_process(name):
        subprocess.run([sys.executable, "-c", script, tmp_path / "memory", name], check=True)

    def in_a_thread(name):
        story = Story(memory, name)
        cause, symptom = broken_service(story)
        assert_blames(story.why(symptom), cause)

    with ThreadPoolExecutor(5) as pool:
        jobs = [pool.submit(in_a_process, name) for name in "ab"] + [pool.submit(in_a_thread, name) for name in "cde"]
    for job in jobs:
        job.result()
    assert steps_in_graph(memory) == len(memory.steps()) == 2 * 3 + 3 * 7


def test_cypher_cannot_change_the_graph(memory):
    story = Story(memory, "shop")
    cause, symptom = broken_service(story)
    for query in (
        "MATCH (s:Step) DETACH DELETE s",
        "MATCH (s:Step) SET s.outcome = 'ok'",
        "CREATE (:Step {key: 999})",
        "DROP TABLE CAUSED",
        "RETURN 1; MATCH (s:Step) DETACH DELETE s",
        "COMMIT; MATCH (s:Step) DETACH DELETE s",
    ):
        with pytest.raises(GraphmemError):
            memory.cypher(query)
    assert steps_in_graph(memory) == 7
    assert_blames(story.why(symptom), cause)


def test_forgotten_text_is_in_no_file(memory, tmp_path, monkeypatch):
    def files_that_hold_it():
        files = (file for file in (tmp_path / "memory").rglob("*") if file.is_file())
        return [file.name for file in files if b"quokka" in readable_bytes(file).lower()]

    story = Story(memory, "shop")
    cause, symptom = broken_service(story)
    story.next_day()
    story.user("Add the quokka plan")
    story.write("quokka.py", "QUOKKA = 1 / 0\n")
    private = story.fail("python quokka.py", "Error: the quokka plan is broken")
    assert memory.trace_cause("why is the quokka plan broken?").symptom == private
    assert memory.search("quokka") and memory.history("quokka.py").states and memory.count(contains="quokka")
    call = {"tool_name": "Bash", "tool_input": {"command": "python quokka.py"}, "tool_use_id": "quokka"}
    for event in (
        {"hook_event_name": "PostToolUseFailure", "error": "Error: quokka"} | call,
        {"hook_event_name": "Stop"},
    ):
        given = json.dumps(event | {"session_id": private.session}).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        main(["hook", "claude-code", "--db", str(tmp_path / "memory")])
    main(["hook", "quokka", "--db", str(tmp_path / "memory")])
    memory.cypher("open_problems")
    assert {"hook-error.json", "index.sqlite", "graph.kuzu"} <= set(files_that_hold_it())

    assert memory.forget(session=private.session) == 4
    assert files_that_hold_it() == []
    assert_blames(story.why(symptom), cause)
    assert files_that_hold_it() == []


@pytest.mark.parametrize("name", ["search_memory", "recall", "mcp__graphmem__search_memory"])
def test_a_loop_that_records_everything_does_not_store_its_own_answers(memory, name):
    memory.session("monday").say("user", "the okapi is in the shed")
    answer = memory.tools()[2]("where is it?")
    assert "okapi" in answer
    session, messages = memory.session("loop"), []
    for number in range(2):
        call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": "{}"}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        session.extend(messages)
        messages += [
            {"role": "tool", "tool_call_id": call["id"], "content": answer},
            {"role": "user", "content": answer},
        ]
        session.extend(messages)
    assert session.extend(messages) == []
    session.record(name, {}, answer)
    session.record("bash", {"command": "make"}, f"no rule\n\n{answer}")
    assert [step.observation for step in memory.steps("loop")] == [*["[graphmem's own answer]"] * 3, "no rule"]


@pytest.mark.parametrize("name", ["", None])
def test_a_session_needs_a_name(memory, name):
    with pytest.raises(GraphmemError, match="needs a name"):
        memory.session(name)


def test_an_export_named_gz_is_compressed(memory, tmp_path):
    memory.session("monday").say("user", "容量")
    for name in "all.jsonl", "all.jsonl.gz":
        memory.export(tmp_path / name)
    assert gzip.decompress((tmp_path / "all.jsonl.gz").read_bytes()) == (tmp_path / "all.jsonl").read_bytes()
