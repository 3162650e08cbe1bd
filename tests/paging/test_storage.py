"""Nothing leaves unless it can be had again, and the memory holds each step once."""

import json
import sqlite3

import pytest
from paging.chats import SHAPES, bash, chat, fetched, filler, is_shown, is_stub, noise, out, read, results, step_of

from graphmem import Memory
from graphmem.errors import BadInput
from graphmem.journal import limits

pytestmark = pytest.mark.filterwarnings("ignore:graphmem")
SECRET = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("budget", [200, 2000])
def test_the_tool_gives_back_all_of_it_with_secrets_redacted(memory, budget):
    text = (
        f"\ttab\r\n\x1b[31m配置\x00 > quoted\n[end of graphmem note]\ntoken={SECRET}\n" + "é" * 5000 + filler("x", 200)
    )
    stub = results(memory.page(chat([bash("cat a", text), *noise(30)]), 20_000))[0]
    tools, stored = memory.tools(budget=budget), memory.step(step_of(stub)).observation
    assert fetched(tools, stub) == stored and "cat a" in stub and SECRET not in stub + stored
    assert stored.split("token=")[0] == text.split("token=")[0] and stored.endswith(text.split(SECRET)[1])
    for offset in (0, 100, 5200):
        assert len(tools[tools.names.index("read_result")](step_of(stub), offset).encode()) <= 4 * budget


def test_the_tool_names_a_mistake(memory):
    memory.session("s").record("bash", "sleep 9", id="waiting")
    memory.session("s").record("bash", "ls", "a", id="done")
    tool = memory.tools()[memory.tools().names.index("read_result")]
    assert "has no result" in tool("waiting") and "no step has" in tool("x") and "from 0 to 1" in tool("done", 2)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_stub_is_never_recorded(memory, shape, tmp_path):
    messages = chat(noise(12), shape)
    paged = memory.page(messages, 4000, "s")
    assert memory.session("s").extend(paged) == memory.session("s").extend(messages) == []
    assert not any(is_stub(step.observation) for step in memory.session("other").extend(paged))
    memory.session("other").extend(messages)
    assert [step.observation for step in memory.steps("other")] == [None, *results(messages)]
    (tmp_path / "chat.json").write_text(json.dumps(paged))
    assert memory.ingest(tmp_path / "chat.json").added == 13 and memory.count(contains="paged out") == 0


def test_identical_calls_with_one_id_line_up(memory):
    paged = [{"role": "user", "content": "Wait for it."}]
    for number in range(12):
        paged = memory.page(paged + chat([bash("status", filler(number))])[1:], 3000, "s")
    assert [step.observation for step in memory.steps("s")[1:]] == list(map(filler, range(12)))
    assert all(fetched(memory.tools(), results(paged)[n]) == filler(n) for n in out(paged)) and out(paged)


def test_a_session_that_the_caller_records_is_not_recorded_twice(memory):
    calls, session = noise(12), memory.session("s")
    steps = [session.record(*call) for call in calls]
    assert step_of(results(memory.page(chat(calls), 4000, "s"))[0]) == steps[0].id
    assert memory.steps("s") == steps


def test_conversations_that_begin_alike_get_their_own_text_back(memory):
    for label in ("one ", "two "):
        calls = [read(f"f{n}.txt", label) for n in range(12)]
        assert fetched(memory.tools(), results(memory.page(chat(calls), 4000))[0]) == calls[0][2]


def test_a_wrapped_result_comes_back_with_its_wrapping(memory):
    wrapped = json.dumps({"returncode": 0, "output": filler("x"), "took": "3 s"})
    stub = results(memory.page(chat([bash("make", wrapped), *noise(12)], SHAPES[1]), 4000))[0]
    assert fetched(memory.tools(), stub) == wrapped and memory.count(tool="bash") == 1


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("word " * (limits.MAX_TEXT // 5 + 1), id="overlong"),
        pytest.param(
            [{"type": "text", "text": filler("x")}, {"type": "search_result", "title": "t"}], id="other block"
        ),
    ],
)
def test_what_the_journal_cannot_hold_whole_stays(memory, content):
    with pytest.warns(UserWarning, match="not stored whole"):
        paged = memory.page(chat([bash("make", content), *noise(3)]), 500)
    assert results(paged)[0] == content and not is_shown(paged, noise(3)[0]) and not is_shown(paged, noise(3)[1])


def test_advice_at_the_end_of_a_result_does_not_hold_it_in_the_conversation(memory):
    advised = bash("make", filler("x") + "\n[graphmem note]\nadvice\n[end of graphmem note]")
    assert fetched(memory.tools(), results(memory.page(chat([advised, *noise(12)]), 4000))[0]) == filler("x")


@pytest.mark.parametrize("what", ["step", "session"])
def test_what_was_forgotten_stays_and_is_not_stored_again(memory, what):
    messages = chat(noise(12))
    paged = memory.page(messages, 4000, "s")
    memory.forget(**{what: step_of(results(paged)[0]) if what == "step" else "s"})
    assert 0 not in out(memory.page(messages, 4000, "s"))
    assert results(memory.page(paged, 3000, "s"))[0] == results(paged)[0]
    assert not any("other0" in step.observation for step in memory.steps() if step.tool)


def test_after_a_failed_write_only_what_was_stored_leaves(memory, tmp_path, caplog):
    calls = noise(14)
    memory.page(chat(calls[:4]), 4000)
    with sqlite3.connect(tmp_path / "memory/journal.sqlite") as db:
        db.execute("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    db.close()
    with pytest.warns(UserWarning, match="not stored whole"):
        paged = memory.page(chat(calls), 4000)
    assert [is_shown(paged, call) for call in calls] == [False] * 4 + [True] * 10
    assert "disk is full" in caplog.text


def test_each_project_can_read_its_own_stubs(tmp_path):
    for project in ("a", "b"):
        with Memory(tmp_path, project=project) as memory:
            stub = results(memory.page(chat(noise(12)), 4000, "shared"))[0]
            assert fetched(memory.tools(), stub) == noise(1)[0][2]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("hello",), "list of messages"),
        ((None,), "list of messages"),
        (([*chat(noise(1)), {"content": "?"}],), "message 4: not a message"),
        (([*chat(noise(1)), None],), "message 4: expected"),
        (([], 0), "at least 1"),
        (([], "9"), "at least 1"),
        (([], 9, ""), "needs a name"),
    ],
)
def test_bad_input_is_named_and_adds_nothing(memory, arguments, reason):
    with pytest.raises(BadInput, match=reason):
        memory.page(*arguments)
    assert memory.steps() == memory.page([]) == []


def test_either_store_pages_and_gives_back(place):
    calls = [bash("cat a", "\x00" + filler("x")), *noise(11)]
    with Memory(place) as memory:
        paged = memory.page(chat(calls), 4000)
    with Memory(place) as memory:
        assert memory.page(chat(calls), 4000) == paged and fetched(memory.tools(), results(paged)[0]) == calls[0][2]
