"""Changes that come and go, and causes that are no file's content."""

import pytest
from stories import assert_blames, fail_check, shrink_pool, start_service, suspects, traceback


def raise_the_bar(story):
    return story.edit("boot.py", ">= 12", ">= 30")


COMMIT = ("git commit -am 'Trim'", "[main 9fceb02] Trim\n 1 file changed, 1 insertion(+), 1 deletion(-)")
UNDOINGS = {
    "inverse edit": [("sed -i 's/POOL = 6/POOL = 24/' settings.py", "")],
    "checkout": [("git checkout -- settings.py", "")],
    "stash": [("git stash", "Saved working directory and index state WIP on main: 1a2b3c4 Raise")],
    "restore, with bundled flags": [("git restore -SW settings.py", "")],
    "backup": [("mv settings.py.bak settings.py", "")],
    "revert": [COMMIT, ("git revert --no-edit HEAD", '[main 77aa001] Revert "Trim"\n 1 file changed')],
}


@pytest.mark.parametrize("commands", UNDOINGS.values(), ids=UNDOINGS)
def test_an_undone_change_is_not_blamed(story, commands):
    start_service(story)
    cause = raise_the_bar(story)
    story.run("git commit -am 'Raise'", "[main 1a2b3c4] Raise\n 1 file changed, 1 insertion(+), 1 deletion(-)")
    story.run("cp settings.py settings.py.bak")
    shrink_pool(story)
    for command, output in commands:
        story.run(command, output)
    assert_blames(story.why(fail_check(story)), cause)


def test_a_popped_stash_brings_its_change_back(story):
    start_service(story)
    cause = shrink_pool(story)
    story.run("git stash", "Saved working directory and index state WIP on main: 1a2b3c4 Start")
    story.run("python check.py", "ready")
    story.run("git stash pop", "\tmodified:   settings.py\nDropped refs/stash@{0}")
    story.decoy()
    assert_blames(story.why(fail_check(story)), cause)


def test_a_merge_brings_in_the_change_of_its_branch(story):
    start_service(story)
    story.run("git checkout -b trim", "Switched to a new branch 'trim'")
    cause = shrink_pool(story)
    story.run("git commit -am 'Trim'", "[trim 9fceb02] Trim\n 1 file changed")
    story.run("git checkout main", "Switched to branch 'main'")
    story.run("python check.py", "ready")
    story.run("git merge trim", "Updating 1a2b3c4..9fceb02\nFast-forward\n settings.py | 2 +-")
    story.decoy()
    assert_blames(story.why(fail_check(story)), cause)


def test_undoing_a_fix_is_a_cause(story):
    story.show({"app.py": "print(math.pi)\n"})
    error = traceback("NameError: name 'math' is not defined", ("app.py", 1, "print(math.pi)"))
    story.fail("python app.py", error)
    story.edit("app.py", "print(", "import math\nprint(")
    story.run("python app.py", "3.14")
    cause = story.run("git checkout -- app.py")
    story.decoy()
    assert_blames(story.why(story.fail("python app.py", error)), cause)


INSTALLS = {
    "pip, as a dependency": (
        ("pip install -U flask", "Successfully installed flask-3.0.0 werkzeug-3.0.1"),
        ("pip install rich", "Successfully installed rich-13.7.0"),
        ("python app.py", traceback("TypeError: bad url", ("/venv/lib/site-packages/werkzeug/urls.py", 9, "f()"))),
    ),
    "pip uninstall": (
        ("pip uninstall -y requests", "Successfully uninstalled requests-2.31.0"),
        ("pip install -q rich", ""),
        ("python app.py", "ModuleNotFoundError: No module named 'requests'"),
    ),
    "npm": (
        ("npm install chalk@5", "changed 1 package in 1s"),
        ("npm install dayjs", "added 1 package in 1s"),
        ("node app.js", "Error [ERR_REQUIRE_ESM]: require() of ES Module /srv/app/node_modules/chalk/index.js"),
    ),
}


@pytest.mark.parametrize(("install", "other_install", "failure"), INSTALLS.values(), ids=INSTALLS)
def test_the_install_of_the_package_in_the_error_is_blamed(story, install, other_install, failure):
    cause = story.run(*install)
    story.run(*other_install)
    story.decoy()
    assert_blames(story.why(story.fail(*failure)), cause)


def test_a_cd_explains_a_missing_file(story):
    start_service(story)
    cause = story.run("cd docs")
    story.call("Write", {"file_path": "/srv/app/docs/a.md", "content": "Hello\n"}, cwd="/srv/app/docs")
    error = "python: can't open file '/srv/app/docs/check.py': [Errno 2] No such file or directory"
    assert_blames(story.why(story.fail("python check.py", error, cwd="/srv/app/docs")), cause)


REFS = {
    "tag": ("git tag v1.4.0", "git tag nightly", "git tag -a v1.4.0 -m Go", "fatal: tag 'v1.4.0' already exists"),
    "branch": (
        "git branch -D hotfix",
        "git branch -D spike",
        "git checkout hotfix",
        "error: pathspec 'hotfix' did not match any file(s) known to git",
    ),
}


@pytest.mark.parametrize(("change", "other_change", "command", "error"), REFS.values(), ids=REFS)
def test_a_git_ref_is_a_resource(story, change, other_change, command, error):
    cause = story.run(change)
    story.run(other_change)
    story.decoy()
    assert_blames(story.why(story.fail(command, error)), cause)


def test_a_renamed_column_explains_a_query(story):
    query = "sqlite3 shop.db 'SELECT total FROM orders'"
    story.run(query, "12")
    cause = story.run("sqlite3 shop.db 'ALTER TABLE orders RENAME COLUMN total TO amount'")
    story.run("sqlite3 shop.db 'ALTER TABLE users ADD COLUMN nickname TEXT'")
    assert_blames(story.why(story.fail(query, "Error: in prepare, no such column: total")), cause)


def test_deleted_rows_explain_a_wrong_count(story):
    cause = story.call("run_sql", {"query": "DELETE FROM orders WHERE total < 5"}, "DELETE 40")
    story.call("run_sql", {"query": "UPDATE users SET active = 1"}, "UPDATE 9")
    look = story.call("run_sql", {"query": "SELECT max(total) FROM orders"}, "90")
    trace = story.why(story.call("run_sql", {"query": "SELECT count(*) FROM orders"}, "2"), "why so few orders?")
    assert_blames(trace, cause)
    assert look not in suspects(trace)
