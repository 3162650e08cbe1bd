"""What replay must not prove, and what it says instead."""

import shutil
import sys
import venv
from pathlib import Path

import pytest
from watched import GIT, answer

from graphmem.errors import BadInput, GraphmemError
from graphmem.proof.sandbox import runner


def is_uncertain(trace, because):
    assert answer(trace) == ("uncertain",), trace.reason
    assert because in trace.reason
    return True


@pytest.fixture
def broken(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    return dev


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
    assert trace.causes[0].step.id == "source"
    if "cat" in build or "cp" in build:  # the edit can be followed into a plain copy of its lines
        assert answer(trace) == ("proven", "source") and trace.patch.count("+POOL=24") == 2
    else:
        assert is_uncertain(trace, "seems only to have built app.env")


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


@pytest.fixture
def outbox(tmp_path):
    """A folder to open for writing, through which a run tells the test what it did."""
    (tmp_path / "outbox").mkdir()
    return tmp_path / "outbox"


@pytest.mark.parametrize("fails_when", ["n % 2", "n % 3 != 2", "n % 4 < 2", "n < 2", "n != 2 && n != 3"])
def test_a_flaky_check(shop, outbox, fails_when):
    flaky = f"echo >> {outbox}/runs; n=$(($(wc -l < {outbox}/runs) - 1)); [ $n != 0 ] && [ $(({fails_when})) = 0 ]"
    dev = shop({"check.sh": f"#!/bin/sh\n. ./app.env; {flaky} || {{ echo error: lost the race; exit 1; }}\n"})
    dev.edit("app.env", "POOL=24", "POOL=25")
    dev.edit("app.env", "WORKERS=4", "WORKERS=5")
    assert is_uncertain(dev.verify(writable=[outbox]), "flaky")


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


def test_a_command_cannot_write_to_the_original_or_through_a_link(shop, tmp_path, sandbox_kind):
    dev = shop({"runs.log": ""})
    (tmp_path / "alias").symlink_to(dev.folder)
    dev.put(tmp_path / "common/customers.csv", "only copy\n")
    (dev.folder / "data").symlink_to("../common")
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    trace = dev.verify(run=f"(echo >> {tmp_path}/alias/runs.log; rm data/*.csv) 2> /dev/null; ./check.sh")
    assert answer(trace) == ("proven", "pool")
    assert (tmp_path / "common/customers.csv").exists()


def test_with_no_sandbox_nothing_runs_unless_the_caller_says_so(broken, outbox, monkeypatch):
    monkeypatch.setattr(runner, "KINDS", [])
    with pytest.raises(GraphmemError, match="sandbox=False"):
        broken.verify(run=(command := f"touch {outbox}/ran; ./check.sh"))
    assert not (outbox / "ran").exists()
    assert answer(broken.verify_again(command, sandbox=False)) == ("proven", "pool")


def test_the_project_itself_cannot_be_opened_for_writing(broken):
    with pytest.raises(BadInput, match="would let runs change the project itself"):
        broken.verify(writable=[broken.folder.parent])


def test_a_pass_whose_snapshot_was_deleted_is_not_cited(shop, tmp_path):
    dev = shop()
    dev.run("./check.sh")
    shutil.rmtree(tmp_path / "memory/snapshots")
    dev.edit("app.env", "POOL=24", "POOL=2")
    assert is_uncertain(dev.verify(), "as far back as the history goes")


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
    assert is_uncertain(dev.verify(f"{tmp_path}/bin/shop", sandbox=False), "editable install")


def test_an_editable_install_in_an_environment_outside_the_folder(shop, tmp_path, sandbox_kind):
    dev = shop({"src/calc.py": "RATE = 2\n"})
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "calc.pth").write_text(f"{dev.folder}/src\n")
    dev.write("check.py", "import calc\nassert calc.RATE == 2\n")
    dev.run(command := f"{tmp_path}/venv/bin/python -B check.py")
    dev.edit("src/calc.py", "2", "3", id="rate")
    if sandbox_kind == "namespaces":
        assert answer(dev.verify(command)) == ("proven", "rate")
    else:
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
    if trace.verdict == "proven":
        assert trace.causes[0].step.tool == "edit by hand"
    else:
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


def test_only_the_callers_command_runs_and_no_more_often_than_allowed(shop, outbox):
    dev = shop()
    dev.run(f"echo >> {outbox}/recorded; sed -i s/=24/=2/ app.env", id="pool")
    trace = dev.verify(run=f"echo >> {outbox}/asked; ./check.sh", max_runs=2, writable=[outbox])
    assert is_uncertain(trace, "limit of 2 runs")
    assert "without pool (1 hunk in app.env), which is not yet confirmed" in trace.reason and "+POOL=24" in trace.patch
    assert [len((outbox / name).read_text()) for name in ("recorded", "asked")] == [1, 2]


def test_a_run_that_hangs_is_stopped_and_the_copy_goes(broken, outbox):
    trace = broken.verify(run=f"mkdir -m 500 locked; echo $TMPDIR > {outbox}/tmp; sleep 60", timeout=2, writable=outbox)
    assert is_uncertain(trace, "time limit of 2 s")
    assert not Path((outbox / "tmp").read_text().strip()).parent.exists()


def test_at_the_time_limit_the_answer_says_what_was_learnt(broken):
    trace = broken.verify(run="./check.sh && sleep 60", time_limit=4)
    assert is_uncertain(trace, "time limit of 4 s. Of 1 hunks, undoing 0 did not help")
    assert trace.causes[0].step.id == "pool"


GENERATORS = {
    "python": "import os\nopen('app.env', 'w').write(''.join(open(e).read().upper() for e in os.scandir('par''ts')))",
    "computed": "import glob\nn = sum(len(open(f).read()) for f in glob.glob('*/*.p*'))\n"
    "open('app.env', 'w').write(f'WORKERS=1\\nPOOL={n + 2}\\n')",
}


@pytest.mark.parametrize("script", GENERATORS.values(), ids=GENERATORS)
def test_a_generator_that_does_not_name_its_sources(shop, script):
    dev = shop({"gen.py": script, "parts/db.part": "pool=24\n", "app.env": "WORKERS=1\nPOOL=24\n"})
    dev.run("./check.sh")
    dev.run("echo pool=2 > parts/db.part", id="source")
    dev.run(f"{sys.executable} -S gen.py")
    trace = dev.verify(run="export WORKERS=1; ./check.sh")
    assert is_uncertain(trace, "seems only to have built app.env")
    assert trace.causes[0].step.id == "source"


@pytest.mark.parametrize(
    ("check", "old", "new"),
    [
        ("[ $MODE = 0 ] || [ $(cat pool) -ge 10 ] || fail", "MODE=0", "MODE=1"),
        ("if [ $MODE = true ]; then\n[ $POOL -ge 10 ] || fail\nfi", "MODE=false", "MODE=true"),
        ("[ $MODE = quick ] && exit 0\n[ $(cat pool) -ge 10 ] || fail", "MODE=quick", "MODE=full"),
        ("[ $POOL -ge 10 ] || (fail)\ntrue", "MODE=1", "set -e"),
    ],
)
def test_a_setting_that_switches_on_a_check_which_never_passed(shop, check, old, new):
    script = f"#!/bin/sh\nfail() {{ echo error: not ready; exit 1; }}\n. ./app.env\n{check}\n"
    dev = shop({"check.sh": script, "pool": "2\n", "app.env": f"POOL=2\n{old}\n"})
    dev.run("./check.sh")
    dev.edit("app.env", old, new)
    assert is_uncertain(dev.verify(), "checks less")


def test_a_setting_that_makes_a_test_reach_an_assertion_which_never_held(shop):
    test = "import limits\ndef test():\n    if limits.DEPTH > 2:\n        assert limits.POOL > 9\ntest()\n"
    dev = shop({"test_pool.py": test, "limits.py": "POOL = 2\nDEPTH = 2\n"})
    dev.edit("limits.py", "DEPTH = 2", "DEPTH = 3")
    assert is_uncertain(dev.verify(f"{sys.executable} -B test_pool.py"), "checks less")


def test_what_cannot_be_replayed_keeps_the_walks_answer(memory):
    session = memory.session("unwatched")
    trace = memory.trace_cause("", step=session.record("bash", {"command": "make"}, "error: no", 2).id)
    same = memory.verify(trace, "make")
    assert (same.verdict, same.runs) == (trace.verdict, 0)
    assert "folder is not known" in same.reason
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
    assert is_uncertain(dev.verify(), "The change of limit")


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
