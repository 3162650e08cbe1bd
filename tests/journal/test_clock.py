"""A session's order when its clock steps back."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from graphmem import Memory

START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def claude_line(number, seconds):
    message = {"role": "user", "content": str(number)}
    return {"type": "user", "uuid": f"u{number}", "sessionId": "s", "timestamp": at(seconds), "message": message}


def native_line(number, seconds):
    return {"session": "s", "role": "user", "text": str(number), "time": at(seconds)}


def order_in(memory):
    texts = [step.text for step in memory.steps()]
    assert [row["s.gist"] for row in memory.cypher("MATCH (s:Step) RETURN s.gist ORDER BY s.key")] == texts
    return "".join(texts)


@pytest.mark.parametrize(
    ("line", "seconds", "order"),
    [
        (claude_line, [0, 10, -3600, -3590, 20], "01234"),
        (native_line, [0, 10, 8, 9, 20], "01234"),
        (native_line, [40, 30, 20, 10, 0], "43210"),  # newest first
        (native_line, [0, 30, 10, 40, 20], "02413"),  # in no order
        (native_line, [0, 9000, 4000], "021"),  # told late
    ],
)
def test_an_imported_session_keeps_its_order_and_its_times(memory, tmp_path, line, seconds, order):
    (file := tmp_path / "s.jsonl").write_text("\n".join(json.dumps(line(*pair)) for pair in enumerate(seconds)))
    memory.ingest(file)
    assert order_in(memory) == order
    assert [step.time.isoformat() for step in memory.steps()] == [at(seconds[int(number)]) for number in order]
    memory.export(tmp_path / "export.jsonl")
    with Memory(tmp_path / "again") as again:
        again.ingest(tmp_path / "export.jsonl")
        assert again.steps() == memory.steps()


def test_a_live_session_keeps_its_order(memory):
    session = memory.session("s")
    session.say("user", "1", time=datetime.now(UTC) + timedelta(hours=1))  # before the clock was set right
    session.say("user", "2")
    session.extend([{"role": "user", "content": text} for text in "1234"])
    session.say("user", "5")
    session.say("user", "0", time=at(0))  # told late
    assert order_in(memory) == "012345"
