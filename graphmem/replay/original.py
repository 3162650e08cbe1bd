"""The copy is no sandbox, so the original is looked at before and after each run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Original:
    def __init__(self, folder: Path, avoided: set[Path]) -> None:
        self._folder, self._avoided = folder, set(map(str, avoided))
        self.changed: set[str] = set()  # during any run, by the command or by whoever else works there
        self.changed_again: set[str] = set()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        before = set(self._looks(str(self._folder), ""))
        yield
        found = {path for path, _ in before ^ set(self._looks(str(self._folder), ""))}
        self.changed_again |= self.changed & found
        self.changed |= found

    def _looks(self, folder: str, prefix: str) -> Iterator[tuple[str, int]]:
        with suppress(OSError):
            for entry in list(os.scandir(folder)):
                if not entry.is_dir(follow_symlinks=False):
                    with suppress(OSError):
                        yield prefix + entry.name, entry.stat(follow_symlinks=False).st_mtime_ns
                elif entry.path not in self._avoided:
                    yield from self._looks(entry.path, f"{prefix}{entry.name}/")
