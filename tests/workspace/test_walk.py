"""The walk over a watched folder."""

import pytest
from watched import Agent

FILES = {
    "check.sh": '#!/bin/sh\n. ./app.env\n[ "$POOL" -gt 10 ] || { echo "error: POOL is too small"; exit 1; }\n',
    "app.env": "NAME=shop\nA=1\nB=1\nC=1\nPOOL=24\n",
    "tools/tidy": "#!/bin/sh\nsed -i s/24/6/ *.env\n",
}


@pytest.fixture
def agent(memory, tmp_path):
    agent = Agent(memory, tmp_path / "app", FILES)
    agent.run("cat check.sh")
    agent.run("./check.sh")
    return agent


def why(agent):
    return agent.memory.trace_cause("why?", step=agent.run("./check.sh").id)


def test_a_change_that_only_a_snapshot_shows_is_the_cause(agent):
    agent.run("tools/tidy", id="tidy")
    agent.edit("app.env", "shop", "store")
    cause = why(agent).causes[0]
    assert (cause.step.id, cause.diff.line, cause.diff.removed, cause.diff.added) == (
        ("tidy", 5, ("POOL=24",), ("POOL=6",))
    )


def test_a_session_need_not_say_where_it_ran(memory, tmp_path):
    agent = Agent(memory, tmp_path / "app", FILES)
    agent.quietly("tools/tidy")
    agent.session.record("bash", {"command": "tools/tidy"}, "", 0, id="tidy")
    assert memory.cypher("history", name="app.env")[-1]["step"] == "tidy"


@pytest.mark.parametrize(
    "next_step",
    [
        lambda agent: agent.session.say("user", "carry on"),
        lambda agent: agent.run("ls"),
        lambda agent: agent.write("notes.md", "hello\n"),
        lambda agent: None,
    ],
    ids=["message", "look", "another file", "the check"],
)
def test_a_change_from_outside_is_an_edit_by_hand(agent, next_step):
    agent.quietly("tools/tidy")
    next_step(agent)
    blamed = [cause.step.gist for cause in why(agent).causes if "POOL=6" in cause.diff.added]
    assert blamed == ["app.env edited by hand"]


def test_the_next_edit_of_the_same_file_is_not_blamed_for_a_change_from_outside(agent):
    agent.quietly("tools/tidy")
    agent.edit("app.env", "shop", "store")
    trace = why(agent)
    assert trace.verdict != "explained"
    assert "app.env changed, and no recorded step shows why: POOL=24 → POOL=6" in trace.blind_spots
    assert all("POOL=6" not in cause.diff.added for cause in trace.causes)


def test_lines_that_a_tool_only_wrapped_anew_are_no_suspects(memory, tmp_path):
    files = {"check.sh": "#!/bin/sh\ngrep -q 24 a.json b.json\n", "a.json": '{"x": [1, 2]}\n', "b.json": "[24]\n"}
    agent = Agent(memory, tmp_path / "app", files)
    for command in ("cat check.sh", "cat a.json", "./check.sh"):
        agent.run(command)
    agent.edit("b.json", "24", "6", id="size")
    agent.write("a.json", '{"x": [\n1,\n2]}\n', id="wrapped")
    trace = why(agent)
    assert [cause.step.id for cause in trace.causes + trace.runners_up] == ["size"]
    assert [(group.reason, group.steps) for group in trace.set_aside] == [
        ("only comments, annotations or layout", ("wrapped",))
    ]
