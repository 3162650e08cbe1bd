"""Gathers all that ranking needs: the symptom, its path, the commands that feed it, and the changes before it."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from graphmem.effects import paths
from graphmem.effects.references import mentions
from graphmem.effects.words import tokens, words
from graphmem.graph.derived import Graph
from graphmem.graph.sheet import Hunk
from graphmem.model.effect import Location
from graphmem.trace.builders import Builder, Check, find_builders
from graphmem.trace.changes import Change, changes_from
from graphmem.trace.reach import Node, Reach
from graphmem.trace.symptom import PastRun, Symptom
from graphmem.trace.upstream import Document, Upstream

_MOST_CHECKS = 40
_RECENT_STEPS = 1000  # changes off the path are considered this far back


class Position(NamedTuple):
    """Where a change lies, as seen from the symptom."""

    node: Node
    doubt: int
    in_use: bool  # False if only its file is reached
    builder: Builder | None = None
    built_by: PastRun | None = None


@dataclass
class Scene:
    symptom: Symptom
    documents: dict[int, Document]
    reach: Reach
    checks: list[Check]
    builders: list[Builder]
    changes: list[Change]
    pointed_at: dict[int, list[Location]]  # by file
    named: set[int]  # the resources that the error names, with a line or without

    def __post_init__(self) -> None:
        self._positions: dict[Change, Position | None] = {}

    def position(self, change: Change) -> Position | None:
        """The surest way from the symptom to the change. Through a builder, it must have run since."""
        if change not in self._positions:
            found = self._positions_in(self.reach, change)
            for builder in self.builders:
                if run := builder.check.first_run_after(change.in_effect_from):
                    through = self._positions_in(builder.check.reach, change)
                    found += [position._replace(builder=builder, built_by=run) for position in through]
            self._positions[change] = min(found, key=self._remoteness, default=None)
        return self._positions[change]

    def in_effect_from(self, change: Change) -> int:
        position = self.position(change)
        return position.built_by.key if position and position.built_by else change.in_effect_from

    @staticmethod
    def _remoteness(position: Position) -> tuple[int, bool, int]:
        return (
            position.doubt + 2 * (not position.in_use),
            position.builder is not None,
            position.built_by.key if position.built_by else 0,
        )

    def _positions_in(self, reach: Reach, change: Change) -> list[Position]:
        found = []
        for node in change.nodes:
            top = Node(node.resource)
            if (doubt := reach.doubt(node)) is not None:
                found.append(Position(node, doubt, True))
            elif (doubt := reach.doubt(top)) is not None:
                still_used = any(
                    self.documents[node.resource].key and reach.users.get(re.sub(r"[\W_]", "", name).lower())
                    for name in change.defined_before
                )
                found.append(Position(top, doubt, still_used))
        return found

    @cached_property
    def unseen(self) -> list[Document]:
        """Code on the path that no step has shown whole, and which may lead anywhere."""
        on_path = (
            self.documents[node.resource] for node in self.reach.cost if node.block == 0 and self.reach.doubt(node) == 0
        )
        return [
            document
            for document in on_path
            if document.kind == "file" and not document.sheet.whole and not document.language.opaque
        ]

    @cached_property
    def is_blind(self) -> bool:
        reaches_something = any(self.documents[node.resource].kind in ("file", "record") for node in self.reach.cost)
        return not reaches_something or any(not document.language.data for document in self.unseen)

    @cached_property
    def nearness(self) -> dict[Node, float]:
        """Hops from the blocks where the error arises: those that it points at, and those that print its words."""
        sites = {
            Node(key, self.documents[key].outline.block_of[place.line - 1])
            for key, places in self.pointed_at.items()
            for place in places
            if 0 < place.line <= len(self.documents[key].sheet.lines)
        }
        said = "\n".join(self.symptom.lines)
        for node, document, line in self.reach.lines():
            block = document.outline.blocks[node.block]
            if document.kind != "file" or document.language.data:
                continue
            if line == block.start and block.entry and len(block.title) > 5 and block.title in said:
                sites.add(node)
            elif any(phrase in said for phrase in _phrases(document.lines[line])):
                sites.add(node)
        sure = self.reach.graph.edge_subgraph(
            edge[:2]
            for edge in self.reach.graph.edges(data="hop")
            if edge[2].kind != "inside" or edge[1].block == 0 or edge[0].block
        )
        sites &= set(sure)
        return dict(nx.multi_source_dijkstra_path_length(sure, sites)) if sites else {}

    @cached_property
    def _counts(self) -> tuple[Counter[str], Counter[str], int]:
        """In how many lines of the project each token, and each word, stands."""
        lines = {
            line[:400]
            for document in self.documents.values()
            if document.kind in ("file", "record") and "sheet" in vars(document)
            for line in document.lines[:2000]
        }
        return (
            Counter(token for line in lines for token in set(tokens(line))),
            Counter(word for line in lines for word in words(line)),
            len(lines),
        )

    def is_rare(self, token: str) -> bool:
        counts, _, lines = self._counts
        return counts[token] <= max(4, lines / 100)

    def weight(self, word: str) -> float:
        """From 1, for a word that is on one line of the project, down towards 0."""
        _, counts, lines = self._counts
        return max(0.0, 1 - math.log(max(counts[word], 1)) / math.log(max(lines, 20) / 4))


def set_scene(graph: Graph, symptom: Symptom, is_step: bool = True) -> Scene:
    upstream = Upstream(graph, symptom.project, symptom.at.key)
    pointed_at: dict[int, list[Location]] = {}
    for place in symptom.locations:
        for key in upstream.files_called(place.path):
            pointed_at.setdefault(key, []).append(place)
    named = set(pointed_at) | _named_in(symptom, upstream, graph)
    runs_by_check: dict[str, list[PastRun]] = {}
    for run in symptom.runs:
        runs_by_check.setdefault(run.check, []).insert(0, run)
    own_runs = runs_by_check.pop(symptom.check, [])
    commands = next((run.commands for run in reversed(own_runs) if run.commands), ())
    touched = (
        [row["key"] for row in graph.database.ask("touched", step=symptom.at.key)] if is_step and not commands else []
    )
    others = [runs for runs in runs_by_check.values() if runs[-1].commands][:_MOST_CHECKS]

    on_path = upstream.walk([*commands, *touched, *named, *(key for runs in others for key in runs[-1].commands)])
    documents = upstream.documents
    frames = [
        Node(key, documents[key].outline.block_of[place.line - 1])
        for key, places in pointed_at.items()
        for place in places
        if 0 < place.line <= len(documents[key].sheet.lines)
    ]
    reach = Reach(documents, [*map(Node, commands or touched)])
    if outside := [
        node
        for node in [*map(Node, sorted(named, key=lambda key: documents[key].name)), *frames]
        if reach.doubt(node) != 0
    ]:
        reach = Reach(documents, [*reach.starts, *outside])
    printed = {
        record["id"]: record.get("observation", "")
        for record in graph.journal.steps(ids=[runs[-1].id for runs in others])
    }
    checks = [
        Check(runs, Reach(documents, map(Node, runs[-1].commands)), printed[runs[-1].id])
        for runs in others
        if documents[runs[-1].commands[0]].stored_language != "record"
    ]
    builders = find_builders(reach, checks, graph.rules)

    recent = graph.index.key_before(symptom.project, symptom.at.key, _RECENT_STEPS)
    rows = graph.database.ask(
        "changes", project=symptom.project, until=symptom.at.key, upstream=sorted(on_path) or [0], recent=recent
    )
    upstream.fetch(row["resource"] for row in rows)
    reached = {node.resource for path in (reach, *(builder.check.reach for builder in builders)) for node in path.cost}
    changes = changes_from(rows, documents, reached) + [_as_change(builder, documents) for builder in builders]
    return Scene(symptom, documents, reach, checks, builders, changes, pointed_at, named)


def _as_change(builder: Builder, documents: dict[int, Document]) -> Change:
    """A builder's last run may be at fault itself, whatever became of its sources."""
    run = builder.check.runs[-1]
    command = documents[run.commands[0]]
    return Change(
        0,
        run.id,
        None,
        run.key,
        run.key,
        command,
        Hunk(None, [], command.lines[:1]),
        "generated",
        f"ran, and may have rewritten {builder.product}",
        run.key,
    )


def _named_in(symptom: Symptom, upstream: Upstream, graph: Graph) -> set[int]:
    """The files and records that the lines of the error name."""
    named = set()
    for line in symptom.lines:
        for form, target in (*mentions(line, "any", graph.rules), *mentions(line, "record", graph.rules)):
            if form == "path":
                named.update(upstream.files_called(target))
            elif form == "exact" and upstream.known.get(target, {}).get("kind") == "record":
                named.add(upstream.known[target]["key"])
            elif form == "word" and "/" in target:  # a module, named without its ending
                named.update(
                    row["key"]
                    for name, row in upstream.known.items()
                    if paths.ends_with(name.rpartition(".")[0], target)
                )
    return named


def _phrases(line: str) -> list[str]:
    """The stretches of fixed text in a line's strings, which would be printed as they stand."""
    strings = re.findall(r"""["'`]([^"'`]{8,})["'`]""", line[:400])
    pieces = (
        piece.strip() for string in strings for piece in re.split(r"[$#]?\{[^}]*\}|%[-\d.]*\w|\$\w+|\\\w", string)
    )
    return [piece for piece in pieces if len(piece) >= 8 and " " in piece]
