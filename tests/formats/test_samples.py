import json

import pytest
from formats.builders import lines, steps_of
from formats.samples import SAMPLES

from graphmem.journal.importing.ingest import ingest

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
