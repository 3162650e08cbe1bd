"""`graphmem doctor`."""

from pathlib import Path

import typer

from graphmem.cli._options import CONNECT, Db, Scope, folder_of
from graphmem.journal.default_folder import default_folder, project_root

app = typer.Typer()


@app.command(rich_help_panel=CONNECT)
def doctor(db: Db = None, scope: Scope = "default") -> None:
    """Say what is connected, what is stored, and the last hook error."""
    from graphmem.cli._output import show
    from graphmem.integrations.install.doctor import findings

    found = list(findings(project_root(), Path(folder_of(db)).expanduser() if db else None, default_folder(), scope))
    for topic, text, is_fault in found:
        show(f"{'✗' if is_fault else ' '} {topic:<18}{text}")
    if any(finding.is_fault for finding in found):
        raise typer.Exit(1)
