"""What keeps a walk quick in a long history must not change its answer."""

from stories import Story, assert_blames, fail_check, shrink_pool, start_service

from graphmem import Memory
from graphmem.recall import lexical
from graphmem.trace import selection


def test_a_busy_file_does_not_crowd_out_an_old_change_to_a_quiet_one(story, monkeypatch):
    monkeypatch.setattr(selection, "_MOST", 6)
    monkeypatch.setattr(selection, "_RECENT_STEPS", 10)
    start_service(story)
    cause = shrink_pool(story)
    for number in range(30):
        story.run(f"echo '# note {number}' >> boot.py")
    trace = story.why(fail_check(story))
    assert_blames(trace, cause)
    assert any("only the later changes were weighed" in gap for gap in trace.blind_spots)


def test_a_process_that_has_walked_before_answers_as_a_new_one_does(tmp_path):
    with Memory(tmp_path) as warm:
        story = Story(warm, "shop")

        def ask(symptom):
            with Memory(tmp_path) as cold:
                trace = story.why(symptom)
                assert trace == cold.trace_cause("why did this fail?", step=symptom.id)
            return trace

        start_service(story)
        story.edit("boot.py", "import settings", "import settings\nimport limits")
        ask(first := fail_check(story))
        story.show({"limits.py": "import os\n\nos.environ['MODE']\n"})  # a reference finds its file
        story.run("python check.py", "ready")
        cause = story.edit("limits.py", "MODE", "RUN_MODE")
        assert_blames(ask(second := fail_check(story)), cause)
        ask(first)
        story.run("rm limits.py", time="2020-01-01")  # everything is linked again
        ask(second)
        warm.forget(step=cause.id)
        assert "RUN_MODE" not in ask(second).model_dump_json()


def test_a_word_on_more_steps_than_are_fetched_still_counts_as_common(memory, monkeypatch):
    story = Story(memory, "shop")
    old = story.fail("make deploy", "no route to host")
    other = Story(story.memory, "blog")
    for number in range(40):
        other.run(f"echo deploy {number}" if number % 2 else "echo hello")
    with story.memory._graph() as graph:
        [exact] = lexical.word_hits(["deploy"], graph.index)
        monkeypatch.setattr(lexical, "_MOST_HITS", 8)
        [estimated] = lexical.word_hits(["deploy"], graph.index, project="shop")
        assert abs(estimated.weight - exact.weight) < 0.1
        assert estimated.said == {graph.index.key_of(old.id)}
