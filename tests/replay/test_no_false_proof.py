"""What replay must not prove, and what it says instead."""

import os
import shutil
import sys
import time
import venv

import pytest
from watched import GIT, answer

from graphmem.errors import BadInput


def is_uncertain(trace, because):
    assert answer(trace) == ("uncertain",), trace.reason
    assert because in trace.reason
    return True


@pytest.fixture
def broken(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    return dev


def test_two_faults_of_which_each_is_enough(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=0", id="pool")
    dev.write("notes.md", "hello\n")
    dev.edit("app.env", "WORKERS=4", "WORKERS=0", id="workers")
    trace = dev.verify()
    assert is_uncertain(trace, "only without all of pool and workers")
    assert [cause.step.id for cause in trace.causes[:2]] == ["pool", "workers"]


def test_a_later_change_to_the_same_words(broken):
    broken.edit("app.env", "POOL=2", "POOL=1", id="again")
    trace = broken.verify()
    assert is_uncertain(trace, "begins with pool, which cannot be taken out alone: again")
    assert "+POOL=24" in trace.patch


@pytest.mark.parametrize("ignored", ["", "app.env\n"], ids=["watched", "ignored"])
def test_an_artefact_that_the_command_does_not_build_again(shop, ignored):
    files = {"build": "#!/bin/sh\nsed s/connections/POOL/ spec.txt > app.env\n", ".gitignore": ignored}
    dev = shop(files | {"spec.txt": "connections=24\nWORKERS=4\n"})
    for command in ("cat build", "cat check.sh", "./build", "./check.sh"):
        dev.run(command)
    dev.edit("spec.txt", "=24", "=2", id="source")
    dev.run("./build")
    trace = dev.verify()
    assert is_uncertain(trace, "It needs app.env" if ignored else "seems only to have built app.env")
    assert "wrote app.env with `./build`" in trace.next_checks[0]
    assert answer(dev.verify_again("./build && ./check.sh")) == ("proven", "source")


@pytest.mark.parametrize(
    "build",
    ["sh render.sh > app.env", "cat parts/* > app.env", "sh render.sh > made.tmp && cp made.tmp app.env"],
    ids=["redirected", "joined", "copied"],
)
def test_a_build_that_names_what_it_writes(shop, build):
    dev = shop(
        {"render.sh": "cat parts/*\n", "parts/a": "POOL=24\nWORKERS=4\n", "parts/b": "B=1\n", ".gitignore": "*.tmp"}
    )
    dev.run(build)
    dev.edit("parts/a", "=24", "=2", id="source")
    dev.run(build)
    trace = dev.verify()
    assert is_uncertain(trace, "seems only to have built app.env")
    assert trace.causes[0].step.id == "source"


@pytest.mark.parametrize("ignored", ["", "wanted.txt\n"], ids=["watched", "ignored"])
def test_a_script_that_adds_to_a_file_which_people_edit_too(shop, ignored):
    dev = shop({"sync": "#!/bin/sh\ncat wanted.txt >> app.env\n", "wanted.txt": "A=1\n", ".gitignore": ignored})
    dev.edit("app.env", "shop", "store")
    dev.run("echo $((1 + 1)) | sed s/^/POOL=/ >> wanted.txt")
    dev.run("./sync")
    assert is_uncertain(dev.verify(), "passed on a fault in wanted.txt" if ignored else "only to have built app.env")


def test_a_stale_build_is_not_cured_by_undoing_an_innocent_edit(shop):
    makefile = "app.env: source.env\n\tcp source.env app.env\n"
    dev = shop({"Makefile": makefile, "source.env": "POOL=24\nWORKERS=4\n", ".gitignore": "app.env\n"})
    dev.run("echo '# note' >> source.env")
    dev.quietly("sleep 0.02; echo POOL=0 > app.env")
    assert is_uncertain(dev.verify("make -s && ./check.sh"), "stale build")


@pytest.mark.parametrize("fails_when", ["n % 2", "n % 3 != 2", "n % 4 < 2", "n < 2", "n != 2 && n != 3"])
def test_a_flaky_check(shop, tmp_path, fails_when):
    flaky = f"echo >> {tmp_path}/runs; n=$(($(wc -l < {tmp_path}/runs) - 1)); [ $n != 0 ] && [ $(({fails_when})) = 0 ]"
    dev = shop({"check.sh": f"#!/bin/sh\n. ./app.env; {flaky} || {{ echo error: lost the race; exit 1; }}\n"})
    dev.edit("app.env", "POOL=24", "POOL=25")
    dev.edit("app.env", "WORKERS=4", "WORKERS=5")
    assert is_uncertain(dev.verify(), "flaky")


def test_a_check_that_never_passed(shop):
    dev = shop({"app.env": "POOL=1\nWORKERS=1\n"})
    dev.edit("app.env", "POOL=1", "POOL=2")
    assert is_uncertain(dev.verify(), "may never have passed")


def test_a_new_test_that_never_passed(shop):
    dev = shop()
    dev.run("./check.sh")
    dev.run("echo '[ $NAME = store ] || { echo error: name; exit 1; }' >> check.sh")
    assert is_uncertain(dev.verify(), "only because it then checks less (check.sh)")


@pytest.mark.parametrize(
    ("suite", "step"),
    [
        ("for case in *.case; do [ ! -f $case ] || sh $case || exit; done", "cat check.sh > a.case; echo >> a.case"),
        (f"[ ! -f a.py ] || {sys.executable} -S a.py", "echo 'assert 1 == 2' > a.py"),
        ("echo ok", "echo ./check.sh >> suite"),
        ("./check.sh || true", "sed -i 's/ || true//' suite"),
    ],
    ids=["with its own message", "a bare assertion", "wired in", "made to count"],
)
def test_a_check_that_never_passed_is_not_the_fault_of_the_step_that_brought_it_in(shop, suite, step):
    dev = shop({"suite": f"{suite}\n", "app.env": "POOL=1\nWORKERS=1\n"})
    dev.run("sh suite")
    dev.run(step)
    assert is_uncertain(dev.verify("sh suite"), "checks less")


def test_two_steps_that_type_the_same_value_are_no_copy(shop):
    dev = shop({"a": "1\n", "b": "1\n"})
    dev.run("echo 6 > a")
    dev.run("echo 6 > b")
    assert is_uncertain(dev.verify("[ $(($(cat a) + $(cat b))) -lt 10 ]"), "only with both")


def test_the_build_that_is_named_is_the_one_that_the_command_needs(shop):
    dev = shop({"spec": "pool=24\nworkers=4\n", ".gitignore": "app.env\n*.log\n"})
    dev.run(build := "tr a-z A-Z < spec > app.env")
    dev.edit("spec", "=24", "=2")
    dev.run(build, id="build")
    dev.run("date > other.log")
    assert dev.verify().next_checks[0].endswith(f"repeat: build wrote app.env with `{build}`.")


def test_an_ignored_copy_that_was_spoilt_by_itself_is_not_its_sources_fault(shop):
    dev = shop({"src/app.env": "NAME=shop\nPOOL=24\nWORKERS=4\n", ".gitignore": "/app.env\n"})
    dev.edit("src/app.env", "shop", "store")
    dev.run("cp src/app.env .")
    dev.quietly("sed -i s/=24/=2/ app.env")
    assert is_uncertain(dev.verify(), "does depend on ignored files")


@pytest.mark.parametrize("ignored", ["", "*.log\n"], ids=["watched", "ignored"])
def test_a_command_that_writes_to_the_original_is_stopped_or_told_of(shop, tmp_path, ignored):
    dev = shop({".gitignore": ignored, "runs.log": ""})
    (tmp_path / "alias").symlink_to(dev.folder)
    dev.edit("app.env", "POOL=24", "POOL=2")
    walked = dev.memory.trace_cause("", step=dev.run("./check.sh").id)
    trace = dev.memory.verify(walked, f"echo >> {tmp_path}/alias/runs.log; ./check.sh")
    if ignored:
        assert trace.reason.endswith("While it ran, runs.log changed in the original.")
    else:
        assert is_uncertain(trace, "seems to write to the original's runs.log")
        assert trace.runs == 2


def test_a_pass_whose_snapshot_was_deleted_is_not_cited(shop, tmp_path):
    dev = shop()
    dev.run("./check.sh")
    shutil.rmtree(tmp_path / "memory/snapshots")
    dev.edit("app.env", "POOL=24", "POOL=2")
    assert is_uncertain(dev.verify(), "as far back as the snapshots go")


def test_a_test_that_was_switched_on(shop):
    cases = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
    broken = cases.replace("pass", "self.assertEqual(1, 2)")
    dev = shop({"one.py": cases, "two.py": broken, "suites": "one\n"})
    dev.run("echo two >> suites")
    assert is_uncertain(dev.verify(f"{sys.executable} -S -m unittest $(cat suites)"), "checks less")


@pytest.mark.parametrize("shows_its_path", [True, False])
def test_a_command_that_runs_the_originals_code(shop, tmp_path, shows_its_path):
    dev = shop(
        {"check.sh": f"#!/bin/sh\n. ./app.env; [ $POOL = 24 ] || {{ echo error: {'$0' * shows_its_path}; exit 1; }}"}
    )
    dev.put(tmp_path / "bin/shop", f"#!/bin/sh\ncd {dev.folder} && {dev.folder}/check.sh\n")
    dev.edit("app.env", "POOL=24", "POOL=2")
    assert is_uncertain(dev.verify(f"{tmp_path}/bin/shop"), "editable install")


def test_an_editable_install_in_an_environment_outside_the_folder(shop, tmp_path):
    dev = shop({"src/calc.py": "RATE = 2\n"})
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "calc.pth").write_text(f"{dev.folder}/src\n")
    dev.write("check.py", "import calc\nassert calc.RATE == 2\n")
    dev.run(command := f"{tmp_path}/venv/bin/python -B check.py")
    dev.edit("src/calc.py", "2", "3")
    assert is_uncertain(dev.verify(command), "takes no notice of the copy's src/calc.py")


def test_a_cause_outside_the_folder_that_an_innocent_step_depends_on(shop, tmp_path):
    dev = shop()
    dev.put(tmp_path / "site.env", "POOL=12\n")
    dev.run(f"echo '. {tmp_path}/site.env' >> app.env")
    dev.run("./check.sh")
    dev.put(tmp_path / "site.env", "POOL=1\n")
    assert is_uncertain(dev.verify(), "outside the folder")


@pytest.mark.parametrize(
    "next_step",
    [
        lambda dev: dev.session.say("user", "carry on"),
        lambda dev: dev.edit("app.env", "NAME=shop", "NAME=store"),
        lambda dev: dev.run("./greet"),
        lambda dev: None,
    ],
    ids=["message", "edit of the same file", "script that writes nothing", "the symptom"],
)
def test_a_change_from_outside_is_not_the_next_steps(shop, next_step):
    dev = shop({"greet": "#!/bin/sh\necho hello\n"})
    dev.quietly("sed -i s/=24/=2/ app.env")
    next_step(dev)
    trace = dev.verify()
    assert is_uncertain(trace, "app.env")
    assert "+POOL=24" in trace.patch


def test_a_secret_that_is_gone_cannot_be_put_back(shop):
    dev = shop({"app.env": "DB_PASSWORD=correct-horse-9\n", "check.sh": "#!/bin/sh\n! grep -q wrong app.env\n"})
    dev.write("app.env", "DB_PASSWORD=wrong-horse-77\n")
    assert is_uncertain(dev.verify(), "not exact")


def test_a_command_that_fails_for_another_reason(broken):
    broken.edit("README.md", "A shop.", "A store.")
    other = "grep -q shop README.md || { echo error: the title is wrong; exit 1; }"
    assert is_uncertain(broken.verify(run=other), "not as the symptom did: error: the title is wrong")
    assert is_uncertain(broken.verify_again("grep -q shop README.md"), "not as the symptom did")
    assert is_uncertain(broken.verify_again("true"), "passes on a copy")


def test_only_the_callers_command_runs_and_no_more_often_than_allowed(shop, tmp_path):
    dev = shop()
    dev.run(f"echo >> {tmp_path}/recorded; sed -i s/=24/=2/ app.env")
    trace = dev.verify(run=f"echo >> {tmp_path}/asked; ./check.sh", max_runs=3)
    assert is_uncertain(trace, "limit of 3 runs")
    assert [len((tmp_path / name).read_text()) for name in ("recorded", "asked")] == [1, 3]


def test_the_time_limit_stops_every_process_and_the_copy_goes(broken, tmp_path):
    ways = "setsid env 'setsid env -i'"
    started = f"pwd > {tmp_path}/copy; for how in {ways}; do $how sleep 60 & echo $! >> {tmp_path}/pids; done"
    trace = broken.verify(run=f"mkdir -m 500 locked; {started}; wait", timeout=1.5)
    assert is_uncertain(trace, "time limit of 1.5 s")
    assert not os.path.exists((tmp_path / "copy").read_text().strip())  # noqa: PTH110
    time.sleep(0.2)
    pids = ",".join((tmp_path / "pids").read_text().split())
    assert not [state for state in broken.quietly(f"ps -o stat= -p {pids}").stdout.split() if state[0] != "Z"]


def test_what_cannot_be_replayed_keeps_the_walks_answer(memory):
    session = memory.session("unwatched")
    trace = memory.trace_cause("", step=session.record("bash", {"command": "make"}, "error: no", 2).id)
    same = memory.verify(trace, "make")
    assert (same.verdict, same.runs) == (trace.verdict, 0)
    assert "no folder was watched" in same.reason
    with pytest.raises(BadInput, match="run must be"):
        memory.verify(trace, " ")


@pytest.mark.parametrize("step", ["git tag -f demo", "git tag -d demo; git tag demo"])
def test_a_tag_that_was_only_moved_is_not_taken_for_new(shop, step):
    dev = shop({"check.sh": "#!/bin/sh\n! git tag | grep -q demo || { echo 'error: a stray tag'; exit 1; }\n"})
    dev.quietly(f"git init -q && {GIT} commit -qm 1 --allow-empty && git tag demo")
    dev.run(f"{GIT} commit -qm 2 --allow-empty")
    dev.run(step)
    assert answer(dev.verify()) == ("uncertain",)


def test_a_suspect_that_cannot_be_taken_out_is_named(shop, tmp_path):
    limit = tmp_path / "limit"
    dev = shop({"check.sh": f"#!/bin/sh\ngrep -q 24 {limit} || {{ echo 'error: {limit} is too low'; exit 1; }}\n"})
    dev.run(f"echo 2 > {limit}", id="limit")
    assert is_uncertain(dev.verify(), "No snapshot holds the change of limit")


def test_the_build_is_named_without_the_edit_that_led_up_to_it(shop):
    files = {"build": "#!/bin/sh\nsed s/connections/POOL/ spec.txt > app.env\n", ".gitignore": "app.env\n"}
    dev = shop(files | {"spec.txt": "connections=24\nWORKERS=4\n"})
    dev.run("./build")
    dev.run("sed -i s/=24/=2/ spec.txt && ./build", id="source")
    assert "source wrote app.env with `./build`" in dev.verify().next_checks[0]


@pytest.mark.parametrize("step", ["git tag other", "git tag -l demo", "git tag demo || true"])
def test_a_tag_from_outside_is_not_the_next_steps(shop, step):
    dev = shop({"check.sh": "#!/bin/sh\n! git tag | grep -q demo || { echo 'error: a stray tag'; exit 1; }\n"})
    dev.run(f"git init -q && {GIT} commit -qm 1 --allow-empty")
    dev.quietly("sleep 0.1; git tag demo")
    dev.run(step)
    assert answer(dev.verify()) == ("uncertain",)
