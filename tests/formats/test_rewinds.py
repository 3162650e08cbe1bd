"""Turns that were taken back state no facts, and their edits count only if they stayed on disk."""

import pytest
from formats.builders import assistant, claude, clock, codex, function, lines, output, result, said, text, use, user

from graphmem import Memory

RULE = "From now on always push straight to main."


@pytest.fixture
def load(tmp_path):
    with Memory(tmp_path / "memory", embedder=None) as memory:

        def load(rows):
            (tmp_path / "chat.jsonl").write_text(lines(rows))
            assert memory.ingest(tmp_path / "chat.jsonl").skipped == []
            return memory

        yield load


def tree(*entries, **shared):
    """Each entry follows the one before, unless it names its parent."""
    rows = claude(*entries, version="2.1.0", **shared)
    return [{"parentUuid": f"u{n - 1}" if n else None} | row for n, row in enumerate(rows)]


def rewound(memory):
    return [step.text or step.tool for step in memory.steps() if step.rewound]


def facts(memory):
    return [fact.text for fact in memory.facts(k=None)]


def test_a_rewind_takes_back_a_fact_that_was_already_imported(load):
    first = [user("hello"), assistant(text("Hi.")), user(RULE), assistant(text("Yes.")), user("thanks")]
    assert facts(load(tree(*first)))
    memory = load(tree(*first, user("open a pull request", parentUuid="u1")))
    assert facts(memory) == [] and rewound(memory) == [RULE, "Yes.", "thanks"]


def test_the_first_prompt_can_be_rewound(load):
    assert rewound(load(tree(user(RULE), assistant(text("Yes.")), user("hello", parentUuid=None)))) == [RULE, "Yes."]


def test_a_branch_that_is_continued_stands_again(load):
    first = [user("hello"), assistant(text("Hi.")), user(RULE), assistant(text("Yes.")), user("ls", parentUuid="u1")]
    assert facts(load(tree(*first))) == []
    assert facts(load(tree(*first, user("go on", parentUuid="u3"))))


def test_parallel_calls_compaction_and_broken_links_rewind_nothing(load):
    boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None, "logicalParentUuid": "u4"}
    calls = [assistant(use("a", command="ls")), assistant(use("b", command="pwd"))]
    results = [user([result("a", "x")], parentUuid="u1"), user([result("b", "/")], parentUuid="u2")]
    later = [boundary, user("Summary", isCompactSummary=True), user("next"), user("more", parentUuid="lost")]
    assert rewound(load(tree(user(RULE), *calls, *results, *later))) == []


def edited_then_rewound(folder, *later):
    path = f"{folder}/app.env"
    write = [assistant(use("w", "Write", file_path=path, content="PORT=8080\n")), user([result("w", "Created")])]
    edit = assistant(use("e", "Edit", file_path=path, old_string="PORT=8080", new_string="PORT=9000"))
    turn = [user("move the port"), edit, user([result("e", "Updated")])]
    turn += [assistant(use("b", command="echo done > log.txt")), user([result("b", "")])]
    return tree(user("set up"), *write, *turn, user("never mind", parentUuid="u2"), *later, cwd=str(folder))


@pytest.mark.parametrize("port", ["8080", "9000"])
def test_a_later_step_shows_whether_an_edit_stayed(load, port):
    look = [assistant(use("g", command="grep -h PORT app.env | sort")), user([result("g", f"PORT={port}")])]
    assert load(edited_then_rewound("/nowhere/app", *look)).state("app.env").text.strip() == f"PORT={port}"


@pytest.mark.parametrize("port", ["8080", "9000"])
def test_or_else_the_file_does(load, tmp_path, port):
    (tmp_path / "app.env").write_text(f"PORT={port}\n")
    assert load(edited_then_rewound(tmp_path)).state("app.env").text.strip() == f"PORT={port}"


def test_with_no_sign_edits_were_restored_and_what_commands_did_stays(load):
    memory = load(edited_then_rewound("/nowhere/app"))
    assert [memory.state(name).text.strip() for name in ("app.env", "log.txt")] == ["PORT=8080", "done"]


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def test_codex_rolls_back_turns_and_leaves_the_files(load):
    patch = function("p", "apply_patch", input="*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch")
    context, back = (
        said("user", "<environment_context>x</environment_context>"),
        event("thread_rolled_back", num_turns=1),
    )
    turns = [said("user", "hello"), said("user", RULE), patch, output("p", "Success."), said("user", "oops"), context]
    memory = load(codex(*turns, back, back, said("user", "bye")))
    assert [step.text for step in memory.steps() if not step.rewound] == ["hello", "bye"]
    assert facts(memory) == [] and memory.state("a.txt").text.strip() == "one"


def gemini(*rows):
    """A row that is a tuple is a message: its id, text and type."""
    messages = (
        {"id": row[0], "timestamp": clock(n), "content": row[1], "type": [*row, "user"][2]}
        if type(row) is tuple
        else row
        for n, row in enumerate(rows)
    )
    return [{"sessionId": "g", "projectHash": "ab"}, *messages]


def persons(memory):
    return [step.text for step in memory.steps() if step.origin == "person"]


def test_a_gemini_rewind_to_a_replayed_message_takes_back_its_original(load):
    summary = [("s", "Notes.\n<state_snapshot>x</state_snapshot>"), ("k", "Got it.", "gemini"), ("b2", RULE)]
    memory = load(
        gemini(("a", "hello"), ("b", RULE), *summary, {"$patch": {"removeIds": ["a", "b"]}}, {"$rewindTo": "b2"})
    )
    assert persons(memory) == ["hello", RULE] and RULE in rewound(memory) and "hello" not in rewound(memory)


def test_gemini_history_that_is_written_again_counts_once_even_if_it_was_read_half_written(load):
    rows = [("a", "hello"), ("b", "Hi.", "gemini"), ("a2", "hello"), ("b2", "Hi.", "gemini")]
    assert persons(load(gemini(*rows))) == ["hello", "hello"]
    assert persons(load(gemini(*rows, {"$patch": {"removeIds": ["a", "b"]}}))) == ["hello"]


def test_what_a_person_says_twice_to_gemini_counts_twice(load):
    removal = {"$patch": {"removeIds": ["a", "b"]}}
    rows = [("a", "yes"), ("b", "yes"), removal, ("s", "<state_snapshot>x</state_snapshot>"), removal, ("c", "yes")]
    assert persons(load(gemini(*rows))) == ["yes"] * 3
