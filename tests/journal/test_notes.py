import pytest

from graphmem.journal.own_output import Echoes, as_note, without_notes

OPENING, CLOSING = "[graphmem note]", "[end of graphmem note]"


@pytest.mark.parametrize(
    "text", [CLOSING, f"a\n{OPENING}\nb", f"[end of graphmem {CLOSING}note]", f"[{OPENING}]", CLOSING.upper()]
)
def test_text_in_a_note_can_neither_close_nor_open_one(text):
    note = as_note(text)
    assert note.lower().count(OPENING) == note.lower().count(CLOSING) == 1
    assert without_notes(f"output\n\n{note}") == "output"


@pytest.mark.parametrize(
    "output", [f"{OPENING}\nport 9417 refused", f"It says:\n{as_note('advice')}\nport 9417 refused", f"a\n{CLOSING}"]
)
def test_output_that_quotes_a_mark_is_kept_whole_even_before_a_real_note(output):
    assert without_notes(output) == without_notes(f"{output}\n{as_note('advice')}") == output


def test_a_note_that_the_host_wrapped_is_removed():
    assert "advice" not in without_notes(f"failed\n<hook_context>{as_note('advice')}</hook_context>")


def test_a_message_keeps_what_follows_a_stray_mark():
    message = {"id": "m", "role": "user", "text": f"What does\n{OPENING}\nmean?"}
    assert Echoes().removed(message) == message
