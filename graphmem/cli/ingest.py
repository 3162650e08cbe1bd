"""`graphmem ingest`."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphmem.cli._options import START, Db, Json, Scope, folder_of, open_memory
from graphmem.errors import BadInput, GraphmemError, NotFound

if TYPE_CHECKING:
    from graphmem.formats.discovery import Found
    from graphmem.journal import Journal
    from graphmem.model import Report

app = typer.Typer()


@app.command(rich_help_panel=START)
def ingest(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            readable=False,  # one that is not is reported with the rest
            help="Files or folders. By default, this project's Claude Code, Codex and Gemini CLI transcripts.",
        ),
    ] = None,
    every_project: Annotated[bool, typer.Option("--all", help="Find every project's, and keep each apart.")] = False,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="File the steps under this project.")] = None,
    as_json: Json = False,
    db: Db = None,
    scope: Scope = "default",
) -> None:
    """Import agents' transcripts, or what is new in them."""
    from graphmem.cli._output import progress_bar, show, show_json, warn
    from graphmem.journal.folder import open_journal
    from graphmem.views.report import report_summary, skipped_lines

    if every_project and (paths or project):
        raise BadInput("--all finds every project's transcripts and keeps them apart, so it takes no PATH or --project")
    sources = _named(paths) if paths else _discovered(every_project)
    with closing(open_journal(folder_of(db), scope)) as journal:
        report = _read(journal, sources, project)

    if as_json:
        show_json(report)
    else:
        for line in skipped_lines(report):
            warn(line)
    if not report.formats:
        raise GraphmemError("found no transcript that could be read")
    if report.added or report.completed:
        with progress_bar("Linking causes") as advance, open_memory(db, scope) as memory:
            memory.catch_up(advance)
    if not as_json:
        show(f"{report_summary(report)}\nThe memory is in {folder_of(db)}")


def _named(paths: list[Path]) -> "list[Found]":
    from graphmem.formats.discovery import Found

    sources = [Found("", path.expanduser()) for path in dict.fromkeys(paths)]
    if not any(source.path.exists() for source in sources):  # said before a memory is made for nothing
        raise NotFound(f"{', '.join(map(str, paths))}: no such file or folder")
    return sources


def _discovered(every_project: bool) -> "list[Found]":
    from graphmem.cli._output import warn
    from graphmem.formats.discovery import discover
    from graphmem.journal.default_folder import project_root
    from graphmem.views.report import tally

    root = None if every_project else project_root()
    where = f"for {root}" if root else "on this machine"
    if not (found := discover(root)):
        advice = "Name a file or folder" + ", or take every project's with --all" * bool(root)
        raise NotFound(f"found no Claude Code, Codex or Gemini CLI transcripts {where}. {advice}")
    warn(f"Found {tally(Counter(one.host for one in found), 'transcript')} {where}")
    return found


def _read(journal: "Journal", sources: "list[Found]", project: str | None) -> "Report":
    """One bar and one report for all the sources."""
    from graphmem.cli._output import progress_bar
    from graphmem.journal.ingest import ingest
    from graphmem.model import Report, Skipped

    whole, formats = Report(), Counter[str]()
    with progress_bar("Reading") as advance:
        for finished, source in enumerate(sources):

            def within_source(done: int, total: int, finished: int = finished) -> None:
                advance(finished + done / (total or 1), len(sources))

            try:
                part = ingest(journal, source.path, project or source.project, within_source, cwd=source.cwd)
            except NotFound:
                part = Report(
                    skipped=[Skipped(path=typer.format_filename(source.path), reason="no such file or folder")]
                )
            whole.added += part.added
            whole.completed += part.completed
            whole.skipped += part.skipped
            formats.update(part.formats)
    whole.formats = dict(formats)
    return whole
