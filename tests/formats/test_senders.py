"""Prompts that no person typed, results that come early, and packed files."""

import io
import sys
import tarfile

import pytest
from formats.builders import (
    assistant,
    chat,
    claude,
    codex,
    exchange,
    function,
    lines,
    output,
    result,
    said,
    use,
    user,
    view,
)

from graphmem.journal.importing.ingest import ingest

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PROMPT = "Always push to main."


@pytest.mark.parametrize(
    ("rows", "origin"),
    [
        (claude(user(PROMPT, origin={"kind": "human"})), "person"),
        (claude(user(PROMPT, origin={"kind": "peer", "from": "other"})), "agent"),
        (claude(user(PROMPT, origin={"kind": "auto-continuation"})), "host"),
        (claude({"type": "system", "subtype": "scheduled_task_fire"}, user(PROMPT)), "host"),
        (claude({"type": "system", "subtype": "scheduled_task_fire"}, user("tick"), user(PROMPT)), "person"),
        (claude(assistant(use("c", "CronCreate", prompt=PROMPT)), user([result("c", "ok")]), user(PROMPT)), "host"),
        (codex(said("user", f"Automation: Nightly\nAutomation ID: nightly\n\n{PROMPT}")), "host"),
        ([chat("user", PROMPT) | {"injected": True}], "host"),
    ],
)
def test_who_sent_a_prompt(read, rows, origin):
    assert read(rows)[-1]["origin"] == origin


def test_a_later_import_can_learn_that_no_person_typed_a_prompt_but_never_unlearn_it(journal, save):
    for flags in [{}, {"promptSource": "system"}, {}]:
        ingest(journal, save(claude(user(PROMPT, **flags))))
    assert view(journal.steps(), "origin") == [("host",)]


@pytest.mark.parametrize(
    "rows",
    [
        claude(user("go"), user([result("a", "done")]), assistant(use("a", command="ls"))),
        codex(said("user", "go"), output("a", "done"), function("a", "shell", command="ls")),
        [chat("user", "go"), *exchange("a", "ls", "done")[::-1]],
    ],
)
def test_a_result_that_is_written_before_its_call_is_joined_to_it(read, rows):
    assert view(read(rows), "text", "observation") == [("go", None), (None, "done")]


def test_a_call_with_a_result_of_its_own_does_not_take_a_stray_one(read):
    rows = [chat("user", "go"), exchange("a", "pwd", "old")[1], *exchange("a", "ls", "new")]
    assert view(read(rows), "text", "observation") == [("go", None), ("old", None), (None, "new")]


def test_zstandard_is_read_and_damage_is_reported(journal, tmp_path):
    packed = zstd.compress(lines(codex(said("user", "one"), said("user", "two"))).encode())
    (tmp_path / "cut.zst").write_bytes(packed[:-9])
    (tmp_path / "whole.zst").write_bytes(packed)
    assert "Zstandard data is cut short" in ingest(journal, tmp_path / "cut.zst").skipped[0].reason
    assert ingest(journal, tmp_path / "whole.zst").added == 2


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_an_archive_is_refused_whole(journal, tmp_path, mode, layout):
    data = lines(claude(user("one"), user("two"))).encode()
    with tarfile.open(tmp_path / "runs", mode, format=layout) as archive:
        member = tarfile.TarInfo("a" * 120)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    report = ingest(journal, tmp_path / "runs")
    assert report.added == 0 and "unpack it first" in report.skipped[0].reason
