"""Ties a hunk that defines a name to the hunks that use it, so that undoing some of them leaves code that runs."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import networkx as nx

from graphmem.effects import paths
from graphmem.proof.pack import ReplayPack
from graphmem.proof.weave import Files, HunkKind, Weave, WeaveHunk
from graphmem.workspace.keeping import is_text, text_of

_NAME = re.compile(r"[^\W\d]\w+")
_MOST_USERS = 40  # a name that more hunks mention is a common word


class HunkNames(NamedTuple):
    """The names on one side of a hunk."""

    exported: frozenset[str]  # defined for other files too: functions, classes, constants, attributes, parameters
    local: frozenset[str]  # imports and variables
    mentioned: frozenset[str]

    @property
    def defined(self) -> frozenset[str]:
        return self.exported | self.local


def words_in(text: str) -> frozenset[str]:
    return frozenset(_NAME.findall(text))


def names_in(lines: Iterable[str], pack: ReplayPack) -> HunkNames:
    """Read a fragment of code in any language. A hunk is no whole file, so this goes by patterns."""
    code = [line[:500] for line in lines if not pack.search("comments", line)]

    def captured(name: str) -> frozenset[str]:
        matches = (found for pattern in pack.patterns(name) for line in code for found in pattern.finditer(line))
        return words_in(" ".join(found["names"] for found in matches))

    return HunkNames(captured("exports"), captured("locals"), words_in("".join(code)))


def ties(weave: Weave, pack: ReplayPack) -> "nx.DiGraph[WeaveHunk]":
    """Return the weave's overlaps, with an edge from each hunk to those that should be undone along with it.

    Undoing a definition takes its uses along. Bringing back an old use takes along the hunk that removed what it used.
    """
    graph = weave.overlaps.copy()
    first = weave.final | weave.undo(set(weave.hunks))
    added = {hunk: _side(hunk, hunk.added, HunkKind.CREATED, hunk.path, pack) for hunk in weave.hunks}
    removed = {hunk: _side(hunk, hunk.removed, HunkKind.DELETED, hunk.source, pack) for hunk in weave.hunks}
    graph.add_edges_from(_uses(added, removed, first))
    graph.add_edges_from((user, definer) for definer, user in _uses(removed, added, weave.final))
    return graph


def _side(hunk: WeaveHunk, lines: tuple[str, ...], whole: HunkKind, renamed: str, pack: ReplayPack) -> HunkNames:
    """A file that comes or goes also defines its own name, as a module."""
    names = names_in(lines, pack)
    path = hunk.path if hunk.kind is whole else renamed if hunk.kind is HunkKind.RENAMED else ""
    return names._replace(exported=names.exported | {paths.stem(path)}) if path else names


def _uses(
    side: dict[WeaveHunk, HunkNames], other_side: dict[WeaveHunk, HunkNames], without: Files
) -> Iterable[tuple[WeaveHunk, WeaveHunk]]:
    """Yield each hunk that brings in a name on this side, with each hunk that uses it there.

    `without` has the files as they are when no hunk has this side. A name that they hold anyway ties nothing.
    """
    known = {path: words_in(text_of(file.data)) for path, file in without.items() if file and is_text(file.data)}
    users: dict[str, list[WeaveHunk]] = defaultdict(list)
    movers: dict[tuple[str, str], list[WeaveHunk]] = defaultdict(list)
    for hunk, names in side.items():
        for name in names.mentioned - other_side[hunk].mentioned:
            users[name].append(hunk)
        for name in other_side[hunk].defined - names.defined:
            movers[hunk.path, name].append(hunk)
    for definer, names in side.items():
        for name in names.defined - other_side[definer].defined:
            yield from ((definer, mover) for mover in movers.get((definer.path, name), ()))
            is_module = name == paths.stem(definer.source or definer.path) and definer.kind is not HunkKind.LINES
            if (name in known.get(definer.path, ()) and not is_module) or len(users[name]) > _MOST_USERS:
                continue
            for user in users[name]:
                is_foreign = name in names.exported and name not in side[user].exported
                mentions_file = paths.stem(definer.path) in side[user].mentioned
                if user.path == definer.path or (
                    is_foreign and (mentions_file or name not in known.get(user.path, ()))
                ):
                    yield definer, user
