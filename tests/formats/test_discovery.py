import hashlib
import re

import pytest
from formats.builders import claude, codex, user

from graphmem.formats.discovery import FoundTranscript, discover


@pytest.fixture
def app(tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(variable, raising=False)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    return tmp_path / "my app"


@pytest.fixture
def session(save):
    """Saves a Claude Code session where Claude Code would."""

    def write(cwd, name="s.jsonl", home=".claude"):
        folder = re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        return save([{"type": "summary"}, *claude(user("hi"), cwd=str(cwd))], f"{home}/projects/{folder}/{name}")

    return write


def test_a_project_has_its_subfolders_sub_agents_and_worktrees_but_not_its_lookalikes(app, session, save):
    worktree = app.with_name("elsewhere")
    save(f"{worktree}/.git\n", "my app/.git/worktrees/one/gitdir")
    own = {session(app), session(app / "web"), session(app, "s/subagents/agent-a.jsonl"), session(worktree)}
    own.add(save(codex(cwd=str(app)), ".codex/sessions/2026/03/01/rollout-a.jsonl"))
    others = {session(f"{app}-web", "t.jsonl"), save(codex(cwd=f"{app}2"), ".codex/archived_sessions/rollout-b.jsonl")}
    assert {found.path for found in discover(app)} == own
    assert {found.path for found in discover()} == own | others


def test_the_hosts_variables_move_their_folders(app, session, save, monkeypatch, tmp_path):
    assert discover() == []
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "one"))
    monkeypatch.setenv("CODEX_HOME", "~/two")
    first, second = session(app, home="one"), save(codex(cwd=str(app)), "two/sessions/rollout-a.jsonl")
    assert discover(app) == [FoundTranscript("claude-code", first), FoundTranscript("codex", second)]


def test_gemini_sessions_come_with_what_keeps_their_projects_apart(app, save):
    digest = hashlib.sha256(str(app).encode()).hexdigest()
    save(str(app), ".gemini/tmp/my-app/.project_root")
    old, new = (
        save("", f".gemini/tmp/{digest}/chats/session-1.json"),
        save("", ".gemini/tmp/my-app/chats/session-2.jsonl"),
    )
    assert set(discover(app)) == {FoundTranscript("gemini-cli", path, str(app)) for path in (old, new)}
    assert FoundTranscript("gemini-cli", old, None, f"gemini-{digest[:12]}") in discover()
