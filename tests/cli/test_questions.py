import shlex
import sys

import pytest
from filelock import FileLock

from graphmem import Memory, Trace

pytestmark = pytest.mark.usefixtures("history")


def test_why_shows_the_symptom_and_the_change(graphmem):
    done = graphmem("why", "is", "the", "port", "refused?")
    assert done.out.startswith("✗ failure  sh check.sh")
    assert "1  port  app.env" in done.out and "+ PORT=9417" in done.out


def test_json_is_the_trace(graphmem, project):
    printed = Trace.model_validate(graphmem("why", "--step", "failure", "-k", "1", "--json").json)
    with Memory(project / ".graphmem") as memory:
        assert printed == memory.trace_cause("", k=1, step="failure")
    assert [cause.step.id for cause in printed.causes] == ["port"]


def test_a_session_narrows_the_symptom(graphmem):
    assert graphmem("why", "is the port refused?", "--session", "friday", "--json").json["symptom"]["id"] == "failure"
    assert "no session is named 'sunday'" in graphmem("why", "is it?", "--session", "sunday").err


def test_an_error_can_be_piped_in(process):
    trace = process("why", "--error", "-", "--json", stdin=b"error: port 9417 refused\r\n\xff").json
    assert trace["causes"][0]["step"]["id"] == "port"


def test_bytes_that_are_not_text_do_not_spoil_a_question(graphmem):
    assert graphmem("why", "is the port refused, caf\udce9?", "--json").json["symptom"]["id"] == "failure"
    assert graphmem("why", "--error", "caf\udce9 error: port 9417 refused", "--json").json["causes"]


def test_html_is_written_beside_the_answer(graphmem, project):
    assert "PORT=9417" in graphmem("why", "--step", "failure", "--html", "why.html").out
    assert "9417" in (project / "why.html").read_text(encoding="utf-8")


def test_the_embedder_comes_from_the_environment(graphmem, project, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_EMBEDDER", str(project / "no/model"))
    assert "no/model" in graphmem("why", "why can nobody connect?").err  # no word matches, so meaning must


def test_a_command_is_given_the_prompt_and_picks_a_suspect(graphmem, project):
    trace = graphmem("why", "--step", "failure", "--json", "--llm", "cat > prompt; echo ANSWER: retries").json
    assert (trace["chosen_by"], trace["causes"][0]["step"]["id"]) == ("model", "retries")
    assert "PORT=9417" in (project / "prompt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "said"),
    [("echo out of credit >&2; exit 3", "exited with 3: out of credit"), ("echo hmm", "did not name one suspect")],
)
def test_a_command_that_fails_leaves_the_walks_order(graphmem, command, said):
    trace = graphmem("why", "--step", "failure", "--json", "--llm", command).json
    assert (trace["chosen_by"], trace["causes"][0]["step"]["id"]) == ("walk", "port")
    assert said in trace["reason"]


def test_a_slow_command_is_stopped_with_all_that_it_started(graphmem, project):
    holder = "import fcntl, time; fcntl.flock(lock := open('lock', 'w'), fcntl.LOCK_EX); time.sleep(60)"
    command = f"{shlex.join([sys.executable, '-c', holder])} | cat"
    trace = graphmem("why", "--step", "failure", "--json", "--llm", command, "--llm-timeout", "2").json
    assert "no reply in 2 s" in trace["reason"]
    FileLock(project / "lock").acquire(timeout=10)  # raises while the holder lives


@pytest.mark.parametrize("source", ["port", "app.env"])
def test_effect_leads_to_the_failure(graphmem, source):
    out = graphmem("effect", source).out
    assert "of which 1 failed" in out and "✗ failure sh check.sh" in out and "→ check.sh" in out
    assert graphmem("effect", source, "--json").json["effects"][-1]["step"]["id"] == "failure"


def test_sessions_lead_to_steps_and_a_step_is_shown_whole(graphmem):
    listing = graphmem("sessions").out
    assert listing.index("monday") < listing.index("move the service") < listing.index("1 step  1 failed")
    assert graphmem("sessions", "friday").out.split() == ["✗", "0", "failure", "sh", "check.sh"]
    assert "failed, exit code 1" in graphmem("show", "failure").out
    assert "probe --port $PORT --retries $RETRIES" in graphmem("show", "script").out
    assert graphmem("show", "request", "--json").json["text"] == "move the service to a free port"


def test_all_lists_what_was_set_aside(graphmem):
    assert "(seen by a later pass)" not in graphmem("why", "--step", "failure").out
    assert "(seen by a later pass)" in graphmem("why", "--step", "failure", "--all").out
