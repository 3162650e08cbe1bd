"""A forgotten step's lines also leave the step of the commit that holds them."""

import pytest
from repositories import Repo

CHECK = "[ $(wc -l < a.txt) = 1 ] || { echo error: too long; exit 1; }\n"


@pytest.mark.parametrize("looks_first", [True, False])
def test_committed_lines_are_forgotten_with_the_step_that_wrote_them(memory, tmp_path, looks_first):
    repo = Repo(memory, tmp_path / "shop", {"a.txt": "hello\n", "check.sh": CHECK})
    step = repo.edit("a.txt", "hello\n", "hello\nZebulon lives here\n")
    repo.commit("Add a line")
    failure = repo.run("sh check.sh")
    if looks_first:
        memory.trace_cause("", step=failure)
    memory.forget(step=step)
    memory.trace_cause("", step=failure)
    memory.export(tmp_path / "out.jsonl")
    exported = (tmp_path / "out.jsonl").read_text()
    assert "Add a line" in exported and "Zebulon" not in exported
