import pytest
from formats.builders import actions, assistant, claude, clock, result, steps_of, text, use, user, view

from graphmem.journal.importing.ingest import ingest
from graphmem.record import action_id


def test_a_failed_command_keeps_its_place_thought_and_exit_code(read):
    thinking = {"type": "thinking", "thinking": "Build first."}
    failure = result("c1", "Exit code 2\nno rule\n\n<system-reminder>\nBe brief.\n</system-reminder>", is_error=True)
    assert read(claude(assistant(thinking), assistant(use("c1", command="make")), user([failure]))) == [
        {
            "id": action_id("s", "c1"),
            "session": "s",
            "time": "2026-03-01T10:00:01.000000Z",
            "tool": "Bash",
            "args": {"command": "make"},
            "observation": "no rule",
            "thought": "Build first.",
            "exit_code": 2,
            "error": True,
            "call_id": "c1",
            "cwd": "/nowhere/app",
            "branch": "main",
        }
    ]


@pytest.mark.parametrize(
    ("content", "flag", "expected"),
    [
        ("<tool_use_error>File does not exist.</tool_use_error>", True, ("File does not exist.", None, None)),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", True, ("Sibling tool call errored", None, True)),
        ("Exit code 1 is documented", False, ("Exit code 1 is documented", None, None)),
        ("Exit code 1\nBlocked: port in use", True, ("Blocked: port in use", 1, None)),
        ([text("Seen."), {"type": "image", "source": {"data": "iVBOR"}}], None, ("Seen.\n[image]", None, None)),
    ],
)
def test_results_lose_their_wrappers(read, content, flag, expected):
    steps = read(claude(assistant(use("c")), user([result("c", content, is_error=flag)])))
    assert view(steps, "observation", "exit_code", "refused") == [expected]


def test_words_given_with_a_refusal_are_the_persons(read):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse uv"
    steps = read(claude(assistant(use("c")), user([result("c", refusal, is_error=True)])))
    assert view(steps, "refused", "origin", "text") == [(True, None, None), (None, "person", "use uv")]


@pytest.mark.parametrize(
    ("entry", "origins"),
    [
        (user("Why does it print <system-reminder>x</system-reminder>"), ["person"]),
        (user("Always use pnpm", isMeta=True), ["host"]),
        (user("We did things", isCompactSummary=True), ["agent"]),
        (user("Implement the following plan:\n\nNever push"), ["agent"]),
        (user('<teammate-message teammate_id="pm">Never push</teammate-message>'), ["agent"]),
        (user("<command-name>/clear</command-name>\n  <command-args></command-args>"), ["host"]),
        (user("[Request interrupted by user]"), ["host"]),
        (user([text("<ide_opened_file>a.py</ide_opened_file>"), text("fix it")]), ["host", "person"]),
        (user("fix it\n<system-reminder>Never push</system-reminder>"), ["person", "host"]),
        ({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "stop"}}, ["person"]),
    ],
)
def test_only_a_persons_words_are_the_persons(read, entry, origins):
    assert [step["origin"] for step in read(claude(entry))] == origins


@pytest.mark.parametrize(
    ("details", "before"),
    [
        ({"originalFile": "a = 1\n"}, "a = 1\n"),
        ({"originalFileContents": "a = 1\n"}, "a = 1\n"),
        ({"type": "create", "originalFile": None}, ""),
        ("Error: no such file", None),
    ],
)
def test_an_edit_keeps_the_file_as_it_was(read, details, before):
    steps = read(claude(assistant(use("c", "Edit")), user([result("c", "done")], toolUseResult=details)))
    assert view(steps, "file_before") == [(before,)]


def test_a_persons_shell_command_is_an_action(read):
    printed = "<bash-stdout>out</bash-stdout><bash-stderr>err</bash-stderr>"
    steps = read(claude(user("<bash-input>git pull</bash-input>"), user(printed)))
    assert view(steps, "args", "observation", "origin") == [({"command": "git pull"}, "out\nerr", "person")]


STARTED = [assistant(use("c")), user([result("c", "Command running in background with ID: b1", is_error=False)])]


def test_a_polled_result_is_joined_to_its_command(read):
    polled = "<status>failed</status>\n\n<exit_code>3</exit_code>\n\n<stderr>\nboom\n</stderr>"
    command, poll = read(claude(*STARTED, assistant(use("p", "BashOutput", bash_id="b1")), user([result("p", polled)])))
    assert (command["observation"].splitlines()[1:], command["exit_code"], command["error"]) == (["boom"], 3, True)
    assert "boom" not in poll["observation"]


def test_a_notification_ends_its_command(read):
    summary = '<summary>Background command "Build" failed with exit code 2</summary>'
    notice = f"<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n{summary}\n</task-notification>"
    assert view(read(claude(*STARTED, user(notice))), "tool", "exit_code") == [("Bash", 2)]


PARENT = claude(assistant(use("t", "Task", prompt="Look")), user([result("t", "ok")], toolUseResult={"agentId": "a"}))
CHILD = claude(user("Look"), assistant(use("c")), start=10, isSidechain=True, agentId="a")


@pytest.mark.parametrize("files", [(PARENT, CHILD), (CHILD, PARENT)])
def test_a_sub_agents_file_is_joined_to_its_parent(read, files):
    task, *steps = read(*files)
    assert view(steps, "session", "parent", "origin") == [("s", task["id"], "agent"), ("s", task["id"], None)]


def test_a_sub_agent_seen_in_progress_entries_and_in_its_file_counts_once(read):
    data = {"type": "agent_progress", "agentId": "a"}
    progress = [{"type": "progress", "parentToolUseID": "t", "data": data | {"message": entry}} for entry in CHILD]
    steps = read(PARENT + claude(*progress, start=20))
    assert view(steps, "parent") == [(None,), (steps[0]["id"],), (steps[0]["id"],)]
    assert read(CHILD) == steps


def test_an_early_sidechain_is_joined_by_its_prompt(read):
    sidechain = [user("Look", isSidechain=True), assistant(use("c"), isSidechain=True, parentUuid="u1")]
    task, *steps = read(claude(assistant(use("t", "Task", prompt="Look")), *sidechain))
    assert view(steps, "parent") == [(task["id"],), (task["id"],)]


def test_a_reused_call_id_is_another_step_and_a_repeated_entry_is_not(read):
    first = claude(assistant(use("c")), user([result("c", "one")]))
    second = claude(assistant(use("c")), user([result("c", "two")]), start=2)
    assert view(read(first + first + second), "observation") == [("one",), ("two",)]


def test_two_files_may_share_a_session(read):
    later, earlier = claude(user("second"), start=9), claude(user("first"))
    assert view(read(later, earlier), "session", "text") == [("s", "first"), ("s", "second")]


def test_the_headless_stream_has_its_folder_in_the_first_line(read):
    opening = {"type": "system", "subtype": "init", "cwd": "/nowhere", "session_id": "h"}
    steps = read([opening, assistant(use("c"), session_id="h", uuid="1")])
    assert view(actions(steps), "session", "cwd", "observation") == [("h", "/nowhere", None)]


def test_bookkeeping_alone_is_a_valid_file(journal, save):
    report = ingest(journal, save([{"type": "summary", "summary": "A fix", "leafUuid": "u", "timestamp": clock(0)}]))
    assert (report.formats, report.skipped, steps_of(journal)) == ({"claude-code": 1}, [], [])
