"""What replay must prove."""

import shutil
import subprocess
import sys

import pytest
from watched import GIT, all_bytes, answer

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def test_the_patch_undoes_the_cause_and_keeps_later_changes(shop):
    dev = shop()
    dev.run("./check.sh")
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    dev.edit("app.env", "NAME=shop", "NAME=store")
    dev.edit("app.env", "POOL=2", "POOL=2 # fewer idle")
    told = []
    trace = dev.verify(progress=told.append)
    assert answer(trace) == ("proven", "pool")
    assert len(told) == trace.runs
    assert told[0] == "Run 1: as it was at the symptom"
    (dev.folder.parent / "undo.patch").write_text(trace.patch)
    assert dev.quietly("git apply ../undo.patch && ./check.sh").returncode == 0
    assert (dev.folder / "app.env").read_text() == "NAME=store\nPOOL=24 # fewer idle\nWORKERS=4\n"


def test_bisection_finds_a_cause_that_the_walk_did_not_list(shop):
    dev = shop({"tools/tidy": "#!/bin/sh\nsed -i s/24/2/ *.env\n"})
    for number in range(9):
        dev.run("tools/tidy", id="tidy") if number == 3 else dev.write(f"docs/{number}.md", f"Page {number}\n")
    symptom = dev.run("./check.sh")
    dev.walked = dev.memory.trace_cause("", step=symptom.id).model_copy(update={"causes": (), "runners_up": ()})
    trace = dev.verify_again()
    assert answer(trace) == ("proven", "tidy")
    assert trace.causes[0].diff.added == ("POOL=2",)


def test_two_changes_that_harm_only_together_are_both_named(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=6", id="pool")
    dev.run("./check.sh")
    dev.write("notes.md", "hello\n")
    dev.edit("app.env", "WORKERS=4", "WORKERS=1", id="workers")
    trace = dev.verify()
    assert answer(trace) == ("proven", "workers", "pool")
    assert "only with both pool and workers" in trace.reason


def test_two_faults_of_which_each_is_enough_are_one_proof(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=0", id="pool")
    dev.write("notes.md", "hello\n")
    dev.edit("app.env", "WORKERS=4", "WORKERS=0", id="workers")
    trace = dev.verify()
    assert sorted(answer(trace)) == ["pool", "proven", "workers"]
    assert "only without all of pool and workers" in trace.reason and "notes" not in trace.patch


def test_a_switch_that_the_check_tests_directly_is_proven(shop):
    check = "#!/bin/sh\n. ./app.env\n[ $DEBUG = 0 ] || { echo error: debug is on; exit 1; }\n"
    dev = shop({"check.sh": check, "app.env": "DEBUG=0\n"})
    dev.edit("app.env", "=0", "=1", id="debug")
    assert answer(dev.verify()) == ("proven", "debug")


def test_a_switch_that_changes_what_is_built_is_proven(shop):
    build = "#!/bin/sh\n. ./build.env\nif [ $SMALL = 1 ]; then echo POOL=1 >> app.env; fi\n"
    dev = shop({"build.sh": build, "build.env": "SMALL=0\n"})
    dev.edit("build.env", "=0", "=1", id="small")
    dev.walked = dev.memory.trace_cause("", error="error: too few connections")
    assert answer(dev.verify_again("./build.sh && ./check.sh")) == ("proven", "small")


def test_a_feature_that_exposes_an_older_fault_is_not_blamed_alone(shop):
    dev = shop({"eu.env": "POOL=12\n"})
    dev.edit("eu.env", "POOL=12", "POOL=", id="fault")
    dev.run("echo '. ./eu.env' >> app.env", id="feature")
    trace = dev.verify()
    assert answer(trace) == ("uncertain",)
    assert [cause.step.id for cause in trace.causes[:2]] == ["fault", "feature"]
    assert "only with both fault and feature" in trace.reason


def test_a_test_that_exposes_an_older_fault_leads_to_that_fault(shop):
    dev = shop({"all.sh": '#!/bin/sh\nfor t in tests/*; do sh "$t" || exit 1; done\n', "tests/a": "true\n"})
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    dev.run("./all.sh")
    dev.write("tests/b", "./check.sh\n", id="test")
    assert answer(dev.verify("./all.sh")) == ("proven", "pool")


def test_a_step_that_adds_a_fault_with_its_test_is_undone_without_the_test(shop):
    dev = shop()
    dev.run(
        "sed -i s/shop/Shop/ app.env; echo '[ $NAME = shop ] || { echo error: name; exit 1; }' >> check.sh", id="both"
    )
    trace = dev.verify()
    assert answer(trace) == ("proven", "both")
    assert "check.sh" not in trace.patch


@pytest.mark.parametrize(
    ("file", "carrier"),
    [
        ("next.env", "cp next.env app.env"),
        ("app.env", f"{GIT} stash -q && git stash list"),
    ],
    ids=["copy", "stash"],
)
def test_the_step_that_wrote_a_fault_is_blamed_and_not_one_that_carried_it(shop, file, carrier):
    dev = shop({"next.env": "NAME=next\nPOOL=24\nWORKERS=4\n"})
    dev.run(f"git init -q && git add . && {GIT} commit -qm start")
    dev.edit(file, "POOL=24", "POOL=2", id="wrote")
    dev.run(carrier)
    dev.run("git stash pop -q; true")
    symptom = dev.run("./check.sh")
    dev.walked = dev.memory.trace_cause("", step=symptom.id).model_copy(update={"causes": (), "runners_up": ()})
    assert answer(dev.verify_again()) == ("proven", "wrote")


@pytest.mark.parametrize(
    "change",
    [
        "cp presets/small.env app.env",
        "ln -sf presets/small.env app.env",
        "tr -d 4 < app.env > t && mv t app.env",
        "python3 -m quopri -d app.env | tr -d 4 > t && mv t app.env",
    ],
    ids=["copy", "link", "filter", "module"],
)
def test_a_step_that_builds_nothing_is_proven_despite_edits_nearby(shop, change):
    dev = shop({"presets/small.env": "NAME=small\nPOOL=1\nWORKERS=1\n"})
    dev.edit("presets/small.env", "small", "tiny")
    dev.run(change, id="change")
    assert answer(dev.verify()) == ("proven", "change")


def test_a_change_is_followed_through_a_rename(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    dev.run("mv app.env shop.env && sed -i s/app.env/shop.env/ check.sh")
    assert answer(dev.verify()) == ("proven", "pool")


LAYERED = {
    "check.sh": "#!/bin/sh\nfor f in conf/*.env; do . ./$f; done\n[ $POOL -ge 10 ] || { echo error: pool; exit 1; }\n",
    "conf/base.env": "POOL=1\n",
    "conf/site.env": "NAME=shop\nPOOL=24\n",
}


def test_a_rename_is_proven_though_the_file_was_edited_since(shop):
    dev = shop(LAYERED)
    dev.run("mv conf/site.env conf/amber.env", id="rename")
    dev.edit("conf/amber.env", "NAME=shop", "NAME=amber")
    trace = dev.verify()
    assert answer(trace) == ("proven", "rename")
    subprocess.run(["patch", "-p1"], input=trace.patch, text=True, cwd=dev.folder, check=True)
    assert (dev.folder / "conf/site.env").read_text() == "NAME=amber\nPOOL=24\n"


def test_a_rename_is_not_blamed_for_a_later_edit(shop):
    dev = shop(LAYERED | {"conf/base.env": "POOL=24\n"})
    dev.run("mv conf/site.env conf/site.off")
    dev.run("mv conf/site.off conf/town.env")
    dev.edit("conf/town.env", "POOL=24", "POOL=2", id="pool")
    assert answer(dev.verify()) == ("proven", "pool")


@pytest.mark.parametrize("ignored", ["", "app.env\n"], ids=["watched", "ignored"])
def test_a_source_is_proven_when_the_command_builds(shop, ignored):
    makefile = "app.env: source.env\n\t(echo '# generated'; cat source.env) > app.env\n"
    dev = shop({"Makefile": makefile, "source.env": "POOL=24\nWORKERS=4\n", ".gitignore": ignored})
    dev.run("touch source.env; make -s && ./check.sh")
    dev.edit("source.env", "POOL=24", "POOL=2", id="source")
    dev.run("make -s")
    assert answer(dev.verify(run="make -s && ./check.sh")) == ("proven", "source")


def test_an_ignored_database_is_made_anew_if_it_keeps_the_fault(shop):
    migrate = '#!/bin/sh\nfor m in migrations/*; do grep -qs $m app.env || { echo "# $m"; cat $m; } >> app.env; done\n'
    dev = shop({"migrate": migrate, "migrations/1": "POOL=24\nWORKERS=4\n", ".gitignore": "app.env\n"})
    dev.write("migrations/2", "POOL=2\n", id="migration")
    trace = dev.verify("./migrate && ./check.sh")
    assert answer(trace) == ("proven", "migration")
    assert "began without app.env" in trace.reason


def test_an_edit_is_followed_into_an_ignored_copy(shop):
    dev = shop({"src/app.env": "NAME=shop\nPOOL=24\nWORKERS=4\n", ".gitignore": "/app.env\n"})
    dev.edit("src/app.env", "POOL=24", "POOL=2", id="pool")
    dev.run("./check.sh")
    dev.edit("src/app.env", "shop", "store")
    dev.run("cp src/app.env .")
    trace = dev.verify()
    assert answer(trace) == ("proven", "pool")
    assert "also taken out of app.env" in trace.reason


@pytest.mark.parametrize("neighbour", [f"GITHUB_TOKEN={TOKEN}\n".encode(), b"# caf\xe9\n"], ids=["secret", "latin-1"])
def test_the_patch_applies_beside_a_line_that_it_cannot_show(shop, neighbour):
    dev = shop({"app.env": neighbour + b"POOL=24\nWORKERS=4\n"})
    dev.run("sed -i s/=24/=2/ app.env")
    (dev.folder.parent / "undo.patch").write_text(dev.verify().patch)
    assert dev.quietly("patch -F0 -p1 < ../undo.patch").returncode == 0
    assert (dev.folder / "app.env").read_bytes() == neighbour + b"POOL=24\nWORKERS=4\n"


def test_a_patch_with_a_placeholder_is_not_to_be_applied(shop):
    dev = shop({"app.env": f"POOL=24 GITHUB_TOKEN={TOKEN}\nWORKERS=4\n"})
    dev.run("sed -i s/=24/=2/ app.env")
    assert dev.verify().next_checks[0].startswith("Undo it by hand")
    assert dev.memory.trace_cause("", step="symptom").next_checks[0].startswith("Undo it by hand")


def test_an_edit_to_an_ignored_file_is_undone_by_its_own_words(shop, tmp_path):
    dev = shop({".gitignore": "app.env\n", "app.env": f"GITHUB_TOKEN={TOKEN}\nPOOL=24\nWORKERS=4\n"})
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    assert answer(dev.verify()) == ("proven", "pool")
    assert TOKEN.encode() not in all_bytes(tmp_path / "memory")


def test_the_symptoms_state_is_replayed_after_the_folder_has_moved_on(shop):
    dev = shop({"check.sh": "#!/bin/sh\n[ ! -e later ] && [ ! -e unseen ] && grep -q =24 app.env\n"})
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    dev.walked = dev.memory.trace_cause("", step=dev.run("./check.sh").id)
    dev.run("sed -i s/=2/=24/ app.env; touch later")
    dev.quietly("touch unseen; rm check.sh")
    assert answer(dev.verify_again()) == ("proven", "pool")


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ("chmod -x tool", "./tool"),
        ("ln -sfn b current", "grep -q 1 current"),
        (r"printf '\0\2' > logo.png", r"printf '\0\1' | cmp - logo.png"),
        ("rm 'é \"x\"'", "cat é*"),
        ("rm -r lib && touch lib", "cat lib/a"),
    ],
    ids=["mode", "link", "binary", "odd name", "folder"],
)
def test_any_kind_of_file(shop, change, check):
    dev = shop({"tool": "#!/bin/sh\n", "a": "1", "b": "2", "logo.png": b"\0\1", 'é "x"': "1\n", "lib/a": "1\n"})
    dev.run("ln -s a current")
    dev.run(change, id="change")
    trace = dev.verify(f"{check} || exit 1")
    assert answer(trace) == ("proven", "change")
    if "Binary" not in trace.patch:
        (dev.folder.parent / "undo.patch").write_text(trace.patch)
        assert dev.quietly(f"git apply ../undo.patch && {check}").returncode == 0


def test_the_copy_has_secrets_and_dependencies_and_the_memory_has_not(shop, tmp_path):
    files = {"app.env": f"GITHUB_TOKEN={TOKEN}\nPOOL=24\nWORKERS=4\n", "node_modules/x": "1", "tls.key": "k"}
    dev = shop(files | {"big": "0" * 2_100_000})
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    needs = f"grep -q {TOKEN} app.env && [ -s node_modules/x ] && grep -qx k tls.key && [ $(wc -c < big) = 2100000 ]"
    trace = dev.verify(run=f"{needs} && ./check.sh")
    assert answer(trace) == ("proven", "pool")
    assert TOKEN.encode() not in all_bytes(tmp_path / "memory") + trace.model_dump_json().encode()


def test_a_worktrees_command_gets_a_repository_of_its_own(shop, sandbox_kind):
    main = shop(folder="main")
    main.quietly(f"git init -q && git add . && {GIT} commit -qm start && git worktree add -q ../shop")
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    assert answer(dev.verify(run=f"{GIT} commit -qam try --allow-empty && ./check.sh")) == ("proven", "pool")
    assert dev.quietly("git log --format=%s; git status -s").stdout == "start\n M app.env\n"


def test_paths_and_links_that_lead_to_the_original_lead_to_the_copy(shop, tmp_path, monkeypatch, sandbox_kind):
    folder = tmp_path / "shop"
    dev = shop({".venv/path.pth": f"{folder}\n"})
    (folder / "self").symlink_to(folder)
    (tmp_path / "sibling").touch()
    (folder / "beside").symlink_to("../sibling")
    monkeypatch.setenv("SHOP_HOME", str(folder))
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    ways = (f"cd {folder}", "cd $SHOP_HOME", "cd $(cat .venv/path.pth)", "cd self", "cat beside")
    assert answer(dev.verify(run=" && ".join([*ways, "touch made", "./check.sh"]))) == ("proven", "pool")


@pytest.mark.parametrize("session", ["other", "work"])
def test_an_edit_that_a_step_beside_it_saw_first_goes_to_its_author(shop, memory, session):
    dev = shop()
    other = memory.session(session, watch=dev.folder)
    dev.quietly("sed -i s/=24/=2/ app.env")
    other.record("bash", {"command": "npm start"}, "", 0, cwd=dev.folder)
    dev.session.record("edit_file", {"path": "app.env", "old": "=24", "new": "=2"}, "ok", cwd=dev.folder, id="pool")
    assert answer(dev.verify()) == ("proven", "pool")


def test_a_wrong_value_and_a_pasted_error(shop):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    dev.walked = dev.memory.trace_cause("", error="error: too few connections")
    assert answer(dev.verify_again()) == ("proven", "pool")
    assert answer(dev.verify(". ./app.env; echo $POOL", run="grep -q =24 app.env")) == ("proven", "pool")


def test_a_cause_is_proven_after_another_session_is_forgotten(shop, memory):
    dev = shop()
    dev.edit("app.env", "NAME=shop", "NAME=store")
    dev.begin("later")
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    memory.forget(session="work")
    assert answer(dev.verify()) == ("proven", "pool")


def test_a_proof_keeps_what_the_walk_saw_in_the_error_and_drops_its_guesses(shop):
    dev = shop({"check.sh": '#!/bin/sh\n. ./a*.env; [ $NAME = shop ] || { echo "error: no $NAME here"; exit 1; }\n'})
    dev.edit("app.env", "NAME=shop", "NAME=emporium", id="name")
    proofs = dev.verify(), dev.memory.trace_cause("", step="symptom")
    [seen] = [reason for reason in dev.walked.causes[0].evidence if "which the symptom shows" in reason]
    assert any("app.env" in reason for reason in dev.walked.causes[0].evidence)
    assert [trace.causes[0].evidence for trace in proofs] == [("proven by replay", seen)] * 2


@pytest.mark.parametrize("step", ["git tag demo", "echo 1 > notes.md && git tag demo"])
def test_a_new_git_tag_is_taken_out(shop, step):
    dev = shop({"check.sh": "#!/bin/sh\ngit describe --tags | grep -q ^v1 || { echo 'error: no version'; exit 1; }\n"})
    dev.run(f"git init -q && git add . && {GIT} commit -qm one")
    dev.run(f"git tag v1 && {GIT} commit -qm two --allow-empty")
    dev.run(step, id="tag")
    dev.edit("app.env", "shop", "store")
    trace = dev.verify()
    assert answer(trace) == ("proven", "tag")
    assert "`git tag -d demo`" in trace.next_checks[0]
    assert "notes" not in trace.patch


def test_a_cause_is_proven_despite_a_damaged_index(shop, tmp_path):
    dev = shop()
    dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
    dev.walked = dev.memory.trace_cause("", step=dev.run("./check.sh").id)
    next(tmp_path.glob("memory/snapshots/*/*/index")).write_bytes(b"DIRC")
    assert answer(dev.verify_again()) == ("proven", "pool")


class TestLater:
    @pytest.fixture
    def dev(self, shop):
        dev = shop({"check.sh": '#!/bin/sh\ngrep -q =24 a*.env || { echo "error: bad NAME"; exit 1; }\n'})
        dev.edit("app.env", "POOL=24", "POOL=2", id="pool")
        dev.edit("app.env", "NAME=shop", "NAME=store", id="name")
        dev.proof = dev.verify()
        assert (dev.walked.causes[0].step.id, answer(dev.proof)) == ("name", ("proven", "pool"))
        return dev

    def edges(self, memory):
        return memory.cypher("MATCH (a:Step)-[:CAUSED {kind: 'proven'}]->(b:Step) RETURN a.id AS a, b.id AS b")

    def test_a_proof_outranks_the_walk_until_the_check_passes(self, dev, memory):
        same = memory.trace_cause("", step="symptom")
        assert (answer(same), same.patch) == (("proven", "pool"), dev.proof.patch)
        assert answer(memory.trace_cause("", step=dev.run("./check.sh").id)) == ("explained", "pool")
        assert memory.trace_effect("pool").effects[0].step.id == "symptom"
        dev.run("echo POOL=24 > app.env; ./check.sh")
        dev.run("./check.sh")
        dev.write("app.env", "")
        assert answer(memory.trace_cause("", step=dev.run("./check.sh").id))[1:] == ()

    def test_its_edge_outlasts_relinking_and_export_but_not_forgetting(self, dev, memory, tmp_path):
        assert self.edges(memory) == [{"a": "pool", "b": "symptom"}]
        dev.session.record("bash", "ls", "", time="2001-01-01T00:00:00Z", cwd=dev.folder)
        assert self.edges(memory) == [{"a": "pool", "b": "symptom"}]
        shutil.rmtree(tmp_path / "memory/derived")
        assert self.edges(memory) == [{"a": "pool", "b": "symptom"}]
        memory.export(tmp_path / "out.jsonl")
        with type(memory)(tmp_path / "elsewhere", llm=lambda prompt: "ANSWER: name") as other:
            other.ingest(tmp_path / "out.jsonl")
            trace = other.trace_cause("", step="symptom")
            assert answer(trace) == ("proven", "pool")
            dev.folder.rename(tmp_path / "gone")
            assert "not on this machine" in other.verify(trace, "./check.sh").reason
        memory.forget(step="pool")
        assert self.edges(memory) == []
        assert b"passes without it" not in all_bytes(tmp_path / "memory")

    def test_a_check_that_turns_out_flaky_takes_it_back(self, dev, memory, tmp_path):
        dev.walked = dev.proof
        (outbox := tmp_path / "outbox").mkdir()
        trace = dev.verify_again(f"mkdir {outbox}/once 2> /dev/null || ./check.sh", writable=[outbox])
        assert "flaky" in trace.reason
        assert "proven" not in trace.to_prompt()
        assert answer(trace) == ("uncertain",)
        assert self.edges(memory) == []
        assert memory.trace_cause("", step="symptom").verdict != "proven"

    def test_every_view_shows_the_patch(self, dev):
        assert "   +POOL=24" in dev.proof.to_prompt()
        assert "<ins>+POOL=24\n</ins>" in dev.proof.to_html()
        assert "<ins>+POOL=24\n</ins>" in dev.proof._repr_mimebundle_()["text/html"]
        assert "#43;POOL=24" in dev.proof.to_mermaid()
        assert dev.proof.to_networkx().graph["patch"] == dev.proof.patch
        assert len(dev.proof.to_prompt(budget=60).encode()) <= 240


def test_what_a_traced_run_executed_counts_in_later_walks(shop):
    """Nothing but a run shows which function the name in the settings picks."""
    main = "import rules\n\nraise SystemExit(getattr(rules, 'by_' + open('pick.txt').read().strip())() != 1)\n"
    rules = "def by_day():\n    return 1\n\n\ndef by_night():\n    return 1\n"
    dev = shop({"main.py": main, "rules.py": rules, "pick.txt": "night\n"})
    check = f"{sys.executable} main.py"
    dev.run(check)
    dev.edit("rules.py", "day():\n    return 1", "day():\n    return 3", id="day")
    dev.edit("rules.py", "night():\n    return 1", "night():\n    return 5", id="night")
    dev.verify(check)
    ran = dev.memory.cypher(
        "MATCH (:Step {id: 'symptom'})-[e:RAN]->(f:Resource) RETURN f.name AS name, e.functions AS ran"
    )
    assert {"name": "rules.py", "ran": "by_night"} in ran

    dev.edit("rules.py", "night():\n    return 5", "night():\n    return 7", id="night again")
    later = dev.memory.trace_cause("why?", step=dev.run(check).id)
    evidence = {cause.step.id: cause.evidence for cause in later.causes}
    assert "`by_night` ran in a traced rerun of symptom" in evidence["night again"]
    assert not any("ran in a traced" in line for line in evidence.get("day", ()))


def test_an_uncertain_trace_says_how_to_get_the_proof(shop):
    dev = shop()
    dev.run("./check.sh")
    dev.edit("app.env", "POOL=24", "POOL=2")
    dev.edit("app.env", "WORKERS=4", "WORKERS=1")
    trace = dev.memory.trace_cause("why?", step=dev.run("./check.sh", id="symptom").id)
    assert any("graphmem why --step symptom --verify ./check.sh" in line for line in trace.next_checks)
