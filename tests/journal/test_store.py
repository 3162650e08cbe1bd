import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from formats.builders import chat, exchange, view
from readable import readable_bytes

from graphmem.effects.rules import load_rules
from graphmem.effects.steps import places_of
from graphmem.errors import GraphmemError
from graphmem.journal import Journal
from graphmem.journal.extend import extend
from graphmem.journal.importing.ingest import ingest
from graphmem.journal.live import write

CALL = {"id": "a", "session": "s", "tool": "bash", "args": {}}
WRITER = """
import sys
from graphmem.journal.folder import open_journal
journal = open_journal(sys.argv[1], "default")
for n in range(int(sys.argv[3])):
    journal.append([{"id": f"{sys.argv[2]}{n}.{i}", "session": "s", "role": "user", "text": "hi"} for i in range(5)])
    print(n, flush=True)
"""


def writer(place, name, batches):
    return subprocess.Popen([sys.executable, "-c", WRITER, place, name, str(batches)], stdout=subprocess.PIPE)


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
    assert not any(token.encode() in readable_bytes(file) for file in journal.file.parent.iterdir())


def test_a_cursor_sees_only_what_is_new_in_its_own_journal(journal, new_journal, new_place):
    journal.append([CALL])
    cursor = journal.since(None).cursor
    journal.append([CALL, CALL | {"id": "b"}])
    assert (journal.since(cursor).steps, journal.since(cursor).start_over) == ({"b"}, False)
    (other := new_journal(new_place())).append([CALL])
    assert other.since(cursor).start_over


def test_scopes_share_nothing(journal, save, new_journal, place):
    other, path = new_journal(place, "other"), save([CALL])
    assert ingest(journal, path).added == ingest(other, path).added == 1
    other.append([CALL | {"observation": "mine"}])
    assert view(journal.steps(), "observation") == [(None,)]


def test_threads_that_tell_the_same_story_store_it_once(journal):
    messages = [chat("user", "go"), *exchange("c", "ls", "a") * 10]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda end: extend(journal, "s", None, messages[:end]), range(1, len(messages) + 1)))
    assert view(journal.steps(), "observation") == [(None,)] + [("a",)] * 10


def test_processes_may_create_and_write_one_journal_together(place, new_journal):
    writers = [writer(place, name, 20) for name in "abcd"]
    assert [(process.communicate(), process.returncode)[1] for process in writers] == [0] * 4
    assert len(new_journal(place).steps()) == 4 * 20 * 5


def test_a_killed_writer_leaves_whole_batches(place, new_journal):
    with writer(place, "a", 10**9) as process:
        for _ in range(10):
            process.stdout.readline()
        process.kill()
    count = len(new_journal(place).steps())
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


ODD = ["a\0b", "\x01", "\x010", "\\u0000", "%s ? $1 '; --", "🙂\uffff", " trailing ", "NULL", "{a,b}", '"via": ']


def test_odd_text_comes_back_as_it_was_written(new_journal, place):
    journal = new_journal(place, "a\0' scope")
    for number, odd in enumerate(ODD):
        step = dict.fromkeys(("session", "project", "cwd", "tool", "observation", "agent"), odd)
        step |= {"id": f"{number}{odd}".replace("\0", ""), "args": {odd: [odd]}, "recorded": "now"}
        assert journal.append([step]).added == 1
        assert journal.steps(session=odd) == journal.steps(ids=[step["id"]]) == [step]
        assert (journal.field(odd, "agent"), journal.field(odd, "via")) == ({step["id"]: odd}, {})
    assert journal.since(None).sessions == {beginning.cwd for beginning in journal.beginnings()} == set(ODD)
    assert journal.steps(session="\ud83d") == journal.steps(ids=["\ud83d", "0ab\0c"]) == []
    assert journal.census() == (len(ODD), len(ODD), None)


def test_a_failed_transaction_stores_nothing(journal):
    with pytest.raises(KeyError), journal.transaction():
        journal.append([CALL])
        raise KeyError
    assert journal.steps() == [] and journal.append([CALL]).added == 1


def test_a_closed_journal_says_so(journal):
    journal.close()
    with pytest.raises(GraphmemError, match="has been closed"):
        journal.append([CALL])


def work_of(journal, task):
    """What the store counts of its own work: rows looked at, or instructions run."""
    if journal.server:
        query = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
            WHERE relnamespace::regnamespace::text = current_schema() AND relname != 'receipts'"""
        with journal.transaction():
            [(before,)] = journal._db.run(query)
            task()
            return journal._db.run(query)[0][0] - before
    calls = []
    journal._db._connection().set_progress_handler(lambda: calls.append(1), 10)
    task()
    return len(calls)


def test_writing_and_catching_up_cost_no_more_in_a_large_memory(journal, save):
    def cost(name):
        path, cursor = (
            save([{"session": name, "action": "make", "cwd": "/a", "agent": "x"}]),
            journal.since(None).cursor,
        )
        places_of(journal, load_rules())

        def task():
            for _ in range(8):  # often enough for the statements to be prepared
                write(journal, {"session": name, "tool": "ls", "cwd": "/b"})
                places_of(journal, load_rules())
                journal.steps(ids=journal.since(cursor, 5).steps)
                journal.count_since(cursor), journal.calls("fact"), journal.outline(name)
            ingest(journal, path)

        return work_of(journal, task)

    journal.append([CALL | {"id": f"few {n}", "session": str(n), "cwd": "/a"} for n in range(10)])
    small = cost("first")
    journal.append([CALL | {"id": f"many {n}", "session": str(n), "cwd": "/a"} for n in range(3000)])
    assert 0 < cost("second") < 2 * small


@pytest.mark.parametrize("scope", [None, "half \udc80"])
def test_a_scope_that_could_be_taken_for_another_is_refused(new_journal, place, scope):
    with pytest.raises(GraphmemError, match="cannot be the name of a scope"):
        new_journal(place, scope)
