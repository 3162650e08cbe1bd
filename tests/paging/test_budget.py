"""Whatever grows, the budget holds, the request stays valid, and what left can be read back."""

import json
import random
import re
from itertools import pairwise

import pytest
from paging.chats import ASKED, SHAPES, bash, chat, fetched, filler, is_shown, noise, tokens

from graphmem import Memory

pytestmark = pytest.mark.filterwarnings("error:graphmem")
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBOR"}}


def read_back(memory, messages):
    steps = re.findall(r'read_result\(step=\\*"([\w.]+)', json.dumps(messages))
    return "\n".join(fetched(memory.tools(budget=100_000), f'back: read_result(step="{step}")') for step in set(steps))


def items(messages):
    for message in messages:
        yield message
        yield from message.get("tool_calls") or []
        yield from message["content"] if isinstance(message.get("content"), list) else []


def assert_paired(messages):
    found = list(items(messages))
    calls = [
        item.get("call_id") or item["id"]
        for item in found
        if item.get("type") in ("function", "function_call", "tool_use")
    ]
    answers = [item.get("tool_call_id") or item.get("tool_use_id") for item in found]
    answers += [item["call_id"] for item in found if item.get("type") == "function_call_output"]
    assert calls == list(filter(None, answers))
    for before, item in pairwise(messages):
        assert (before.get("type") == "reasoning") <= (item.get("type") == "function_call")
        assert (item.get("type") == "function_call") <= (before.get("type") in ("reasoning", "function_call"))


def varied_turns(shape, seed):
    rng = random.Random(seed)
    yield [ASKED]
    for n in range(45):
        calls = [
            (
                f"c{n}_{m}",
                "upload",
                {"name": f"f{n}", "rows": filler(f"row{n}", rng.choice([1, 1, 30]))},
                filler(f"got{n}", rng.choice([1, 5, 30])),
            )
            for m in range(rng.choice([1, 1, 2]))
        ]
        yield shape(calls)
        if rng.random() < 0.15:
            yield [
                {"role": "assistant", "content": filler(f"said{n}", rng.choice([1, 30]))},
                {"role": "user", "content": f"Now part {n}."},
            ]


@pytest.mark.parametrize(("seed", "shape"), [*enumerate(SHAPES)])
def test_a_long_run_of_everything(tmp_path, shape, seed):
    history, paged = [], []
    with Memory(tmp_path / "a") as whole, Memory(tmp_path / "b") as passed:
        for turn in varied_turns(shape, seed):
            history += turn
            paged = passed.page(paged + turn, 4500)
            assert paged == whole.page(history, 4500) and tokens(paged) <= 4500 and paged[-1] is turn[-1]
            assert_paired(paged)
        assert len(paged) < len(history) / 2
        assert [step.id for step in passed.steps()] == [step.id for step in whole.steps()]
        text = json.dumps(paged) + read_back(passed, paged)
    for label in set(re.findall(r"(?:row|got|said)\d+ line \d+|Now part \d+", json.dumps(history))):
        assert label in text
    assert re.findall("Now part", json.dumps(paged)) == re.findall("Now part", json.dumps(history))
    if shape is SHAPES[2]:
        assert all(one["role"] != other["role"] for one, other in pairwise(paged))


def test_a_large_argument_leaves_and_the_others_stay(memory):
    writes = [("write_file", {"path": f"f{n}.py", "content": filler(f"file{n}")}, "Saved.") for n in range(12)]
    paged = memory.page(chat(writes), 5000)
    arguments = json.loads(paged[1]["tool_calls"][0]["function"]["arguments"])
    assert arguments["path"] == "f0.py" and filler("file0") in fetched(memory.tools(), arguments["content"])
    assert len(paged) == 25 and memory.session(memory.steps()[0].session).extend(paged) == []


def test_a_call_that_gemini_signed_is_sent_as_it_came_or_not_at_all(memory):
    messages = chat([("upload", {"rows": filler(n)}, "ok") for n in range(12)])
    for message in messages[1::2]:
        message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "signed"}}
    paged = memory.page(messages, 4000)
    assert tokens(paged) <= 4000 and all(message in messages for message in paged if message["role"] == "assistant")


@pytest.mark.parametrize("in_results", [True, False])
def test_old_pictures_leave(memory, in_results):
    messages = [ASKED]
    for n in range(12):
        messages += SHAPES[2]([(f"c{n}", "click", {"on": n}, [PICTURE] if in_results else "ok")])
        messages += [] if in_results else [{"role": "user", "content": [PICTURE]}]
    paged = memory.page(messages, 6000, "s")
    assert 1 <= json.dumps(paged).count("iVBOR") <= 5 and paged[-1] is messages[-1]
    assert memory.session("s").extend(paged) == []


def test_an_error_that_was_left_behind_leaves(memory):
    failure = "read_file", {"path": "gone.py"}, "Error: no such file\n" + filler("hint")
    assert is_shown(memory.page(chat([failure, *noise(8)]), 5000), failure)
    assert not is_shown(memory.page(chat([failure, *noise(16)]), 5000), failure)


def test_a_chat_with_no_tools_keeps_the_persons_words(memory):
    messages = []
    for n in range(60):
        messages += [{"role": "assistant", "content": filler(f"answer{n}", 12)}] if n else []
        messages.append({"role": "user", "content": f"Question {n}?"})
    paged = memory.page(messages, 2500)
    assert tokens(paged) <= 2500 and [m for m in paged if m["role"] == "user"] == messages[::2]
    assert filler("answer1", 12) in read_back(memory, paged) and memory.page(paged, 2500) == paged


def test_what_a_host_injected_can_leave_but_not_its_opening_instructions(memory):
    def reminder(label):
        return {"role": "user", "content": f"<system-reminder>{filler(label)}</system-reminder>"}

    messages = [reminder("rules"), ASKED]
    for n in range(8):
        messages += [*SHAPES[0]([(f"c{n}", *bash("ls", "a"))]), reminder(f"news{n}")]
    paged = memory.page(messages, 3500, "s")
    assert paged[0] is messages[0] and tokens(paged) <= 3500 and filler("news0") in read_back(memory, paged)
    assert memory.session("s").extend(paged) == []


def test_words_that_the_caller_did_not_record_are_stored_before_they_leave(memory):
    calls = [bash(f"echo {n}", str(n)) for n in range(10)]
    messages = chat(calls)
    for n, call in enumerate(calls):
        memory.session("s").record(*call)
        messages[1 + 2 * n]["content"] = filler(f"thought{n}")
    paged = memory.page(messages, 3000, "s")
    assert filler("thought0") in read_back(memory, paged) and memory.count(tool="bash") == 10


def test_a_span_shows_nothing_that_was_forgotten_or_is_of_another_project(tmp_path):
    with Memory(tmp_path, project="a") as memory, Memory(tmp_path, project="b") as other:
        paged = memory.page(chat([bash(f"echo word{n}x", "done") for n in range(60)]), 2000)
        assert "word0x" in read_back(memory, paged[:3])
        assert "no step has" in other.tools()[other.tools().names.index("read_result")](
            re.search(r"\w+\.\.\w+", str(paged))[0]
        )
        memory.forget(step=memory.steps()[1].id)
        assert "word0x" not in read_back(memory, paged[:3]) and "word1x" in read_back(memory, paged[:3])
