import io
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from watched import GIT, Agent, all_bytes, fingerprint

from graphmem import Memory
from graphmem.errors import BadInput, GraphmemError

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def records(memory):
    memory.export(lines := io.StringIO())
    return {record["id"]: record for record in map(json.loads, lines.getvalue().splitlines())}


def changed(memory, step, field="changed"):
    return {change.pop("path"): change for change in records(memory)[step.id].get(field, [])}


@pytest.fixture
def app(tmp_path):
    return tmp_path / "app"


def test_a_scripts_changes_have_exact_diffs(memory, app):
    script = "#!/bin/sh\necho 'size = 6' > a.ini; rm old; echo hi > new; chmod +x b; printf '\\0' > c; ln -s b d\n"
    agent = Agent(memory, app, {"a.ini": "size = 24\n", "old": "x\n", "b": "", "tidy": script})
    assert changed(memory, agent.run("./tidy")) == {
        "a.ini": {"how": "edited", "diff": "@@ -1 +1 @@\n-size = 24\n+size = 6\n"},
        "b": {"how": "edited", "mode": "+x"},
        "c": {"how": "created", "note": "binary"},
        "d": {"how": "created", "note": "links to b"},
        "new": {"how": "created", "diff": "@@ -0,0 +1 @@\n+hi\n"},
        "old": {"how": "deleted"},
    }
    assert changed(memory, agent.run("true")) == {}


def test_changes_between_steps_are_from_outside(memory, app):
    agent = Agent(memory, app, {"a": "1\n"})
    agent.put("a", "2\n")
    said = agent.session.say("user", "hello")
    agent.put("a", "3\n")
    agent.begin("later")
    agent.put("b", "1\n")
    agent.session.snapshot()
    ran = agent.run("echo 1 > c")
    assert list(changed(memory, said, "outside")) == ["a"]
    assert (list(changed(memory, ran, "outside")), list(changed(memory, ran))) == (["a", "b"], ["c"])


def test_a_session_may_be_opened_again_for_each_step(memory, app):
    agent = Agent(memory, app)
    agent.run("true")
    agent.put("a", "1\n")
    assert list(changed(memory, memory.session("work", watch=app).record("bash", "./make-a", ""))) == ["a"]


def test_damaged_snapshots_say_what_to_do_and_lose_no_step(memory, app, caplog):
    agent = Agent(memory, app)
    [notes] = app.parent.glob("memory/snapshots/*/*/notes.json")
    notes.write_text("")
    assert memory.step(agent.run("true").id)
    assert "notes.json is damaged" in caplog.text
    shutil.rmtree(notes.parent)
    agent.run("true")
    assert list(changed(memory, agent.run("touch a"))) == ["a"]


def test_a_list_of_messages_credits_the_call_that_returned(memory, app):
    agent = Agent(memory, app)

    def call(id, command):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}

    messages = [call("1", "./one")]
    agent.put("earlier", "x")
    [first] = agent.session.extend(messages)
    agent.put("made", "x")
    messages += [{"role": "tool", "tool_call_id": "1", "content": "done"}, call("2", "./two")]
    _, second = agent.session.extend(messages)
    assert (list(changed(memory, first, "outside")), list(changed(memory, first))) == (["earlier"], ["made"])
    assert changed(memory, second) == {}


def test_odd_names_and_a_file_in_place_of_a_folder(memory, app):
    names = ["a b", 'q"\\', "line\nbreak", "-rf", ":(top)*", "é", os.fsdecode(b"\xff")]
    agent = Agent(memory, app, {"swap/inner": "1"})
    for name in names:
        agent.put(name, "1\n")
    step = agent.run("./make-them; rm -r swap; echo 1 > swap")
    assert changed(memory, step).keys() == {*names[:-1], "?", "swap", "swap/inner"}
    assert changed(memory, agent.run("true")) == {}


def test_nested_repositories_are_watched_too(memory, app):
    app.mkdir()
    subprocess.run("git init -q lib && git init -q lib/deep && echo 1 > lib/deep/a", shell=True, cwd=app, check=True)
    agent = Agent(memory, app)
    assert changed(memory, agent.run("echo 2 > lib/deep/a"))["lib/deep/a"]["how"] == "edited"


def test_the_users_repository_settings_and_hooks_are_left_alone(memory, app, tmp_path, monkeypatch):
    hook = tmp_path / "hooks/post-index-change"
    agent = Agent(memory, app, {"a.txt": "1\r\n", ".gitattributes": "* text=auto filter=mark\n"})
    agent.quietly(f"git init -q && git add . && {GIT} commit -qm start")
    agent.put(hook, f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (tmp_path / "ignored").write_text("*.mine\n")
    (tmp_path / "config").write_text(
        f"[core]\nhooksPath={hook.parent}\nfsmonitor={hook}\nautocrlf=true\nexcludesFile={tmp_path}/ignored\n"
        f'[filter "mark"]\nclean={hook}\n[status]\nshowUntrackedFiles=no\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(app / ".git/index"))
    before = fingerprint(app / ".git")
    agent.begin("later")
    step = agent.run(r"printf '2\r\n' > a.txt; touch notes.mine")
    assert changed(memory, step) == {"a.txt": {"how": "edited", "diff": "@@ -1 +1 @@\n-1\r\n+2\r\n"}}
    assert fingerprint(app / ".git") == before
    assert not (tmp_path / "ran").exists()


def test_what_is_left_out_is_named_and_not_stored(memory, app):
    files = {".gitignore": "*.log\n", "a.log": "in-a-log", "node_modules/x/i.js": "in-a-package"}
    agent = Agent(memory, app, files | {"big.csv": "in-a-big-file" * 200_000})
    assert agent.session.snapshot() == {
        "a.log": "ignored",
        "big.csv": "larger than 2,000,000 bytes",
        "node_modules/": "ignored",
    }
    assert changed(memory, agent.run("echo >> big.csv; echo >> a.log")) == {
        "big.csv": {"how": "edited", "note": "left out of snapshots: larger than 2,000,000 bytes"}
    }
    assert b"in-a-" not in all_bytes(app.parent / "memory")


def test_the_rules_of_the_repository_around_a_folder_apply(memory, app):
    (app / "web").mkdir(parents=True)
    subprocess.run("git init -q && echo '*.tmp' >> .git/info/exclude", shell=True, cwd=app, check=True)
    (app / ".gitignore").write_text("/web/dist/\n/top\n")
    agent = Agent(memory, app / "web")
    assert list(changed(memory, agent.run("mkdir dist; touch dist/a a.tmp top"))) == ["top"]


def test_a_change_of_ignore_rules_is_no_change_to_the_files(memory, app):
    agent = Agent(memory, app, {".gitignore": "a\n", "a": "1", "b": "1", "c": f"token = {TOKEN}\n"})
    assert list(changed(memory, agent.run(r"printf 'b\nc\n' > .gitignore"))) == [".gitignore"]
    assert list(changed(memory, agent.run("echo 2 | tee a b c"))) == ["a"]


def test_secrets_are_never_stored_in_clear(memory, app):
    files = {
        ".env": f"GITHUB_TOKEN={TOKEN}\nDB_PASSWORD=correct-horse-9\nPOOL=24\n",
        "wide.txt": f"token: {TOKEN}".encode("utf-16"),
        "app.db": b"\0\1" + TOKEN.encode() + b"\0",
        "master.key": "correct-horse-9",
    }
    agent = Agent(memory, app, files)
    assert "+POOL=6" in changed(memory, agent.run("sed -i s/=24/=6/ .env"))[".env"]["diff"]
    assert changed(memory, agent.run("true")) == {}
    stored = all_bytes(app.parent / "memory").replace(b"\0", b"")
    assert TOKEN.encode() not in stored
    assert b"correct-horse" not in stored
    assert agent.session.snapshot().keys() == files.keys()


def test_a_memory_inside_the_folder_is_not_watched(app):
    (app / "my [notes]").mkdir(parents=True)
    (app / "my [notes]/readme").touch()
    with Memory(app / "my [notes]") as memory:
        agent = Agent(memory, app)
        agent.run("true")
        assert list(changed(memory, agent.run("touch a"))) == ["a"]
        with pytest.raises(BadInput, match="own folder"):
            memory.session("x", watch=app / "my [notes]")


def test_threads_and_processes_share_a_folder_and_each_change_is_told_once(memory, app):
    agent = Agent(memory, app)
    program = f"""
from pathlib import Path
from graphmem import Memory
session = Memory({str(app.parent / "memory")!r}).session("other", watch={str(app)!r})
for n in range(6):
    Path({str(app)!r}, f"theirs{{n}}").touch()
    session.record("bash", "./work", "")
"""
    with subprocess.Popen([sys.executable, "-c", program]) as other, ThreadPoolExecutor(2) as threads:
        list(threads.map(agent.run, [f"touch ours{n}" for n in range(6)]))
    assert other.returncode == 0
    told = [c["path"] for r in records(memory).values() for c in r.get("changed", []) + r.get("outside", [])]
    assert sorted(told) == sorted(file.name for file in app.iterdir())


def test_a_failed_snapshot_loses_no_step_and_blames_no_other(memory, app, monkeypatch, caplog):
    agent = Agent(memory, app)
    agent.put("a", "1")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        lost = agent.session.record("bash", "./make-a", "")
        with pytest.raises(GraphmemError, match="needs git"):
            memory.session("other", watch=app)
    assert "No snapshot was taken" in caplog.text
    assert memory.step(lost.id) == lost
    step = agent.run("./another")
    assert (list(changed(memory, step, "outside")), changed(memory, step)) == (["a"], {})


def test_bad_folders_and_packs_are_named(memory, app, tmp_path):
    with pytest.raises(BadInput, match="app: only a folder"):
        memory.session("a", watch=app)
    with pytest.raises(BadInput, match="watches no folder"):
        memory.session("a").snapshot()
    (tmp_path / "memory/packs").mkdir()
    (tmp_path / "memory/packs/mine.toml").write_text("[workspace]\nmost_files = 1\n")
    with pytest.raises(BadInput, match="2 files are more than the limit of 1"):
        Agent(memory, app, {"a": "", "b": ""})
    (tmp_path / "memory/packs/mine.toml").write_text("[workspace]\nlargest_file = '1 MB'\n")
    with pytest.raises(BadInput, match="takes only"):
        Agent(memory, app, session="another")


def test_diffs_survive_export_and_import(memory, app, tmp_path):
    agent = Agent(memory, app, {"a": "1\n"})
    agent.run("echo 2 > a")
    memory.export(tmp_path / "out.jsonl")
    with Memory(tmp_path / "elsewhere") as other:
        other.ingest(tmp_path / "out.jsonl")
        assert records(other) == records(memory)


class TestForgetting:
    def test_text_goes_unless_a_later_state_holds_it(self, memory, app):
        agent = Agent(memory, app, {"a": "start\n"}, session="first")
        agent.run("echo 1 > b")
        agent.begin("private")
        agent.write("a", "overwritten-text\n")
        agent.write("a", "lasting-text\n")
        agent.write("c", "deleted-later\n")
        agent.write("d", "deleted-unseen\n")
        agent.begin("last")
        agent.run("rm c")
        (app / "d").unlink()
        memory.forget(session="private")
        stored = all_bytes(app.parent / "memory")
        assert [text for text in (b"overwritten-text", b"deleted-later", b"lasting-text") if text in stored] == [
            b"lasting-text"
        ]
        assert changed(memory, agent.run("echo 2 > b")) == {"b": {"how": "edited", "diff": "@@ -1 +1 @@\n-1\n+2\n"}}

    def test_text_that_only_the_last_snapshot_held_goes(self, memory, app):
        agent = Agent(memory, app)
        agent.run("true")
        step = agent.write("a", "deleted-unseen\n")
        (app / "a").unlink()
        memory.forget(step=step.id)
        assert b"deleted-unseen" not in all_bytes(app.parent / "memory")

    def test_with_the_last_step_all_snapshots_go_and_watching_carries_on(self, memory, app):
        agent = Agent(memory, app, {"a": "from-the-start\n"})
        agent.write("b", "still-there\n")
        memory.forget(session="work")
        stored = all_bytes(app.parent / "memory")
        assert b"from-the-start" not in stored
        assert b"still-there" not in stored
        agent.begin("again")
        assert list(changed(memory, agent.run("touch c"))) == ["c"]

    def test_a_folder_that_is_gone_stops_nothing(self, memory, app):
        agent = Agent(memory, app)
        agent.run("true")
        step = agent.write("a", "gone-with-it\n")
        agent.quietly(f"rm -r {app}")
        memory.forget(step=step.id)
        assert b"gone-with-it" not in all_bytes(app.parent / "memory")


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:40], lambda data: bytes(len(data)), lambda data: data.replace(b"bb", b"..")],
    ids=["emptied", "cut short", "zeroed", "a name altered"],
)
def test_a_damaged_index_repairs_itself_and_loses_no_change(memory, app, caplog, damage):
    agent = Agent(memory, app, {"aa": "1\n", "bb": "1\n", "cc": "1\n"})
    [index] = app.parent.glob("memory/snapshots/*/*/index")
    index.write_bytes(damage(index.read_bytes()))
    assert sorted(changed(memory, agent.run("echo 2 > aa; rm cc; touch dd"))) == ["aa", "cc", "dd"]
    assert list(changed(memory, agent.run("echo 2 > bb"))) == ["bb"]
    assert not caplog.text
