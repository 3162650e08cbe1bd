"""A disk that is full, read-only, damaged or rolled back."""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from graphmem import Memory
from graphmem.cli import main
from graphmem.errors import GraphmemError

# Each attempt prints its error. Any other exception ends the process, and fails the test.
ATTEMPTS = """
import ctypes, json, os, resource, sys
if os.geteuid() == 0:  # give up root's right to ignore permissions
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
from graphmem import Memory
from graphmem.errors import GraphmemError

def attempt(name, work):
    try:
        work()
    except GraphmemError as error:
        print(json.dumps([name, str(error)]))

def limit_files_to(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

folder = sys.argv[1]
"""
FULL = """
memory, stored = Memory(folder), []
limit_files_to(300_000)
attempt("record", lambda: [stored.append(memory.session("s").record("cat", {}, "x" * 9000)) for _ in range(100)])
assert stored and memory.steps("s") == stored
limit_files_to(4000)
attempt("ingest", lambda: memory.ingest(sys.argv[2]))
attempt("read", memory.count)
attempt("forget", lambda: memory.forget(session="old"))
attempt("backup", lambda: memory.backup(folder + "-copy"))
limit_files_to(resource.RLIM_INFINITY)
assert memory.ingest(sys.argv[2]).added == 1
assert memory.count(by="session") == {"old": 30, "s": len(stored), "new": 1}
memory.backup(folder + "-copy")
"""
FULL_FOR_THE_GRAPH = """
memory = Memory(folder)
for size in (40_000, 200_000, 600_000):
    limit_files_to(size)
    attempt(size, memory.count)
limit_files_to(resource.RLIM_INFINITY)
assert memory.cypher("MATCH (s:Step) RETURN count(s) AS n") == [{"n": 30}]
"""
READ_ONLY = """
attempt("record", lambda: Memory(folder).session("s").say("user", "hi"))
attempt("read", lambda: Memory(folder).count())
attempt("new", lambda: Memory(folder + "/inner"))
"""


@pytest.fixture
def folder(tmp_path):
    with Memory(tmp_path / "memory") as memory:
        for number in range(30):
            memory.session("old").record("bash", {"command": f"echo {number} > a"}, "y" * (1000 if number else 3000))
    return tmp_path / "memory"


def errors_of(program, *arguments):
    done = subprocess.run([sys.executable, "-B", "-c", ATTEMPTS + program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


def is_whole(folder):
    with closing(sqlite3.connect(folder / "journal.sqlite")) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def contents(folder):
    return {file.name: (file.stat().st_mode, file.read_bytes()) for file in folder.iterdir() if file.is_file()}


def test_a_full_disk_refuses_each_write_and_all_goes_on_once_there_is_room(folder, tmp_path):
    (tmp_path / "new.jsonl").write_text('{"session": "new", "action": "ls"}')
    errors = errors_of(FULL, folder, tmp_path / "new.jsonl")
    assert list(errors) == ["record", "ingest", "read", "forget", "backup"]
    assert all(str(folder) in error for error in errors.values()) and "disk has room" in errors["record"]
    assert is_whole(folder) and is_whole(tmp_path / "memory-copy")


def test_a_disk_that_fills_while_deriving_loses_nothing(folder):
    errors = errors_of(FULL_FOR_THE_GRAPH, folder)
    assert errors and all(str(folder) in error for error in errors.values()) and is_whole(folder)


def test_a_read_only_folder_is_named_and_left_as_it_is(folder):
    (folder / "journal.sqlite").chmod(0o400)
    folder.chmod(0o500)
    before, errors = contents(folder), errors_of(READ_ONLY, folder)
    assert list(errors) == ["record", "read", "new"] and all(str(folder) in error for error in errors.values())
    assert "may write to this folder" in errors["record"] and "Permission denied" in errors["new"]
    assert contents(folder) == before
    folder.chmod(0o700)


DAMAGE = {
    "header": lambda data: bytes(100) + data[100:],
    "cut short": lambda data: data[: len(data) // 2],
    "noise": lambda data: data[:4096] + random.Random(0).randbytes(len(data) - 4096),
    "a record's text": lambda data: data.replace(b"yyyy", b"\xff\xfe\xfd\xfc", 1),
    "a compressed record": lambda data: data.replace(b"\x78\x5e", b"\x78\x00"),
    "a record's JSON": lambda data: data.replace(b'"tool": ', b'"tool"; ', 1),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_journal_is_reported_and_left_as_it_is(folder, damage, capsys):
    file = folder / "journal.sqlite"
    file.write_bytes(damage(file.read_bytes()))
    before = contents(folder)
    for read in (Memory.steps, Memory.count):
        with (
            pytest.raises(GraphmemError, match=r"journal\.sqlite: .*damaged.*backup") as caught,
            Memory(folder) as memory,
        ):
            read(memory)
        assert "yyy" not in str(caught.value)
    assert main(["sessions", "--db", str(folder)]) == 1 and "damaged" in capsys.readouterr().err
    assert contents(folder) == before


def test_another_program_s_database_is_not_taken_for_a_new_journal(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as db:
        db.execute("CREATE TABLE diary (entry)")
    before = contents(tmp_path)
    with pytest.raises(GraphmemError, match="not graphmem's"):
        Memory(tmp_path)
    assert contents(tmp_path) == before


def test_a_newer_memory_is_refused_untouched_also_by_those_who_had_it_open(folder):
    with Memory(folder) as memory, closing(sqlite3.connect(folder / "journal.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
        with pytest.raises(GraphmemError, match=r"format 99.*upgrade graphmem"):
            memory.session("s").say("user", "hi")
    (folder / ".gitignore").unlink()
    before = contents(folder)
    with pytest.raises(GraphmemError, match=r"format 99.*upgrade graphmem"):
        Memory(folder)
    assert contents(folder) == before


def test_the_graph_follows_a_journal_that_lost_its_last_steps(folder, tmp_path):
    """As after a power cut, which the derived files may have survived better."""
    shutil.copy(folder / "journal.sqlite", tmp_path / "earlier")
    with Memory(folder) as memory:
        memory.session("lost").record("ls")
        assert memory.count() == 31
    shutil.copy(tmp_path / "earlier", folder / "journal.sqlite")
    with Memory(folder) as memory:
        memory.session("after").record("ls")
        assert memory.count(by="session") == {"old": 30, "after": 1}
