import pytest
from stories import Story, fail_check, shrink_pool, start_service
from watched import Agent

from graphmem.experience.earlier import earlier_fixes

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"


@pytest.fixture
def story(memory):
    return Story(memory, "shop")


def restore_pool(story):
    return story.edit("settings.py", "POOL = 6", "POOL = 24")


def solve(story):
    """Returns the cause, the first failure and the fix."""
    steps = shrink_pool(story), fail_check(story), restore_pool(story)
    story.run("python check.py", "ready")
    return steps


def earlier(story, step):
    with story.memory._graph() as graph:
        return earlier_fixes(graph, step.id)


def test_a_lesson_has_the_cause_the_fix_and_what_did_not_help(story):
    start_service(story)
    cause = shrink_pool(story)
    story.edit("boot.py", "import settings", "import settings  # noqa")
    failure = fail_check(story)
    in_vain = story.edit("settings.py", "HOST = 'db'", "HOST = 'localhost'")
    fail_check(story)
    story.decoy()
    fix = restore_pool(story)
    story.run("git commit -am fix")
    assert story.memory.lessons() == [], "nothing is learnt until the check passes"
    story.run("python check.py 2>&1 | tail", "ready\nOK")

    [lesson] = story.memory.lessons()
    assert (lesson.problem.text, lesson.problem.steps, lesson.weight) == ("gave up", (failure.id,), 1)
    assert (lesson.caused_by.text, lesson.caused_by.steps) == ("settings.py: `POOL = 24` → `POOL = 6`", (cause.id,))
    assert [line.steps for line in lesson.fixed_by] == [(fix.id,)]
    assert [line.steps for line in lesson.did_not_help] == [(in_vain.id,)]
    assert not lesson.proven


def test_repeats_merge_and_outweigh_a_later_lesson(story):
    start_service(story)
    _, first, first_fix = solve(story)
    story.next_day()
    _, second, second_fix = solve(story)
    story.fail("python report.py", NO_YAML)
    story.run("pip install pyyaml", "Successfully installed pyyaml-6.0")
    story.run("python report.py", "done")

    pool, yaml = story.memory.lessons()
    assert (pool.weight, pool.problem.steps) == (2, (second.id, first.id))
    assert [line.steps for line in pool.fixed_by] == [(second_fix.id, first_fix.id)]
    assert [line.text for line in yaml.fixed_by] == ["`pip install pyyaml`"]
    assert story.memory.lessons("cannot import yaml") == [yaml]
    assert story.memory.lessons("a recipe for lemon cake") == []
    assert story.memory.lessons(k=1) == [pool]


def test_a_broader_pass_ends_a_failure_and_a_narrower_one_does_not(story):
    story.fail("go test ./api", "--- FAIL: TestLogin (0.01s)")
    story.fail("make deploy", "Error: no credentials were found")
    story.edit("api/login.go", "return nil", "return user")
    story.run("go test ./store", "ok")
    story.run("make", "built")
    assert story.memory.lessons() == []
    story.run("go test ./...", "ok")
    assert [lesson.command for lesson in story.memory.lessons()] == ["go test ./api"]


def test_each_problem_on_the_way_to_a_pass_has_its_own_fix(story):
    story.fail("pytest", NO_YAML)
    install = story.run("pip install pyyaml", "Successfully installed pyyaml-6.0")
    story.fail("pytest", "FAILED tests/test_tax.py::test_rate - assert 19 == 21")
    edit = story.edit("tax.py", "RATE = 19", "RATE = 21")
    story.run("pytest", "3 passed")
    fixes = {lesson.problem.text[:6]: lesson.fixed_by[0].steps for lesson in story.memory.lessons()}
    assert fixes == {"Module": (install.id,), "FAILED": (edit.id,)}


def test_a_fix_is_not_invented(story):
    story.fail("npm test", "Error: timed out after 5000 ms")
    story.run("npm test", "5 passing")
    story.fail("cargo build", "error: linker was not found")
    for number in range(14):
        story.write(f"notes/{number}.md", "text")
    story.run("cargo build", "Finished")
    unclear, flaky = story.memory.lessons()
    assert (flaky.fixed_by, flaky.caused_by) == ((), None)
    assert [line.text for line in unclear.fixed_by] == ["one of 14 or more steps"]


def test_a_missed_edit_is_no_lesson(story):
    args = {"file_path": "/srv/app/a.py", "old_string": "x", "new_string": "y"}
    story.call("Edit", args, "String to replace not found in file.", error=True)
    story.edit("a.py", "x = 1", "y = 1")
    assert story.memory.lessons() == []


def test_earlier_fixes_are_of_the_same_problem_and_came_before(story):
    start_service(story)
    _, failure, fix = solve(story)
    story.fail("python check.py", NO_YAML)
    install = story.run("pip install pyyaml", "Successfully installed pyyaml-6.0")
    passed = story.run("python check.py", "ready")
    story.next_day()
    _, again, _ = solve(story)
    elsewhere, alike = story.fail("python report.py", NO_YAML), story.fail("python other.py", "gave up")
    foreign = Story(story.memory, "blog").fail("python check.py", NO_YAML)

    [found] = earlier(story, again)
    assert (found.problem.steps, [line.steps for line in found.fixed_by]) == ((failure.id,), [(fix.id,)])
    assert found.fixed_by[0].text == "settings.py: `POOL = 6` → `POOL = 24`"
    [found] = earlier(story, elsewhere)
    assert (found.fixed_by[0].steps, found.passed) == ((install.id,), passed.id)
    assert [earlier(story, step) for step in (failure, alike, foreign, passed)] == [()] * 4


def test_a_proven_cause_outranks_an_inferred_one(memory, tmp_path):
    check = '#!/bin/sh\n. ./app.env\n[ $((POOL * WORKERS)) -ge 10 ] || { echo "error: too few connections"; exit 1; }\n'
    dev = Agent(memory, tmp_path / "shop", {"check.sh": check, "app.env": "POOL=24\nNAME=shop\nWORKERS=4\n"})
    dev.run("./check.sh")
    pool, workers = dev.edit("app.env", "POOL=24", "POOL=2"), dev.edit("app.env", "WORKERS=4", "WORKERS=3")
    symptom = dev.run("./check.sh")
    dev.edit("app.env", "WORKERS=3", "WORKERS=9")
    dev.run("./check.sh")
    [inferred] = memory.lessons()
    assert (inferred.caused_by.steps, inferred.proven) == ((workers.id,), False)

    assert memory.verify(memory.trace_cause("why?", step=symptom.id), "./check.sh").verdict == "proven"
    [lesson] = memory.lessons()
    assert (lesson.caused_by.steps, lesson.proven) == ((pool.id,), True)
    assert "Proven cause: app.env: `POOL=24` → `POOL=2`" in str(memory.prefetch("too few connections"))


def test_a_program_that_is_to_blame_is_told_with_what_it_changed(memory, tmp_path):
    check = '#!/bin/sh\n. ./app.env\n[ $POOL -ge 10 ] || { echo "error: too few connections"; exit 1; }\n'
    tidy = "#!/bin/sh\nsed s/24/2/ app.env > new && mv new app.env\n"
    dev = Agent(memory, tmp_path / "shop", {"check.sh": check, "tidy.sh": tidy, "app.env": "POOL=24\n"})
    for command in ("./check.sh", "./tidy.sh", "./check.sh"):
        dev.run(command)
    assert "`./tidy.sh` (app.env: `POOL=24` → `POOL=2`)" in str(memory.prefetch("too few connections"))
