"""`graphmem install` and `graphmem uninstall`."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphmem.cli._options import CONNECT, Db, Scope, folder_of
from graphmem.errors import BadInput
from graphmem.journal.backends.server import server_of
from graphmem.journal.default_folder import project_root

if TYPE_CHECKING:
    from graphmem.integrations.install.settings import Settings

app = typer.Typer()

Host = Annotated[str, typer.Argument(metavar="HOST", help="claude-code, codex or gemini-cli.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]


@app.command(rich_help_panel=CONNECT)
def install(
    host: Host,
    dry_run: DryRun = False,
    no_watch: Annotated[bool, typer.Option("--no-watch", help="Do not start to snapshot the project.")] = False,
    db: Db = None,
    scope: Scope = "default",
) -> None:
    """Give a coding agent this project's memory: set up hooks and MCP, import past transcripts, watch the files."""
    from graphmem.cli._importing import link_news, read_sources
    from graphmem.cli._output import show, warn
    from graphmem.cli.watch import start_by_default
    from graphmem.formats.discovery import discover
    from graphmem.integrations.install import LAYOUTS, installed
    from graphmem.journal.folder import open_journal
    from graphmem.views.report import report_summary, skipped_lines

    root, server = project_root(), server_of(folder_of(db))
    if server and server.has_password:
        raise BadInput("the URL goes into settings that git may see: keep its password in ~/.pgpass or PGPASSWORD")
    folder = server.url if server else Path(os.path.abspath(Path(folder_of(db)).expanduser()))  # noqa: PTH100
    files, past = installed(host, root, folder, scope), [found for found in discover(root) if found.host == host]
    if dry_run:
        _change(files, "The settings are up to date.", save=False)
        show(f"Would import {len(past):,} past transcript{'' if len(past) == 1 else 's'}. Nothing was changed.")
        return
    with closing(open_journal(folder, scope)) as journal:  # first, so that no hook points at a folder that cannot be
        _change(files, "The settings are up to date.", save=True)
        report = read_sources(journal, past)
        watched = [] if no_watch else [start_by_default(journal, root)]
    for line in skipped_lines(report):
        warn(line)
    link_news(report, str(folder), scope)
    show(report_summary(report) if past else "Found no past transcripts of this project.")
    show("\n".join([*watched, f"The memory is in {folder}", LAYOUTS[host].last_step]))


@app.command(rich_help_panel=CONNECT)
def uninstall(host: Host, dry_run: DryRun = False) -> None:
    """Take graphmem out of a coding agent's settings for this project. The memory stays."""
    from graphmem.integrations.install import uninstalled

    _change(uninstalled(host, project_root()), f"graphmem is not in this project's {host} settings.", save=not dry_run)


def _change(files: "list[Settings]", if_none: str, save: bool) -> None:
    from graphmem.cli._output import show

    show("\n".join(filter(None, (file.diff() for file in files))) or if_none)
    for file in files if save else []:
        file.save()
