"""What a forgotten step wrote shows in no other step's diff."""

import subprocess

import pytest
from journal.test_cleaning import everything_in

from graphmem import Memory
from graphmem.journal.calls import write_call
from graphmem.journal.forget import forget

NAME = "Marigold4Fenwick"
WRITES = [
    {"tool": "Write", "args": {"file_path": "/shop/a.txt", "content": f"hello there\nowner = {NAME}\n"}},
    {"tool": "Edit", "args": {"file_path": "/shop/a.txt", "old_string": "x", "new_string": f"owner = {NAME}"}},
    {"tool": "bash", "args": {"command": f"echo 'owner = {NAME}' >> a.txt"}},
    {"tool": "bash", "args": {"command": f"cat >> a.txt <<EOF\nowner = {NAME}\nEOF"}},
    {"tool": "apply_patch", "args": {"input": f"*** Update File: a.txt\n@@\n+owner = {NAME}\n"}},
]


def run(session, folder, command, id=None):
    subprocess.run(command, shell=True, cwd=folder, check=True)
    return session.record("bash", {"command": command}, "", 0, id=id)


@pytest.mark.parametrize(
    "later",
    [
        ["sed -i.bak 2d a.txt && rm a.txt.bak"],
        ["echo more >> a.txt", "echo last > a.txt"],
        ["mv a.txt b.txt", "echo more >> b.txt", "echo last > b.txt"],
        ["sed -i.bak s/owner/keeper/ a.txt && rm a.txt.bak", "echo last > a.txt"],
    ],
)
def test_no_diff_or_snapshot_keeps_a_line_that_the_folder_has_lost(tmp_path, later):
    (shop := tmp_path / "shop").mkdir()
    (shop / "a.txt").write_text("hello there\n")
    with Memory(tmp_path / "memory") as memory:
        session = memory.session("s", watch=shop)
        run(session, shop, f"echo owner = {NAME} >> a.txt", id="wrote")
        for command in later:
            run(session, shop, command)
        memory.forget(step="wrote")
        assert len(memory.steps()) == len(later) and "hello there" in str(memory._journal.steps())
    assert NAME not in everything_in(tmp_path / "memory")


def test_a_line_that_is_still_in_the_file_stays_out_of_diffs_to_come_but_not_out_of_other_files(tmp_path):
    (shop := tmp_path / "shop").mkdir()
    with Memory(tmp_path / "memory") as memory:
        session = memory.session("s", watch=shop)
        session.say("user", "begin")
        run(session, shop, "echo import logging > a.py", id="wrote")
        memory.forget(step="wrote")
        steps = [run(session, shop, command) for command in ("echo x = 1 >> a.py", "echo import logging > b.py")]
        same_file, other_file = (str(step["changed"]) for step in memory._journal.steps(ids=[s.id for s in steps]))
    assert "logging" not in same_file and "+x = 1" in same_file and "+import logging" in other_file


@pytest.mark.parametrize("write", WRITES)
def test_an_unwatched_write_leaves_later_edits_and_proofs_and_no_import_brings_it_back(journal, write):
    line, place = f"owner = {NAME}", {"session": "s", "cwd": "/shop"}
    args = {"file_path": "/shop/a.txt", "old_string": f"{line}\nport = 1", "new_string": f"{line}\nport = 2"}
    edit = {"id": "edit", "tool": "Edit", "args": args, "file_before": f"{line}\nport = 1\n", **place}
    journal.append([write | place | {"id": "wrote"}, edit])
    write_call(
        journal, "proof", target="edit", text="Proven.", patch=f"--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n {line}\n"
    )
    forget(journal, step="wrote")
    assert not journal.append([edit], imported=True).rejected
    left = str(list(journal.everything()))
    assert NAME not in left and "port = 2" in left and "Proven." in left
