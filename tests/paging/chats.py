"""Conversations in each API's shape, from lists of calls and their results."""

import json
import re


def filler(label, lines=40):
    return "\n".join(f"{label} line {n} holds some plain words to fill the window" for n in range(lines))


def read(path, text=""):
    return "read_file", {"path": path}, text + filler(path.replace(".", " "))


def edit(path):
    return "edit_file", {"path": path, "old": "a", "new": "b"}, "Edited."


def bash(command, output):
    return "bash", {"command": command}, output


def noise(count, start=0):
    return [read(f"other{n}.txt") for n in range(start, start + count)]


def chat_turn(calls):
    made = [
        {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
        for id, tool, args, _ in calls
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": result} for id, _, _, result in calls]
    return [{"role": "assistant", "content": None, "tool_calls": made}, *results]


def responses_turn(calls):
    return [
        {"type": "reasoning", "id": f"rs_{calls[0][0]}", "summary": [], "encrypted_content": "opaque"},
        *(
            {"type": "function_call", "call_id": id, "name": tool, "arguments": json.dumps(a)}
            for id, tool, a, _ in calls
        ),
        *({"type": "function_call_output", "call_id": id, "output": result} for id, _, _, result in calls),
    ]


def anthropic_turn(calls):
    made = [{"type": "tool_use", "id": id, "name": tool, "input": args} for id, tool, args, _ in calls]
    results = [{"type": "tool_result", "tool_use_id": id, "content": result} for id, _, _, result in calls]
    thinking = {"type": "thinking", "thinking": "Next.", "signature": "signed"}
    return [{"role": "assistant", "content": [thinking, *made]}, {"role": "user", "content": results}]


SHAPES = [chat_turn, responses_turn, anthropic_turn]
ASKED = {"role": "user", "content": "Please fix it."}


def turns(calls, shape=chat_turn, together=1):
    numbered = [(f"c{n}", *call) for n, call in enumerate(calls)]
    return [[ASKED], *(shape(numbered[at : at + together]) for at in range(0, len(calls), together))]


def chat(calls, shape=chat_turn, together=1):
    return [message for turn in turns(calls, shape, together) for message in turn]


def results(messages):
    """In any shape, in order."""
    blocks = [b for m in messages for b in (m["content"] if isinstance(m.get("content"), list) else [])]
    return [
        item.get("content", item.get("output"))
        for item in [*messages, *blocks]
        if item.get("role") == "tool" or item.get("type") in ("tool_result", "function_call_output")
    ]


def is_stub(result):
    return isinstance(result, str) and result.startswith("[graphmem paged out")


def out(messages):
    """The numbers of the results that are stubs."""
    return {number for number, result in enumerate(results(messages)) if is_stub(result)}


def is_shown(messages, call):
    """Whether a call's result is there in full."""
    return call[2] in results(messages)


def tokens(messages):
    return len(json.dumps(messages, ensure_ascii=False).encode()) / 4


def step_of(stub):
    return re.search(r'read_result\(step="(.*?)"\)', stub)[1]


def fetched(tools, stub):
    """Does as the stub and each answer say."""
    tool, offset, text = tools[tools.names.index(re.search(r"back: (\w+)\(", stub)[1])], ["0"], ""
    while offset:
        _, _, heading, rest = tool(step=step_of(stub), offset=int(offset[0])).split("\n", 3)
        text += rest.removesuffix("\n[end of graphmem note]")
        offset = re.findall(r"offset=(\d+)", heading)
    return text
