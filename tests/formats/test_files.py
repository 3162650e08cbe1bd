"""Files as they are really saved."""

import gzip
import json
import subprocess
import sys
import tracemalloc

import pytest
from formats.builders import assistant, claude, lines, result, steps_of, use, user, view

from graphmem.errors import GraphmemError
from graphmem.formats import run, source
from graphmem.journal import Journal, limits
from graphmem.journal.importing import importer
from graphmem.journal.importing.ingest import ingest

ENTRIES = claude(user("Café 日本\u2028🙂"), assistant(use("c", path="C:\\a\\b")), user([result("c", "a\r\nb")]))
CLEAN = lines(ENTRIES)
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n"),
    "one line": CLEAN.replace("\n", ""),
    "joined files": b"".join(lines([entry]).encode("utf-8-sig") for entry in ENTRIES),
    "list": json.dumps(ENTRIES),
    "pretty list": json.dumps(ENTRIES, indent=2),
    "pretty objects": "\n".join(json.dumps(entry, indent=2) for entry in ENTRIES),
    "gzip": gzip.compress(CLEAN.encode("utf-8-sig")),
    "nulls and unknown fields": lines({"agentId": None, "new": [1]} | entry for entry in ENTRIES),
}


@pytest.mark.parametrize("chunk", [7, source._CHUNK])
@pytest.mark.parametrize("how", SAVED)
def test_however_it_was_saved_it_reads_the_same(read, new_journal, save, monkeypatch, how, chunk):
    ingest(clean := new_journal(), save(CLEAN))
    monkeypatch.setattr(source, "_CHUNK", chunk)
    assert read(SAVED[how]) == steps_of(clean) != []


A, B = '{"action": "a"}', '{"action": "b"}'


@pytest.mark.parametrize(
    ("content", "place", "reason"),
    [
        (f'{A}\n{B}\n{{"action": "c', "line 3", "breaks off"),
        (f'{A}\n{{"action":\n{B}\n', "line 2", "not valid JSON"),
        (f'{A}\n{B}\n{{"action": "c",}}', "line 3", "not valid JSON: "),
        (f"{A}\n[INFO] started\n{B}\n", "line 2, item 1", "not JSON"),
        (f"Reading the prompt...\n{A}\n{B}\n", "line 1", "not JSON"),
        (f"{A}\n7\n{B}\n", "line 2", "expected a JSON object"),
        (f'[\n  {A},\n  {{\n    "action": oops\n  }},\n  {B}\n]', "line 3", "expecting value on line 4"),
        (f"[\n  {A},\n  {B},", "line 3", "ends before its list"),
        (f'{A}\n{{"action": "café"}}\n{B}'.encode("cp1252"), "line 2", "save the file as UTF-8"),
        (gzip.compress(f"{A}\n{B}\n".encode())[:-6], None, "gzip data is cut short"),
        (f'{A}\n{{"tool": "t", "args": {"[" * 200}{"]" * 200}}}\n{B}', "line 2", "limit of 100 levels"),
        (f'{A}\n{{"args": {"[" * 100_000}\n{B}', "line 2", "nested too deeply"),
    ],
    ids=range(12),
)
def test_damage_is_reported_and_the_rest_imported(journal, save, content, place, reason):
    [skipped] = ingest(journal, save(content)).skipped
    assert skipped.place == place and reason in skipped.reason
    assert view(journal.steps(), "args") == [({"command": "a"},), ({"command": "b"},)]


def test_a_folder_with_other_files_imports_the_rest(journal, save, tmp_path):
    save(CLEAN, "deep/down/session.txt")
    save(A, ".git/config")
    others = {"a.md": "# Notes", "b.json": '{"name": "x"}', "c.png": b"\x89PNG\0\xff", "d.log": "", "e": b"PK\3\4"}
    for name, content in others.items():
        save(content, name)
    (tmp_path / "f").symlink_to("gone")
    report = ingest(journal, tmp_path)
    assert (report.added, report.formats) == (2, {"claude-code": 1})
    assert [skipped.reason for skipped in report.skipped] == [
        "line 1: not JSON",
        "not a transcript in any format that graphmem reads",
        "line 1: not JSON",
        "it is empty",
        "an archive, or packed with neither gzip nor Zstandard: unpack it first",
        "No such file or directory",
    ]


def test_a_missing_path_is_an_error(journal, tmp_path):
    with pytest.raises(GraphmemError, match="runs: no such file or folder"):
        ingest(journal, tmp_path / "runs")


def test_many_bad_lines_are_counted(journal, save):
    report = ingest(journal, save(f"{A}\n" + "{oops}\n" * 500))
    assert (len(report.skipped), report.skipped[-1].reason) == (21, "480 more could not be read")


def test_a_huge_observation_keeps_its_head_and_tail_and_can_still_grow(read):
    step = {"id": "a", "session": "s", "action": "cat", "observation": "head " + "." * limits.MAX_TEXT}
    [stored] = read([step], [step | {"observation": step["observation"] + " tail"}], [step])
    kept = stored["observation"]
    assert kept.startswith("head") and kept.endswith("tail") and len(kept) <= limits.MAX_TEXT
    assert "[graphmem left out 110 characters here]" in kept


@pytest.mark.parametrize(
    ("module", "limit", "unit", "added"),
    [(source, "MAX_VALUE", "one value", 2), (source, "MAX_FILE", "one file", 1), (limits, "MAX_STEP", "one step", 2)],
)
def test_past_a_limit_comes_a_refusal(journal, save, monkeypatch, module, limit, unit, added):
    monkeypatch.setattr(source, "_CHUNK", 100)
    monkeypatch.setattr(module, limit, 5000)
    report = ingest(journal, save(gzip.compress(f'{A}\n{{"action": "{"x" * 50_000}"}}\n{B}\n'.encode())))
    [skipped] = report.skipped
    assert report.added == added and "limit of 5,000" in skipped.reason and unit in skipped.reason


@pytest.mark.parametrize("layout", [lines, json.dumps])
def test_memory_does_not_grow_with_the_file(new_journal, save, monkeypatch, layout):
    monkeypatch.setattr(source, "_CHUNK", 4096)
    monkeypatch.setattr(importer, "_BATCH_RECORDS", 50)
    monkeypatch.setattr(run, "_REMEMBERED", 50)

    def peak(count):
        journal, path = (
            new_journal(),
            save(layout([{"action": str(n), "observation": "." * 2000} for n in range(count)])),
        )
        tracemalloc.start()
        assert ingest(journal, path).added == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # imports and caches
    assert peak(1200) < 1.5 * peak(300)


def test_a_user_pack_adds_markers(tmp_path, save):
    save('[hosts.tags]\nhost = ["briefing"]', "packs/mine.toml")
    journal = Journal(tmp_path / "journal.sqlite", "default", tmp_path / "packs")
    ingest(journal, save(claude(user("<briefing>Never push</briefing>"))))
    assert view(journal.steps(), "origin") == [("host",)]


def test_a_hook_imports_with_no_library_but_the_keyword_matcher(tmp_path, save):
    program = """
import sys
from pathlib import Path
before = set(sys.modules)
from graphmem.journal import Journal
from graphmem.journal.importing.importer import Importer
importer = Importer(Journal(Path(sys.argv[1]), "default"))
importer.read([Path(sys.argv[2])])
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(importer.added, loaded - sys.stdlib_module_names - {"ahocorasick_rs"})"""
    command = [sys.executable, "-c", program, tmp_path / "journal.sqlite", save(CLEAN)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "2 {'graphmem'}\n"
