import gzip
import os
import stat

import pytest

from graphmem import GraphmemError
from graphmem.journal import Journal
from graphmem.journal.files import write_file


@pytest.mark.parametrize("name", ["backup.jsonl", "backup.jsonl.gz"])
@pytest.mark.parametrize("failure", [GraphmemError("damaged"), OSError(28, "No space"), KeyboardInterrupt()])
def test_an_export_that_fails_leaves_the_earlier_file(memory, tmp_path, monkeypatch, name, failure):
    def cut_short(journal):
        yield {"id": "a", "session": "s"}
        raise failure

    (folder := tmp_path / "out").mkdir()
    memory.session("s").say("user", "hello")
    memory.export(file := folder / name)
    before = file.read_bytes()
    assert b"hello" in (gzip.decompress(before) if name.endswith(".gz") else before)
    monkeypatch.setattr(Journal, "everything", cut_short)
    for path in (file, folder / f"new-{name}"):
        with pytest.raises(type(failure)):
            memory.export(path)
    assert file.read_bytes() == before and list(folder.iterdir()) == [file]


def test_a_link_and_a_mode_are_kept(tmp_path):
    write_file(file := tmp_path / "file", b"old")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(file)
    write_file(link, b"new")
    assert link.is_symlink() and file.read_bytes() == b"new" and stat.S_IMODE(file.stat().st_mode) == 0o640


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_file(pipe, b"text")
    assert os.read(reader, 10) == b"text" and pipe.is_fifo()
    os.close(reader)


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing/report\.html"):
        write_file(tmp_path / "missing/report.html", b"")
