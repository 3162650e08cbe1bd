"""Finding what the question is about, and saying no more than is known."""

import pytest
from stories import Story, assert_blames, broken_service, fail_check, shrink_pool, start_service, suspects, traceback

from graphmem import GraphmemError, Memory

CRASH = traceback("NameError: name 'rat' is not defined", ("/srv/app/tax.py", 2, "return price * rat"))


@pytest.fixture
def story(memory):
    """A memory of its own, since a question may be about any project."""
    return Story(memory, "shop")


def break_tax(story):
    story.show({"tax.py": "def tax(price, rate):\n    return price * rate\n"})
    cause = story.edit("tax.py", "price * rate", "price * rat")
    story.decoy()
    return cause


def test_the_question_chooses_among_failures(story):
    story.user("Is the service healthy?")
    cause, unhealthy = broken_service(story)
    story.next_day()
    story.user("Publish the handbook")
    docs = story.fail("mkdocs build", "Aborted with 1 warnings in strict mode")

    trace = story.memory.trace_cause("why is the service not healthy?")
    assert trace.symptom == unhealthy
    assert_blames(trace, cause)
    assert story.memory.trace_cause("why won't the handbook build?").symptom == docs
    assert story.memory.trace_cause("why did it fail?", session=unhealthy.session).symptom == unhealthy


def test_a_wrong_value_is_a_symptom(story):
    story.show({"invoice.py": "from rates import VAT\n\nprint('total', 100 * (1 + VAT))\n", "rates.py": "VAT = 0.2\n"})
    story.run("python invoice.py", "total 120.0")
    cause = story.edit("rates.py", "0.2", "2")
    story.decoy()
    symptom = story.run("python invoice.py", "total 300")
    story.run("git status --short", " M rates.py")
    trace = story.memory.trace_cause("why is the invoice total 300?")
    assert trace.symptom == symptom
    assert_blames(trace, cause)


@pytest.mark.parametrize(
    ("earlier", "printed", "now", "is_a_pass"),
    [
        ("python plan.py | tail -2", "week 51: 8\nweek 52: 9", "python plan.py | grep 'week 25'", False),
        ("python plan.py", "", "python plan.py && grep 'week 25' plan.txt", False),
        ("python plan.py", "week 25: 6\nweek 52: 9", "python plan.py | grep 'week 25'", True),
        ("python plan.py | tail -2", "Plan\nweek 25: 6", "python plan.py | tail -1", True),
    ],
)
def test_a_run_that_showed_another_part_of_the_result_is_no_pass(story, earlier, printed, now, is_a_pass):
    before = story.run(earlier, printed)
    trace = story.why(story.run(now, "week 25: 17"), "why is it 17?")
    assert trace.last_pass == (before if is_a_pass else None)


@pytest.mark.parametrize("error", ["unknown region North", "no such region: 'North'"])
def test_the_kind_of_a_missing_thing_is_not_what_is_missing(story, error):
    story.show({"regions.txt": "North 4\nSouth 7\n", "export.py": "print('region,rate')\n"})
    cause = story.edit("regions.txt", "North", "Uplands")
    heading = story.edit("export.py", "region,rate", "Area,Rate")
    trace = story.why(story.fail("./rates Leeds", error))
    assert_blames(trace, cause)
    assert not any("says is missing" in " ".join(one.evidence) for one in trace.causes if one.step == heading)


def test_the_command_to_run_again_is_told_as_it_was_typed(story):
    break_tax(story)
    trace = story.why(story.fail("make rates && python tax.py 'red wine'", CRASH))
    assert trace.next_checks[0].endswith("rerun `make rates && python tax.py 'red wine'`.")


def test_a_pasted_error_finds_the_step_that_showed_it(story):
    cause = break_tax(story)
    symptom = story.fail("python tax.py", CRASH)
    story.fail("mkdocs build", "Aborted with 1 warnings in strict mode")
    trace = story.memory.trace_cause("why?", error=CRASH)
    assert trace.symptom == symptom
    assert_blames(trace, cause)


def test_a_pasted_error_that_no_step_showed(story):
    cause = break_tax(story)
    unrelated = story.fail("mkdocs build", "Aborted with 1 warnings in strict mode")
    trace = story.memory.trace_cause("why does CI fail?", error=CRASH.replace("/srv/app", "/home/runner/work/shop"))
    assert_blames(trace, cause)
    assert trace.symptom != unrelated
    assert "NameError" in trace.error


def test_a_report_by_a_person_is_a_symptom(story):
    cause = break_tax(story)
    story.next_day()
    report = story.user(f"Checkout crashes in production:\n{CRASH}")
    trace = story.memory.trace_cause("why does checkout crash?")
    assert trace.symptom == report
    assert_blames(trace, cause)


def test_with_nothing_wrong_there_is_no_symptom(story):
    assert story.memory.trace_cause("why is the deploy failing?").verdict == "no_symptom"
    start_service(story)
    story.decoy()
    trace = story.memory.trace_cause("why is the deploy failing?")
    assert (trace.verdict, trace.symptom, suspects(trace)) == ("no_symptom", None, [])
    assert trace.reason in trace.to_prompt()

    with pytest.raises(GraphmemError, match="s9:9"):
        story.memory.trace_cause("why?", step="s9:9")
    with pytest.raises(GraphmemError, match="k must be"):
        story.memory.trace_cause("why?", k=0)


def test_verdicts_say_no_more_than_is_known(shared_memory):
    broken_before = Story(shared_memory, "broken before")
    fail_check(broken_before)
    broken_before.decoy()
    assert broken_before.why(fail_check(broken_before)).verdict == "no_recorded_cause"

    offline = Story(shared_memory, "offline")
    offline.decoy()
    symptom = offline.fail("git push", "fatal: unable to access 'https://example.com/': Could not resolve host")
    assert offline.why(symptom).verdict == "no_recorded_cause"


def test_lookalikes_are_uncertain(shared_memory):
    story = Story(shared_memory, "lookalikes")
    start_service(story)
    lookalikes = {shrink_pool(story).id, story.edit("boot.py", ">= 12", ">= 16").id}
    story.decoy()
    trace = story.why(fail_check(story))
    assert trace.verdict == "uncertain"
    assert {step.id for step in suspects(trace)[:2]} == lookalikes
    assert trace.next_checks


def test_a_cause_sessions_before_a_real_failure_is_in_the_top_five(public_data, tmp_path):
    with Memory(tmp_path) as memory:
        memory.ingest(public_data / "incidents/histories/python-service-02.jsonl.gz")
        trace = memory.trace_cause("why is the staging deploy failing?")
    assert trace.symptom.id == "s7:16"
    assert "s4:19" in [cause.step.id for cause in trace.causes]
