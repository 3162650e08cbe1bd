"""Recorded text made fit for a page or a picture. What could act on a display is spelt out, not dropped."""

import json
import re
from datetime import datetime
from os.path import commonprefix
from textwrap import dedent
from typing import Any

from rich.cells import cell_len, set_cell_size

from graphmem.model import Diff

# Controls, marks that reorder a line, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CONTEXT = 16  # characters kept before the first difference between two long lines


def shown(text: str) -> str:
    r"""With each unprintable character as its escape.

    >>> print(shown("\x1b[31mred"))
    \x1b[31mred
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def fit(text: str, columns: int) -> str:
    """On one line, and no wider than so many columns of a fixed-width font."""
    line = shown(text[: columns * 8]).replace("\n", " ").expandtabs(4)
    return line if cell_len(line) <= columns else set_cell_size(line, columns - 1).rstrip() + "…"


def fit_name(name: str, columns: int) -> str:
    """A path or an id keeps its end, which is what tells it from its neighbours."""
    line = shown(name)
    return fit(name, columns) if " " in line or "\n" in line else fit(line[::-1], columns)[::-1]


def excerpt(value: Any, length: int) -> str:
    """The start and the end of a long value, saying how much lies between."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, default=str)
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"


def parted(text: str) -> tuple[str, str, str]:
    """A head, a middle to fold away, and a longer tail, since that is where an output says how it ended."""
    lines = text.rstrip("\n").splitlines(keepends=True)
    head, tail, whole = "".join(lines[:5])[:600], "".join(lines[-10:])[-1200:], "".join(lines)
    middle = whole[len(head) : len(whole) - len(tail)]
    return (head, middle, tail) if middle.count("\n") > 4 or len(middle) > 500 else (whole, "", "")


def place(diff: Diff) -> str:
    return diff.resource + (f":{diff.line}" if diff.line else "")


def changed_lines(diff: Diff, each: int, columns: int) -> list[tuple[str, str]]:
    """A few signed lines of each side. Long ones start near where the sides part."""
    old, new = ([line for line in side if line.strip()][:each] for side in (diff.removed, diff.added))
    lines = dedent("\n".join(old + new)).split("\n")
    same = commonprefix(lines) if old and new else ""  # noqa: RUF071 (these are not paths)
    if len(same) > _CONTEXT and max(map(cell_len, lines)) > columns:
        lines = ["…" + line[len(same) - _CONTEXT :] for line in lines]
    return list(zip("-" * len(old) + "+" * len(new), lines, strict=False))


def day(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y}" if time else ""


def clock(time: datetime | None) -> str:
    return f"{time:%H:%M}" if time else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
