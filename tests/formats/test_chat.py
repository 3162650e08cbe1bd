import json

import pytest
from formats.builders import actions, chat, exchange, result, text, use, view

from graphmem.journal.importing.ingest import ingest

RUNS = [[chat("user", "go"), *exchange("c", "ls", "a")], [chat("user", "go"), *exchange("c", "ls", "b")]]


@pytest.mark.parametrize(
    "content",
    [
        RUNS,
        json.dumps(RUNS),
        [{"messages": run} for run in RUNS],
        json.dumps([{"traj": run} for run in RUNS], indent=2),
        [{"custom_id": "x", "body": {"messages": run}} for run in RUNS],
    ],
)
def test_each_run_in_a_file_is_a_session(read, content):
    first, second = actions(read(content))
    assert (first["observation"], second["observation"]) == ("a", "b")
    assert first["session"] != second["session"]


def test_a_reused_id_pairs_with_the_latest_open_call(read):
    unanswered, _ = exchange("c", "one", "")
    steps = read([unanswered, chat("user", "again"), *exchange("c", "two", "2"), *exchange("c", "two", "2")])
    assert view(actions(steps), "observation") == [(None,), ("2",), ("2",)]


def test_calls_made_together_with_no_ids_are_answered_in_order(read):
    calls = [{"function": {"name": name, "arguments": {}}} for name in "ab"]
    steps = read([{"role": "assistant", "tool_calls": calls}, chat("tool", "1"), chat("tool", "2")])
    assert view(steps, "tool", "observation") == [("a", "1"), ("b", "2")]


def test_legacy_custom_and_malformed_calls_keep_their_input(read):
    custom = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    steps = read(
        [
            {"role": "assistant", "function_call": {"name": "get", "arguments": '{"a": '}, "reasoning_content": "Hm."},
            {"role": "function", "name": "get", "content": "bad"},
            {"role": "assistant", "tool_calls": [custom]},
        ]
    )
    assert view(steps, "tool", "args", "observation", "thought") == [
        ("get", {"input": '{"a": '}, "bad", "Hm."),
        ("sql", {"input": "SELECT 1"}, None, None),
    ]


def test_a_gateways_log_has_calls_as_text_and_the_last_in_its_response(read):
    written = "Looking.\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>"
    messages = [chat("assistant", written), chat("user", "EXECUTION RESULT of [bash]:\na.py")]
    steps = read([{"messages": messages, "response": {"choices": [{"message": exchange("c", "pwd", "")[0]}]}}])
    assert view(steps, "text", "args", "observation") == [
        ("Looking.", None, None),
        (None, {"command": "ls"}, "a.py"),
        (None, {"command": "pwd"}, None),
    ]


def test_a_result_that_answers_no_call_is_kept(read):
    assert view(read(exchange("c", "ls", "a.py")[1:]), "role", "origin", "text") == [("tool", "tool", "a.py")]


def test_anthropic_results_come_in_the_next_message(journal, save):
    messages = [chat("assistant", [use("a"), use("b")]), chat("user", [result("b", [text("2")], is_error=True)])]
    report = ingest(journal, save([{"system": [text("Be brief.")], "messages": messages}]))
    assert report.formats == {"anthropic-messages": 1}
    assert view(journal.steps(), "origin", "observation", "error") == [
        ("host", None, None),
        (None, None, None),
        (None, "2", True),
    ]


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("mcp", [text("3 rows")], ("3 rows", None, None)),
        ("web_search", [{"title": "T", "url": "u", "encrypted_content": "x"}], ("T u", None, None)),
        ("web_search", {"error_code": "max_uses_exceeded"}, ("max_uses_exceeded", None, True)),
        ("bash_code_execution", {"stdout": "", "stderr": "boom", "return_code": 1}, ("boom", 1, None)),
        ("text_editor_code_execution", {"file_type": "image", "content": "iVBOR"}, ("[image]", None, None)),
    ],
)
def test_server_tools_are_answered_in_the_same_message(read, kind, content, expected):
    call = use("c") | {"type": "mcp_tool_use" if kind == "mcp" else "server_tool_use"}
    steps = read([chat("assistant", [call, result("c", content) | {"type": f"{kind}_tool_result"}])])
    assert view(steps, "observation", "exit_code", "error") == [expected]


def test_a_bad_message_costs_only_itself(journal, save):
    report = ingest(journal, save([{"messages": [chat("User", "a"), 7, chat("user", "b")]}]))
    assert [(skip.place, skip.reason) for skip in report.skipped] == [
        ("line 1, message 2", "not a message: it has no role")
    ]
    assert view(journal.steps(), "text", "origin") == [("a", "person"), ("b", "person")]
