"""Picks the strongest sandbox that works on this machine, and runs shell commands in it within a time limit."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import IO, NamedTuple

from graphmem.errors import GraphmemError
from graphmem.proof.sandbox import seatbelt
from graphmem.proof.sandbox.policy import Policy

_KEPT = 200_000  # bytes at each end of the output
_GRACE = 5.0  # seconds for the launcher to stop what it started
_PROBE_SECONDS = 60.0
_LAUNCH = "import sys; sys.path.append(sys.argv.pop(1)); from graphmem.proof.sandbox.launcher import main; main()"


class SandboxKind(StrEnum):
    NAMESPACES = "namespaces"
    LANDLOCK = "landlock"
    SEATBELT = "sandbox-exec"
    NONE = "none"


KINDS = {"linux": [SandboxKind.NAMESPACES, SandboxKind.LANDLOCK], "darwin": [SandboxKind.SEATBELT]}.get(
    sys.platform, []
)


class Completed(NamedTuple):
    """How a command ended, and what it printed to both of its streams."""

    status: int | None  # None if the time ran out
    output: str


@dataclass(frozen=True)
class Sandbox:
    """A way to run commands in a copy of a project."""

    kind: SandboxKind
    policy: Policy

    @classmethod
    def strongest(cls, policy: Policy) -> "Sandbox":
        """Return the first kind that can run a command here. Raises if there is none."""
        refusals = []
        for kind in KINDS:
            try:
                probe = cls(kind, policy).run("exit 0", {"PATH": os.defpath}, _PROBE_SECONDS)
            except OSError as error:
                probe = Completed(None, str(error))
            if probe.status == 0:
                return cls(kind, policy)
            refusals.append(f"{kind}: {probe.output.strip()}")
        why = "; ".join(refusals) or f"graphmem has none for {sys.platform}"
        raise GraphmemError(
            f"nothing was run, because no sandbox can be had here ({why}). To run the command unconfined, with your "
            "own files and network, pass --no-sandbox, or sandbox=False to verify"
        )

    @property
    def mounts_copy(self) -> bool:
        """Whether the command sees the copy at the original's path."""
        return self.kind is SandboxKind.NAMESPACES

    @property
    def folder(self) -> str:
        """The copy's path as the command sees it."""
        return self.policy.original if self.mounts_copy else self.policy.copy

    def run(self, command: str, environment: Mapping[str, str], seconds: float) -> Completed:
        """Run a shell command at the top of the copy, and stop all that it started."""
        process = subprocess.Popen(
            self._command_line(command),
            cwd=self.policy.copy,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        output = bytearray()
        reader = threading.Thread(target=_read_ends, args=(process.stdout, output), daemon=True)
        reader.start()
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _stop(process)
        reader.join(_GRACE)
        return Completed(status, output.decode(errors="replace"))

    def _command_line(self, command: str) -> list[str] | str:
        if sys.platform == "win32":
            return f'cmd /s /c "{command}"'
        words = [shutil.which("bash") or "/bin/sh", "-c", command]
        if self.kind is SandboxKind.SEATBELT:
            return seatbelt.command_line(self.policy, words)
        if sys.platform == "linux":
            packages = str(Path(__file__).parents[3])
            return [sys.executable, "-I", "-S", "-c", _LAUNCH, packages, self.kind, json.dumps(self.policy), *words]
        return words


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Make a request to terminate, or a closed terminal, end the block as Ctrl-C would, so that it cleans up."""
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


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _read_ends(stream: IO[bytes], kept: bytearray) -> None:
    """Read a stream to its end, and keep only its first and last bytes."""
    with stream:
        while chunk := os.read(stream.fileno(), 65536):
            kept += chunk
            del kept[_KEPT:-_KEPT]
