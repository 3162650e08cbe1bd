import subprocess
import sys

import pytest

from graphmem import Memory
from graphmem.cli import main
from graphmem.errors import BadInput

WRITER = """
import itertools, sys
from graphmem.journal.folder import open_journal
journal = open_journal(sys.argv[1], "default")
for n in itertools.count():
    journal.append([{"id": f"{n}.{i}", "session": "s", "tool": "ls", "cwd": "/srv/shop"} for i in range(5)])
    print(n, flush=True)
"""


def test_a_backup_taken_during_writes_holds_whole_batches_and_all_that_came_before(place, tmp_path, capsys):
    with subprocess.Popen([sys.executable, "-c", WRITER, place], stdout=subprocess.PIPE) as writer:
        try:
            for _ in range(20):
                writer.stdout.readline()
            assert main(["backup", str(tmp_path / "copy"), "--db", place]) == 0
            assert writer.poll() is None
        finally:
            writer.kill()
    assert "Backed up to" in capsys.readouterr().out
    with Memory(tmp_path / "copy") as copy, Memory(place) as memory:
        steps = copy.steps()
        assert len(steps) >= 100 and len(steps) % 5 == 0 and steps == memory.steps()[: len(steps)]


def test_a_backup_has_every_scope_the_packs_and_the_tombstones_and_is_private(place, tmp_path):
    (tmp_path / "packs").mkdir()
    (tmp_path / "packs" / "own.toml").write_text("[secrets.rules.acme]\nkeywords = ['acme']\npattern = 'acme_\\w+'")
    (run := tmp_path / "run.jsonl").write_text('{"session": "gone", "action": "echo zebra"}')
    with Memory(place, packs=tmp_path / "packs") as memory, Memory(place, "other") as other:
        step = other.session("odd\0").record("ls", cwd="/srv/shop")
        memory.ingest(run)
        memory.forget(session="gone")
        memory.backup(tmp_path / "copy")
    assert b"zebra" not in (tmp_path / "copy" / "journal.sqlite").read_bytes()
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "copy", tmp_path / "copy/journal.sqlite")] == [0, 0]
    with Memory(tmp_path / "copy") as copy, Memory(tmp_path / "copy", "other") as other:
        assert other.steps() == [step] and copy.ingest(run).added == 0
        assert copy.session("s").say("user", "acme_123").text.startswith("REDACTED")


def test_neither_a_backup_nor_an_export_overwrites_a_memory(memory, tmp_path):
    step = memory.session("s").say("user", "hi")
    with pytest.raises(BadInput, match="new or empty folder"):
        memory.backup(tmp_path / "memory")
    with pytest.raises(BadInput, match="is the memory itself"):
        memory.export(tmp_path / "memory" / "journal.sqlite")
    assert memory.steps() == [step]
