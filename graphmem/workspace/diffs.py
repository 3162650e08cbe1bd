"""Two versions of a file, as the journal tells of them and as a patch."""

import json
import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import takewhile

from graphmem.journal.redaction import PLACEHOLDER
from graphmem.record import FileChange
from graphmem.workspace.git import EXECUTABLE, LINK, Content
from graphmem.workspace.keeping import is_text, text_of, why_left_out

_LONGEST_DIFF = 100_000  # characters
_INEXACT = re.compile(f"{PLACEHOLDER}|[\udc80-\udcff\ufffd]|^Binary files ", re.MULTILINE)


def decoded(data: bytes) -> str | None:
    """Return a file's text, in UTF-8 unless a byte order mark says otherwise, or None if the file is binary."""
    encoding = json.detect_encoding(data)
    text = data.decode("utf-8" if encoding.endswith(("-le", "-be")) else encoding, "replace")  # those are guesses
    return None if "\0" in text else text


def lines_of(content: Content | None) -> list[str]:
    """Return the lines with their ends. As for git, only a line feed ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text_of(content.data)) if content else []


def hunks(old: Content | None, new: Content | None, context: int = 3) -> str:
    r"""Return a unified diff, from its first `@@`.

    >>> print(hunks(Content("100644", b"a\nb\n"), Content("100644", b"a\nc")), end="")
    @@ -1,2 +1,2 @@
     a
    -b
    +c
    \ No newline at end of file
    """
    before, after, lines = lines_of(old), lines_of(new), []
    for group in _Matcher(before, after).get_grouped_opcodes(context):
        lines.append(f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n")
        for tag, start, end, new_start, new_end in group:
            lines += [(" " if tag == "equal" else "-") + line for line in before[start:end]]
            lines += ["+" + line for line in after[new_start:new_end] if tag != "equal"]
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def changed_ranges(old: list[str], new: list[str]) -> list[tuple[range, range]]:
    """Return the old and the new lines of each hunk.

    >>> changed_ranges(["a", "b"], ["a", "c", "d"])
    [(range(1, 2), range(1, 3))]
    """
    opcodes = _Matcher(old, new).get_opcodes()
    return [(range(start, end), range(first, last)) for tag, start, end, first, last in opcodes if tag != "equal"]


class _Matcher(SequenceMatcher[str]):
    """A matcher that sets the shared ends aside first: most changes are small, and difflib is quadratic."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        start = _shared_start(old, new)
        end = _shared_start(old[start:][::-1], new[start:][::-1])
        middle = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end]).get_matching_blocks()
        inner = [Match(start + first, start + second, size) for first, second, size in middle]
        blocks = [Match(0, 0, start), *inner, Match(len(old) - end, len(new) - end, end)]
        self._blocks = [*(block for block in blocks if block.size), Match(len(old), len(new), 0)]

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _span(start: int, end: int) -> str:
    return f"{start + 1}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def described(path: str, old: Content | None, new: Content | None) -> FileChange:
    """Describe a change. A deleted file's text is left out, so that forgetting its writer leaves none behind."""
    if new is None:
        return {"path": path, "how": "deleted"}
    change: FileChange = {"path": path, "how": "edited" if old else "created"}
    if old and old.mode != new.mode and LINK not in (old.mode, new.mode):
        change["mode"] = "+x" if new.mode == EXECUTABLE else "-x"
    if old and old.data == new.data:
        return change
    if reason := why_left_out(new) or why_left_out(old):
        change["note"] = f"left out of snapshots: {reason}"
    elif new.mode == LINK:
        change["note"] = f"links to {text_of(new.data)}"
    elif not (is_text(new.data) and is_text(old.data if old else b"")):
        change["note"] = "binary"
    elif len(diff := hunks(old, new)) > _LONGEST_DIFF:
        change["note"] = "too many lines changed to show"
    else:
        change["diff"] = diff
    return change


def patch(path: str, old: Content | None, new: Content | None) -> Iterator[str]:
    """Yield a file's patch in git's form. Of a binary file it says only that it differs."""
    if old and new and (old.mode == LINK) != (new.mode == LINK):
        yield from (*patch(path, old, None), *patch(path, None, new))
        return
    before, after = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield f"diff --git {before} {after}\n"
    if old and new and old.mode != new.mode:
        yield f"old mode {old.mode}\nnew mode {new.mode}\n"
    elif only := (None if old and new else old or new):
        yield f"{'deleted' if old else 'new'} file mode {only.mode}\n"
    before, after = before if old else "/dev/null", after if new else "/dev/null"
    if not all(is_text(side.data) for side in (old, new) if side):
        yield f"Binary files {before} and {after} differ\n" if not (old and new and old.data == new.data) else ""
    elif body := _exact_hunks(old, new):
        yield f"--- {before}\n+++ {after}\n{body}"


def is_exact(patch: str) -> bool:
    """Report whether a patch can be applied: it has no placeholder, no byte that is not UTF-8, and no binary file."""
    return not _INEXACT.search(patch)


def _exact_hunks(old: Content | None, new: Content | None) -> str:
    """Return the hunks with as many of the neighbouring lines as can be shown as they are."""
    for context in (3, 2, 1, 0):
        if is_exact(body := hunks(old, new, context)):
            break
    return body


def _quoted(name: str) -> str:
    r"""
    >>> print(_quoted('a/"x"\n'), _quoted("a/é"))
    "a/\042x\042\012" a/é
    """
    escaped = re.sub('[\x00-\x1f\x7f"\\\\\udc80-\udcff]', lambda found: f"\\{ord(found[0]) & 0xFF:03o}", name)
    return name if escaped == name and " " not in name else f'"{escaped}"'
