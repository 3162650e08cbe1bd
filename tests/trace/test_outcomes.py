"""Whether a step worked, judged from its exit code, the host's flag and its output."""

import pytest
from stories import assert_blames, fail_check, shrink_pool, start_service, traceback

CRASH = traceback("KeyError: 'port'", ("app.py", 3, "port = config['port']"))
FAILED_TESTS = "FAILED tests/test_cart.py::test_total - assert 3 == 4\n==== 1 failed, 7 passed in 0.31s ===="
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."

COMMANDS = {
    "exit code": ("make", "", 2, "failed"),
    "quiet success": ("make", "", 0, "ok"),
    "a pipe hides failed tests": ("pytest 2>&1 | tail -5", FAILED_TESTS, 0, "failed"),
    "|| true hides a crash": ("python app.py || true", CRASH, 0, "failed"),
    "a crash with no exit code": ("python app.py", CRASH, None, "failed"),
    "a pipe hides tsc": ("npx tsc | head", "src/a.ts(3,7): error TS2304: Cannot find name 'x'.", 0, "failed"),
    "a pipe hides go": ("go test ./... | tail", "--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tshop\t0.01s", 0, "failed"),
    "a pipe hides cargo": ("cargo build 2>&1 | tail", "error[E0425]: cannot find value `x` in this scope", 0, "failed"),
    "a pipe hides make": ("make 2>&1 | tail", "make: *** [Makefile:4: all] Error 1", 0, "failed"),
    "grep finds nothing": ("grep -rn TODO src", "", 1, "ok"),
    "grep ends a pipe": ("cd src && cat app.py | grep TODO", "", 1, "ok"),
    "grep cannot read": ("grep TODO nowhere", "grep: nowhere: No such file or directory", 2, "failed"),
    "diff finds a difference": ("diff a b", "1c1\n< x\n---\n> y", 1, "ok"),
    "git diff finds a difference": ("git diff --exit-code", "-x\n+y", 1, "ok"),
    "reading an old crash": ("cat crash.log", CRASH, 0, "ok"),
    "searching for errors": ("grep -n Error app.py", "9:    raise ValueError('Error: no port')", 0, "ok"),
    "a commit that tells of a failure": ("git log --oneline", "9fceb02 Fix FAILED test and TypeError: x", 0, "ok"),
    "a clean summary after a logged crash": ("pytest -s", f"{CRASH}\n==== 8 passed in 0.31s ====", 0, "ok"),
    "none failed": ("cargo test", "test result: ok. 4 passed; 0 failed; 0 ignored", 0, "ok"),
    "no errors": ("mvn test", "Tests run: 4, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS", 0, "ok"),
    "only warnings": ("gcc -c a.c", "a.c:3:9: warning: unused variable 'error' [-Wunused-variable]", 0, "ok"),
}

STARTED = "==== test session starts ====\ncollected 8 items\n"
PASSED = "==== 8 passed in 0.31s ===="
GO_OK = "ok  \tshop/cart\t0.01s\nok  \tshop/tax\t(cached)\n"
HIDDEN = [
    ("pytest | head -2", STARTED, "unknown"),
    ("pytest |& head -c 50", STARTED, "unknown"),
    ("pytest | head", STARTED + PASSED, "ok"),
    ("timeout 5 pytest | tail", STARTED, "unknown"),
    ("pytest | grep FAILED", "", "unknown"),
    ("pytest | grep passed", PASSED, "ok"),
    ("pytest | wc -l", "12", "unknown"),
    ("pytest | head -2; ./report.sh", STARTED, "unknown"),
    ("pytest &", "", "unknown"),
    ("(cd api && make) &", "cc -c a.c", "unknown"),
    ("nohup pytest > log 2>&1 & sleep 5", "", "unknown"),
    ("pytest > log & wait; tail -1 log", PASSED, "ok"),
    ("bash -c 'pytest &'", "", "unknown"),
    ("./serve & sleep 1; curl localhost", "hello", "ok"),
    ("./deploy.sh || true", "uploading", "unknown"),
    ("./check.sh; git status", "nothing to commit", "unknown"),
    ("./check.sh && git status", "nothing to commit", "ok"),
    ("make > /dev/null; echo done", "done", "unknown"),
    ("if ./check.sh; then ls; fi", "", "unknown"),
    ("set -eu; ./check.sh; ls", "a", "ok"),
    ("set -o pipefail; ./check.sh | tail", "a", "ok"),
    ('./check.sh; echo "rc=$?"', "rc=0", "ok"),
    ('./check.sh; echo "rc=$?"', "rc=3", "unknown"),
    ('./check.sh | tail; echo "rc=$?"', "rc=0", "unknown"),
    ("./check.sh | tail; echo ${PIPESTATUS[0]}", "0", "ok"),
    ("./check.sh && echo good || echo bad", "good", "ok"),
    ("./check.sh && echo good || echo bad", "bad", "unknown"),
    ("./check.sh | tail && echo good", "good", "unknown"),
    ("go test ./... | tail -2", GO_OK, "ok"),
    ("go test ./... | head -2", GO_OK, "unknown"),
    ("go test ./... | grep ok", GO_OK, "unknown"),
    ("cargo test | head -2", "test result: ok. 4 passed; 0 failed\nrunning 2 tests", "unknown"),
    ("npx tsc 2>&1 | head", "(Bash completed with no output)", "ok"),
    ("npx tsc | grep cart", "", "unknown"),
    ("./build.sh | tail", "", "unknown"),
    ("make 2>&1 | tee log", "cc -c a.c", "ok"),
    ("./report.sh | grep total", "total 12", "ok"),
    ("./report.sh 2>&1 | grep total", "total 12", "unknown"),
    ("./report.sh 2>/dev/null | tail", "total 12", "unknown"),
    ("python -m pytest | tail", "/usr/bin/python: No module named pytest", "failed"),
    ("cat log | head -1", "a", "ok"),
]

CALLS = {
    "the host's flag": ("no", True, "failed"),
    "an exception": (None, TimeoutError("too slow"), "failed"),
    "a JSON error": ({"error": "order not found"}, None, "failed"),
    "a JSON error with parts": ({"error": {"code": 404, "message": "no such order"}}, None, "failed"),
    "a JSON error as text": ('{"error": "order not found"}', None, "failed"),
    "a null error": ({"error": None, "total": 12}, None, "ok"),
    "an error that is only data": ({"tickets": [{"id": 7, "error": "printer jam"}]}, None, "ok"),
    "a person's refusal": (REFUSAL, True, "refused"),
    "no answer yet": (None, None, "unknown"),
}


@pytest.mark.parametrize(("command", "output", "exit_code", "outcome"), COMMANDS.values(), ids=COMMANDS)
def test_the_outcome_of_a_command(story, command, output, exit_code, outcome):
    assert story.run(command, output, exit_code).outcome == outcome


@pytest.mark.parametrize(("observation", "error", "outcome"), CALLS.values(), ids=CALLS)
def test_the_outcome_of_a_call(story, observation, error, outcome):
    assert story.call("get_order", {"order_id": "A-1042"}, observation, error=error).outcome == outcome


@pytest.mark.parametrize(("command", "output", "outcome"), HIDDEN)
def test_a_hidden_exit_code_is_a_pass_only_if_the_output_shows_one(story, command, output, outcome):
    assert [story.run(command, output, code).outcome for code in (0, None)] == [outcome, outcome]


@pytest.mark.parametrize(("command", "code"), [("set -o pipefail; pytest | head -2", 141), ("pytest | grep x", 1)])
def test_an_exit_code_that_a_filter_caused_is_no_pass(story, command, code):
    assert story.run(command, STARTED, code).outcome == "unknown"


@pytest.mark.parametrize("next_command", ["ls", "npm install", "git stash list"])
@pytest.mark.parametrize("ending", ["| head -1", "&"])
def test_a_run_that_shows_no_pass_is_not_the_last_pass(story, ending, next_command):
    passed = start_service(story)
    cause = shrink_pool(story)
    story.run(f"{passed.args['command']} {ending}", "starting")
    story.run(next_command)
    trace = story.why(fail_check(story))
    assert_blames(trace, cause)
    assert trace.last_pass.id == passed.id
