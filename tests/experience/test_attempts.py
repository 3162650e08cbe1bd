import pytest
from stories import Story

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.fixture
def story(memory):
    story = Story(memory, "shop")
    story.show({"db.py": "POOL_SIZE = 10\nTIMEOUT = 30\n", "cache.py": "ENABLED = False\n"})
    return story


def try_a_larger_pool(story):
    request = story.user("Checkout is slow, speed it up")
    tried = story.edit("db.py", "POOL_SIZE = 10", "POOL_SIZE = 200")
    story.fail("make bench", "error: too many connections")
    why = story.agent("The server allows only 100 connections. Reverting the pool size.")
    undone = story.edit("db.py", "POOL_SIZE = 200", "POOL_SIZE = 10")
    story.edit("cache.py", "ENABLED = False", "ENABLED = True")
    story.next_day()
    return request, tried, why, undone


def test_an_undone_edit_comes_with_its_request_and_the_reason(story):
    request, tried, why, undone = try_a_larger_pool(story)
    for question in ("did we already try a bigger pool size?", "make checkout less slow", "Did we try this already?"):
        [attempt] = story.memory.attempts(question)
        assert (attempt.steps, attempt.ending, attempt.ended_by, attempt.request) == (
            (tried,),
            "undone",
            undone,
            request,
        )
        assert "only 100 connections" in attempt.why.text and why.id in attempt.why.steps
    assert story.memory.attempts("did we try upgrading the mail library?") == []
    assert story.memory.search("did we already try a bigger pool size?")[0] == tried


def test_git_can_undo_an_attempt_at_a_persons_word(story):
    tried = story.edit("db.py", "TIMEOUT = 30", "TIMEOUT = 300")
    story.user("No, revert that: a long timeout only hides the deadlock")
    story.run("git checkout db.py")
    [attempt] = story.memory.attempts("raise the timeout")
    assert attempt.steps == (tried,) and "hides the deadlock" in attempt.why.text


def test_work_that_stands_or_was_refined_or_moved_is_no_attempt(story):
    story.edit("db.py", "POOL_SIZE = 10", "POOL_SIZE = 20")
    story.edit("db.py", "POOL_SIZE = 20", "POOL_SIZE = 25")
    story.write("retry.py", "def retry(call):\n    return call()\n")
    story.run("mv retry.py helpers.py")
    for old, new in (("False", "True"), ("True", "False"), ("False", "True")):
        story.edit("cache.py", f"ENABLED = {old}", f"ENABLED = {new}")
    story.run("git stash")
    assert story.memory.attempts() == []


def test_a_refused_edit_and_one_that_did_not_help(story):
    args = {"file_path": "/srv/app/cache.py", "old_string": "ENABLED = False", "new_string": "ENABLED = 'redis'"}
    story.call("Edit", args, REFUSAL, error=True)
    story.user("We cannot run redis in production")
    story.user("Get the report to finish")
    story.edit("db.py", "TIMEOUT = 30", "TIMEOUT = 60")
    story.agent("That didn't help: the query is still cancelled by the proxy.")
    [refused], [abandoned] = story.memory.attempts("use redis"), story.memory.attempts("longer timeout")
    assert (refused.ending, refused.why.text) == ("refused", "We cannot run redis in production")
    assert abandoned.ending == "abandoned" and "by the proxy" in abandoned.why.text


def test_prefetch_brings_up_an_attempt_for_a_like_task_only(story):
    _, tried, *_ = try_a_larger_pool(story)
    [item] = [item for item in story.memory.prefetch("increase the pool size").items if item.section == "attempts"]
    assert tried.id in item.sources and "only 100 connections" in item.text
    assert "attempts" not in {item.section for item in story.memory.prefetch("translate the footer").items}
