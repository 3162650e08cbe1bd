import pytest
from formats.builders import view

from graphmem.journal.importing.ingest import ingest


def test_values_are_kept_as_given_in_their_usual_spelling(read):
    line = {"id": 7, "session": 1, "tool": "get", "args": "x", "observation": {"a": 1}, "exit_code": "2", "extra": 1}
    assert read([line | {"thought": None, "time": ""}]) == [
        {"id": "7", "session": "1", "tool": "get", "args": {"input": "x"}, "observation": '{"a": 1}', "exit_code": 2}
    ]


def test_a_bare_action_is_a_command(read):
    assert view(read([{"action": "go north"}]), "tool", "args") == [("action", {"command": "go north"})]


@pytest.mark.parametrize(
    "time",
    ["2026-03-01T10:00:00", "2026-03-01 11:00:00+01:00", "2026-03-01 10:00:00 UTC", 1772359200.0, "1772359200"]
    + [1772359200 * 10**digits for digits in (3, 6, 9)],
)
def test_times_have_many_spellings(read, time):
    assert view(read([{"role": "user", "text": "hi", "time": time}]), "time") == [("2026-03-01T10:00:00.000000Z",)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ({"role": "user", "text": "hi", "time": "01/02/2026"}, "'01/02/2026' is not a time"),
        ({"tool": "a", "exit_code": "bad"}, "exit_code must be a whole number, not text"),
        ({"session": "s"}, "neither a message"),
        ({"id": "x", "observation": "late"}, "completes a step that is not recorded"),
    ],
)
def test_a_bad_line_is_reported_and_the_rest_imported(journal, save, line, reason):
    report = ingest(journal, save([{"action": "a"}, line, {"action": "b"}], "run.jsonl"))
    [skipped] = report.skipped
    assert (report.added, skipped.place) == (2, "line 2")
    assert skipped.path.endswith("run.jsonl") and reason in skipped.reason


@pytest.mark.parametrize("session", ["s", None])
def test_identical_calls_are_not_duplicates(read, session):
    calls = [{"session": session, "action": "look", "observation": "a room"}] * 3
    assert len(read(calls, calls)) == 3


def test_a_mended_line_adds_only_itself(journal, save):
    lines = [{"session": "s", "action": name} for name in "abc"]
    ingest(journal, save([lines[0], {"session": "s"}, lines[2]]))
    assert ingest(journal, save(lines)).added == 1


def test_a_later_line_completes_a_step(read):
    steps = read([{"id": "a", "session": "s", "action": "make"}, {"id": "a", "observation": "boom", "exit_code": 2}])
    assert view(steps, "session", "observation", "exit_code") == [("s", "boom", 2)]


def test_clashing_ids_are_reported_in_a_few_lines(journal, save):
    ingest(journal, save([{"id": n, "session": "s", "role": "user", "text": "hi"} for n in range(3000)]))
    report = ingest(journal, save([{"id": n, "session": "s", "action": "ls"} for n in range(3000)]))
    assert (report.added, report.completed, len(report.skipped)) == (0, 0, 4)
    assert report.skipped[0].reason == "the id '0' already names a message"
    assert report.skipped[-1].reason.startswith("2,997 more")


def test_a_hosts_text_in_a_converted_file_is_still_the_hosts(read):
    texts = ["<environment_context>x</environment_context>", "hi", ""]
    assert view(read([{"role": "user", "text": text} for text in texts]), "origin") == [("host",), (None,), (None,)]
