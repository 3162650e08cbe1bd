import json

import pytest
from formats.builders import actions

from graphmem.journal.ingest import ingest


@pytest.mark.parametrize("name", ["claude-code", "codex", "openai-chat", "anthropic-messages"])
def test_samples_hold_the_calls_that_they_should(public_data, new_journal, name):
    rows = map(json.loads, (public_data / "formats/expected.jsonl").read_text().splitlines())
    samples = [row for row in rows if row["path"].startswith(f"{name}/")]
    assert samples
    for sample in samples:
        report = ingest(journal := new_journal(), public_data / "formats" / sample["path"])
        steps = actions(journal.steps())
        low, high = sample["actions"] if isinstance(sample["actions"], list) else [sample["actions"]] * 2
        observed = "\n".join(step.get("observation", "") for step in steps)
        assert (report.formats, report.skipped) == ({name: 1}, []), sample["path"]
        assert low <= len(steps) <= high, sample["path"]
        assert sum(bool(step.get("error") or step.get("exit_code")) for step in steps) >= sample["failed_at_least"]
        assert all(text in observed for text in sample["contains"]), sample["path"]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_real_runs_are_read_whole_and_only_once(public_data, journal, name):
    folder = public_data / "runs" / name
    first, again = ingest(journal, folder, "p"), ingest(journal, folder, "p", cwd="/another/key/for/the/same/files")
    assert (first.formats, first.skipped) == ({name: len(list(folder.iterdir()))}, [])
    assert (again.added, again.completed, again.skipped) == (0, 0, [])
