"""Recorded text stays text: no view reads it as markup, and none lets it drive the terminal."""

import re

import pytest
from formats.builders import lines

MARKUP = "[/b][red]:x:"
ODD = f"{MARKUP}\x1b[2J\x1b]0;title\x07\x9b2J\r\u202e"
OUR_STYLES = re.compile(r"\x1b\[[0-9;]*m")
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
STEPS = [
    {"id": f"ask{ODD}", "role": f"user{ODD}", "origin": "person", "text": ODD},
    {"id": f"edit{ODD}", "tool": "write_file", "args": {"path": "go.sh", "content": f"echo {ODD}", ODD: [ODD]}},
    {"id": f"run{ODD}", "tool": "bash", "args": {"command": f"sh go.sh '{ODD}'"}, "exit_code": 1, "error": ODD},
]
EVERYWHERE = dict.fromkeys(("session", "project", "branch", "thought", "state"), ODD)


@pytest.mark.parametrize(
    "command",
    [
        ["why", "--step", f"run{ODD}"],
        ["why", "--step", f"run{ODD}", "--json"],
        ["why", "--step", f"run{ODD}", "--llm", f"echo '{ODD}' >&2; false"],
        ["effect", f"edit{ODD}"],
        ["sessions"],
        ["sessions", ODD],
        ["show", f"ask{ODD}"],
        ["show", f"edit{ODD}"],
        ["show", f"run{ODD}"],
        ["show", ODD],
        ["ingest", ODD.replace("/", "")],
    ],
    ids=lambda command: command[0],
)
def test_markup_is_shown_as_written_and_controls_are_not_sent(graphmem, project, monkeypatch, command):
    steps = [step | EVERYWHERE | ({"observation": f"error: {ODD}"} if "tool" in step else {}) for step in STEPS]
    (project / "odd.jsonl").write_text(lines(steps), encoding="utf-8")
    assert graphmem("ingest", "odd.jsonl", "--json").json["added"] == 3
    (project / ODD.replace("/", "")).write_text("no transcript")
    done = graphmem(*command)
    assert "[red]:x:" in done.out + done.err
    assert not CONTROLS.search(done.out + done.err)

    monkeypatch.setenv("FORCE_COLOR", "1")
    assert not CONTROLS.search(OUR_STYLES.sub("", graphmem(*command).out))
