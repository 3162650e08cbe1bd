import subprocess
import sys
from importlib.metadata import version

import pytest

from graphmem import Memory
from graphmem.journal.default_folder import default_folder

READING = [["why", "what?"], ["effect", "a"], ["sessions"], ["show", "a"], ["export"], ["forget", "--step", "a"]]


def imported_by(done):
    return {line.rpartition("|")[2].strip() for line in done.err.splitlines()}


def test_version(graphmem):
    assert graphmem("--version") == (0, f"graphmem {version('graphmem')}\n", "")


def test_help_starts_with_the_first_commands_and_imports_nothing_slow(process):
    done = process("--help", PYTHONPROFILEIMPORTTIME="1")
    places = [done.out.index(f"│ {name} ") for name in ("demo", "ingest", "why", "sessions", "export", "hook")]
    assert places == sorted(places)
    assert "typer" in imported_by(done)
    assert not imported_by(done) & {"pydantic", "kuzu", "spacy", "numpy", "networkx", "mcp"}


def test_a_hook_does_not_pay_for_the_command_line(process):
    done = process("hook", "claude-code", stdin=b"{}", PYTHONPROFILEIMPORTTIME="1")
    assert "graphmem.integrations" in imported_by(done)
    assert not imported_by(done) & {"typer", "rich", "pydantic"}


@pytest.mark.parametrize("command", READING, ids=lambda command: command[0])
def test_reading_where_there_is_no_memory_says_so_and_creates_nothing(graphmem, project, command):
    done = graphmem(*command)
    assert (done.status, done.out) == (1, "")
    assert done.err.startswith(f"graphmem: there is no memory in {project / '.graphmem'}.")
    assert [path.name for path in project.iterdir()] == [".git"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["show", "nope"], "'nope'"),
        (["effect", "nope"], "'nope'"),
        (["sessions", "nope"], "no session is named 'nope'"),
        (["why", "--step", "nope"], "'nope'"),
        (["why", "what?", "-k", "0"], "at least 1"),
        (["forget"], "either a session or a step"),
        (["export", "no/folder.jsonl"], "no/folder.jsonl: No such file"),
        (["ingest", "--all", "--project", "one"], "takes no PATH or --project"),
        (["sessions", "caf\udce9"], "udce9"),
    ],
)
def test_an_error_is_one_line(graphmem, history, command, message):
    done = graphmem(*command)
    [line] = done.err.splitlines()
    assert (done.status, done.out) == (1, "")
    assert line.startswith("graphmem: ") and message in line


def test_a_damaged_journal_is_named(graphmem, project):
    (project / "journal.sqlite").write_text("not a database, though long enough to be taken for one" * 9)
    assert "journal.sqlite: file is not a database" in graphmem("sessions", "--db", project).err


def test_a_mistyped_command_gets_status_2(graphmem):
    assert graphmem("wyh").status == 2


@pytest.mark.parametrize("command", [["export"], ["sessions"], ["show", "port", "--json"]], ids=lambda c: c[0])
def test_a_closed_pipe_is_quiet(history, command):
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-m", "graphmem", *command], stdout=pipe, stderr=pipe) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


def test_a_terminal_without_unicode_gets_an_answer_and_an_export_loses_nothing(process, project):
    with Memory(project / ".graphmem") as memory:
        memory.session("one").say("user", "naïve 容量", id="a")
    assert "na?ve ??" in process("show", "a", PYTHONIOENCODING="ascii").out
    assert "naïve 容量" in process("export", PYTHONIOENCODING="ascii").out


def test_the_flag_outranks_the_variable_which_outranks_the_project(graphmem, history, tmp_path, monkeypatch):
    with Memory(tmp_path / "other") as memory:
        memory.session("elsewhere").say("user", "hello")
    assert "monday" in graphmem("sessions").out
    monkeypatch.setenv("GRAPHMEM_DB", str(tmp_path / "other"))
    assert "elsewhere" in graphmem("sessions").out
    assert "monday" in graphmem("sessions", "--db", ".graphmem").out


def test_subfolders_and_worktrees_share_the_checkouts_memory(project, tmp_path):
    (project / "src/deep").mkdir(parents=True)
    (project / ".git/worktrees/fix").mkdir(parents=True)
    (project / ".git/worktrees/fix/commondir").write_text("../..\n")
    (tmp_path / "fix").mkdir()
    (tmp_path / "fix/.git").write_text(f"gitdir: {project}/.git/worktrees/fix\n")
    assert default_folder(project / "src/deep") == default_folder(tmp_path / "fix") == project / ".graphmem"


def test_without_git_the_nearest_memory_decides_but_not_one_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in (".graphmem", "notes/.graphmem", "notes/old", "loose"):
        (tmp_path / folder).mkdir(parents=True)
    assert default_folder(tmp_path / "notes/old") == tmp_path / "notes/.graphmem"
    assert default_folder(tmp_path / "loose") == tmp_path / "loose/.graphmem"
