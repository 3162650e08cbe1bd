import json

import pytest

from graphmem import Memory
from graphmem.journal.importing.ingest import ingest


def test_samples_hold_the_calls_that_they_should(public_data, tmp_path):
    samples = list(map(json.loads, (public_data / "formats/expected.jsonl").read_text().splitlines()))
    assert samples
    for sample in samples:
        with Memory(tmp_path, scope=sample["path"]) as memory:
            report = memory.ingest(public_data / "formats" / sample["path"])
            steps = [step for step in memory.steps() if step.tool]
        low, high = sample["actions"] if isinstance(sample["actions"], list) else [sample["actions"]] * 2
        observed = "\n".join(step.observation or "" for step in steps)
        name = "langsmith" if "langsmith" in sample["path"] else sample["path"].split("/")[0]
        assert (list(report.formats), report.skipped) == ([name], []), sample["path"]
        assert low <= len(steps) <= high, sample["path"]
        assert sum(step.outcome in ("failed", "refused") for step in steps) >= sample["failed_at_least"], sample["path"]
        assert sum(bool(step.error or step.exit_code) for step in steps) >= sample["failed_at_least"], sample["path"]
        assert all(text in observed for text in sample["contains"]), sample["path"]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_real_runs_are_read_whole_and_only_once(public_data, journal, name):
    folder = public_data / "runs" / name
    first, again = ingest(journal, folder, "p"), ingest(journal, folder, "p", cwd="/another/key/for/the/same/files")
    assert (first.formats, first.skipped) == ({name: len(list(folder.iterdir()))}, [])
    assert (again.added, again.completed, again.skipped) == (0, 0, [])
