"""Gathers all that ranking needs: the symptom, its path, the commands that feed it, and the changes before it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.rules import Rules
from graphmem.effects.words import plain
from graphmem.graph.derived import Graph
from graphmem.graph.sheet import Hunk
from graphmem.trace.builders import Builder, Check, destinations, find_builders, is_among
from graphmem.trace.changes import Change, changes_from
from graphmem.trace.reach import Node, Reach
from graphmem.trace.sites import Sites, feeding_lines, nearness, sites_of
from graphmem.trace.symptom import PastRun, Symptom
from graphmem.trace.upstream import Document, Upstream
from graphmem.trace.vocabulary import Vocabulary

_MOST_CHECKS = 40
_LINES_OF_A_CHECK = 1500  # what a command writes is near its start
_MOST_NOTES = 50
_MOST_GUESSES = 20
_RECENT_STEPS = 1000  # changes off the path are considered this far back


class Position(NamedTuple):
    """Where a change lies, as seen from the symptom."""

    node: Node
    doubt: int
    in_use: bool  # False if only its file is reached
    builder: Builder | None = None
    built_by: PastRun | None = None

    def remoteness(self) -> tuple[int, int]:
        return self.doubt + 2 * (not self.in_use), self.built_by.key if self.built_by else 0


@dataclass
class Scene:
    symptom: Symptom
    rules: Rules
    documents: dict[int, Document]
    sites: Sites
    reach: Reach
    checks: list[Check]
    builders: list[Builder]
    changes: list[Change]
    notes: list[Document]  # records that are text about a topic, such as policies
    _positions: dict[Change, Position | None] = field(default_factory=dict)

    def position(self, change: Change) -> Position | None:
        """The surest way from the symptom to the change. Through a builder, it must have run since."""
        if change not in self._positions:
            found = _positions_in(self.reach, change)
            for builder in self.builders:
                if run := builder.check.first_run_after(change.in_effect_from):
                    through = _positions_in(builder.check.reach, change)
                    found += [position._replace(builder=builder, built_by=run) for position in through]
            self._positions[change] = min(found, key=Position.remoteness, default=None)
        return self._positions[change]

    def reach_to(self, position: Position | None) -> Reach:
        return position.builder.check.reach if position and position.builder else self.reach

    def in_effect_from(self, change: Change) -> int:
        """A source that is both read and built from may matter only through the build."""
        position = self.position(change)
        return position.built_by.key if position and position.built_by else change.in_effect_from

    @cached_property
    def unseen(self) -> list[str]:
        """Code on the path that no step has shown whole, and which may lead anywhere."""
        return _unseen(self.reach, self.sites)

    @cached_property
    def is_blind(self) -> bool:
        return _is_blind(self.reach, self.sites)

    @cached_property
    def nearness(self) -> dict[Node, float]:
        return nearness(self.symptom, self.sites, self.reach)

    @cached_property
    def feeding_lines(self) -> list[tuple[Document, int]]:
        return feeding_lines(self.sites, self.documents)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        keys = {node.resource for node in self.reach.cost} | {change.document.key for change in self.changes}
        return Vocabulary((self.documents[key] for key in keys), self.rules.english)

    @cached_property
    def changes_by_habit(self) -> dict[tuple[str, str], list[Change]]:
        found = defaultdict(list)
        for change in self.changes:
            found[change.habit].append(change)
        return found

    @cached_property
    def created(self) -> set[int]:
        return {change.document.key for change in self.changes if change.how == "created"}

    @cached_property
    def shallowest_change(self) -> int:
        """How near the top of the error's stack a changed file is."""
        changed = {change.document.key for change in self.changes if not change.undone}
        return min((place.depth for key in changed for place in self.sites.lines.get(key, ())), default=0)


def _unseen(reach: Reach, sites: Sites) -> list[str]:
    partial = [file for file in reach.files() if file.may_be_code and not file.sheet.whole and not file.is_index]
    made = destinations(reach) if partial else set()
    return [file.name for file in partial if not is_among(file.name, made)] + sites.unknown


def _is_blind(reach: Reach, sites: Sites) -> bool:
    sees_records = any(reach.documents[node.resource].kind == "record" for node in reach.cost)
    return bool(_unseen(reach, sites)) or not (sees_records or any(file.may_be_code for file in reach.files()))


def _bridged(reach: Reach, upstream: Upstream) -> Reach:
    """Across code that was never shown, guess that a name on the path means the file of that name."""
    for _ in range(2):
        files = ((plain(paths.stem(name)), row["key"]) for name, row in upstream.known.items() if row["kind"] == "file")
        named = [
            key for stem, key in files if len(stem) > 2 and reach.users.get(stem) and reach.doubt(Node(key)) is None
        ]
        upstream.walk(named[:_MOST_GUESSES])
        if guessed := [Node(key) for key in named[:_MOST_GUESSES] if upstream.documents[key].may_be_code]:
            reach = Reach(reach.documents, reach.starts, reach.guessed + guessed)
    return reach


def _positions_in(reach: Reach, change: Change) -> list[Position]:
    found = []
    for node in change.nodes:
        top = Node(node.resource)
        if (doubt := reach.doubt(node)) is not None:
            # What was removed, or changed unseen, has no place in the outline, so it may not be in use.
            is_placeless = not change.spots and change.how != "deleted" and (change.undefined or change.hunk.guessed)
            is_named = any(reach.users.get(plain(name)) for name in change.undefined)
            has_parts = len(change.document.outline.blocks) > 1 or bool(change.undefined)
            found.append(Position(node, doubt + bool(is_placeless and has_parts and not is_named), True))
        elif (doubt := reach.doubt(top)) is not None:
            found.append(Position(top, doubt, any(reach.users.get(plain(name)) for name in change.undefined)))
    return found


def set_scene(graph: Graph, symptom: Symptom, is_step: bool = True) -> Scene:
    upstream = Upstream(graph, symptom.project, symptom.at.key)
    documents, sites = upstream.documents, sites_of(symptom, upstream, graph.rules)
    runs_by_check: dict[str, list[PastRun]] = {}
    for run in symptom.runs:
        runs_by_check.setdefault(run.check, []).insert(0, run)
    # A step that only fetched a command's result starts where that command did.
    starts = next((run.commands for run in reversed(runs_by_check.pop(symptom.check, [])) if run.commands), ())
    if is_step and not starts:
        starts = tuple(row["key"] for row in graph.database.ask("touched", step=symptom.at.key))
    others = [
        runs for runs in runs_by_check.values() if runs[-1].commands and any(run.outcome != "failed" for run in runs)
    ][:_MOST_CHECKS]

    on_path = upstream.walk([*starts, *sites.named, *(key for runs in others for key in runs[-1].commands)])
    reach = _own_reach(documents, starts, sites)
    if _is_blind(reach, sites):
        reach = _bridged(reach, upstream)
        on_path |= {node.resource for node in reach.cost}
    checks = _checks(graph, documents, others)
    builders = find_builders(reach, checks, graph.rules)

    recent = graph.index.key_before(symptom.project, symptom.at.key, _RECENT_STEPS)
    rows = graph.database.ask(
        "changes", project=symptom.project, until=symptom.at.key, upstream=sorted(on_path) or [0], recent=recent
    )
    topics = [
        row["key"]
        for name, row in upstream.known.items()
        if row["kind"] == "record" and name.replace("_", "").replace("-", "").isalpha()
    ]
    upstream.fetch([*(row["resource"] for row in rows), *topics[:_MOST_NOTES]])
    reached = {node.resource for path in (reach, *(builder.check.reach for builder in builders)) for node in path.cost}
    changes = [
        change for change in changes_from(rows, documents, reached) if not _is_explained_away(change, symptom, checks)
    ]
    temporary = _temporary(changes)
    changes = [change for change in changes if (change.document.key, change.made_at) not in temporary or change.spots]
    changes += [_as_change(builder, documents) for builder in builders]
    notes = [documents[key] for key in topics[:_MOST_NOTES]]
    return Scene(symptom, graph.rules, documents, sites, reach, checks, builders, changes, notes)


def _own_reach(documents: dict[int, Document], starts: tuple[int, ...], sites: Sites) -> Reach:
    """From the command; and from the places in the error, where the command does not visibly lead to them."""
    commands = [Node(key) for key in sorted(starts, key=lambda key: documents[key].name)]
    reach = Reach(documents, commands, most_lines=_LINES_OF_A_CHECK)
    named = [*map(Node, sorted(sites.named, key=lambda key: documents[key].name)), *sites.blocks(documents)]
    return Reach(documents, [*commands, *(node for node in dict.fromkeys(named) if reach.doubt(node) != 0)])


def _checks(graph: Graph, documents: dict[int, Document], others: list[list[PastRun]]) -> list[Check]:
    others = [runs for runs in others if documents[runs[-1].commands[0]].stored_language != "record"]
    printed = {
        step["id"]: step.get("observation", "") for step in graph.journal.steps(ids=[runs[-1].id for runs in others])
    }
    return [
        Check(
            runs,
            Reach(documents, map(Node, runs[-1].commands), most_lines=_LINES_OF_A_CHECK),
            printed[runs[-1].id],
            graph.rules,
        )
        for runs in others
    ]


def _is_explained_away(change: Change, symptom: Symptom, checks: list[Check]) -> bool:
    """A record that the symptom itself wrote is its result; and a builder's product did not change by itself."""
    if change.step is None:
        return change.is_idle or any(
            check.makes(change.document.name) and check.first_run_after(change.made_at) for check in checks
        )
    return change.made_at == symptom.at.key and change.document.kind == "record"


def _temporary(changes: list[Change]) -> set[tuple[int, int]]:
    """Each file that one step both wrote and removed, with that step."""
    written = {(change.document.key, change.made_at) for change in changes if change.how != "deleted"}
    return written & {(change.document.key, change.made_at) for change in changes if change.how == "deleted"}


def _as_change(builder: Builder, documents: dict[int, Document]) -> Change:
    """A builder's last run may be at fault itself, whatever became of its sources."""
    run = builder.check.runs[-1]
    note = f"may have rewritten {builder.product}"
    return Change(0, run.id, None, run.key, documents[run.commands[0]], Hunk(None, [], []), "generated", note, run.key)
