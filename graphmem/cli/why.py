"""`graphmem why`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from graphmem.cli._llm import ask_command
from graphmem.cli._options import START, Db, Json, Project, Scope, no_sessions, open_memory
from graphmem.errors import BadInput
from graphmem.journal.checkout import locate
from graphmem.journal.files import write_file

app = typer.Typer()


@app.command(rich_help_panel=START)
def why(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help='Such as "why is the deploy failing?".')
    ] = None,
    step: Annotated[str | None, typer.Option(metavar="ID", help="The symptom, if you know its step.")] = None,
    session: Annotated[str | None, typer.Option(metavar="NAME", help="Look for the symptom only here.")] = None,
    error: Annotated[
        str | None, typer.Option(metavar="TEXT", help="An error that was not recorded. - reads standard input.")
    ] = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many suspects the JSON gives as causes.")] = 5,
    llm: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Pipe the suspects to this shell command, to pick one.")
    ] = None,
    llm_timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="How long to wait for it.")] = 120,
    verify: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Prove the cause: run this in a copy of the watched folder. No sandbox."),
    ] = None,
    verify_timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="The limit for each run.")] = 300,
    max_runs: Annotated[int, typer.Option(metavar="N", min=1, help="How often it may be run.")] = 40,
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the patch that replay found.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the answer as a web page.")] = None,
    as_json: Json = False,
    db: Db = None,
    scope: Scope = "default",
    project: Project = None,
) -> None:
    """Find the change that caused a failure."""
    from graphmem.cli._output import progress_bar, show, show_json, warn
    from graphmem.views.terminal import trace_view

    question = os.fsencode(" ".join(words or [])).decode(errors="replace")
    if error:  # a program's output, which may be in any encoding
        error = (sys.stdin.buffer.read() if error == "-" else os.fsencode(error)).decode(errors="replace")
    if not (question.strip() or step or session or (error or "").strip()):
        raise BadInput("ask a question, or give --step, --session or --error")
    judge = partial(ask_command, llm, llm_timeout) if llm else None
    needs_no_transcript = bool(error or verify) and not db and "root" in locate(str(Path.cwd()))
    with open_memory(db, scope, project, llm=judge, create=needs_no_transcript) as memory:
        with progress_bar("Tracing"):
            trace = memory.trace_cause(question, k, step, session, error)
        if trace.verdict == "no_symptom" and not memory.count():
            warn(no_sessions(scope, project))
        if verify is not None:
            trace = memory.verify(trace, verify, timeout=verify_timeout, max_runs=max_runs, progress=warn)
    show_json(trace) if as_json else show(trace_view(trace))
    if patch and trace.patch:
        write_file(patch.expanduser(), trace.patch.encode(), 0o666)
    elif patch:
        warn(f"There is no patch, so {patch} was not written.")
    if html:
        from graphmem.views.page import trace_page

        write_file(html.expanduser(), trace_page(trace).encode(), 0o666)
