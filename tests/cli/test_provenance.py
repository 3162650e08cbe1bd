from tools.stories import blames_the_port

from graphmem import Memory


def test_why_with_no_question_takes_the_open_failure(graphmem, history):
    assert blames_the_port(graphmem("why").out)


def test_problems(graphmem, history):
    assert "port 9417 refused" in graphmem("problems").out
    assert [(one["status"], one["step"]["id"]) for one in graphmem("problems", "--json").json] == [("open", "failure")]


def test_blame(graphmem, history):
    out = graphmem("blame", "app.env:1").out
    assert "PORT=9417" in out and "move the service to a free port" in out and "RETRIES" not in out
    assert [hunk["step"]["id"] for hunk in graphmem("blame", "app.env", "--json").json["hunks"]] == ["port", "retries"]
    missing = graphmem("blame", "nope.env")
    assert missing.status == 1 and "nope.env" in missing.err


def test_attempts(graphmem, history, project):
    assert "No matching work" in graphmem("attempts").out
    with Memory(project / ".graphmem") as memory:
        memory.session("friday").record(
            "edit_file", {"path": "app.env", "old": "PORT=9417", "new": "PORT=8080"}, id="z"
        )
    assert "undone at z" in graphmem("attempts", "another", "port").out


def test_steps_are_listed_and_shown_by_number(graphmem, history):
    assert " 3 port " in " ".join(graphmem("sessions", "monday").out.split())
    assert graphmem("show", "3", "--json").json["id"] == "port"
    assert [step["id"] for step in graphmem("show", "3-4", "--session", "monday", "--json").json] == ["port", "retries"]
