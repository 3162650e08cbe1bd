"""A forget takes out what came from the forgotten steps, keeps the rest, and leaves the text in no file."""

import pytest
from graphs import DEMO, PARTS, action, everything, rebuilt
from readable import readable_bytes

from graphmem.graph import checkpoints, forgetting
from graphmem.graph.derived import Derived
from graphmem.graph.digests import CodeDigest
from graphmem.graph.layers import Layer
from graphmem.journal.forget import forget

PRIVATE = [
    ("echo 'import zebra_tools' > zebra.py", "", 0),
    ("echo 'zebra = 1' >> shared.py", "", 0),
    ("git checkout -b zebra && git commit -am 'Feed the zebra'", "[zebra 1a2b3c4] Feed the zebra", 0),
    ("python zebra.py", "ImportError: no zebra", 1),
]


def holding(folder, word=b"zebra"):
    return [file.name for file in folder.rglob("*") if file.is_file() and word in readable_bytes(file)]


def index_rows(memory):
    with memory._graph() as graph:
        query = "SELECT id, project, moment, arrival FROM steps UNION ALL SELECT *, '' FROM sessions ORDER BY 1"
        return graph.index.db.execute(query).fetchall(), graph.index.size


@pytest.mark.parametrize("project", ["a", "zebra"])
def test_a_session_in_the_middle_leaves_nothing_and_no_other_step_is_extracted_again(
    memory, tmp_path, take, extracted, linked, monkeypatch, project
):
    monkeypatch.setattr(checkpoints, "EVERY", 5)
    own = {"session": "zebra's", "project": project, "cwd": "/srv/zebra"}
    steps = [action(f"a{at}", at, f"echo {at} >> shared.py; cat shared.py") for at in [*range(20), *range(30, 35)]]
    steps += [
        action(f"z{at}", 20 + at, command, observation=output, exit_code=code, **own)
        for at, (command, output, code) in enumerate(PRIVATE)
    ]
    take(memory, [*steps, action("b0", 40, caused_by=["z3"])])
    assert memory.search("zebra") and everything(memory)
    assert {"index.sqlite", "graph.kuzu"} <= set(holding(tmp_path / "memory"))
    extracted.clear(), linked.clear()
    memory.forget(session="zebra's")
    assert holding(tmp_path / "memory") == []
    assert extracted == [] and len(linked) == (5 if project == "a" else 0)
    assert memory.search("shared") and everything(memory) == rebuilt(tmp_path / "memory")
    assert holding(tmp_path / "memory") == []


@pytest.mark.parametrize("place", [3, 30, len(DEMO) - 2])
def test_the_rest_is_as_a_clean_build_would_have_it(memory, tmp_path, take, monkeypatch, place):
    monkeypatch.setattr(checkpoints, "EVERY", 7)
    monkeypatch.setattr(forgetting, "_PAGE", 9)
    take(memory, DEMO)
    memory.cypher(PARTS[0])
    memory.session("late").record("bash", "make", "Error: not derived yet", 1)
    memory.forget(step=DEMO[place]["id"])
    rows, asked = index_rows(memory), memory.trace_cause("why does the reminder test fail?")
    assert everything(memory) == rebuilt(tmp_path / "memory")
    assert (rows, asked) == (index_rows(memory), memory.trace_cause("why does the reminder test fail?"))


def test_untimed_steps_give_back_the_time_that_they_had_borrowed(memory, tmp_path, take):
    untimed = {"id": "a2", "session": "a", "role": "user", "text": "later"}
    take(memory, [action("a1", 1), untimed, action("b1", 2)])
    memory.forget(step="a1")
    rows = index_rows(memory)
    rebuilt(tmp_path / "memory")
    assert rows == index_rows(memory)


def test_a_step_that_lost_a_forgotten_line_is_extracted_again(memory, tmp_path, take, extracted):
    def edit(id, second, old, new):
        return action(id, second) | {"tool": "edit_file", "args": {"path": "a.py", "old": old, "new": new}}

    line = "password_hint = 'the zebra crossing'"
    take(memory, [action("a0", 0), edit("a1", 1, "x = 1", line), edit("a2", 2, line, "x = 2"), action("a3", 3)])
    extracted.clear()
    memory.forget(step="a1")
    assert extracted == ["a2"] and holding(tmp_path / "memory") == []
    assert everything(memory) == rebuilt(tmp_path / "memory")


def test_hooks_finish_in_slices_what_another_machine_forgot(memory, tmp_path, take, monkeypatch):
    monkeypatch.setattr(forgetting, "_PAGE", 2)
    take(memory, [action(f"a{at}", at, "echo zebra" if at in (2, 6) else "ls") for at in range(9)])
    forget(memory._journal, step="a2")
    for calls in range(30):
        if calls == 2:
            forget(memory._journal, step="a6")
        try:
            with Derived(memory._journal).open(deadline=-1e9) as graph:
                assert graph.index.size == 7 and calls > 5
                break
        except TimeoutError:
            continue
    assert holding(tmp_path / "memory") == []
    assert everything(memory) == rebuilt(tmp_path / "memory")


def test_only_a_layer_that_says_how_it_forgets_is_kept(memory, tmp_path, take):
    schema = "CREATE TABLE {} (id TEXT, gist TEXT)"
    careful = ["DELETE FROM careful WHERE id IN (SELECT id FROM forgotten)"]
    take(memory, [action("a1", 1, "echo zebra"), action("a2", 2)])
    with memory._graph() as graph, graph.index.db as db:
        graph.index.ensure_layer(Layer("careful", CodeDigest(()), schema.format("careful"), forget=careful))
        graph.index.ensure_layer(Layer("silent", CodeDigest(()), schema.format("silent")))
        db.execute(schema.format("undeclared"))
        for table in ("careful", "silent", "undeclared"):
            db.execute(f"INSERT INTO {table} SELECT id, gist FROM steps")
        graph.index.set("undeclared", "zebra")
        graph.index.set("careful cursor", 2)
    memory.forget(step="a1")
    assert holding(tmp_path / "memory") == []
    with memory._graph() as graph:
        assert graph.index.db.execute("SELECT id FROM careful").fetchall() == [("a2",)]
        assert graph.index.setting("careful cursor") == "2"
