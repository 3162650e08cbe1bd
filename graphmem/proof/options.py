"""The limits and permissions of one proof."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from graphmem.errors import BadInput


@dataclass(frozen=True)
class ProofOptions:
    """`ProofSettings`, with their defaults."""

    timeout: float = 300
    max_runs: int = 40
    time_limit: float | None = None
    progress: Callable[[str], None] | None = None
    sandbox: bool = True
    network: bool = False
    writable: Iterable[str | os.PathLike[str]] = ()
    download: bool = False

    def __post_init__(self) -> None:
        if self.timeout <= 0 or self.max_runs < 1 or (self.time_limit is not None and self.time_limit <= 0):
            raise BadInput("timeout, max_runs and time_limit must be above 0")

    def writable_folders(self, project: Path) -> list[str]:
        """Return the real paths that the caller opened for writing. Raises if one is missing or is in the project."""
        given = [self.writable] if isinstance(self.writable, str | os.PathLike) else self.writable
        paths = [Path(path).expanduser().resolve() for path in given]
        for path in paths:
            if not path.exists():
                raise BadInput(f"{path}: there is no such folder to open for writing")
            if path.is_relative_to(project) or project.is_relative_to(path):
                raise BadInput(f"{path}: opening it for writing would let runs change the project itself, {project}")
        return list(map(str, paths))

    def tell(self, message: str) -> None:
        if self.progress:
            self.progress(message)
