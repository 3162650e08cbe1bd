"""Runs the caller's command once, within a time limit, and leaves none of its processes behind."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

_MARK = "GRAPHMEM_REPLAY"
_KEPT = 200_000  # bytes at each end of the output


class Result(NamedTuple):
    status: int | None  # None if the time ran out
    output: str


def run(command: str, folder: Path, environment: dict[str, str], seconds: float) -> Result:
    """The output goes to a file: a pipe would stay open for as long as anything that the command started."""
    mark = uuid.uuid4().hex
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            executable=None if sys.platform == "win32" else shutil.which("bash"),
            cwd=folder,
            env=environment | {_MARK: mark},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _stop(process, mark)
        return Result(status, _ends(output).decode(errors="replace"))


def _stop(process: "subprocess.Popen[bytes]", mark: str) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # A daemon leaves the group, but keeps its environment. Only Linux shows that.
        for variables in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if f"{_MARK}={mark}".encode() in variables.read_bytes():
                    os.kill(int(variables.parent.name), signal.SIGKILL)
    process.wait()


def _ends(file: IO[bytes]) -> bytes:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(_KEPT)
    file.seek(max(size - _KEPT, len(head)))
    return head + file.read(_KEPT)
