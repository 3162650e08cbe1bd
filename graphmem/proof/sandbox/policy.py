"""What a sandboxed command may do."""

from typing import NamedTuple


class Policy(NamedTuple):
    """The places that a command may write to, all as real paths, and whether it may use the network."""

    copy: str
    """The copy of the project, where the command starts."""
    original: str
    """The project itself. With namespaces, the copy is mounted over it."""
    original_view: str
    """A path at which the original can still be read when the copy is mounted over it."""
    writable: tuple[str, ...]
    """The command's temporary folder, and any that the user opened."""
    network: bool
