"""A PostgreSQL connection that really drops."""

import threading
from contextlib import closing

import pytest
from faults.relay import Relay

from graphmem import Memory
from graphmem.errors import GraphmemError
from graphmem.journal.folder import open_journal
from graphmem.journal.forget import forget

store = pytest.importorskip("graphmem.journal.backends.postgres", reason="needs the postgres extra")
CALL = {"id": "a", "session": "s", "tool": "bash"}


@pytest.fixture
def relay(postgres):
    with closing(Relay(postgres)) as relay:
        yield relay


def record(memory, name):
    assert memory.session(name).record("bash", "make", cwd="/srv/shop").project == "shop"
    return 1


def extend(memory, name):
    return len(memory.session(name).extend([{"role": "user", "content": "go"}] * 3))


def record_and_forget(memory, name):
    record(memory, name)
    assert forget(memory._journal, session=name) == 1
    return 0


@pytest.mark.parametrize("delivered", [False, True])
@pytest.mark.parametrize("write", [record, extend, record_and_forget])
def test_a_drop_at_any_message_neither_loses_nor_doubles(new_url, relay, write, delivered):
    with Memory(relay.url(new_url())) as memory:
        stored = 0
        for at in range(1, 100):
            relay.cut(at, delivered)
            stored += write(memory, f"s{at}")
            if relay.cuts < at:  # the write has fewer messages than that
                break
            assert memory._journal.count_since(None) == stored == len(memory.steps())
        assert 5 < at < 99


def test_a_commit_whose_answer_was_lost_counts_once_though_others_wrote_since(new_url, relay):
    url = new_url()
    with closing(open_journal(relay.url(url), "default")) as journal, closing(open_journal(url, "default")) as other:
        relay.cut(b"COMMIT", delivered=True, then=lambda: other.append([CALL | {"observation": "late"}]))
        assert (journal.append([CALL]).added, relay.cuts) == (1, 1)
        assert journal.count_since(None) == 2 and journal.steps()[0]["observation"] == "late"


def test_a_write_is_not_played_again_over_what_another_stored_meanwhile(new_url, relay):
    url = new_url()
    with closing(open_journal(relay.url(url), "default")) as journal, closing(open_journal(url, "default")) as other:
        relay.cut(b"COMMIT", delivered=False, then=lambda: other.append([CALL]))
        with pytest.raises(GraphmemError, match="stored nothing: try it again"):
            journal.append([CALL])
        assert (journal.append([CALL]).added, journal.count_since(None)) == (0, 1)


def test_a_connection_that_the_server_ended_is_made_again(new_url, postgres):
    with Memory(new_url()) as memory:
        [(backend,)] = memory._journal._db.run("SELECT pg_backend_pid()")
        assert postgres.execute("SELECT pg_terminate_backend(%s, 5000)", [backend]).fetchone() == (True,)
        record(memory, "s")
        assert len(memory.steps()) == 1


def test_a_server_that_stays_away_is_reported_and_used_again_when_it_is_back(new_url, relay, monkeypatch):
    monkeypatch.setattr(store, "RECONNECTING", 0.2)
    with Memory(relay.url(new_url())) as memory:
        relay.cut(b"COMMIT", delivered=True, then=lambda: setattr(relay, "is_down", True))
        with pytest.raises(GraphmemError, match=r"127\.0\.0\.1.*may or may not have been stored"):
            memory.session("s").record("bash", "make", id="a", time=1)
        relay.is_down = False
        memory.session("s").record("bash", "make", id="a", time=1)
        assert memory._journal.count_since(None) == 1


def test_a_reader_does_not_pass_a_row_that_commits_late(new_url):
    url = new_url()
    slow, quick, reader = journals = [open_journal(url, "default") for _ in range(3)]
    overtaking = threading.Thread(target=quick.append, args=[[CALL | {"id": "b"}]])
    with slow.transaction():
        slow.append([CALL])
        overtaking.start()
        overtaking.join(0.5)
        first = reader.since(None)
    overtaking.join()
    assert first.steps | reader.since(first.cursor).steps == {"a", "b"}
    for journal in journals:
        journal.close()


def test_a_writer_does_not_wait_for_another_scope(new_url):
    url = new_url()
    with closing(open_journal(url, "one")) as one, one.transaction():
        with closing(open_journal(url, "two", patience=0.2)) as two:
            assert two.append([CALL]).added == 1
        with (
            closing(open_journal(url, "one", patience=0.2)) as same,
            pytest.raises(GraphmemError, match="lock timeout"),
        ):
            same.append([CALL])


def test_a_writer_that_stalls_loses_its_turn_but_not_its_write(new_url, monkeypatch):
    monkeypatch.setattr(store, "_SILENCE", 1)
    url = new_url()
    with closing(open_journal(url, "default")) as stalled, closing(open_journal(url, "default")) as other:
        with stalled.transaction():
            stalled.append([CALL])
            other.append([CALL | {"id": "b"}])
        assert [step["id"] for step in other.steps()] == ["b", "a"]
