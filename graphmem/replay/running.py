"""Runs the caller's command once, within a time limit, and leaves none of its processes behind."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

_MARK = "GRAPHMEM_REPLAY"
_KEPT = 200_000  # bytes at each end of the output


class Result(NamedTuple):
    status: int | None  # None if the time ran out
    output: str


@contextmanager
def stoppable() -> Iterator[None]:
    """A request to terminate, or a closed terminal, ends the block as Ctrl-C would, so that it can clean up."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [ending for ending in endings if is_main and signal.getsignal(ending) == signal.SIG_DFL]
    for ending in unhandled:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for ending in unhandled:
            signal.signal(ending, signal.SIG_DFL)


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
            _stop(process, mark, os.fstat(output.fileno()))
        return Result(status, _ends(output).decode(errors="replace"))


def _stop(process: "subprocess.Popen[bytes]", mark: str, output: os.stat_result) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # A daemon leaves the group, but keeps its environment or its output. Only Linux shows those.
        for other in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_marked = f"{_MARK}={mark}".encode() in (other / "environ").read_bytes()
                if is_marked or (int(other.name) != os.getpid() and os.path.samestat((other / "fd/1").stat(), output)):
                    os.kill(int(other.name), signal.SIGKILL)
    process.wait()


def _ends(file: IO[bytes]) -> bytes:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(_KEPT)
    file.seek(max(size - _KEPT, len(head)))
    return head + file.read(_KEPT)
