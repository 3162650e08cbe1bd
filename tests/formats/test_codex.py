import json

import pytest
from formats.builders import actions, codex, function, output, process, said, view

from graphmem.formats.code_mode import calls_in
from graphmem.record import action_id


def script(id, source, *printed, status="Script completed"):
    blocks = [
        {"type": "input_text", "text": text} for text in (f"{status}\nWall time 0.1 seconds\nOutput:\n", *printed)
    ]
    return [
        {"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source},
        {"type": "custom_tool_call_output", "call_id": id, "output": blocks},
    ]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (process("exited with code 2", "boom\n"), ("boom\n", 2, None)),
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\nboom", ("boom", 1, None)),
        (json.dumps({"output": "boom", "metadata": {"exit_code": 1}}), ("boom", 1, None)),
        ("Wall time: 2.0 seconds\nOutput:\n{}", ("{}", None, None)),
        ("exec command rejected by user", ("exec command rejected by user", None, True)),
        (process("exited with code 0", "aborted by user"), ("aborted by user", 0, None)),
        ({"content": "no such tool", "success": False}, ("no such tool", None, None)),
    ],
)
def test_every_versions_header_is_read(read, printed, expected):
    steps = read(codex(function("c", "exec_command", cmd="make"), output("c", printed)))
    assert view(steps, "observation", "exit_code", "refused") == [expected]


@pytest.mark.parametrize(
    ("workdir", "cwd"), [(None, "/nowhere/app"), ("web", "/nowhere/app/web"), ("/srv", "/srv"), ("C:\\a", "C:\\a")]
)
def test_a_call_knows_where_it_ran(read, workdir, cwd):
    steps = read(codex(function("c", "shell", command=["ls"], workdir=workdir)))
    assert view(steps, "id", "cwd", "branch") == [(action_id("t", "c"), cwd, "main")]
    assert steps[0]["repo"] == "https://example.com/app.git"


def test_a_command_that_outlives_its_call_gets_all_its_output(read):
    items = [function("c", "exec_command", cmd="make"), output("c", process("running with session ID 7", "a\n"))]
    for id, status in (("p", "running with session ID 7"), ("q", "exited with code 2")):
        items += [function(id, "write_stdin", session_id=7, chars=""), output(id, process(status, f"{id}\n"))]
    command, *polls = read(codex(*items))
    assert (command["observation"], command["exit_code"]) == ("a\np\nq\n", 2)
    assert view(polls, "tool", "exit_code") == [("write_stdin", None)] * 2


def test_injected_text_is_not_the_persons(read):
    ide = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nfix it\n"
    texts = ["# AGENTS.md instructions for /app\nNever push", "<environment_context>\n</environment_context>", ide]
    repeat = {"type": "event_msg", "payload": {"type": "user_message", "message": "fix it"}}
    steps = read(codex(said("developer", "Rules"), *(said("user", text) for text in texts), repeat))
    assert [step["origin"] for step in steps] == ["host"] * 4 + ["person"]
    assert steps[-1]["text"] == "fix it"


def test_a_persons_shell_command_is_an_action(read):
    result = "<result>\nExit code: 1\nDuration: 0.1 seconds\nOutput:\nboom\n</result>"
    steps = read(
        codex(said("user", f"<user_shell_command>\n<command>\nmake\n</command>\n{result}\n</user_shell_command>"))
    )
    assert view(steps, "args", "observation", "exit_code", "origin") == [({"command": "make"}, "boom", 1, "person")]


def test_an_early_rollout_has_no_envelopes(read):
    action = {"type": "exec", "command": ["ls"], "working_directory": None}
    steps = read(
        [
            {"id": "t", "timestamp": "2025-08-20T13:20:47Z", "instructions": None},
            {"record_type": "state"},
            said("user", "<environment_context>\n<cwd>/nowhere</cwd>\n</environment_context>"),
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "List it."}]},
            {"type": "local_shell_call", "call_id": "c", "action": action},
            output("c", "a.py"),
        ]
    )
    expected = ("t", "local_shell", "/nowhere", "List it.", "a.py")
    assert view(actions(steps), "session", "tool", "cwd", "thought", "observation") == [expected]


def turn(id):
    return {"type": "event_msg", "payload": {"type": "task_started", "turn_id": id}}


@pytest.mark.parametrize("has_ordinals", [True, False])
def test_a_forked_sub_agent_joins_its_parent_without_the_copied_history(read, has_ordinals):
    agent = "019d0002-0000-7000"
    parent = codex(said("user", "go"), function("c", "spawn_agent"), output("c", json.dumps({"agent_id": agent})))
    copied = [{key: parent[0][key] for key in ("type", "payload")}, turn("019d0001-0000-7000"), said("user", "go")]
    meta = {"subagent_history_start_ordinal": 4} if has_ordinals else {"forked_from_id": "t"}
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "t"}}}
    child = codex(*copied, turn("019d0003-0000-7000"), said("user", "look"), start=9, id=agent, source=source, **meta)
    _, spawn, prompt = read([line | {"ordinal": n} if has_ordinals else line for n, line in enumerate(child)], parent)
    assert view([prompt], "session", "text", "origin", "parent") == [("t", "look", "agent", spawn["id"])]


def test_a_script_is_unpacked_into_its_calls(read):
    source = """const all = await Promise.all([tools.exec_command({cmd: "a"}), tools.exec_command({cmd: 'b'})]);
        all.forEach(result => text(JSON.stringify(result)));"""
    second = json.dumps({"output": "boom", "exit_code": 1, "wall_time_seconds": 0.1})
    steps = read(codex(*script("c", source, "fine", second)))
    assert view(steps, "args", "observation", "exit_code") == [({"cmd": "a"}, "fine", None), ({"cmd": "b"}, "boom", 1)]


def test_a_script_that_computes_its_calls_is_kept_whole_and_may_end_in_a_wait(read):
    source = "await tools.exec_command({cmd: `cat ${name}`})"
    ending = output("w", "Script failed\nWall time 1.0 seconds\nOutput:\nboom")
    items = [*script("c", source, status="Script running with cell ID 4"), function("w", "wait", cell_id="4"), ending]
    assert view(read(codex(*items))[:1], "tool", "args", "observation", "error") == [
        ("exec", {"input": source}, "boom", True)
    ]


@pytest.mark.parametrize(
    ("source", "calls"),
    [
        (
            'const patch = "a\\n\\u00e9\\ud83d\\ude00";\ntext(await tools.apply_patch(patch));',
            [("apply_patch", "a\né😀")],
        ),
        ("// tools.no()\ntools.a({'b': [1, null,], c: `tools.d()`})", [("a", {"b": [1, None], "c": "tools.d()"})]),
        ('const cmd = "a" + b; tools.run({cmd})', []),
        ('if (ready) tools.run({cmd: "a"})', []),
        ('tools.run({cmd: "a"}); tools[name]({})', []),
        ('tools.run({cmd: "never closed', []),
    ],
)
def test_only_certain_calls_are_taken_from_a_script(source, calls):
    assert calls_in(source) == calls


def test_the_exec_stream_reports_each_command_once(read):
    command = {"id": "item_1", "type": "command_execution", "command": "make"}
    change = {"id": "item_2", "type": "file_change", "changes": [{"path": "a", "kind": "add"}], "status": "completed"}
    steps = read(
        [
            {"type": "thread.started", "thread_id": "t"},
            {"type": "item.started", "item": command},
            {"type": "item.completed", "item": command | {"aggregated_output": "boom", "exit_code": 2}},
            {"type": "item.completed", "item": change},
            {"type": "item.started", "item": command | {"id": "item_3"}},
        ]
    )
    assert view(steps, "session", "tool", "observation", "exit_code") == [
        ("t", "command_execution", "boom", 2),
        ("t", "file_change", "", None),
        ("t", "command_execution", None, None),
    ]
