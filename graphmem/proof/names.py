"""Ties a hunk that defines a name to the hunks that use it, so that undoing some of them leaves code that runs."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cache
from typing import NamedTuple

import networkx as nx

from graphmem.effects import paths
from graphmem.effects.code.parsing import breaks_syntax
from graphmem.proof.pack import ReplayPack
from graphmem.proof.weave import Files, HunkKind, Weave, WeaveHunk
from graphmem.workspace.git import Content
from graphmem.workspace.keeping import is_text, text_of

_NAME = re.compile(r"\b[^\W\d]\w*")
_MOST_NEIGHBOURS = 4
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
    """Return a graph with an edge from each hunk to those that should be undone along with it.

    Undoing a definition takes its uses along. Bringing back an old use takes along the hunk that removed what it used.
    """
    graph: nx.DiGraph[WeaveHunk] = nx.DiGraph()
    graph.add_nodes_from(weave.hunks)
    first = weave.final | weave.undo(set(weave.hunks))
    added = {hunk: _side(hunk, hunk.added, HunkKind.CREATED, hunk.path, pack) for hunk in weave.hunks}
    removed = {hunk: _side(hunk, hunk.removed, HunkKind.DELETED, hunk.source, pack) for hunk in weave.hunks}
    graph.add_edges_from(_uses(added, removed, first, pack))
    graph.add_edges_from((user, definer) for definer, user in _uses(removed, added, weave.final, pack))
    return graph


def _side(hunk: WeaveHunk, lines: tuple[str, ...], whole: HunkKind, renamed: str, pack: ReplayPack) -> HunkNames:
    """A file that comes or goes also defines its own name, as a module."""
    names = names_in(lines, pack)
    path = hunk.path if hunk.kind is whole else renamed if hunk.kind is HunkKind.RENAMED else ""
    return names._replace(exported=names.exported | {paths.stem(path)}) if path else names


def _uses(
    side: dict[WeaveHunk, HunkNames], other_side: dict[WeaveHunk, HunkNames], without: Files, pack: ReplayPack
) -> Iterable[tuple[WeaveHunk, WeaveHunk]]:
    """Yield each hunk that brings in a name on this side, with each hunk that uses it there.

    `without` has the files as they are when no hunk has this side. A name that they define anyway ties nothing.
    """

    @cache
    def known(path: str) -> HunkNames:
        file = without.get(path)
        return names_in(text_of(file.data).splitlines() if file and is_text(file.data) else (), pack)

    users: dict[str, list[WeaveHunk]] = defaultdict(list)
    movers: dict[tuple[str, str], list[WeaveHunk]] = defaultdict(list)
    for hunk, names in side.items():
        for name in names.mentioned - other_side[hunk].mentioned:
            users[name].append(hunk)
        for name in other_side[hunk].exported - names.defined:
            movers[hunk.path, name].append(hunk)
    for definer, names in side.items():
        module = paths.stem(definer.source or definer.path)
        for name in names.defined - other_side[definer].defined:
            yield from ((definer, mover) for mover in movers.get((definer.path, name), ()) if name in names.exported)
            is_module = name == module and definer.kind is not HunkKind.LINES
            if (name in known(definer.path).defined and not is_module) or len(users[name]) > _MOST_USERS:
                continue
            for user in users[name]:
                is_new_there = name in names.exported - side[user].exported and name not in known(user.path).mentioned
                is_imported = module in side[user].mentioned and name in names.exported | side[user].local
                if user.path == definer.path or is_new_there or is_imported:
                    yield definer, user


class NameIndex:
    """The hunks that mention each name which some hunk defines, on either side."""

    def __init__(self, weave: Weave, pack: ReplayPack) -> None:
        names = {hunk: names_in((*hunk.removed, *hunk.added), pack) for hunk in weave.hunks}
        self._mentions: dict[str, set[WeaveHunk]] = {name: set() for own in names.values() for name in own.defined}
        for hunk, own in names.items():
            for name in own.mentioned & self._mentions.keys():
                self._mentions[name].add(hunk)

    def torn_apart(self, undone: Set[WeaveHunk], complaint: str) -> set[WeaveHunk]:
        """Return the hunks that mention a name of the complaint, if some of them were undone and others not."""
        families = (self._mentions[name] for name in sorted(words_in(complaint) & self._mentions.keys()))
        split = [hunks for hunks in families if hunks & undone and hunks - undone and len(hunks) <= _MOST_USERS]
        return min(split, key=len, default=set())


def syntax_ties(weave: Weave, hunk: WeaveHunk, pack: ReplayPack) -> list[WeaveHunk]:
    """Return the nearest hunks that must be undone with this one for its file to parse."""
    place = weave.places.get(hunk)
    if not (place and place.lines and hunk.kind is HunkKind.LINES and (file := weave.final[place.path])):
        return []
    others = [(other, at.lines[0]) for other, at in weave.places.items() if at.path == place.path and at.lines]
    nearest = [
        other for other, line in sorted(others, key=lambda pair: abs(pair[1] - place.lines[0])) if other is not hunk
    ]
    for count in range(min(len(nearest), _MOST_NEIGHBOURS) + 1):
        undone = weave.undo({hunk, *nearest[:count]}).get(place.path) or file
        if not _breaks_syntax(place.path, file, undone, pack):
            return nearest[:count]
    return []


def _breaks_syntax(path: str, before: Content, after: Content, pack: ReplayPack) -> bool:
    if path.endswith(".py"):  # tree-sitter forgives wrong indentation
        return not _is_python(after.data) and _is_python(before.data)
    return bool(breaks_syntax(path, text_of(before.data), text_of(after.data), pack.rules))


def _is_python(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
