"""The limits and permissions of a proof."""

import os
from collections.abc import Callable, Iterable
from typing import TypedDict


class ProofSettings(TypedDict, total=False):
    """The keyword arguments of `Memory.verify` and `Memory.prove`."""

    timeout: float
    """Seconds for each run. 300 by default."""
    max_runs: int
    """How often the command may run. 40 by default."""
    time_limit: float | None
    """Seconds for all runs together. At a limit, the answer says what was learnt."""
    progress: Callable[[str], None] | None
    """Is told what each run tries."""
    sandbox: bool
    """False runs the command unconfined."""
    network: bool
    """True lets the command reach the network and running services."""
    writable: Iterable[str | os.PathLike[str]]
    """Folders outside the project that the command may write to."""
    download: bool
    """True lets the proof download the earlier version of a package, to try it in the copy."""
