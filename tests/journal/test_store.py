import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from formats.builders import chat, exchange, view

from graphmem.errors import GraphmemError
from graphmem.journal import Journal
from graphmem.journal.extend import extend
from graphmem.journal.ingest import ingest

CALL = {"id": "a", "session": "s", "tool": "bash", "args": {}}
WRITER = """
import sys
from pathlib import Path
from graphmem.journal import Journal
journal = Journal(Path(sys.argv[1]), "default")
for n in range(int(sys.argv[3])):
    journal.append([{"id": f"{sys.argv[2]}{n}.{i}", "session": "s", "role": "user", "text": "hi"} for i in range(5)])
    print(n, flush=True)
"""


def writer(file, name, batches):
    return subprocess.Popen([sys.executable, "-c", WRITER, file, name, str(batches)], stdout=subprocess.PIPE)


def test_records_fold_into_a_step_and_contradictions_are_rejected(journal):
    journal.append([CALL])
    appended = journal.append([CALL | {"observation": text} for text in ("1", "1 2", "1", "3")])
    assert (appended.added, appended.completed, list(appended.rejected)) == (0, 1, [3])
    assert view(journal.steps(), "observation") == [("1 2",)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_transcript_outranks_a_hook(journal, order):
    for record in [CALL | {"observation": "cut", "via": "hook"}, CALL | {"observation": "whole"}][::order]:
        assert journal.append([record]).rejected == {}
    assert view(journal.steps(), "observation") == [("whole",)]


def test_secrets_never_reach_the_disk(journal):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    journal.append([CALL | {"observation": f"using {token}"}])
    assert journal.steps()[0]["observation"].startswith("using REDACTED")
    assert not any(token.encode() in file.read_bytes() for file in journal.file.parent.iterdir())


def test_a_cursor_sees_only_what_is_new_in_its_own_journal(journal, new_journal):
    journal.append([CALL])
    cursor = journal.since(None).cursor
    journal.append([CALL, CALL | {"id": "b"}])
    assert (journal.since(cursor).steps, journal.since(cursor).start_over) == ({"b"}, False)
    assert new_journal().since(cursor).start_over


def test_scopes_share_nothing(journal, save):
    other, path = Journal(journal.file, "other"), save([CALL])
    assert ingest(journal, path).added == ingest(other, path).added == 1
    other.append([CALL | {"observation": "mine"}])
    assert view(journal.steps(), "observation") == [(None,)]


def test_threads_that_tell_the_same_story_store_it_once(journal):
    messages = [chat("user", "go"), *exchange("c", "ls", "a") * 10]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda end: extend(journal, "s", None, messages[:end]), range(1, len(messages) + 1)))
    assert view(journal.steps(), "observation") == [(None,)] + [("a",)] * 10


def test_processes_may_create_and_write_one_journal_together(tmp_path):
    writers = [writer(tmp_path / "journal.sqlite", name, 20) for name in "abcd"]
    assert [(process.communicate(), process.returncode)[1] for process in writers] == [0] * 4
    assert len(Journal(tmp_path / "journal.sqlite", "default").steps()) == 4 * 20 * 5


def test_a_killed_writer_leaves_whole_batches(tmp_path):
    with writer(tmp_path / "journal.sqlite", "a", 10**9) as process:
        for _ in range(10):
            process.stdout.readline()
        process.kill()
    count = len(Journal(tmp_path / "journal.sqlite", "default").steps())
    assert count >= 50 and count % 5 == 0


def test_a_newer_journal_is_refused_untouched(tmp_path):
    file = tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    with pytest.raises(GraphmemError, match=r"format 99.*upgrade graphmem"):
        Journal(file, "default")
    assert file.read_bytes() == before


def test_a_file_that_is_no_journal_is_named(save):
    with pytest.raises(GraphmemError, match=r"notes\.txt: file is not a database"):
        Journal(save("Dear diary. " * 100, "notes.txt"), "default")
