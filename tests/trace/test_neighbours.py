"""A change made from one project to a library beside it is a suspect in both."""

import pytest

SHOP, PRICING = "/home/ana/code/shop", "/home/ana/code/pricing"
RATES = f"{PRICING}/pricing/rates.py"


def history(memory, use, error="AssertionError", edited_from=SHOP, passes_after=False):
    memory.session("library").record("bash", "pytest", "1 passed", 0, cwd=PRICING)
    session = memory.session("shop")
    session.record("write_file", {"path": "check", "content": f"{use}\nassert rate() < 10\n"}, "ok", cwd=SHOP)
    session.record("bash", "./check", "", 0, cwd=SHOP)
    edit = {"path": RATES, "old_string": "return 5", "new_string": "return 50"}
    cause = memory.session("edit").record("edit_file", edit, "ok", cwd=edited_from)
    if passes_after:
        session.record("bash", "./check", "", 0, cwd=SHOP)
    failure = memory.session("later").record("bash", "./check", error, 1, cwd=SHOP)
    return cause, memory.trace_cause("", step=failure.id)


@pytest.mark.parametrize(
    "use",
    [
        "const { rate } = require('../pricing/rates.js');",
        "import { rate } from '../../pricing/rates'",
        "from pricing.rates import rate",
        "pip install -e ../pricing",
        'rates = { path = "../pricing" }',
    ],
)
def test_a_change_to_a_library_that_is_used_is_a_suspect(memory, use):
    cause, trace = history(memory, use)
    found = trace.causes[0]
    assert (trace.verdict, found.step.id, found.step.project) == ("uncertain", cause.id, "pricing")
    assert (found.diff.resource, found.diff.added) == (RATES, ("return 50",))
    assert cause.id in trace.to_prompt() and cause.id in trace.to_html()
    failure = memory.session("library").record("bash", "pytest", f'File "{RATES}", line 2\nValueError: 50', 1)
    assert memory.trace_cause("", step=failure.id).causes[0].step.id == cause.id


def test_a_stack_frame_shows_the_use(memory):
    cause, trace = history(memory, "", f'Traceback:\n  File "{RATES}", line 2, in rate\nValueError: too high')
    assert (trace.causes[0].step.id, trace.causes[0].evidence[0]) == (cause.id, "the error names this file")


@pytest.mark.parametrize(
    "case",
    [
        {"use": "# copied from pricing last year"},
        {"use": "import pricing_tools"},
        {"use": "import pricing", "passes_after": True},
        {"use": "import pricing", "edited_from": PRICING},
    ],
)
def test_other_changes_to_another_project_are_no_suspects(memory, case):
    cause, trace = history(memory, **case)
    assert cause.id not in trace.to_prompt()
