"""A fork stores only its own steps, whichever file comes first."""

from itertools import permutations

import pytest
from formats.builders import assistant, claude, clock, codex, function, lines, output, result, said, text, use, user

from graphmem import Memory

SHARED = [user("raise the limit"), assistant(use("a", command="make")), user([result("a", "built")])]
PARENT = claude(*SHARED, user("parent goes on"), sessionId="parent")


def fork_of(rows, name):
    return [row | {"sessionId": name} for row in rows] + claude(user(f"in {name}"), start=50, sessionId=name)


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory") as memory:
        yield memory


def load(memory, tmp_path, *files):
    for rows in files:
        (tmp_path / "chat.jsonl").write_text(lines(rows))
        assert memory.ingest(tmp_path / "chat.jsonl").skipped == []
    return sorted(step.text or step.observation or "no result" for step in memory.steps())


@pytest.mark.parametrize("files", [*permutations([PARENT, fork_of(PARENT[:3], "one"), fork_of(PARENT[:3], "two")])])
def test_claude_code(memory, tmp_path, files):
    assert load(memory, tmp_path, *files, *files) == ["built", "in one", "in two", "parent goes on", "raise the limit"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_fork_that_opens_at_a_compaction(memory, tmp_path, order):
    parent = PARENT + claude(user("Summary", isCompactSummary=True), user("after"), start=30, sessionId="parent")
    steps = load(memory, tmp_path, *[parent, fork_of(parent[4:], "one")][::order])
    assert steps == ["Summary", "after", "built", "in one", "parent goes on", "raise the limit"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_agent_sdk_gives_its_copies_new_ids_and_the_last_a_new_time(memory, tmp_path, order):
    parent = claude(*SHARED, assistant(text("Done.")), sessionId="parent")
    copies = [row | {"uuid": f"new-{row['uuid']}"} for row in parent]
    copies[-1]["timestamp"] = clock(40)
    steps = load(memory, tmp_path, *[parent, fork_of(copies, "one")][::order])
    assert steps == ["Done.", "built", "in one", "raise the limit"]


def test_a_result_that_only_the_fork_has_completes_the_parents_call(memory, tmp_path):
    assert load(memory, tmp_path, PARENT[:2], fork_of(PARENT[:3], "one")) == ["built", "in one", "raise the limit"]


def test_a_fork_does_not_bring_back_what_was_forgotten(memory, tmp_path):
    load(memory, tmp_path, PARENT, fork := fork_of(PARENT[:3], "one"))
    memory.forget(session="parent")
    assert load(memory, tmp_path, fork) == ["in one"]


def test_the_same_words_at_another_moment_are_no_copy(memory, tmp_path):
    other = claude(user("raise the limit"), start=1, sessionId="other")
    assert load(memory, tmp_path, PARENT, other).count("raise the limit") == 2


@pytest.mark.parametrize("order", [1, -1])
def test_codex_gives_its_copies_new_times(memory, tmp_path, order):
    shared = [said("user", "build"), function("a", "shell", command="make"), output("a", "built")]
    parent = codex(*shared, said("user", "left"), said("user", "yes"))
    header, *own = codex(said("user", "right"), said("user", "yes"), start=90, id="f", forked_from_id="t")
    fork = [header, *(row | {"timestamp": clock(90)} for row in parent[:4]), *own]
    assert load(memory, tmp_path, *[parent, fork][::order], parent, fork) == [
        "build",
        "built",
        "left",
        "right",
        "yes",
        "yes",
    ]
