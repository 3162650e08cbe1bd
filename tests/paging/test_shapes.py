"""The result is a conversation that each provider's own types accept."""

import copy
import json
from collections.abc import Iterator

import pytest
from paging.chats import ASKED, SHAPES, bash, chat, fetched, filler, is_stub, noise, out, results
from pydantic import TypeAdapter

pytestmark = pytest.mark.filterwarnings("error:graphmem")
PICTURE, MARK = "A" * 200_000, {"type": "ephemeral"}


def needs(module):
    return pytest.importorskip(module, reason="needs the test-frameworks extra")


def validated(kind, messages):
    """The SDKs type lists as iterables, which pydantic checks only as they are read."""

    def read(value):
        if isinstance(value, dict):
            return {key: read(item) for key, item in value.items()}
        return list(map(read, value)) if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(list[kind])
    return read(adapter.validate_python(messages))


@pytest.mark.parametrize(
    ("shape", "module", "kind"),
    [
        (SHAPES[0], "openai.types.chat", "ChatCompletionMessageParam"),
        (SHAPES[1], "openai.types.responses", "ResponseInputItemParam"),
        (SHAPES[2], "anthropic.types", "MessageParam"),
    ],
)
def test_only_results_and_thinking_change(memory, shape, module, kind):
    messages = chat(noise(15), shape, together=3)
    before = copy.deepcopy(messages)
    paged = memory.page(iter(messages), 5000)
    assert messages == before and validated(getattr(needs(module), kind), paged) == paged
    assert len(out(paged)) > 6 and max(out(paged)) < 12
    text, tools = json.dumps(paged), memory.tools()
    for stub in filter(is_stub, results(paged)):
        text = text.replace(json.dumps(stub), json.dumps(fetched(tools, stub)))
    for message in messages[1::2] if shape is SHAPES[2] else ():
        del message["content"][0]
    assert json.loads(text) == messages


def test_anthropics_marks_and_objects_stay(memory):
    types = needs("anthropic.types")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}}
    blocks = [image, {"type": "text", "text": filler("a")}, {"type": "text", "text": "end", "cache_control": MARK}]
    messages = chat([bash("shoot", blocks), *noise(12)], SHAPES[2])
    messages[2]["content"][0] |= {"cache_control": MARK, "is_error": False}
    messages[2]["content"].append({"type": "text", "text": "And be quick."})
    for message in messages[1::2]:
        message["content"] = [types.ThinkingBlock(**message["content"][0]), types.ToolUseBlock(**message["content"][1])]
    paged = memory.page(messages, 5000, "s")
    result, said = paged[2]["content"]
    stub = result["content"][0]["text"]
    assert result == messages[2]["content"][0] | {"content": [{"type": "text", "text": stub, "cache_control": MARK}]}
    assert said["text"] == "And be quick." and paged[1]["content"][0] is messages[1]["content"][1]
    assert fetched(memory.tools(), stub) == f"[image]\n{filler('a')}\nend"
    assert validated(types.MessageParam, [paged[2]]) == [paged[2]]
    assert memory.page(paged, 3900, "s")[2] == paged[2] and memory.session("s").extend(paged) == []


def test_openais_objects_keep_their_types(memory):
    completions, responses = needs("openai.types.chat"), needs("openai.types.responses")
    messages = [completions.ChatCompletionMessage(**m) if m["role"] == "assistant" else m for m in chat(noise(12))]
    paged = memory.page(messages, 4000)
    assert paged[1] is messages[1] and is_stub(paged[2]["content"])

    call = responses.ResponseCustomToolCall(type="custom_tool_call", call_id="x", name="shoot", input="now")
    image = {"type": "input_image", "image_url": f"data:,{PICTURE}", "detail": "auto"}
    parts = [{"type": "input_text", "text": filler("a")}, image]
    output = responses.ResponseFunctionToolCallOutputItem(
        type="function_call_output", id="o", call_id="x", output=parts, status="completed"
    )
    paged = memory.page([ASKED, call, output, *chat(noise(12), SHAPES[1])[1:]], 5000)
    assert type(paged[2]) is type(output) and output.output[0].text == filler("a")
    assert is_stub(paged[2].output) and "only its text" in paged[2].output


def test_pydantic_ais_messages_and_pictures(memory):
    ai = needs("pydantic_ai")
    messages = [
        ai.ModelRequest([ai.UserPromptPart(["Look.", ai.BinaryContent(b"\xff" * 99_999, media_type="image/png")])])
    ]
    for number, (tool, args, text) in enumerate(noise(12)):
        messages.append(ai.ModelResponse([ai.ToolCallPart(tool, args, f"c{number}")]))
        messages.append(ai.ModelRequest([ai.ToolReturnPart(tool, text, f"c{number}")]))
    paged = memory.page(messages, 5000)
    assert fetched(memory.tools(), paged[2].parts[0].content) == messages[2].parts[0].content == noise(1)[0][2]
    assert "other0.txt" in paged[2].parts[0].content and memory.page(paged, 5000) == paged
    data = {"rows": filler("row").split("\n")}
    messages[2] = ai.ModelRequest([ai.ToolReturnPart("read_file", data, "c0")])
    assert json.loads(fetched(memory.tools(), memory.page(messages, 5000, "s")[2].parts[0].content)) == data
