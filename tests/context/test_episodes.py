import pytest
from stories import Story

from graphmem import Memory
from graphmem.errors import NotFound


def cited(lines):
    return [(line.text, *line.steps) for line in lines]


def test_an_episode_quotes_its_steps(memory):
    story = Story(memory, "shop")
    story.session.say("system", "You are a coding agent.")
    goal = story.user("Raise the tax rate\nto 21%.")
    story.write("notes.md", "rates")
    story.edit("tax.py", "RATE = 19", "RATE = 20")
    failed = story.fail("pytest", "FAILED tests/test_tax.py::test_rate")
    edit = story.edit("tax.py", "RATE = 20", "RATE = 21")
    passed = story.run("pytest", "3 passed")
    lint = story.fail("ruff check .", "tax.py:1:1: error: unused import")
    todos = [{"content": "Raise the rate", "status": "completed"}, {"content": "Tell finance", "status": "pending"}]
    plan = story.call("TodoWrite", {"todos": todos}, "ok")
    ending = story.agent("The rate is 21% now.")
    waiting = story.user("And the invoices?")

    [episode] = memory.episodes()
    assert cited([episode.goal, episode.ending]) == [("Raise the tax rate to 21%.", goal.id), (ending.text, ending.id)]
    assert [line.text for line in episode.changed] == ["tax.py", "notes.md"]
    assert episode.changed[0].steps == (edit.id,)
    assert cited(episode.failed) == [("`pytest` failed: FAILED tests/test_tax.py::test_rate", failed.id, passed.id)]
    assert cited(episode.open) == [
        ("`ruff check .` failed: tax.py:1:1: error: unused import", lint.id),
        ("to do: Tell finance", plan.id),
        ("unanswered: And the invoices?", waiting.id),
    ]

    story.next_day()
    last = story.run("ruff check .", "All checks passed!")
    newest, older = memory.episodes()
    assert (newest.goal, cited([newest.ending])) == (None, [("`ruff check .` (ok)", last.id)])
    assert len(older.failed) == 2, "what a later session solved is no longer open"
    assert memory.episodes("shop day 1") == [older]


def test_episodes_keep_to_the_project(memory, tmp_path):
    Story(memory, "shop").user("Add a basket.")
    Story(memory, "blog").user("Add comments.")
    assert [episode.project for episode in memory.episodes()] == ["blog", "shop"]
    with Memory(tmp_path / "memory", project="shop") as shop:
        assert [episode.goal.text for episode in shop.episodes()] == ["Add a basket."]
        with pytest.raises(NotFound, match="no session is named 'blog day 1'"):
            shop.episodes("blog day 1")
