"""What keeps a memory small on disk must lose nothing."""

import random
from string import ascii_lowercase

import pytest
from graphs import everything, rebuilt
from stories import Story

from graphmem import GraphmemError, Memory
from graphmem.graph import checkpoints

CHANCE = random.Random(0)
LINES = [f"{''.join(CHANCE.choices(ascii_lowercase, k=30))} = {number}" for number in range(300)]
TEXT = "".join(f"{line}\n" for line in LINES)


def total(memory, query):
    with memory._graph() as graph:
        return graph.index.db.execute(query).fetchone()[0]


def test_each_version_of_a_file_costs_little_more_than_its_edit_and_is_read_back(memory):
    story = Story(memory, "shop")
    story.show({"app.ini": TEXT})
    first = total(memory, "SELECT sum(length(text)) FROM file_texts")
    edits = [story.edit("app.ini", LINES[number], f"size_{number} = 1") for number in range(100, 120)]
    assert total(memory, "SELECT sum(length(text)) FROM file_texts") < 2 * first
    for done in (1, 7, 20):
        lines = [*LINES[:100], *(f"size_{number} = 1" for number in range(100, 100 + done)), *LINES[100 + done :]]
        assert memory.state("app.ini", at=edits[done - 1].id).text.split("\n")[:300] == lines


def test_a_file_that_is_written_anew_is_read_back_as_each_text(memory):
    story = Story(memory, "shop")
    writes = {text: story.write("app.ini", text) for text in (TEXT, TEXT.upper(), TEXT.upper() + "end = 1\n")}
    assert [memory.state("app.ini", at=step.id).text.strip() for step in writes.values()] == [t.strip() for t in writes]


@pytest.fixture
def aged(memory, monkeypatch):
    """A story whose first step, a long read, is older than every checkpoint."""
    monkeypatch.setattr(checkpoints, "EVERY", 2)
    monkeypatch.setattr(checkpoints, "KEPT", 2)
    story = Story(memory, "shop")
    story.run("cat app.ini", TEXT, id="read")
    assert total(memory, "SELECT count(*) FROM whole_entries") == 1
    for number in range(10):
        story.edit("app.ini", LINES[number], f"size_{number} = 1")
        memory.sessions()
    assert total(memory, "SELECT count(*) FROM whole_entries") == 0
    return story


def test_an_old_read_is_extracted_again_when_it_must_be_linked_again(memory, aged, extracted):
    aged.run("ls", time="2020-01-01")
    linked_again = everything(memory)
    assert "read" in extracted
    assert memory.state("app.ini").text.split("\n")[10:300] == LINES[10:]
    assert linked_again == rebuilt(memory._journal.folder)


def test_a_late_note_on_an_old_read_has_nothing_linked_again(memory, aged, linked):
    memory._journal.append([{"id": "read", "branch": "main"}])
    memory.sessions()
    assert linked == []


def test_a_long_step_is_stored_compressed_and_found_as_a_short_one_is(tmp_path):
    log = "a line of a long log é\n" * 2000 + "the needle"
    with Memory(tmp_path) as memory:
        step, journal = memory.session("s").record("bash", "cat log", log, exit_code=3), memory._journal
        [(size,)] = journal._db.run("SELECT length(body) FROM records")
        assert size < len(log) / 20 and memory.step(step.id).observation == log
        assert journal.field("s", "exit_code") == {step.id: 3} and journal.last_written("s")["id"] == step.id
        assert [len(journal.latest_steps(5, [text])) for text in ("needle", "thread")] == [1, 0]


def test_damage_to_a_stored_text_is_noticed_and_mended(memory):
    Story(memory, "shop").show({"app.ini": TEXT})
    with memory._graph() as graph, graph.index.db as db:
        [(stored,)] = db.execute("SELECT max(text) FROM file_texts WHERE length(text) > 1000")
        damaged = bytearray(stored)
        damaged[len(stored) // 2] ^= 1
        db.execute("UPDATE file_texts SET text = ? WHERE text = ?", (damaged, stored))
    with pytest.raises(GraphmemError, match="was damaged"):
        memory.state("app.ini")
    assert memory.state("app.ini").text.split("\n")[:300] == LINES
