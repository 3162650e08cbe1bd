"""A project's revisions as hunks, any set of which can be undone while the others stay.

Each file is kept as a weave, as in SCCS: every line that it ever had, with the hunk that added it and the one that
removed it. Leaving hunks out is then a filter over lines. Only a hunk whose lines a later one changed needs a merge.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from enum import StrEnum
from pathlib import PurePosixPath
from typing import NamedTuple

import networkx as nx

from graphmem.proof.merging import apply_change
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import bytes_of, is_text
from graphmem.workspace.revision import FileVersions, Revision

Files = dict[str, Content | None]  # None is a file that does not exist

_CONTEXT = 3  # as in git, changes with up to twice this many lines between them are one hunk
_MOST_LINES = 50_000  # a longer file changes as a whole
_EXACT_DIFF_UP_TO = 3000  # lines; beyond this, very common lines are not aligned
_RENAME_SIMILARITY = 0.6
_MOST_RENAME_PAIRS = 2500


class HunkKind(StrEnum):
    LINES = "lines"
    CREATED = "created"
    DELETED = "deleted"
    RENAMED = "renamed"
    REPLACED = "replaced"  # a binary file or a link
    MODE = "mode"
    PACKAGE = "package"  # an installed version, which is in no weave


@dataclass(frozen=True, eq=False)
class WeaveHunk:
    """The smallest change that a proof undoes."""

    number: int  # rises with time
    revision: Revision = field(repr=False)
    path: str
    kind: HunkKind
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    source: str = ""  # the file that this one was renamed or copied from


class HunkPlace(NamedTuple):
    """Where a hunk stands in the final files. For removed lines, that is the line above the gap."""

    path: str
    lines: tuple[int, ...]


@dataclass
class _Line:
    text: str
    added_by: WeaveHunk | None = None
    removed_by: WeaveHunk | None = None


@dataclass(eq=False)
class _WovenFile:
    """A file's whole past, which follows it through renames."""

    body: list[_Line] | bytes
    modes: list[tuple[WeaveHunk | None, str]]
    created_by: WeaveHunk | None = None
    hunks: set[WeaveHunk] = field(default_factory=set)

    def without(self, undone: Set[WeaveHunk]) -> Content:
        mode = next(mode for hunk, mode in reversed(self.modes) if hunk not in undone)
        if isinstance(self.body, bytes):
            return Content(mode, self.body)
        texts = [
            line.text
            for line in self.body
            if line.added_by not in undone and (line.removed_by is None or line.removed_by in undone)
        ]
        ended = [text if text.endswith("\n") else f"{text}\n" for text in texts[:-1]]
        return Content(mode, bytes_of("".join(ended + texts[-1:])))


class Weave:
    r"""The hunks of some revisions, oldest first.

    >>> def text(data): return Content("100644", data)
    >>> first = Revision({"a": (text(b"x=1\ny=1\n"), text(b"x=2\ny=1\n"))}, "s1", "")
    >>> second = Revision({"a": (text(b"x=2\ny=1\n"), text(b"x=2\ny=2\n"))}, "s2", "")
    >>> weave = Weave([first, second])
    >>> weave.undo({weave.hunks[0]})["a"].data
    b'x=1\ny=2\n'
    """

    def __init__(self, revisions: Iterable[Revision]) -> None:
        self.hunks: list[WeaveHunk] = []
        self.final: Files = {}
        self.overlaps: nx.DiGraph[WeaveHunk] = nx.DiGraph()
        """An edge leads to a later hunk that must be undone first, because it changed this one's lines or file."""
        self._occupants: dict[str, list[tuple[WeaveHunk | None, _WovenFile | None]]] = {}  # of each path, in turn
        self._own_changes: dict[WeaveHunk, dict[str, FileVersions]] = {}
        for revision in revisions:
            self._add_revision(revision)
        self.places = dict(self._places())
        self._note_folder_clashes()

    def undo(self, undone: Set[WeaveHunk]) -> Files:
        """Return the files that differ from the final ones when these hunks are left out.

        Where a hunk that stays has changed the lines of one that goes, the two are merged word by word, and the later
        one's words stay. A file whose creation is undone goes with all its edits.
        """
        exact = set(undone) | self.with_overlaps(hunk for hunk in undone if hunk.kind is not HunkKind.LINES)
        overlapped = []
        for hunk in sorted(exact, key=lambda hunk: -hunk.number):
            if not exact.issuperset(self.overlaps.successors(hunk)):
                exact.remove(hunk)
                overlapped.append(hunk)
        files = self.final | self._filtered(exact)
        for hunk in overlapped:
            for path, (with_it, without_it) in self._own_change(hunk).items():
                files[path] = apply_change(files[path], with_it, without_it)[0]
        return {path: content for path, content in files.items() if content != self.final[path]}

    def _own_change(self, hunk: WeaveHunk) -> dict[str, FileVersions]:
        """Return its files with and without a hunk, both without the later hunks that overlap it."""
        if hunk not in self._own_changes:
            group = self.with_overlaps([hunk])
            with_it, without_it = (self.final | self._filtered(undone) for undone in (group - {hunk}, group))
            differing = (path for path in self.final if with_it[path] != without_it[path])
            self._own_changes[hunk] = {path: (with_it[path], without_it[path]) for path in differing}
        return self._own_changes[hunk]

    def _filtered(self, undone: Set[WeaveHunk]) -> Files:
        """Leave out some hunks, among which must be all that overlap them."""
        changed = {}
        for path, occupants in self._occupants.items():
            file = next(file for hunk, file in reversed(occupants) if hunk not in undone)
            if file is not occupants[-1][1] or (file and not file.hunks.isdisjoint(undone)):
                changed[path] = file.without(undone) if file else None
        return changed

    def with_overlaps(self, hunks: Iterable[WeaveHunk]) -> frozenset[WeaveHunk]:
        """Return the hunks together with the later ones that they cannot be undone without."""
        return reachable(self.overlaps, hunks)

    def _add_revision(self, revision: Revision) -> None:
        for path, (old, _) in revision.files.items():
            if path not in self.final:
                self.final[path] = old
                self._occupants[path] = [(None, _woven(old) if old else None)]
        files = {path: (self.final[path], new) for path, (_, new) in revision.files.items()}
        for path, source in _renames(files).items():
            hunk = self._new_hunk(revision, path, HunkKind.RENAMED, source=source)
            self._occupy(path, hunk, self._occupants[source][-1][1])
            self._occupy(source, hunk, None)
            files[path] = files.pop(source)[0], files[path][1]
            self.final[source] = None
        for path, (old, new) in sorted(files.items(), key=lambda file: file[1][0] is not None):  # copies come first
            if old != new:
                self._add_change(revision, path, old, new)
            self.final[path] = new

    def _add_change(self, revision: Revision, path: str, old: Content | None, new: Content | None) -> None:
        file = self._occupants[path][-1][1]
        if new is None:
            self._occupy(path, self._new_hunk(revision, path, HunkKind.DELETED, _text_lines(old)), None)
        elif file is None or old is None:
            self._add_file(revision, path, new)
        elif isinstance(file.body, bytes) or not _has_lines(new):
            self._occupy(path, self._new_hunk(revision, path, HunkKind.REPLACED), _woven(new))
        else:
            if old.mode != new.mode:
                file.modes.append((hunk := self._new_hunk(revision, path, HunkKind.MODE), new.mode))
                self._note_overlap(file.modes[-2][0], hunk)
                self._attach(hunk, file)
            file.body = self._edited(revision, path, file, file.body, lines_of(new))

    def _add_file(self, revision: Revision, path: str, content: Content) -> None:
        """A copy of another file inherits its past, so that an edit is undone in both."""
        twins = (other for other, held in self.final.items() if held and held.data == content.data)
        source = next(twins, "") if b"\n" in content.data.strip() else ""
        hunk = self._new_hunk(revision, path, HunkKind.CREATED, (), _text_lines(content), source)
        file = _woven(content)
        if source and (original := self._occupants[source][-1][1]) and isinstance(original.body, list):
            file.body, file.hunks = [replace(line) for line in original.body], set(original.hunks)
        file.created_by = hunk
        self._occupy(path, hunk, file)

    def _edited(
        self, revision: Revision, path: str, file: _WovenFile, body: list[_Line], new: list[str]
    ) -> list[_Line]:
        live = [place for place, line in enumerate(body) if line.removed_by is None]
        old = [body[place].text for place in live]
        inserted: dict[int, list[_Line]] = {}  # by the place in the body that they go before
        for blocks in _hunks_between(old, new):
            removed = tuple(text for block in blocks for text in old[block.old])
            added = tuple(text for block in blocks for text in new[block.new])
            self._attach(hunk := self._new_hunk(revision, path, HunkKind.LINES, removed, added), file)
            for block in blocks:
                start, stop = block.old.start, block.old.stop
                for place in live[start:stop]:
                    body[place].removed_by = hunk
                    self._note_overlap(body[place].added_by, hunk)
                if 0 < start == stop < len(live) and body[live[start - 1]].added_by is body[live[start]].added_by:
                    self._note_overlap(body[live[start]].added_by, hunk)
                before = live[stop - 1] + 1 if stop > start else live[start] if start < len(live) else len(body)
                inserted[before] = [_Line(text, hunk) for text in new[block.new]]
        woven = [line for place, kept in enumerate(body) for line in (*inserted.get(place, ()), kept)]
        return woven + inserted.get(len(body), [])

    def _new_hunk(
        self,
        revision: Revision,
        path: str,
        kind: HunkKind,
        removed: tuple[str, ...] = (),
        added: tuple[str, ...] = (),
        source: str = "",
    ) -> WeaveHunk:
        self.hunks.append(hunk := WeaveHunk(len(self.hunks), revision, path, kind, removed, added, source))
        self.overlaps.add_node(hunk)
        return hunk

    def _attach(self, hunk: WeaveHunk, file: _WovenFile) -> None:
        file.hunks.add(hunk)
        self._note_overlap(file.created_by, hunk)

    def _occupy(self, path: str, hunk: WeaveHunk, file: _WovenFile | None) -> None:
        earlier, previous = self._occupants[path][-1]
        self._note_overlap(earlier, hunk)
        if hunk.kind is HunkKind.REPLACED and previous:
            self.overlaps.add_edges_from((edit, hunk) for edit in previous.hunks)
        self._occupants[path].append((hunk, file))

    def _note_overlap(self, earlier: WeaveHunk | None, later: WeaveHunk) -> None:
        if earlier and earlier is not later:
            self.overlaps.add_edge(earlier, later)

    def _note_folder_clashes(self) -> None:
        """A deleted file cannot come back while a file stands where its folder was, or a folder where it was."""
        for path, occupants in self._occupants.items():
            for folder in map(str, PurePosixPath(path).parents):
                if folder in self._occupants:
                    last = occupants[-1][0], self._occupants[folder][-1][0]
                    gone, there = last if self.final[folder] else last[::-1]
                    if there and (self.final[path] or self.final[folder]):
                        self._note_overlap(gone, there)

    def _places(self) -> Iterator[tuple[WeaveHunk, HunkPlace]]:
        """Yield the place of each hunk that has left a trace in the final files."""
        for path, occupants in self._occupants.items():
            occupier, file = occupants[-1]
            lines: dict[WeaveHunk | None, list[int]] = defaultdict(list)
            gaps: dict[WeaveHunk | None, list[int]] = defaultdict(list)
            number, creator = 0, file.created_by if file else None
            for line in file.body if file and isinstance(file.body, list) else ():
                if line.removed_by is None:
                    number += 1
                    lines[line.added_by or creator].append(number)
                else:
                    gaps[line.removed_by].append(max(number, 1))
            whole = [occupier, *(hunk for hunk, _ in file.modes)] if file else [occupier]
            for hunk in {*whole, *lines, *gaps}:
                if hunk and (file or hunk.kind is not HunkKind.RENAMED):
                    yield hunk, HunkPlace(path, tuple(lines.get(hunk) or sorted(set(gaps.get(hunk, ())))))


def reachable(graph: "nx.Graph[WeaveHunk]", hunks: Iterable[WeaveHunk]) -> frozenset[WeaveHunk]:
    """Return the hunks and all that edges lead to from them."""
    return frozenset(hunk for layer in nx.bfs_layers(graph, list(hunks)) for hunk in layer)


class _Block(NamedTuple):
    old: slice
    new: slice


def _hunks_between(old: Sequence[str], new: Sequence[str]) -> Iterator[list[_Block]]:
    """Yield the changed blocks of lines, a list for each hunk."""
    head = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    ends = zip(reversed(old[head:]), reversed(new[head:]), strict=False)
    tail = next((at for at, (a, b) in enumerate(ends) if a != b), min(len(old), len(new)) - head)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    for group in SequenceMatcher(None, a, b, autojunk=len(b) > _EXACT_DIFF_UP_TO).get_grouped_opcodes(_CONTEXT):
        changes = [(i1, i2, j1, j2) for tag, i1, i2, j1, j2 in group if tag != "equal"]
        yield [_Block(slice(head + i1, head + i2), slice(head + j1, head + j2)) for i1, i2, j1, j2 in changes]


def _renames(files: dict[str, tuple[Content | None, Content | None]]) -> dict[str, str]:
    """Pair each new file with a deleted one that has the same or mostly the same lines."""
    gone = {path: old for path, (old, new) in files.items() if old and not new}
    come = {path: new for path, (old, new) in files.items() if new and not old}
    by_content = {old.data: path for path, old in gone.items()}
    found = {path: by_content.pop(new.data) for path, new in come.items() if new.data in by_content}
    if len(gone) * len(come) > _MOST_RENAME_PAIRS:
        return found
    unpaired = {path: set(_text_lines(old)) for path, old in gone.items() if path not in found.values()}
    for path in sorted(come.keys() - found.keys()):
        lines = set(_text_lines(come[path]))
        shares = {other: len(lines & theirs) / max(len(lines), len(theirs), 1) for other, theirs in unpaired.items()}
        if shares and shares[source := max(shares, key=shares.__getitem__)] >= _RENAME_SIMILARITY:
            found[path] = source
            del unpaired[source]
    return found


def _has_lines(content: Content) -> bool:
    return content.mode != LINK and is_text(content.data) and content.data.count(b"\n") <= _MOST_LINES


def _text_lines(content: Content | None) -> tuple[str, ...]:
    return tuple(lines_of(content)) if content and _has_lines(content) else ()


def _woven(content: Content) -> _WovenFile:
    body = [_Line(text) for text in lines_of(content)] if _has_lines(content) else content.data
    return _WovenFile(body, [(None, content.mode)])
