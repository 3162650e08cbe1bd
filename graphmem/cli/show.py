"""`graphmem show`."""

from typing import Annotated

import typer

from graphmem.cli._options import READ, Db, Json, Project, Scope, open_memory

app = typer.Typer()


@app.command("show", rich_help_panel=READ)
def show_step(
    id: Annotated[str, typer.Argument(metavar="STEP", help="The step's id.")],
    as_json: Json = False,
    db: Db = None,
    scope: Scope = "default",
    project: Project = None,
) -> None:
    """Show one step in full."""
    from graphmem.cli._output import show, show_json
    from graphmem.views.steps import step_view

    with open_memory(db, scope, project) as memory:
        step = memory.step(id)
    show_json(step) if as_json else show(step_view(step))
