import pytest
from formats.builders import chat, claude, exchange, steps_of, user, view
from readable import readable_bytes

from graphmem.errors import BadInput, NotFound
from graphmem.journal.export import export_lines
from graphmem.journal.extend import extend
from graphmem.journal.forget import forget
from graphmem.journal.importing.ingest import ingest

PRIVATE = claude(user("the zebra " * 2000), user("plain"), sessionId="okapi", cwd="/nowhere/gnu")
OTHER = claude(user("kept"), start=9)


def on_disk(journal):
    """On a server, what its tables hold: its files are beyond a client's reach."""
    if journal.server:
        tables = journal._db.run("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        rows = [journal._db.run(f"SELECT * FROM {table}") for (table,) in tables]
        samples = journal._db.run("SELECT pg_stats::text FROM pg_stats WHERE schemaname = current_schema()")
        return repr([rows, samples]).encode()
    return b"".join(readable_bytes(file) for file in journal.folder.rglob("*") if file.is_file())


def test_nothing_of_a_session_is_left_in_any_file(read, journal, new_journal, place):
    read(PRIVATE, OTHER)
    reader = new_journal(place)
    cursor = reader.since(None).cursor
    assert b"zebra" in on_disk(journal)
    assert forget(journal, session="okapi") == 2
    assert [word for word in (b"zebra", b"okapi", b"gnu", b"kept") if word in on_disk(journal)] == [b"kept"]
    news = reader.since(cursor)
    assert (news.start_over, news.sessions) == (True, {"s"})


def test_an_import_does_not_bring_a_session_back_but_its_name_can_be_used(read, journal):
    read(PRIVATE)
    forget(journal, session="okapi")
    assert read(PRIVATE + claude(user("more"), start=5, sessionId="okapi")) == []
    assert journal.append([{"id": "new", "session": "okapi", "role": "user", "text": "hi"}]).added == 1


def test_a_step_is_forgotten_alone(read, journal):
    assert forget(journal, step=read(PRIVATE)[0]["id"]) == 1
    assert view(read(PRIVATE), "text") == [("plain",)]
    assert b"zebra" not in on_disk(journal) and journal.beginnings()[0].cwd == "/nowhere/gnu"


@pytest.mark.parametrize(("what", "left"), [("session", ["yes"]), ("step", ["yes", "yes"])])
def test_extend_skips_what_was_forgotten_and_carries_on(journal, what, left):
    messages = [chat("user", "yes"), *exchange("c", "cat zebra", "zebra")]
    _, call = extend(journal, "s", None, messages)
    forget(journal, **{what: "s" if what == "session" else call})
    assert extend(journal, "s", None, messages) == extend(journal, "s", None, messages[2:]) == []
    extend(journal, "s", None, [*messages, chat("user", "yes")])
    assert [step["text"] for step in journal.steps()] == left


def test_forgetting_an_unnamed_run_spares_others_that_open_alike(read, journal):
    first, second, third = ([chat("system", "Be brief."), chat("user", text)] for text in "abc")
    forget(journal, session=read(first, second)[0]["session"])
    assert [step["text"] for step in read(first, second, third) if step["role"] == "user"] == ["b", "c"]


def test_tombstones_travel_with_an_export_and_never_erase(read, journal, new_journal, save):
    reused = read(PRIVATE, OTHER)[0]["id"]
    forget(journal, session="okapi")
    journal.append([{"id": reused, "session": "okapi", "role": "user", "text": "hi"}])
    exported, empty, full = save("".join(export_lines(journal.everything()))), new_journal(), new_journal()
    ingest(full, save(PRIVATE))
    assert ingest(empty, exported).added == 2
    ingest(empty, save(PRIVATE))
    ingest(full, exported)
    assert steps_of(empty) == steps_of(journal)
    assert len(full.steps(session="okapi")) == 2


def test_other_scopes_keep_their_steps_and_cursors(read, journal, save, new_journal, place):
    other = new_journal(place, "other")
    read(PRIVATE)
    ingest(other, save(PRIVATE))
    cursor = other.since(None).cursor
    forget(journal, session="okapi")
    assert len(other.steps()) == 2 and not other.since(cursor).start_over


@pytest.mark.parametrize(
    ("names", "error"),
    [
        ({"session": "x"}, NotFound),
        ({"step": "x"}, NotFound),
        ({}, BadInput),
        ({"session": "s", "step": "x"}, BadInput),
    ],
)
def test_a_wrong_name_erases_nothing(read, journal, names, error):
    steps = read(OTHER)
    with pytest.raises(error):
        forget(journal, **names)
    assert steps_of(journal) == steps


@pytest.mark.parametrize("what", [{"step": "a"}, {"session": "s"}])
def test_a_record_that_names_a_step_goes_with_it(journal, what):
    journal.append([{"id": id, "session": session, "tool": "ls"} for id, session in ("as", "bt")])
    named = [{"target": "a"}, {"target": "b", "caused_by": ["b", "a"]}, {"target": "b"}]
    calls = [{"kind": "verdict", "id": f"c{n}", "text": f"zebra{n}"} | names for n, names in enumerate(named)]
    journal.append(calls, imported=True)
    assert forget(journal, **what) == 1
    journal.append([*calls, calls[0] | {"id": "never stored here"}], imported=True)
    assert journal.calls("verdict") == calls[2:]
    assert [b"zebra%d" % n in on_disk(journal) for n in range(3)] == [False, False, True]
