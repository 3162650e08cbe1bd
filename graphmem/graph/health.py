"""Tell whether the graph's file can be trusted, without opening it: Kuzu may crash the process on a damaged one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MOST_FAILURES = 2
_WIDTH = 60  # the note is written over itself, which a full disk allows


class HealthFile:
    """A small file beside the graph.

    At rest it has the file's size and time. While the graph is open, and so after a crash, it counts the processes in
    a row that a call into Kuzu has failed or killed.
    """

    def __init__(self, graph: Path) -> None:
        self._graph, file = graph, graph.with_suffix(".seal")
        file.touch()
        self._file = file.open("r+b", buffering=0)
        note = self._file.read(_WIDTH).decode(errors="replace").strip()
        self._failures, self._has_failed = int(note) if note.isdecimal() else 0, False
        self.is_at_rest = bool(note) and note == self._state()
        self.is_sound = self.is_at_rest or (note.isdecimal() and self._failures < _MOST_FAILURES)

    @contextmanager
    def at_risk(self) -> Iterator[None]:
        self._write(self._failures + 1)
        try:
            yield
        except RuntimeError:
            self._has_failed = True
            raise
        finally:
            self._write(self._failures + self._has_failed)

    def clear(self) -> None:
        self._failures, self._has_failed = 0, False

    def close(self, is_checked: bool) -> None:
        """Record the graph's size and time, unless it has failed or was never checked against the index."""
        with self._file:
            if is_checked and not (self._has_failed or self._file.closed):
                self._write(self._state())

    def _write(self, note: object) -> None:
        self._file.seek(0)
        self._file.write(str(note).ljust(_WIDTH).encode())

    def _state(self) -> str:
        status = self._graph.stat() if self._graph.exists() else None
        return f"{status.st_size} bytes at {status.st_mtime_ns}" if status else ""
