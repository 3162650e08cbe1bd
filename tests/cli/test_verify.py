import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from watched import GIT, Agent

from graphmem import Memory
from graphmem.integrations.hooks.events import HookEvent
from graphmem.integrations.hooks.handling import handle
from graphmem.journal.folder import open_journal

FILES = {"check.sh": "#!/bin/sh\ngrep -q =24 app.env || { echo 'error: bad pool'; exit 1; }\n", "app.env": "POOL=24\n"}


@pytest.fixture
def broken(project):
    with Memory(project / ".graphmem") as memory:
        agent = Agent(memory, project, FILES)
        agent.edit("app.env", "24", "2", id="pool")
        agent.run("./check.sh", id="symptom")


def hook(project, command, failure=None):
    """Runs the command, and hands Claude Code's event to the hook."""
    subprocess.run(command, shell=True, cwd=project, capture_output=True)
    result = {"error": f"Exit code 1\n{failure}"} if failure else {"tool_response": {"stdout": ""}}
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call{time.time_ns()}", **result}
    name = "PostToolUseFailure" if failure else "PostToolUse"
    given = json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(project), **call})
    event = HookEvent.parse("claude-code", given.encode())
    with closing(open_journal(project / ".graphmem", "default")) as journal:
        handle(journal, event)
        return journal.steps()[-1]


def test_why_shows_the_proof_with_its_patch_and_tells_of_each_run(broken, graphmem, project):
    done = graphmem("why", "--step", "symptom", "--verify", "./check.sh", "--patch", "undo.patch")
    assert " runs: `./check.sh` fails with pool and passes without it" in done.out
    assert "+POOL=24" in done.out
    assert "Run 2: without pool" in done.err
    assert subprocess.run("patch -s -p1 < undo.patch && ./check.sh", shell=True).returncode == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_request_to_terminate_cleans_up(broken, tmp_path, ending):
    (outbox := tmp_path / "outbox").mkdir()
    note = outbox / "note"
    command = f"echo $TMPDIR > {note}.new; mv {note}.new {note}; exec -a {note} sleep 60"
    words = [sys.executable, "-m", "graphmem", "why", "--step", "symptom", "--verify", command, "--allow-write", outbox]
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)) as why:  # even under nohup
        while not note.exists() and why.poll() is None:
            time.sleep(0.05)
        why.send_signal(ending)
    assert not Path(note.read_text().strip()).parent.exists()
    assert str(note) not in subprocess.check_output(["ps", "-eww", "-o", "args="], text=True)


def test_hooks_snapshot_a_project_while_it_is_watched(graphmem, project):
    for name, text in (FILES | {".gitignore": "*.log\n", "a.log": ""}).items():
        (project / name).write_text(text)
    assert "snapshot" not in hook(project, "true")
    assert "a.log  (ignored)" in graphmem("watch").out
    cause = hook(project, "echo POOL=2 > app.env")
    symptom = hook(project, "sh check.sh", failure="error: bad pool")
    trace = graphmem("why", "--step", symptom["id"], "--verify", "sh check.sh", "--json").json
    assert (trace["verdict"], trace["causes"][0]["step"]["id"]) == ("proven", cause["id"])
    assert graphmem("watch", "--off").out.startswith("Stopped")
    assert "snapshot" not in hook(project, "touch b")
    assert "only a folder" in graphmem("watch", "nowhere").err


def test_a_hand_edit_to_an_ignored_setting_is_proven_once_the_folder_is_watched(graphmem, project):
    for name, text in (FILES | {".gitignore": "app.env\n"}).items():
        (project / name).write_text(text)
    subprocess.run(f"git init -q && git add . && {GIT} commit -qm Start", shell=True, cwd=project, check=True)
    graphmem("watch")
    (project / "app.env").write_text("POOL=2\n")
    trace = graphmem("why", "--verify", "sh check.sh", "--json").json
    cause = trace["causes"][0]
    assert (trace["verdict"], cause["step"]["tool"], cause["diff"]["added"]) == ("proven", "edit by hand", ["POOL=2"])


def test_watching_loads_no_library_but_the_keyword_matcher():
    program = """
import sys
before = set(sys.modules)
import graphmem.integrations.hooks.watching
assert "graphmem.workspace.watch" not in sys.modules
import graphmem.workspace.watch
print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {"ahocorasick_rs"})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{'graphmem'}\n"
