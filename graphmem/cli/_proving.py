"""The options of the commands that can run a proof."""

from pathlib import Path
from typing import Annotated, Any

import typer


def proof_option(help: str, metavar: str | None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Proof")


AllowNetwork = Annotated[
    bool, proof_option("Let the command reach the network and running services.", None, "--allow-network")
]
AllowWrite = Annotated[list[Path] | None, proof_option("Let it write to one more folder.", "DIR")]
AllowDownload = Annotated[
    bool, proof_option("Download a package's earlier version, to try it in the copy.", None, "--allow-download")
]
