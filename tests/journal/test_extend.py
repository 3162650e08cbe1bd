import pytest
from formats.builders import chat, exchange, result, steps_of, view
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from graphmem.errors import BadInput
from graphmem.journal.extend import extend

SYSTEM, YES, DONE = chat("system", "Be brief."), chat("user", "yes"), chat("assistant", "Done.")


def told(journal, *lists):
    for messages in lists:
        extend(journal, "s", None, messages)
    return [step.get("text") or step.get("observation") for step in steps_of(journal)]


def test_it_returns_what_was_added_or_completed(journal):
    messages = [YES, *exchange("c", "ls", "a")]
    _, call = extend(journal, "s", "p", messages[:2])
    assert extend(journal, "s", "p", messages) == [call]
    assert extend(journal, "s", "p", messages) == extend(journal, "s", "p", messages[:1]) == []
    assert view(journal.steps(), "project", "observation") == [("p", None), ("p", "a")]


def test_the_same_messages_may_recur(journal):
    assert told(journal, [YES], [YES, DONE], [YES, DONE, YES], [YES, DONE] * 2) == ["yes", "Done."] * 2


def test_a_window_may_slide_over_identical_calls(journal):
    polls = [message for n in "12345" for message in exchange("c", "status", n)]
    assert told(journal, *(polls[start : start + 4] for start in (0, 2, 4, 6))) == list("12345")


def test_only_the_new_turn_may_be_passed(journal):
    turns = [[SYSTEM, YES, chat("assistant", reply)] for reply in "ab"]
    assert told(journal, [SYSTEM, chat("user", "go")], *turns) == ["Be brief.", "go", "yes", "a", "yes", "b"]


def test_old_calls_may_be_dropped_or_summarised(journal):
    first = [
        SYSTEM,
        chat("user", "1"),
        *exchange("a", "ls", "a"),
        DONE,
        chat("user", "2"),
        *exchange("b", "ls", "b"),
        DONE,
    ]
    dropped = [*(message for message in first if "tool" not in str(message)), YES]
    summarised = [SYSTEM, chat("user", "So far: ls"), DONE, YES, DONE]
    assert told(journal, first, dropped, summarised)[7:] == ["yes", "So far: ls", "Done."]


def test_a_reply_may_be_generated_again(journal):
    assert told(journal, [YES, DONE, YES, chat("assistant", "a")], [YES, DONE, YES, chat("assistant", "b")])[
        3:
    ] == list("ab")


def test_a_result_finds_a_call_that_was_trimmed_away(journal):
    call, answer = exchange("c", "ls", "a")
    assert told(journal, [YES, call], [answer, DONE], [answer, DONE]) == ["yes", "a", "Done."]


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.booleans(), st.integers(2, 9), st.booleans()), max_size=8), st.booleans())
def test_trimming_and_stubs_neither_double_nor_lose_steps(new_journal, turns, is_pinned):
    journal, history, expected, start = new_journal(), [], ["Be brief."], 0
    told(journal, [SYSTEM])
    for number, (has_call, kept, has_stubs) in enumerate(turns):
        start = max(start, len(history) - kept - 1)  # the window keeps at least the last turn's own reply
        old = [m | {"content": "[paged out]"} if has_stubs and m["role"] == "tool" else m for m in history[start:]]
        new = [YES, *exchange("c", "ls", f"out {number}") * has_call, chat("assistant", f"reply {number}"), DONE]
        history += new
        expected += [message["content"] for message in new if message["content"]]
        assert told(journal, [SYSTEM] * is_pinned + old + new) == expected


def test_sdk_objects_are_read_wherever_they_are(journal):
    class Block(BaseModel):
        type: str = "tool_use"
        id: str = "c"
        name: str = "bash"
        input: dict = {}

    class Message(BaseModel):
        role: str = "assistant"
        content: list[Block] = [Block()]

    answer = chat("user", [result("c", "a")])
    assert told(journal, [Message()], [chat("assistant", [Block()]), answer]) == ["a"]


def test_a_bad_message_is_named_and_nothing_is_added(journal):
    with pytest.raises(BadInput, match="message 2: not a message"):
        extend(journal, "s", None, [YES, {"content": "?"}])
    assert journal.steps() == []
