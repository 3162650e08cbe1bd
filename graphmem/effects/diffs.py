"""Read the unified diffs that the journal keeps of a folder's changes."""

import re
from typing import NamedTuple

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FURTHEST_LINE = 200_000


class DiffBlock(NamedTuple):
    """One hunk of a unified diff, with its context. Lines are counted from 0."""

    start: int
    old: list[str]
    new_start: int
    new: list[str]


def diff_blocks(diff: str) -> list[DiffBlock]:
    r"""Return the blocks of a diff that begins at its first `@@`.

    >>> diff_blocks("@@ -4,2 +4,2 @@\n a\n-b\n+c\n")
    [DiffBlock(start=3, old=['a', 'b'], new_start=3, new=['a', 'c'])]
    """
    blocks: list[DiffBlock] = []
    for line in diff.split("\n"):
        if header := _HEADER.match(line):
            start, count, new_start, new_count = header.groups()
            if int(start) > _FURTHEST_LINE:
                break
            blocks.append(DiffBlock(int(start) - (count != "0"), [], int(new_start) - (new_count != "0"), []))
        elif blocks and line:
            text = line[1:].removesuffix("\r")
            if line[0] in " -":
                blocks[-1].old.append(text)
            if line[0] in " +":
                blocks[-1].new.append(text)
    return blocks
