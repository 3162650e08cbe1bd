"""Gemini CLI, and the agents that benchmarks run."""

import json

import pytest
from formats import samples
from formats.builders import actions, function, output, steps_of, view
from formats.samples import act, atif, atif_step, gemini, gemini_call, gemini_header, observe

from graphmem.journal.importing.ingest import ingest

OUTCOME = ("observation", "exit_code", "error", "refused")


def test_gemini_keeps_the_first_account_of_a_rewritten_message(read):
    steps = read(samples.GEMINI)
    assert [step["text"] for step in steps if step.get("origin") in ("person", "agent")] == ["fix @a", "Looking."]
    assert view(actions(steps), "tool", "observation", "exit_code", "thought", "cwd") == [
        ("read_file", "x = 1", None, "Plan: read it", "/nowhere/shop"),
        ("run_shell_command", "boom", 2, None, "/nowhere/shop"),
    ]


OLD = "Command: a\nb\nDirectory: (root)\nOutput: {}\nError: (none)\nExit Code: {}\nSignal: 0\nProcess Group PGID: 7"


@pytest.mark.parametrize(
    ("status", "response", "expected"),
    [
        ("success", {"output": OLD.format("Exit Code: 9", 127)}, ("Exit Code: 9", 127, None, None)),
        ("success", {"output": OLD.format("(empty)", 0)}, ("", 0, None, None)),
        ("success", {"output": "Output: a\nError: b\nProcess Group PGID: 7"}, ("a\nError: b", 0, None, None)),
        ("success", {"output": "Output: a\nSignal: 9"}, ("a", None, "signal 9", None)),
        (
            "success",
            {"output": "<untrusted_context>\nOutput: a\nExit Code: 1\n</untrusted_context>"},
            ("a", 1, None, None),
        ),
        ("error", {"error": "bad path"}, ("bad path", None, True, None)),
        (
            "error",
            {"error": "Tool execution denied by policy."},
            ("Tool execution denied by policy.", None, None, True),
        ),
        ("cancelled", {"error": "stopped"}, ("stopped", None, None, True)),
    ],
)
def test_gemini_shell_results(read, status, response, expected):
    call = gemini_call("c", "run_shell_command", {"command": "a"}, response, status)
    assert view(read([gemini_header(messages=[gemini("g", 0, "", call)])]), *OUTCOME) == [expected]


def test_a_gemini_sub_agent_joins_its_parent(journal, save):
    call = gemini_call("c", "investigate", {}, {"output": "done"}, agentId="sub")
    save([gemini_header(), gemini("g", 0, "", call)], "chats/session-2026-03-01T10-00-0a1b2c3d.jsonl")
    sub = [gemini_header("sub", kind="subagent"), gemini("u", 1, "Look", type="user")]
    ingest(journal, save(sub, "chats/0a1b2c3d-main/sub.jsonl"))
    start, prompt = steps_of(journal)
    assert view([prompt], "session", "parent", "origin") == [("0a1b2c3d-main", start["id"], "agent")]


def test_a_gemini_message_of_no_known_type_is_reported(journal, save):
    [skipped] = ingest(journal, save([gemini_header(), gemini("g", 0, "hi", type="model")])).skipped
    assert (skipped.place, "type must be one of" in skipped.reason) == ("line 2", True)


def test_openhands_times_and_codes_may_be_spelt_otherwise(read):
    clean = json.dumps(samples.OPENHANDS)
    other = clean.replace(".000Z", "+00:00").replace('"exit_code": -1', '"exit_code": "-1"')
    assert read(other) == read(clean)


def test_swe_agent(read):
    steps = read([samples.SWE_AGENT])
    assert [step["text"] for step in steps if step.get("origin") == "person"] == ["Fix it"]
    assert {step["repo"] for step in steps} == {"shop-1"}
    assert view(actions(steps), "tool", "args", "observation", "cwd") == [
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "1\n2", "/testbed"),
        ("bash", {"command": "cd src"}, "", "/testbed"),
        ("bash", {"command": "ls"}, "a.py", "/testbed/src"),
    ]


def test_unrelated_runs_in_one_sandbox_are_two_projects(memory, save):
    for task in ("Fix the cart", "Fix the docs"):
        memory.ingest(
            save([samples.SWE_AGENT | {"environment": "main", "history": [{"role": "user", "content": task}]}])
        )
    assert len({step.project for step in memory.steps()}) == 2


def test_mini_swe_agent_fences(read):
    steps = read(json.dumps(samples.MINI))
    assert view(actions(steps), "args", "thought", *OUTCOME) == [
        ({"command": "make"}, "build", "boom\n", 2, None, None),
        ({"command": "sleep 99"}, None, "z", None, "timed out", None),
    ]
    assert [step["origin"] for step in steps if step.get("role") == "user"] == ["person", "host"]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"content": '{"returncode": 1, "output": "boom"}'}, ("boom", 1, None)),
        ({"content": "cut", "extra": {"raw_output": "whole", "returncode": 0}}, ("whole", 0, None)),
        (
            {"content": "<exception>late</exception>\n<returncode>-1</returncode>\n<output>\n</output>"},
            ("", -1, "late"),
        ),
        (
            {
                "content": "<returncode>0</returncode>\n<warning>long</warning><output_head>\na\n</output_head>"
                "<elided_chars>\n5 characters elided\n</elided_chars><output_tail>\nz\n</output_tail>"
            },
            ("a\n[5 characters elided]\nz", 0, None),
        ),
        ({"role": "exit", "content": "diff", "extra": {"exit_status": "Submitted"}}, ("diff", None, None)),
    ],
)
@pytest.mark.parametrize(
    "reply",
    [
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": "{}"}}]},
        {"object": "response", "output": [function("c", "bash")]},
    ],
)
def test_mini_swe_agent_tool_calls(read, reply, result, expected):
    messages = [{"role": "user", "content": "Fix it"}, reply, {"role": "tool", "tool_call_id": "c"} | result]
    info = {"config": {"environment": {"cwd": "/nowhere/shop"}}}
    steps = actions(read([{"trajectory_format": "mini-swe-agent-1.1", "info": info, "messages": messages}]))
    assert view(steps, "cwd", "repo", *OUTCOME[:3]) == [("/nowhere/shop", None, *expected)]


def test_openhands_joins_a_poll_to_its_command(read):
    make, _, edit = actions(read(json.dumps(samples.OPENHANDS)))
    assert view([make, edit], "args", "thought", "cwd", "file_before", *OUTCOME[:3]) == [
        ({"command": "make"}, "build", "/workspace", None, "a\nb", 2, None),
        (edit["args"], None, "/workspace/src", None, "ERROR:\nNo replacement", None, True),
    ]
    assert edit["args"] == {"path": "a.py", "command": "str_replace", "old_str": "x"}


def test_openhands_evaluation_pairs_and_delegates(read):
    history = [
        [act(1, "delegate", agent="browser"), {"observation": "null"}],
        [act(2, "browse", url="a"), observe(3, "browse", "page")],
        [observe(4, "delegate", "done") | {"cause": 1}, act(5, "finish")],
    ]
    steps = read([{"instance_id": 7, "history": history}, {"instance_id": 8, "history": None}])
    assert view(steps, "tool", "observation", "parent", "repo") == [
        ("delegate", "done", None, "7"),
        ("browse", "page", steps[0]["id"], "7"),
        ("finish", None, None, "7"),
    ]


def test_a_folder_of_openhands_events_is_one_session(journal, save):
    files = [save([event], f"events/event-{n + 8}-{event['id']}.json") for n, event in enumerate(samples.OPENHANDS_SDK)]
    assert ingest(journal, files[0].parent).skipped == []
    steps = steps_of(journal)
    assert len({step["session"] for step in steps}) == 1
    assert view(actions(steps), "args", "observation", "exit_code", "refused", "file_before") == [
        ({"command": "rm -r x"}, "no", None, True, None),
        ({"command": "insert", "path": "a"}, "ok", None, None, "x"),
        ({"command": "make"}, "", 2, None, None),
    ]


def test_atif_shares_a_screen_and_joins_sub_agents(read):
    steps = read([samples.ATIF])
    assert view(steps, "tool", "observation", "cwd", "parent") == [
        ("bash_command", "root@box:/app# cd src\n", "/app", None),
        ("bash_command", "root@box:/app/src# make\nboom\n", "/app/src", None),
        ("task", "", None, None),
        ("ls", "a.py", None, steps[2]["id"]),
    ]


def test_a_rollout_shares_a_screen_too(read):
    items = [*(function(id, name, **args) for id, name, args in samples.KEYS), output("k1", samples.SCREEN)]
    steps = read([{"responses_create_params": {"input": "Build"}, "response": {"output": items}, "instance_id": "t1"}])
    assert view(actions(steps), "cwd", "repo") == [("/app", "t1"), ("/app/src", "t1")]


@pytest.mark.parametrize(
    ("content", "extra"),
    [
        ("[stdout] boom", {"metadata": {"raw_tool_result": {"content": "Exit code 2\nboom", "is_error": True}}}),
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nboom", {}),
        ("boom", {"tool_metadata": {"exit_code": 2}}),
    ],
)
def test_atif_reads_the_converted_agents_own_outcome(read, content, extra):
    step = atif_step(1, [("c", "Bash", {})], {"content": content}, extra=extra, message="Executed Bash c")
    assert view(read([atif(step)]), "observation", "exit_code") == [("boom", 2)]


def test_atif_runs_that_share_a_placeholder_id_stay_apart(read):
    runs = [atif(atif_step(1, [("c", "ls", {})], {"content": name}), session="default") for name in "ab"]
    assert len({step["session"] for step in read(runs)}) == 2


def test_an_episode_has_one_action_a_turn(read):
    steps = actions(read(samples.AMA_BENCH))
    assert view(steps, "tool", "args") == [(move or "action", {"command": move}) for move in ("up", "up", "")] * 2
    assert len({step["repo"] for step in steps}) == 2
