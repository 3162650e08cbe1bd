"""All that ranking knows: the symptom, its path, the commands that feed it, and the changes before it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.rules import Rules
from graphmem.effects.words import plain, words
from graphmem.trace.symptom.symptom import PastRun, Symptom
from graphmem.trace.walk.builders import Builder, Check, destinations, is_among
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.reach import Reach
from graphmem.trace.walk.sites import Sites, feeding_lines, nearness
from graphmem.trace.walk.upstream import Upstream
from graphmem.trace.walk.vocabulary import Vocabulary


class Position(NamedTuple):
    """Where a change lies, as seen from the symptom."""

    node: Node
    doubt: int
    in_use: bool  # False if only its file is reached
    builder: Builder | None = None
    built_by: PastRun | None = None

    def remoteness(self) -> tuple[int, int]:
        return self.doubt + 2 * (not self.in_use), self.built_by.key if self.built_by else 0


class Habit(NamedTuple):
    """The steps that made one kind of change, and those of them whose change was taken back."""

    made_at: set[int]
    undone: set[int]


@dataclass
class Scene:
    symptom: Symptom
    rules: Rules
    documents: Upstream
    sites: Sites
    reach: Reach
    checks: list[Check]
    builders: list[Builder]
    changes: list[Change]
    notes: list[Document]  # records that are text about a topic, such as policies
    passed_over: int = 0  # older changes that were not weighed
    _positions: dict[Change, Position | None] = field(default_factory=dict)
    _words_in_name: dict[int, set[str]] = field(default_factory=dict)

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

    def words_in_name(self, document: Document) -> set[str]:
        """The symptom's words in a file's name, unless the error or the command is simply naming that file."""
        if document.key not in self._words_in_name:
            tells = document.kind != "record" and document.key not in self.sites.named
            own = words(paths.stem(document.name)) - words(self.symptom.check) if tells else set()
            self._words_in_name[document.key] = own & self.symptom.words
        return self._words_in_name[document.key]

    def reach_to(self, position: Position | None) -> Reach:
        return position.builder.check.reach if position and position.builder else self.reach

    def in_effect_from(self, change: Change) -> int:
        """A change to a source takes effect with the next build."""
        position = self.position(change)
        return position.built_by.key if position and position.built_by else change.in_effect_from

    @cached_property
    def unseen(self) -> list[str]:
        """Code on the path that no step has shown whole, and which may lead anywhere."""
        return unseen_code(self.reach, self.sites)

    @cached_property
    def unseen_languages(self) -> set[str]:
        return {file.language_name for file in self.reach.files() if file.name in self.unseen} - {"any"}

    @cached_property
    def is_blind(self) -> bool:
        return is_blind(self.reach, self.sites)

    @cached_property
    def nearness(self) -> dict[Node, int]:
        return nearness(self.symptom, self.sites, self.reach)

    @cached_property
    def feeding_lines(self) -> list[tuple[Document, int]]:
        return feeding_lines(self.sites, self.documents)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        keys = {node.resource for node in self.reach.cost} | {change.document.key for change in self.changes}
        atlas, documents = self.documents.atlas, {self.documents[key] for key in keys}
        if not atlas.vocabulary or atlas.vocabulary.documents != documents:
            atlas.vocabulary = Vocabulary(documents, self.rules.english)
        return atlas.vocabulary

    @cached_property
    def habits(self) -> dict[tuple[str, str], Habit]:
        found: dict[tuple[str, str], Habit] = defaultdict(lambda: Habit(set(), set()))
        for change in self.changes:
            found[change.habit].made_at.add(change.made_at)
            if change.undone:
                found[change.habit].undone.add(change.made_at)
        return found

    @cached_property
    def created(self) -> set[int]:
        return {change.document.key for change in self.changes if change.how == "created"}

    @cached_property
    def shallowest_change(self) -> int:
        """How near the top of the error's stack a changed file is."""
        changed = {change.document.key for change in self.changes if not change.undone}
        return min((place.depth for key in changed for place in self.sites.lines.get(key, ())), default=0)


def unseen_code(reach: Reach, sites: Sites) -> list[str]:
    partial = [file for file in reach.files() if file.may_be_code and not file.file_text.whole and not file.is_index]
    made = destinations(reach) if partial else set()
    return [file.name for file in partial if not is_among(file.name, made)] + sites.unknown


def is_blind(reach: Reach, sites: Sites) -> bool:
    """Whether the path may go on where the walk cannot follow."""
    sees_records = any(reach.documents[node.resource].kind == "record" for node in reach.cost)
    return bool(unseen_code(reach, sites)) or not (sees_records or any(file.may_be_code for file in reach.files()))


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
