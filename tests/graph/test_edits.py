"""Hunks that git takes away or brings back."""

import random

import pytest

from graphmem.world import edits
from graphmem.world.file_text import FileText, Hunk, Line


def file_text_of(*texts):
    return FileText([Line(text) for text in texts], whole=True)


@pytest.mark.parametrize("seed", range(30))
def test_undoing_an_edit_and_doing_it_again_give_the_texts_that_were(seed):
    chance = random.Random(seed)
    old, new = (file_text_of(*chance.choices(["", "}", "a", "b", "c", "d"], k=chance.randrange(20))) for _ in range(2))
    edited, hunks = edits.replaced_by(old, new, 1)
    undone, taken = edits.redo(edited, edits.inverse(hunks), 2)
    assert undone.texts() == old.texts()
    assert edits.redo(undone, hunks, 3)[0].texts() == new.texts()
    assert edits.redo(undone, edits.inverse(taken), 3)[0].texts() == new.texts()


def test_a_hunk_follows_the_line_above_it_and_leaves_the_old_file_text_alone():
    before = file_text_of("new", "[db]", "size = 1", "[web]", "size = 1")
    file_text, hunks = edits.redo(before, [Hunk(3, ["size = 1"], ["size = 2"], "[web]")], 7, first_author=5)
    assert file_text.lines == [*before.lines[:4], Line("size = 2", (5, 7))]
    assert hunks == [Hunk(5, ["size = 1"], ["size = 2"], "[web]")]
    assert before.lines[4] == Line("size = 1")
