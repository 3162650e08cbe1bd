"""Which sessions and steps are one project, with real folders and real git."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from graphmem import Memory
from graphmem.effects.projects import Places
from graphmem.effects.rules import load_rules
from graphmem.effects.steps import place_of_folder
from graphmem.journal.backends.migrations import MIGRATIONS

KIOSK = "/home/ana/code/kiosk"


def git(folder, *words):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run(["git", *who, *map(str, words)], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def make(tmp_path):
    def make(name, remote=None, is_repository=True):
        (folder := tmp_path / name).mkdir(parents=True)
        if is_repository:
            git(folder, "init")
            git(folder, "commit", "--allow-empty", "-m", f"Start {name} {len(made)}")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        made.append(folder)
        return folder

    made = []
    return make


@pytest.fixture
def visit(memory):
    """Begins a session in each folder, and returns the projects of all the sessions so far."""

    def visit(*folders):
        for folder in folders:
            if Path(folder).is_dir():
                Path(folder).touch()  # so that what was found there a moment ago is not used again
            memory.session(f"s{len(memory.steps())}").record("bash", "ls", cwd=folder)
        projects = [step.project for step in memory.steps()]
        assert [session.project for session in memory.sessions()] == projects  # the index agrees
        return projects

    return visit


@pytest.mark.parametrize("kind", ["remote", "repository", "plain"])
def test_two_folders_of_one_name_are_two_projects(memory, make, visit, tmp_path, kind):
    remote = "https://example.org/{}/store.git" if kind == "remote" else ""
    acme, birch = (make(f"{owner}/store", remote.format(owner), kind != "plain") for owner in ("acme", "birch"))
    assert visit(birch, acme, birch) == ["store", "acme/store", "store"]
    with Memory(tmp_path / "memory", project="acme/store") as one:
        assert [step.cwd for step in one.steps()] == [str(acme)]


def test_clones_and_worktrees_are_one_project(make, visit, tmp_path):
    shop, by_ssh = make("shop", "https://me:pw@example.org/Acme/shop"), make("b/fork", "git@example.org:acme/shop.git")
    git(shop, "worktree", "add", "../fix")
    git(tmp_path, "clone", shop, "local")
    assert set(visit(shop, by_ssh, tmp_path / "fix", tmp_path / "local", "/home/a/.codex/worktrees/1f/shop")) == {
        "shop"
    }


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_renamed_folder_stays_one_project_with_both_names(memory, make, visit, tmp_path, is_repository):
    visit(old := make("prototype", None, is_repository))
    new = old.rename(tmp_path / "shop")
    assert visit(new, make("prototype", None, is_repository))[:2] == ["prototype", "prototype"]
    assert visit()[2] != "prototype"  # another folder has taken the old path
    with Memory(tmp_path / "memory", project="shop") as shop:
        shop.session("named").say("user", "hello")
        assert [step.session for step in shop.steps()] == ["s0", "s1", "named"]


@pytest.mark.parametrize("is_read_before", [True, False])
def test_a_fact_stored_under_a_later_name_is_seen_from_the_project(make, visit, tmp_path, is_read_before):
    visit(old := make("prototype"), make("till"))
    new, fact = old.rename(tmp_path / "shop"), "Orders are kept in PostgreSQL."

    def facts_of(project):
        with Memory(tmp_path / "memory", project=project) as memory:
            return [found.text for found in memory.facts()]

    with Memory(tmp_path / "memory", project="shop") as shop:
        shop.remember(fact, room="project")  # no session has begun in the renamed folder yet
    if is_read_before:
        assert facts_of("shop") == [fact]
    visit(new)
    assert [facts_of(project) for project in ("shop", "prototype", "till")] == [[fact], [fact], []]


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_folder_that_moves_to_another_disk_stays_one_project(make, visit, tmp_path, is_repository):
    Memory((old := make("shop", None, is_repository)) / ".graphmem").close()
    visit(old)
    new = shutil.copytree(old, tmp_path / "disk/store")
    shutil.rmtree(old)
    assert visit(new) == ["shop", "shop"]


def test_a_repository_stays_one_project_when_its_remote_is_added_or_changed(make, visit):
    visit(shop := make("shop"))
    git(shop, "remote", "add", "origin", "https://example.org/me/shop.git")
    visit(shop)
    git(shop, "remote", "set-url", "origin", "https://example.org/firm/store.git")
    assert set(visit(shop, make("clone", "https://example.org/firm/store.git"))) == {"shop"}


def test_copies_of_a_template_part_when_each_gets_its_own_remote(make, visit, tmp_path):
    template = make("template", "https://example.org/me/template.git")
    visit(*(copies := [shutil.copytree(template, tmp_path / client) for client in ("acme", "birch")]))
    for folder in copies:
        git(folder, "remote", "set-url", "origin", f"https://example.org/{folder.name}/site.git")
    first, second, *later = visit(*copies)
    assert first != second and later == [first, second]


def test_copies_of_a_template_with_no_remote_stay_apart_after_the_first_is_deleted(make, visit, memory, tmp_path):
    template = make("template")
    acme, birch = (shutil.copytree(template, tmp_path / client / "store") for client in ("acme", "birch"))
    git(birch, "worktree", "add", tmp_path / "fix")
    visit(acme)
    assert place_of_folder(memory._journal, load_rules(), str(birch)).project == "birch/store"
    assert visit(birch, tmp_path / "fix", acme) == ["store", "birch/store", "birch/store", "store"]
    shutil.rmtree(acme)
    with Memory(tmp_path / "memory") as again:
        assert again.session("later").record("bash", "ls", cwd=birch).project == "birch/store"


def test_a_folder_that_holds_repositories_does_not_join_what_is_in_it(make, visit):
    notes = make("jobs/notes", None, False)
    assert visit(notes.parent, make("jobs/acme"), notes) == ["jobs", "acme", "notes"]


def test_a_repository_of_dotfiles_does_not_join_the_folders_at_home(make, visit, monkeypatch):
    monkeypatch.setenv("HOME", str(make("ana")))
    assert visit(make("ana/one", None, False), make("ana/two", None, False)) == ["one", "two"]


@pytest.mark.parametrize(
    ("began_in", "tool", "args"),
    [
        ("/home/ana", "bash", {"command": "cd ~/code/kiosk && sed -i s/8080/9417/ app.env"}),
        ("/home/ana/code", "edit_file", {"path": "kiosk/app.env", "old": "8080", "new": "9417"}),
        ("/home/ana/code/till", "bash", {"command": "sed -i s/8080/9417/ ../kiosk/app.env"}),
        ("/", "bash", {"command": "sed -i s/8080/9417/ app.env", "workdir": KIOSK}),
    ],
)
@pytest.mark.parametrize("is_known_first", [True, False])
def test_a_step_belongs_to_the_project_that_it_works_in(memory, began_in, tool, args, is_known_first):
    def set_up():
        inside = memory.session("inside")
        inside.record("write_file", {"path": "app.env", "content": "PORT=8080\n"}, "ok", cwd=KIOSK, time="2026-03-01")
        inside.record("write_file", {"path": "p.sh", "content": ". ./app.env\nprobe $PORT\n"}, "ok", time="2026-03-01")

    if is_known_first:
        set_up()
    idle = memory.session("outside").record("bash", "uptime", "up", 0, cwd=began_in)
    cause = memory.session("outside").record(tool, args, "", 0, cwd=began_in)
    memory.catch_up()
    if not is_known_first:
        set_up()
    memory.session("later").record("bash", {"command": "sh p.sh"}, "error: port 9417 refused", 1, cwd=KIOSK)
    found = memory.trace_cause("why does the probe fail?").causes[0]
    assert (found.step.id, found.step.project) == (cause.id, "kiosk")
    assert found.diff.resource == "app.env"
    assert memory.step(idle.id).project != "kiosk"


def test_one_session_can_work_in_two_repositories_but_keeps_its_submodules(memory, make, tmp_path):
    session, acme, birch, library = memory.session("s"), make("acme"), make("birch"), make("acme/vendor/library")
    steps = [session.record("bash", "make", cwd=folder) for folder in (acme, library, birch, "/var/log")]
    steps.append(session.record("read_file", {"path": f"{birch}/README"}, "hello", cwd=acme))
    assert [memory.step(step.id).project for step in steps] == ["acme", "acme", "birch", "acme", "acme"]
    assert memory.count(by="project") == {"acme": 4, "birch": 1}


def test_a_given_name_joins_what_would_be_apart(memory, make):
    folders = (
        make("acme/store", "https://example.org/acme/store"),
        make("birch/store", "https://example.org/birch/store"),
    )
    steps = [memory.session(str(folder), project="all").record("bash", "ls", cwd=folder) for folder in folders]
    assert {step.project for step in steps} == {"all"}


def test_a_memory_from_before_folders_had_ids_is_parted(tmp_path):
    def step(id, session, owner):
        root = f"/srv/{owner}/store"
        place = {"cwd": root, "root": root, "repo": f"https://example.org/{owner}/store"} if owner else {"cwd": "/srv"}
        return {"id": id, "session": session, "tool": "ls", "recorded": f"2026-03-0{id}T00:00:00.000000Z", **place}

    steps = step("1", "a", "acme"), step("2", "b", "birch"), step("3", "c", None), step("4", "c", "cedar")
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as db, db:
        for migration in MIGRATIONS[:2]:
            migration(db)
        db.execute("PRAGMA user_version = 2")
        for found in steps:
            row = found["id"], found["session"], json.dumps(found)
            db.execute("INSERT INTO records VALUES (NULL, 'default', 'step', ?, ?, ?)", row)
            row = [found.get(name) for name in ("session", "recorded", "cwd", "root", "repo")]
            db.execute("INSERT OR IGNORE INTO beginnings VALUES ('default', ?, '', ?, ?, ?, ?, 1)", row)
    with Memory(tmp_path) as memory:
        assert [found.project for found in memory.steps()] == ["store", "birch/store", "srv", "cedar/store"]


def test_benchmark_runs_in_one_folder_stay_apart_and_claim_no_name(memory):
    runs = [
        {"repo": "suite::task-1", "cwd": "/work/shop"},
        {"repo": "task-2"},
        {"repo": "acme/api"},
        {"cwd": "/srv/shop"},
    ]
    memory._journal.append([{"id": str(n), "session": str(n), "tool": "ls"} | run for n, run in enumerate(runs)])
    assert [step.project for step in memory.steps()] == ["task-1", "task-2", "acme/api", "shop"]


def test_a_new_folder_has_only_the_steps_that_name_it_placed_again(memory, monkeypatch):
    for number, name in enumerate(["/home/ana/code/till/a", f"{KIOSK}/app.env"]):
        last = memory.session(f"s{number}").record(
            "write_file", {"path": name, "content": "1"}, cwd="/home/ana/code/till"
        )
    memory.sessions()
    memory.session("kiosk").record("bash", "ls", cwd=KIOSK)
    placed, place = [], Places.of_step
    monkeypatch.setattr(Places, "of_step", lambda *given: placed.extend(given[3].worked_on) or place(*given))
    with memory._graph() as graph:
        assert graph.index.whereabouts(last.id, None)[1] == "kiosk"
    assert f"{KIOSK}/app.env" in placed and "/home/ana/code/till/a" not in placed


def test_a_recorded_step_can_be_read_after_its_session_has_found_a_folder(memory):
    session = memory.session("s")
    first = session.record("search", {"q": "x"}, "ok")
    session.record("bash", "ls", "ok", cwd=KIOSK)
    assert (first.outcome, first.project) == ("ok", "default")
