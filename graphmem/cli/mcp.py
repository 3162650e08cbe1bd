"""`graphmem mcp`."""

from typing import Annotated

import typer

from graphmem.cli._options import CONNECT, Db, Project, Scope, open_memory
from graphmem.journal.default_folder import followed

app = typer.Typer()


@app.command(rich_help_panel=CONNECT)
def mcp(
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="The most in one answer.")] = 2000,
    cypher: Annotated[bool, typer.Option("--cypher", help="Also let the model read the graph with Cypher.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Also let the model remember facts.")] = False,
    db: Db = None,
    scope: Scope = "default",
    project: Project = None,
) -> None:
    """Serve the memory's tools over MCP, on standard input and output."""
    from graphmem.integrations.mcp import server

    # A host starts its servers before the first step is recorded, so there may be no memory yet.
    with open_memory(db and followed(db), scope, project, create=True) as memory:
        server(memory.tools(budget=budget, cypher=cypher, write=write)).run()
