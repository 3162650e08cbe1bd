"""Each file in examples/, with its real library and a scripted model that reads two files and then asks why."""

import json
import runpy
from pathlib import Path

import pytest
from paging.chats import filler
from tools.stories import blames_the_port, break_the_port, fail_the_check

TASK = "look into why sh check.sh fails"
NOTES = filler("notes", 200)
CALLS = [
    ("read_file", {"path": "notes.txt"}),
    ("read_file", {"path": "missing.txt"}),
    ("trace_cause", {"question": "why?", "step": "failure", "error": ""}),
]


def needs(module):
    return pytest.importorskip(module, reason="needs the test-frameworks extra")


@pytest.fixture
def run(memory, tmp_path, monkeypatch):
    """Runs a recipe, and checks what it recorded: all but the call to graphmem."""
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text(NOTES)
    break_the_port(memory)
    fail_the_check(memory)

    def run(name, *model):
        recipe = runpy.run_path(Path(__file__).parents[2] / "examples" / name)
        with pytest.warns(UserWarning, match="newest results"):
            assert recipe["run"](*model, memory, TASK, budget=2000) == "The port moved."
        asked, read, missed, answered = memory.steps(memory.sessions()[-1].name)
        assert (asked.text, answered.text) == (TASK, "The port moved.")
        assert (read.args, read.observation, read.outcome) == ({"path": "notes.txt"}, NOTES, "ok")
        assert (missed.args, missed.outcome) == ({"path": "missing.txt"}, "failed")
        with pytest.raises(Exception, match="outside the working folder"):
            recipe["read_file"](__file__)

    return run


def was_prepared(system, last_request):
    return "check.sh" in system and "paged out" in str(last_request) and "notes line 9" not in str(last_request)


def client_of(sdk, replies, requests):
    """The SDK's own client, on a transport that answers from a script."""
    httpx = needs("httpx2")

    def answer(request):
        requests.append(json.loads(request.content))
        return httpx.Response(200, json=replies[len(requests) - 1])

    return sdk(api_key="none", http_client=httpx.Client(transport=httpx.MockTransport(answer)))


def test_openai_loop(run):
    messages = [
        {"tool_calls": [{"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}]}
        for n, (name, args) in enumerate(CALLS)
    ] + [{"content": "The port moved."}]
    replies, requests = [{"choices": [{"message": {"role": "assistant", **message}}]} for message in messages], []
    run("openai_loop.py", client_of(needs("openai").OpenAI, replies, requests), "scripted")
    assert requests[0]["tools"][1]["function"]["name"] == "trace_cause"
    assert blames_the_port(requests[-1]["messages"][-1]["content"])
    assert was_prepared(requests[0]["messages"][0]["content"], requests[-1])


def test_anthropic_loop(run):
    blocks = [{"type": "tool_use", "id": f"c{n}", "name": name, "input": args} for n, (name, args) in enumerate(CALLS)]
    blocks.append({"type": "text", "text": "The port moved."})
    replies, requests = [{"role": "assistant", "content": [block]} for block in blocks], []
    run("anthropic_loop.py", client_of(needs("anthropic").Anthropic, replies, requests), "scripted")
    assert requests[0]["tools"][1]["name"] == "trace_cause"
    assert blames_the_port(requests[-1]["messages"][-1]["content"][0]["content"])
    assert was_prepared(requests[0]["system"], requests[-1])


def test_openai_agents_sdk(run):
    needs("agents").set_trace_processors([])  # the default one uploads
    from agents.testing import ScriptedModel, assistant_message, function_call

    calls = [[function_call(name, args, call_id=f"c{n}")] for n, (name, args) in enumerate(CALLS)]
    run("openai_agents_sdk.py", model := ScriptedModel([*calls, [assistant_message("The port moved.")]]))
    assert blames_the_port(model.calls[-1].input[-1]["output"])
    assert was_prepared(model.calls[0].system_instructions, model.calls[-1].input)


def test_pydantic_ai(run):
    ai, seen = needs("pydantic_ai"), []
    from pydantic_ai.models.function import FunctionModel

    parts = [*(ai.ToolCallPart(name, args) for name, args in CALLS), ai.TextPart("The port moved.")]

    def model(messages, info):
        seen.append(messages)
        return ai.ModelResponse([parts[len(seen) - 1]])

    run("pydantic_ai_agent.py", FunctionModel(model))
    assert blames_the_port(seen[-1][-1].parts[-1].content)
    assert was_prepared(seen[0][0].instructions, seen[-1])


def test_the_providers_own_code_finds_the_schemas_strict_already(memory):
    anthropic, strict = needs("anthropic"), needs("agents.strict_schema")
    for schema in (tool["input_schema"] for tool in memory.tools(cypher=True).schemas("anthropic")):
        assert strict.ensure_strict_json_schema(json.loads(json.dumps(schema))) == schema
        # Anthropic's moves each keyword that it cannot enforce into the description.
        transformed = anthropic.transform_schema(json.loads(json.dumps(schema)))["properties"]
        assert all(transformed[name]["description"] == own["description"] for name, own in schema["properties"].items())
