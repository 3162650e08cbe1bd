import pytest


def test_search_by_question_and_by_filters(graphmem, history):
    assert graphmem("search", "a", "free", "port", "-k", "1", "--json").json[0]["id"] == "request"
    listed = graphmem("search", "--contains", "9417").out
    assert "failure" in listed and "retries" not in listed
    assert graphmem("search", "--tool", "bash", "--count-by", "outcome", "--json").json == {"ok": 1, "failed": 1}
    assert graphmem("search", "--count-by", "session").out.split() == ["6", "monday", "1", "friday", "7", "in", "all"]
    assert graphmem("search", "--matches", "giraffe").out == "No step matches.\n"
    for wrong, message in (
        (["port", "--tool", "bash"], "not both"),
        ([], "ask a question"),
        (["--matches", "("], "'('"),
    ):
        done = graphmem("search", *wrong)
        assert done.status == 1 and message in done.err


def test_state_prints_only_the_text_on_standard_output(graphmem, history):
    done = graphmem("state", "app.env", "--at", "port")
    assert done.out == "PORT=9417\nRETRIES=3\n" and "edited at port" in done.err
    assert "- PORT=8080" in graphmem("state", "app.env", "--history").out
    assert graphmem("state", "app.env", "--json").json["step"]["id"] == "retries"
    assert "did you mean" in graphmem("state", "ap.env").err


@pytest.mark.parametrize("command", ["why", "search"])
@pytest.mark.parametrize("option", ["--scope", "--project"])
def test_a_mistyped_scope_or_project_is_named(graphmem, history, command, option):
    assert "'nope'" in graphmem(command, "port", option, "nope").err
