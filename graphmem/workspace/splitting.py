"""Split a change to some files into consecutive revisions, one for each step that wrote a part of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from graphmem.model.effect import Alter, Copy, Delete, Found, Saw, Write
from graphmem.workspace.diffs import changed_ranges, lines_of
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import bytes_of, is_text
from graphmem.workspace.recorded import RecordedEdit, carried_out, whole_text
from graphmem.workspace.revision import FileVersions
from graphmem.world.authorship import ClaimedHunk, could_be_a_formatters, split_by_author
from graphmem.world.file_text import Hunk

Stage = tuple[str | None, Content | None]  # an author, and the file once that author's part is in
Redact = Callable[[Content | None], Content | None]


class Authors:
    """Hands out recorded edits to the changes that hold them. Changes must be given oldest first."""

    def __init__(self, recorded: Mapping[str, Sequence[RecordedEdit]], redact: Redact) -> None:
        self._waiting = {path: list(edits) for path, edits in recorded.items()}
        self._claims: dict[str, list[ClaimedHunk]] = defaultdict(list)
        self._redact = redact
        self.rewriters: set[str] = set()  # the steps that were given hunks which their records do not show
        self.times = {edit.step: edit.time for edits in recorded.values() for edit in edits}

    def claim(self, path: str, versions: FileVersions, step: str, time: str) -> None:
        """Let a step claim the hunks between two versions, as a merged commit does, unless a recorded edit has them."""
        self.times[step] = time
        old, new = (lines_of(self._redact(content)) if _has_lines(content) else [] for content in versions)
        self._claims[path][:0] = [ClaimedHunk(step, hunk) for hunk in _hunks(old, new, changed_ranges(old, new))]

    def mover(self, source: str, path: str, until: str) -> str | None:
        """Return the step that renamed a file, if one did. Edits that were made under the old name follow it."""
        due = self._due(source, until)
        self._waiting[path] = [edit for edit in due if not isinstance(edit.operation, Delete)] + self._waiting.get(
            path, []
        )
        self._claims[path] += self._claims.pop(source, [])
        moves = (edit for edit in self._waiting[path] if isinstance(edit.operation, Copy) and edit.began <= until)
        return next((edit.step for edit in moves), None)

    def stages(
        self,
        path: str,
        old: Content | None,
        new: Content | None,
        until: str,
        may_have_rewritten: Callable[[RecordedEdit], bool],
    ) -> list[Stage]:
        """Return the file's way from `old` to `new`, in order of time. What no step wrote by `until` comes last.

        Args:
            may_have_rewritten: Says whether the timing fits a step that rewrites files without showing how.
        """
        due = [edit for edit in self._due(path, until) if not isinstance(edit.operation, Saw) or edit.operation.whole]
        due = [edit for edit in due if not isinstance(edit.operation, Alter) or may_have_rewritten(edit)]
        if not (due or self._claims[path]):
            return [(None, new)]
        if new is None or not (_has_lines(old) and _has_lines(new)):
            return [(self._author_of_whole(path, due, is_deleted=new is None), new)]
        real = lines_of(old), lines_of(new)
        shown = lines_of(self._redact(old)), lines_of(self._redact(new))  # as the journal has them
        text = whole_text(shown[0])
        for edit in due:
            text, made = carried_out(text, edit.operation)
            self._claims[path] += [ClaimedHunk(edit.step, hunk) for hunk in made]
        if list(map(len, shown)) != list(map(len, real)):  # a secret of several lines
            shown = real
        ranges = changed_ranges(*real)
        parts, hunks, unseen = [], _hunks(*shown, ranges), _unseen_writer(due)
        for (gone, come), hunk, split in zip(ranges, hunks, split_by_author(hunks, self._claims[path]), strict=True):
            start, new_start = gone.start, come.start
            fallback = unseen.step if unseen and _could_have_made(unseen, hunk, hunks) else None
            for author, removed, added in split:
                parts.append((author or fallback, start, start + removed, real[1][new_start : new_start + added]))
                start, new_start = start + removed, new_start + added
        if unseen and any(owner == unseen.step for owner, *_ in parts):
            self.rewriters.add(unseen.step)
        authors = sorted({part[0] for part in parts}, key=self.order)
        self._spend(path, [(author, lines) for author, *_, lines in parts])
        if not authors:  # an empty file was made, or only the mode changed
            return [(self._author_of_whole(path, due, is_deleted=False), new)]
        stages: list[Stage] = []
        for count, author in enumerate(authors[:-1], 1):
            lines = list(real[0])
            for owner, start, end, written in reversed(parts):
                if owner in authors[:count]:
                    lines[start:end] = written
            stages.append((author, Content((old or new).mode, bytes_of(_joined(lines)))))
        return [*stages, (authors[-1], new)]

    def last_edit(self, path: str) -> str:
        """Return the time of the file's last recorded edit that no change has been given yet, or "" if it has none."""
        edits = (edit for edit in self._waiting.get(path, ()) if not isinstance(edit.operation, Saw | Alter | Found))
        return max((edit.time for edit in edits), default="")

    def order(self, author: str | None) -> tuple[bool, str, str]:
        return author is None, self.times.get(author or "", ""), author or ""

    def _due(self, path: str, until: str) -> list[RecordedEdit]:
        waiting = self._waiting.get(path, [])
        self._waiting[path] = [edit for edit in waiting if edit.began > until]
        return [edit for edit in waiting if edit.began <= until]

    def _author_of_whole(self, path: str, due: list[RecordedEdit], is_deleted: bool) -> str | None:
        """Return who deleted a file, or changed one that has no lines to compare."""
        claims = self._claims.pop(path, [])
        for edit in reversed(due):
            operation = edit.operation
            deletes = isinstance(operation, Delete) or (isinstance(operation, Found) and operation.how == "deleted")
            if deletes == is_deleted and isinstance(operation, Delete | Found | Copy | Write):
                return edit.step
        return next((author for author, hunk in claims if is_deleted and not hunk.added and hunk.line == 1), None)

    def _spend(self, path: str, written: list[tuple[str | None, list[str]]]) -> None:
        """Drop the claims that a change has borne out, so that they do not take the same lines from a later one."""
        lines = {(author, line.rstrip()) for author, added in written for line in added or [""]}
        self._claims[path] = [
            claim
            for claim in self._claims[path]
            if not any((claim.author, line.rstrip()) in lines for line in claim.hunk.added or [""])
        ]


def by_author(
    stages: Mapping[str, tuple[Content | None, list[Stage]]], authors: Authors
) -> Iterator[tuple[str | None, dict[str, FileVersions]]]:
    """Turn each file's first version and stages into each author's files, in the order in which they apply."""
    files: dict[str | None, dict[str, FileVersions]] = defaultdict(dict)
    for path, (first, later) in stages.items():
        for (_, before), (author, after) in pairwise([(None, first), *later]):
            if before != after:
                files[author][path] = before, after
    for author in sorted(files, key=authors.order):
        yield author, files[author]


def _unseen_writer(due: list[RecordedEdit]) -> RecordedEdit | None:
    """Return the last step that rewrote the file without showing how, as a formatter or a copy does."""
    for edit in reversed(due):
        match edit.operation:
            case Alter(how="edited" | "formatted" | "generated") | Copy(move=False):
                return edit
    return None


def _could_have_made(edit: RecordedEdit, hunk: Hunk, hunks: list[Hunk]) -> bool:
    match edit.operation:
        case Alter(how="formatted"):
            return could_be_a_formatters(hunk, hunks)
        case Alter(how="generated", hints=[_, *_] as packages):  # an installer's lines in a manifest
            return any(name in line for name in packages for line in hunk.removed + hunk.added)
    return True


def _has_lines(content: Content | None) -> bool:
    return content is None or (content.mode != LINK and is_text(content.data))


def _hunks(old: list[str], new: list[str], ranges: list[tuple[range, range]]) -> list[Hunk]:
    return [
        Hunk(
            come.start + 1,
            old[gone.start : gone.stop],
            new[come.start : come.stop],
            new[come.start - 1] if come.start else "",
        )
        for gone, come in ranges
    ]


def _joined(lines: list[str]) -> str:
    """Join lines, of which one that used to be the last may have no end."""
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines[:-1]) + "".join(lines[-1:])
