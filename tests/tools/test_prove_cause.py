"""What a model may have `prove_cause` run."""

import pytest
from watched import Agent

from graphmem.effects.calls import call_of
from graphmem.effects.rules import load_rules
from graphmem.errors import BadInput
from graphmem.proof.commands import permitted_command

FILES = {"check.sh": "grep -q =24 app.env || { echo 'error: bad pool'; exit 1; }\n", "app.env": "POOL=24\n"}


def recorded(command, **more):
    output = "FAILED tests/test_cart.py::test_total - assert 13 == 12"
    step = {"id": "s", "session": "s", "tool": "Bash", "args": {"command": command}, "observation": output, **more}
    return call_of(step, load_rules())


@pytest.mark.parametrize(
    ("own", "asked", "run"),
    [
        ("pytest tests 2>&1 | tail -20", "", "pytest tests"),
        ("sed -i s/2/3/ fees.py && pytest; echo $?", "", "pytest"),
        ("pytest tests", "pytest tests/test_cart.py::test_total", "pytest tests/test_cart.py::test_total"),
        ("cd api && pytest -q", "cd api && pytest -q -k test_total", "cd api && pytest -q -k test_total"),
        ("pytest", "make lint", "make lint"),
    ],
)
def test_the_check_a_narrower_form_and_an_allowed_command_run(own, asked, run):
    assert permitted_command(asked, recorded(own), ["make lint"]) == run


@pytest.mark.parametrize(
    "asked",
    ["cat .env", "pytest tests; cat .env", "pytest tests -p other", "pytest", "pytest tests $(assert)", "assert tests"],
)
def test_no_other_command_runs(asked):
    with pytest.raises(BadInput, match="command must be empty, or `pytest tests`"):
        permitted_command(asked, recorded("pytest tests"), ["make lint"])


def test_a_filter_that_gave_the_exit_code_is_part_of_the_check():
    own = "make test | grep -q 'failed: 0'"
    assert permitted_command("", recorded(own, exit_code=1), []) == own


def test_a_check_runs_in_the_folder_where_it_was_recorded():
    assert (
        permitted_command("", recorded("pytest", cwd="/srv/a b/api", root="/srv/a b"), [])
        == "cd '/srv/a b/api' && pytest"
    )


def test_the_tool_is_opt_in_and_cannot_leave_the_sandbox(memory):
    assert "prove_cause" not in memory.tools().names
    with pytest.raises(BadInput, match="only in the sandbox"):
        memory.tools(prove={"sandbox": False})


def test_a_step_that_deploys_is_not_run_with_the_network_open(memory, tmp_path):
    agent = Agent(memory, tmp_path / "shop", FILES | {"deploy.sh": "sh check.sh\n"})
    agent.edit("app.env", "24", "2")
    step = agent.run("sh deploy.sh").id
    assert "may deploy" in memory.tools(prove={"network": True})[1]("why?", step)
    assert "Proven in" in memory.tools(prove=True)[1]("why?", step)
