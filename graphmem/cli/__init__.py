"""The `graphmem` command.

Each module here whose name has no leading underscore adds a command or a group, through its own `app = typer.Typer()`.
`--help` imports them all, so they import what is slow inside their functions.
"""

import sys


def main(argv: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if argv[:1] == ["hook"]:  # runs on every tool call, so it must not pay for typer
        from graphmem.integrations import hooks

        return hooks.main(argv[1:]) or 0

    from graphmem.cli._app import run

    return run(argv)
