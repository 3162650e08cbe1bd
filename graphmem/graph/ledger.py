"""Books resources and their states into a project's world, and writes the rows that say so."""

import json
from collections.abc import Iterable
from typing import Protocol

from graphmem.effects.rules import Rules
from graphmem.graph.dependencies import Dependencies
from graphmem.graph.sheet import Hunk, Sheet
from graphmem.graph.world import Edit, How, Resource, World
from graphmem.model.effect import ResourceKind

_MOST_UNCOMMITTED = 2000


class Store(Protocol):
    """Where linking puts what it derives."""

    def new_key(self) -> int: ...
    def add(self, table: str, *row: object) -> None: ...
    def sheet(self, resource: int) -> Sheet: ...
    def keep_sheet(self, resource: int, step: int, sheet: Sheet, changed: bool) -> None: ...


class Ledger:
    def __init__(self, project: str, world: World, store: Store, rules: Rules) -> None:
        self.project, self.world, self.store, self.rules = project, world, store, rules
        self.dependencies = Dependencies(world, rules, self.resource, store.add)
        self.step = 0  # the key of the step being linked
        self.changed: list[tuple[Resource, list[Hunk]]] = []  # by that step

    def resource(self, name: str, kind: ResourceKind = "file", language: str = "record") -> Resource:
        if name not in self.world.resources:
            language = self.rules.language_of(name) if kind == "file" else language
            self.world.resources[name] = resource = Resource(self.store.new_key(), name, kind, language)
            self.store.add("Resource", resource.key, name, kind, self.project, language)
            self.dependencies.answer(resource)
        return self.world.resources[name]

    def sheet(self, resource: Resource) -> Sheet:
        return self.store.sheet(resource.key)

    def show(self, resource: Resource, sheet: Sheet) -> None:
        """More is known of a resource that did not change."""
        if sheet != self.sheet(resource):
            self._keep(resource, sheet, changed=False)
        if sheet.whole:
            resource.known_at = self.step

    def use(self, resource: Resource) -> None:
        if resource.state is None:
            resource.state = self.store.new_key()
            self._add_state(resource, resource.state, 0, "seen")
        self.store.add("USED", self.step, resource.state)
        self.caused(resource.author, "data", f"changed {resource.name}, which it then used")

    def caused(self, source: int | None, kind: str, evidence: str, target: int | None = None) -> None:
        """An edge from a step, if one is known, to the current step unless another is given."""
        target = target or self.step
        if source is not None and source != target:
            self.store.add("CAUSED", source, target, kind, evidence)

    def change(
        self, resource: Resource, state: int, sheet: Sheet, hunks: list[Hunk], how: How, note: str = "",
        undoes: Iterable[int] = (), carries: Iterable[int] = (),
    ) -> None:  # fmt: skip
        """The current step made a new state. It `carries` changes that others made elsewhere, as a copy does."""
        brought = sheet.origins() - self.sheet(resource).origins() - {state}
        self._add_state(resource, state, self.step, how, note, hunks, undoes, {*carries, *brought})
        self.store.add("PRODUCED", self.step, state)
        self._keep(resource, sheet, changed=True)
        resource.state, resource.author, resource.known_at = state, self.step, self.step
        resource.deleted = how == "deleted"
        self.changed.append((resource, hunks))
        if resource.kind == "file" and how != "restored":
            git = self.world.git
            git.working = [*git.working[-_MOST_UNCOMMITTED:], Edit(resource.name, state, hunks, how)]

    def discover(self, resource: Resource, state: int, sheet: Sheet, hunks: list[Hunk]) -> None:
        """A read shows that a file changed earlier: by the step that rewrote it unseen, or else by no recorded step."""
        if earlier := resource.unshown:
            self._add_state(resource, state, earlier.step, earlier.how, earlier.note, hunks, [earlier.state])
            self.store.add("PRODUCED", earlier.step, state)
            working = self.world.git.working
            for index, edit in enumerate(working):
                if edit.state == earlier.state:
                    working[index] = edit._replace(state=state, hunks=hunks)
        else:
            self._add_state(resource, state, resource.known_at, "outside", "", hunks)
            resource.author = None
        resource.state, resource.unshown = state, None
        self.show(resource, sheet)

    def _add_state(
        self, resource: Resource, state: int, since: int, how: How, note: str = "", hunks: Iterable[Hunk] = (),
        undoes: Iterable[int] = (), carries: Iterable[int] = (),
    ) -> None:  # fmt: skip
        diff = json.dumps(list(hunks))
        self.store.add("State", state, since, self.step, how, note, diff, sorted(undoes), sorted(carries))
        self.store.add("OF", state, resource.key)

    def _keep(self, resource: Resource, sheet: Sheet, changed: bool) -> None:
        known = set(self.sheet(resource).texts())
        self.store.keep_sheet(resource.key, self.step, sheet, changed)
        self.dependencies.ask(resource, sheet, [text for text in sheet.texts() if text not in known])
