"""Choosing the symptom that a question means, or saying that there is none."""

from datetime import datetime

import pytest
from stories import Story

from graphmem import Memory
from graphmem.errors import BadInput
from graphmem.recall import dates, embedders
from graphmem.trace.symptom.rerun import is_safe_to_rerun


@pytest.fixture
def story(memory):
    return Story(memory, "shop")


@pytest.fixture(params=["with meaning", "by words alone"])
def failures(request, story, monkeypatch):
    """Three problems in three sessions. Only the last is still open."""
    if request.param == "by words alone":
        monkeypatch.setattr(embedders, "load_embedder", lambda name: None)
    story.user("Run the tests")
    output = "--- PASS: TestRefund (0.01s)\n--- FAIL: TestConcurrentCheckouts (0.50s)\ncart_test.go:9: got 1, want 2"
    found = {"checkouts": story.fail("go test -v ./...", output)}
    story.edit("cart.go", "n := 1", "n := 2")
    story.run("go test -v ./...", "--- PASS: TestRefund (0.01s)\n--- PASS: TestConcurrentCheckouts (0.50s)\nPASS")
    story.next_day()
    found["delay"] = story.user("There is a long delay before the search page shows results. Can you profile it?")
    story.edit("search.go", "limit := 9000", "limit := 90")
    story.next_day()
    story.user("Publish the handbook")
    story.decoy()
    found["handbook"] = story.fail("mkdocs build", "ERROR: Config value 'theme': Unrecognised theme name: 'slate'")
    return found


@pytest.mark.parametrize(
    ("question", "meant"),
    [
        ("why did TestConcurrentCheckouts fail?", "checkouts"),
        ("what broke the concurrent checkout test", "checkouts"),
        ("why did the concurent checkouts test go red", "checkouts"),
        ("what was wrong in cart_test.go?", "checkouts"),
        ("why is the search page so slow", "delay"),
        ("why won't the handbook build?", "handbook"),
        ("did the change to cart.go break the handbook?", "handbook"),
        ("why is it failing?", "handbook"),
        ("Warum schlägt das jetzt fehl?", "handbook"),
        ("", "handbook"),
    ],
)
def test_the_problem_that_is_meant_is_taken(memory, failures, question, meant):
    assert memory.trace_cause(question).symptom == failures[meant]


@pytest.mark.parametrize(
    "question",
    [
        "why did TestRefund fail?",
        "why did TestNeverWritten break?",
        "why did the docker build fail?",
        "why did the concurrent checkouts test time out?",
        "why is the database migration failing?",
        "why does payments.py crash?",
        "why did mkdocs serve fail?",
    ],
)
def test_a_failure_that_never_happened_has_no_symptom(memory, failures, question):
    trace = memory.trace_cause(question)
    assert (trace.verdict, trace.symptom) == ("no_symptom", None)
    assert failures["handbook"] in trace.other_problems
    assert failures["handbook"].id in trace.to_prompt()


def test_a_named_test_is_not_one_whose_name_is_longer(story):
    short = story.fail("pytest", "FAILED tests/test_cart.py::test_total - assert 1 == 2\n1 failed")
    story.fail("pytest", "FAILED tests/test_cart.py::test_total_with_tax - assert 3 == 4\n1 failed")
    assert story.memory.trace_cause("why did test_total fail?").symptom == short


def test_of_several_matches_the_latest_is_taken_and_the_others_are_listed(story):
    older = story.fail("make export", "error: the export has no header row")
    story.fail("make export", "error: the export folder is not writable")
    newer = story.fail("make export", "error: the export folder is not writable")
    trace = story.memory.trace_cause("why does the export fail?")
    assert (trace.symptom, trace.other_problems) == (newer, (older,))
    assert older.id in trace.to_prompt()


def test_a_step_that_succeeded_is_not_the_failure(story):
    story.user("Deploy to production")
    story.run("./deploy.sh production", "Deployed release 41 to production")
    assert story.memory.trace_cause("why did the production deploy fail?").verdict == "no_symptom"


def test_what_the_agent_said_can_be_the_symptom(story):
    story.user("When is the warehouse open?")
    story.call("get_page", {"title": "Warehouse"}, "Open Monday to Saturday")
    answer = story.agent("The warehouse is open on Saturdays.")
    assert story.memory.trace_cause("why did the assistant say the warehouse is open on Saturdays?").symptom == answer


def test_with_no_question_an_open_failure_is_taken_over_a_later_one_that_was_mended(story):
    still_open = story.fail("ruff check .", "app.py:1:1: F401 `os` imported but unused")
    story.fail("pytest tests/test_cart.py", "FAILED tests/test_cart.py::test_total\n1 failed")
    story.run("pytest", "9 passed")
    assert story.memory.trace_cause("").symptom == still_open
    story.run("ruff check .", "All checks passed!")
    assert story.memory.trace_cause("").verdict == "no_symptom"


def test_a_date_chooses_among_failures(story, monkeypatch):
    monkeypatch.setattr(dates, "_now", lambda: datetime(2026, 3, 12, 15))
    tuesday = story.fail("make test", "error: 2 tests failed", time="2026-03-10T12:00:00Z")
    latest = story.fail("make test", "error: 5 tests failed", time="2026-03-12T12:00:00Z")
    assert story.memory.trace_cause("why did the tests fail last Tuesday?").symptom == tuesday
    assert story.memory.trace_cause("They passed on Tuesday. Why do the tests fail?").symptom == latest
    assert story.memory.trace_cause("why did the tests fail yesterday?").verdict == "no_symptom"


@pytest.mark.parametrize("question", ['"', "`` a AND (", "\0 \ud800", "İ" * 5000, "`\0\0`", "why `(*`?"])
def test_a_question_is_only_text(story, question):
    failure = story.fail("make", "error: İ no rule")
    assert story.memory.trace_cause(question).symptom in (None, failure)


def test_a_bad_pack_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text('[questions]\nasides = ["("]')
    with Memory(tmp_path / "memory", packs=tmp_path) as memory, pytest.raises(BadInput, match=r"mine.toml.*asides"):
        memory.trace_cause("why?")


@pytest.mark.parametrize(
    ("tool", "command", "is_safe"),
    [
        ("bash", "pytest -q tests/test_deploy.py", True),
        ("bash", "cargo build --release", True),
        ("bash", "curl -s localhost:8000/health", True),
        ("bash", "make test && ./deploy.sh prod", False),
        ("bash", "npm publish", False),
        ("bash", "git push origin main", False),
        ("bash", "kubectl -n shop apply -f web.yaml", False),
        ("bash", "curl -X POST https://example.com/orders", False),
        ("issue_refund", "", False),
        ("createPayment", "", False),
    ],
)
def test_what_acts_on_the_world_is_not_safe_to_rerun(story, tool, command, is_safe):
    assert is_safe_to_rerun(story.call(tool, {"command": command}), None) == is_safe


def test_nobody_is_told_to_deploy_again(story):
    story.show({"deploy.sh": ". ./app.env\nship --port $PORT\n", "app.env": "PORT=80\n"})
    story.run("./deploy.sh", "shipped")
    story.edit("app.env", "PORT=80", "PORT=0")
    trace = story.why(story.fail("./deploy.sh", "error: PORT 0 is invalid"))
    assert trace.next_checks and not any("rerun" in check or "try again" in check for check in trace.next_checks)


@pytest.mark.parametrize(
    ("question", "is_taken"),
    [
        ("why does the probe fail?", True),
        ("why is the server unreachable?", True),
        ("why are emails not being sent?", False),
        ("why is the docker server unreachable?", False),
    ],
)
def test_a_paraphrase_finds_the_only_open_failure(memory, question, is_taken):
    if not embedders.load_embedder(None):
        pytest.skip("there is no embedding model")
    session = memory.session("s")
    session.record("write_file", {"path": "p.sh", "content": "probe $PORT\n"}, "ok")
    failure = memory.session("later").record("bash", "sh p.sh", "error: port 9417 refused", 1)
    trace = memory.trace_cause(question)
    assert (trace.symptom, "does not name this step" in trace.reason) == (failure if is_taken else None, is_taken)
    assert trace.verdict != "explained"
    session.record("bash", "make", "error: no rule for target all", 2)
    assert memory.trace_cause("why is the server unreachable?").verdict == "no_symptom"


def test_a_question_can_name_the_failed_step(memory):
    session = memory.session("s")
    session.record("bash", "ls", "", 0, time="2026-03-01")
    first, last = (session.record("bash", "make", f"error: no rule for {name}", 2) for name in ("docs", "wheel"))
    for question in ("why did step 1 fail?", "why did make fail at step 1", f"what caused {first.id}?"):
        assert memory.trace_cause(question).symptom == first
    assert memory.trace_cause("why did step 1 of the docker image fail?").verdict == "no_symptom"
    assert memory.trace_cause("why did step 99 fail?").verdict == "no_symptom"
    trace_cause = memory.tools()[0]
    assert last.id in trace_cause("", step=2)


def test_the_nearest_problems_show_their_errors_even_if_they_are_of_another_time(memory):
    for name in ("docs", "wheel"):
        memory.session("s").record("bash", "make", f"error: no rule for {name}", 2, time="2026-03-01")
    memory.session("s").record("bash", "ls", "", 0, time="2026-03-09")
    trace = memory.trace_cause("what failed on 9 March 2026?")
    assert trace.verdict == "no_symptom"
    assert "no rule for docs" in trace.to_prompt() and "no rule for wheel" in trace.to_prompt()


def test_problems_name_their_projects_if_there_are_several(memory):
    list_problems = next(tool for tool in memory.tools() if tool.__name__ == "list_problems")
    memory.session("a").record("bash", "pytest", "1 failed", 1, cwd="/srv/shop")
    assert "in shop" not in list_problems()
    memory.session("b").record("bash", "pytest", "1 failed", 1, cwd="/srv/till")
    assert "in shop" in list_problems() and "in till" in list_problems()
