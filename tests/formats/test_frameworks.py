"""The Responses API, LangChain, Pydantic AI and OpenTelemetry."""

import base64
import json

import pytest
from formats import samples
from formats.builders import actions, clock, view

CLASSES = {"human": "HumanMessage", "ai": "AIMessageChunk", "tool": "ToolMessage"}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda items: items,
        lambda items: [{"input": items}],
        lambda items: [{"request": {"input": "Fix it"}, "response": {"output": items[1:]}}],
    ],
)
def test_responses_items(read, wrap):
    assert view(
        read(wrap(samples.RESPONSES)), "text", "tool", "args", "thought", "observation", "exit_code", "error"
    ) == [
        ("Fix it", None, None, None, None, None, None),
        (None, "bash", {"command": "make"}, "build", "boom", 2, None),
        (None, "shell", {"commands": ["ls"]}, None, "a.py", 0, None),
        (None, "apply_patch", {"type": "delete_file", "path": "b.py"}, None, "missing", None, True),
        (None, "code_interpreter", {"code": "1+1"}, None, "2", None, None),
        (None, "find", {}, None, "down", None, True),
        (None, "finish", {}, None, None, None, None),
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda messages: messages,
        lambda messages: [{"values": {"messages": messages}}],
        lambda messages: [{"type": message["type"], "data": message} for message in messages],
        lambda messages: [{"lc": 1, "id": ["langchain", CLASSES[m["type"]]], "kwargs": m} for m in messages],
    ],
)
def test_langchain_messages(read, wrap):
    assert view(read(wrap(samples.LANGCHAIN)), "text", "args", "thought", "observation", "error") == [
        ("Count them", None, None, None, None),
        (None, {"query": "select"}, "query", "no table", True),
    ]


def whole_runs(halves):
    runs = {}
    for half in halves:
        runs.setdefault(half["id"], {}).update(half)
    return [{"runs": list(runs.values())}]


@pytest.mark.parametrize("runs", [samples.LANGSMITH, whole_runs(samples.LANGSMITH)])
def test_langsmith_runs(read, runs):
    steps = read(runs)
    assert view(steps, "text", "args", "observation", "error", "parent") == [
        ("Count them", None, None, None, None),
        (None, {"all": True}, "none", None, None),
        (None, {}, "no table", True, steps[1]["id"]),
        ("None.", None, None, None, None),
    ]


@pytest.mark.parametrize("history", [samples.PYDANTIC_AI, [{"messages": samples.PYDANTIC_AI}]])
def test_pydantic_ai(read, history):
    steps = read(history)
    assert view(actions(steps), "args", "observation", "error", "refused") == [
        ({"n": 1}, '{"rows": 3}', None, None),
        ({"n": 1}, "no table", True, None),
        ({"n": 1}, "no", None, True),
    ]
    said = [step for step in steps if "role" in step]
    assert view(said, "origin", "text") == [
        ("host", "Be brief"),
        ("person", "See\n[image/png]"),
        ("host", "Answer in JSON"),
    ]


def test_spans_are_put_in_order_and_sub_agents_under_their_tool(read):
    steps = read(samples.OTEL)
    assert view(steps, "origin", "text", "tool", "observation", "error", "parent") == [
        ("person", "Count them", None, None, None, None),
        (None, None, "ask", "none", None, None),
        ("agent", "Query it", None, None, None, steps[1]["id"]),
        (None, None, "sql", "no table", "no table", steps[1]["id"]),
        ("agent", "0", None, None, None, None),
    ]


def test_with_no_tool_spans_calls_come_from_the_models(read):
    assert view(actions(read([samples.OTEL[0], samples.SECOND_TURN])), "tool", "observation") == [("ask", "none")]


def test_an_agents_span_speaks_where_no_models_does(read):
    agent = samples.model_span("a", None, 0, [samples.PROMPT], {"type": "text", "content": "0"})
    agent["attributes"]["gen_ai.operation.name"], agent["end_time"] = "invoke_agent", clock(9)
    tool = samples.tool_span("ask", "a", 1, 2, json.dumps({"content": "none", "tool_call_id": "c"}))
    assert view(read([tool, agent]), "text", "observation") == [("Count them", None), (None, "none"), ("0", None)]


def test_a_trace_of_something_else_is_reported(memory, save):
    [skipped] = memory.ingest(save(samples.OTEL[-1:])).skipped
    assert skipped.reason.startswith("no span records")


def test_flattened_messages(read):
    def model(id, second, **sides):
        flat = {f"llm.{side}_messages.0.message.{k}": v for side, fields in sides.items() for k, v in fields.items()}
        return samples.span(id, None, second, second, {"openinference.span.kind": "LLM"} | flat)

    call = {"tool_calls.0.tool_call.id": "c", "tool_calls.0.tool_call.function.name": "ask"}
    first = model("a", 0, input={"role": "user", "content": "Count"}, output={"role": "assistant"} | call)
    second = model("b", 1, input={"role": "tool", "tool_call_id": "c", "contents.0.message_content.text": "none"})
    assert view(read([first, second]), "text", "tool", "observation") == [("Count", None, None), (None, "ask", "none")]


TRACE, SECONDS = "0102030405060708090a0b0c0d0e0f10", 1772359200
TOOL = {"openinference.span.kind": "TOOL", "tool.name": "sql", "input.value": "{'n': 1}", "output.value": "no table"}
OTLP = {
    "traceId": base64.b64encode(bytes.fromhex(TRACE)).decode(),
    "spanId": "01",
    "startTimeUnixNano": str(SECONDS * 10**9),
    "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in TOOL.items()],
    "status": {"code": 2},
}
JAEGER = {
    "traceID": TRACE,
    "spanID": "01",
    "startTime": SECONDS * 10**6,
    "tags": [{"key": key, "value": value} for key, value in (TOOL | {"error": True}).items()],
}
SDK = {"start_time": clock(0), "attributes": TOOL, "status": {"status_code": "ERROR"}}


@pytest.mark.parametrize(
    "export",
    [
        {"resourceSpans": [{"scopeSpans": [{"spans": [OTLP]}]}]},
        {"batches": [{"instrumentationLibrarySpans": [{"spans": [OTLP]}]}]},
        {"data": [{"traceID": TRACE, "spans": [JAEGER]}]},
        [SDK | {"context": {"trace_id": f"0x{TRACE}", "span_id": "0x01"}}],
        {"spans": [SDK | {"context": {"trace_id": int(TRACE, 16), "span_id": 1}}]},
    ],
)
def test_every_exporters_shape(read, export):
    assert view(read(json.dumps(export)), "session", "time", "tool", "args", "observation", "error") == [
        (TRACE, "2026-03-01T10:00:00.000000Z", "sql", {"n": 1}, "no table", True)
    ]
