"""Answers for a terminal. Text reaches rich only as `Text`, which it never reads as markup."""

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from graphmem.model import Trace
from graphmem.views.lines import (
    IN_FULL,
    Piece,
    Style,
    StyledLine,
    closing,
    in_brief,
    in_full,
    opening,
    plausible,
    set_aside,
    undoing,
    worth_showing,
)

_STYLES: dict[Style, str] = {
    "plain": "",
    "id": "bold cyan",
    "name": "bold",
    "quiet": "dim",
    "bad": "red",
    "good": "green",
    "unsure": "yellow",
}


def trace_view(trace: Trace, everything: bool = False) -> RenderableType:
    """Return the plausible suspects. With `everything`, also list the long shots and all that was set aside."""
    listed = list(enumerate(worth_showing(trace), 1))
    suspects = [(rank, cause) for rank, cause in listed if everything or not cause.long_shot]
    hidden = len(listed) - len(suspects)
    hint = [StyledLine("", [Piece(f"Long shots: {hidden}. `--all` lists them.", "quiet")])] if hidden else []
    detailed = min(1 if trace.verdict == "explained" else IN_FULL, len(plausible(trace)))
    parts = [
        list(opening(trace)),
        *(list(in_full(rank, cause)) for rank, cause in suspects[:detailed]),
        [in_brief(rank, cause, width=70) for rank, cause in suspects[detailed:]],
        list(undoing(trace)),
        list(set_aside(trace, width=70)) if everything else [],
        [*hint, *closing(trace)],
    ]
    spaced = [line for part in parts if part for line in (*part, StyledLine("", []))]
    return lines_view(spaced[:-1])


def lines_view(lines: Iterable[StyledLine]) -> RenderableType:
    """Long lines wrap under their own first word, not under the margin."""
    return Group(*map(_hanging, lines))


def _hanging(line: StyledLine) -> RenderableType:
    text = Text.assemble(*((piece.text, _STYLES[piece.style]) for piece in line.pieces))
    if not line.margin:
        return text
    grid = Table.grid()
    grid.add_column(width=len(line.margin), no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(Text(line.margin, "bold red" if line.margin[0] == "✗" else "dim"), text)
    return grid
