"""What each view holds, without a browser."""

import re
import sys
from xml.etree import ElementTree

import pytest
from views import answers

from graphmem import GraphmemError, Memory


def drawn(answer):
    """The picture's texts, from the top down."""
    svg = ElementTree.fromstring(answer._repr_mimebundle_()["image/svg+xml"])
    texts = sorted(svg.iterfind(".//{*}text"), key=lambda text: float(text.get("y")))
    return [text.text or "" for text in texts]


def labels(answer):
    return [text for text in drawn(answer) if text.isupper()]


def test_steps_are_drawn_in_time_and_banded_by_session():
    trace = answers.trace(links=(3, 2, 2, 2, 2))
    suspects = ["LIKELIEST CAUSE", "SUSPECT 5", "SUSPECT 2", "SUSPECT 3", "SUSPECT 4"]
    assert labels(trace) == ["LAST PASSED", *suspects, "FIRST SEEN", "SYMPTOM"]
    assert [text for text in drawn(trace) if re.fullmatch(r"make\d", text)] == [f"make{n}" for n in (0, 1, 2, 4, 5, 6)]
    assert drawn(trace).count("dependency") == 3


@pytest.mark.parametrize(
    ("verdict", "label"), [("explained", "CAUSE"), ("proven", "PROVEN CAUSE"), ("no_recorded_cause", "SUSPECT 1")]
)
def test_the_picture_claims_no_more_than_the_verdict(verdict, label):
    assert labels(answers.trace(links=(2,), verdict=verdict))[1] == label


def test_a_long_line_is_drawn_from_where_it_changed():
    trace, start = answers.trace(links=(2,)), "same " * 40
    diff = answers.diff("x").model_copy(update={"removed": (start + "before",), "added": (start + "after",)})
    trace = trace.model_copy(update={"causes": (trace.causes[0].model_copy(update={"diff": diff}),)})
    assert [text.split()[-1] for text in drawn(trace) if text[:1] in ("-", "+")] == ["before", "after"]


def test_a_long_chain_is_folded_in_the_picture_and_whole_in_the_panel():
    trace = answers.trace(links=(30,))
    assert "24 more links" in drawn(trace)
    assert all(f"→ {link.target}<" in trace.to_html() for link in trace.causes[0].chain)


def test_the_forward_view_draws_a_failure_however_late():
    assert labels(answers.impact(count=100)) == ["SOURCE", *["OK"] * 6, "FAILED"]


@pytest.mark.parametrize("view", [answers.impact, answers.history, answers.timeline])
def test_a_thousand_steps_fold_and_stay_light(view):
    page = answers.html(view("make", 1000))
    assert page.count("<details") >= 1000
    assert page.count(" open>") <= 8
    assert len(page) < 1_000_000


def test_a_huge_output_keeps_both_ends_and_says_what_is_missing():
    page = answers.html(answers.step(0, observation="first\n" + "middle\n" * 100_000 + "last"))
    assert len(page) < 70_000
    assert all(text in page for text in ("first", "last", "650,010 characters left out"))


def test_a_timeline_tells_changes_passes_failures_and_fixes_apart(memory):
    session = memory.session("monday")
    session.say("user", "Greet them.")
    session.record("write_file", {"path": "greet.py", "content": "prnt('hi')\n"}, "written")
    session.record("bash", {"command": "python greet.py"}, "NameError: name 'prnt' is not defined", exit_code=1)
    session.record("bash", {"command": "cat greet.py"}, "prnt('hi')\n", exit_code=0)
    session.record("write_file", {"path": "greet.py", "content": "print('hi')\n"}, "written")
    session.record("bash", {"command": "python greet.py"}, "hi", exit_code=0)
    memory.session("tuesday").say("user", "Thanks.")
    events = memory.timeline("monday").events
    assert [event.kind for event in events] == ["asked", "changed", "failed", "other", "fixed", "passed"]
    assert events[4].changed == ("greet.py",)
    assert "NameError" in events[4].fixed[0]
    assert {"monday", "tuesday", "Greet them.", "Thanks."} <= set(drawn(memory))
    with pytest.raises(GraphmemError, match="no session is named 'friday'"):
        memory.timeline("friday")


def test_a_memory_shows_the_latest_steps_of_its_own_project(tmp_path):
    with Memory(tmp_path, project="ours") as memory:
        memory.session("long").extend([{"role": "user", "content": f"message {n}"} for n in range(1005)])
        memory.session("other", project="theirs").say("user", "not ours")
        timeline = memory.timeline()
    assert [event.step.text for event in timeline.events] == [f"message {n}" for n in range(5, 1005)]
    assert "The latest 1,000 steps" in answers.html(timeline)


def test_an_empty_memory_says_how_to_start(memory):
    assert "memory.ingest" in answers.html(memory)
    assert "outcome" in memory.to_dataframe().columns


def test_reprs_are_a_line_or_two(demo, trace):
    name = "config/base.toml"
    for answer in demo, trace, trace.symptom, demo.timeline(), demo.history(name), demo.state(name):
        assert len(repr(answer)) < 200
    assert repr(trace.symptom) == "Step(id='s7:2', outcome='failed', gist='scripts/deploy.sh staging')"


def test_mermaid_joins_the_cause_to_the_symptom():
    chart = answers.trace(links=(2, 3), verdict="explained").to_mermaid()
    assert re.findall(r'(\w+) ==>\|"(\w+)"\| (\w+)', chart) == [
        ("step0", "dependency", "via2"),
        ("via2", "dependency", "step1"),
    ]
    assert re.findall(r'subgraph \w+\["session (\w+)"\]\n +(\w+)\["(\w+)', chart) == [
        ("make0", "step0", "cause"),
        ("make6", "step1", "symptom"),
    ]


def test_steps_queries_and_lists_become_data_frames(demo, trace):
    steps = demo.to_dataframe()
    assert list(steps.id) == [step.id for step in demo.steps()]
    assert steps.time.dt.year.eq(2026).all()
    query = "MATCH (step:Step {session: $session}) RETURN step.id AS id ORDER BY step.key"
    assert list(demo.to_dataframe(query, session="s7").id) == [step.id for step in demo.steps("s7")]
    assert list(demo.to_dataframe(trace.causes).score) == [cause.score for cause in trace.causes]
    with pytest.raises(GraphmemError, match="made from a list"):
        demo.to_dataframe(trace)


def test_without_pandas_the_error_says_what_to_install(memory, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(GraphmemError, match="pip install pandas"):
        memory.to_dataframe()
