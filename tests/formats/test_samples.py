import json

import pytest
from formats.builders import actions, lines, steps_of
from formats.samples import SAMPLES

from graphmem.journal.ingest import ingest

LAYOUTS = {"lines": lines, "list": lambda values: json.dumps(values, indent=1)}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_cut_file_and_then_the_whole_equal_one_import(new_journal, save, name, layout):
    values, once = SAMPLES[name], new_journal()
    whole = LAYOUTS[layout](values)
    report = ingest(once, save(whole))
    assert (report.formats, report.skipped) == ({name.split()[0]: 1}, [])
    # Values are read whole or not at all, so a cut inside each stands for every other byte of it.
    for count in range(len(values)):
        twice = new_journal()
        ingest(twice, save(whole[: len(LAYOUTS[layout](values[:count])) + 9], "run"))
        assert ingest(twice, save(whole, "run")).skipped == []
        assert steps_of(twice) == steps_of(once), count


@pytest.mark.parametrize("name", sorted({name.split()[0] for name in SAMPLES} - {"ama-bench", "langsmith"}))
def test_public_samples_hold_the_calls_that_they_should(public_data, new_journal, name):
    rows = map(json.loads, (public_data / "formats/expected.jsonl").read_text().splitlines())
    samples = [row for row in rows if row["path"].startswith(f"{name}/")]
    assert samples
    for sample in samples:
        journal = new_journal()
        assert ingest(journal, public_data / "formats" / sample["path"]).skipped == []
        steps = actions(journal.steps())
        low, high = sample["actions"] if isinstance(sample["actions"], list) else [sample["actions"]] * 2
        observed = "\n".join(step.get("observation", "") for step in steps)
        assert low <= len(steps) <= high, sample["path"]
        assert sum(bool(step.get("error") or step.get("exit_code")) for step in steps) >= sample["failed_at_least"]
        assert all(text in observed for text in sample["contains"]), sample["path"]
