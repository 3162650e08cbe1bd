"""Notice which installed packages have changed since they were last looked at. Hooks use this, so it stays light."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphmem.journal.files import write_file
from graphmem.record import PackageVersions
from graphmem.workspace import installed
from graphmem.workspace.installed import Installed, Inventory
from graphmem.workspace.store import Store

# Any command that installs packages has one of these in it. They only spare work: `extractors/` says what installs.
INSTALLERS = ("pip", "uv ", "poetry", "pdm", "conda", "mamba", "npm", "yarn", "bun ")
_MOST_CHANGES = 300  # in one environment at one look
_MOST_PENDING = 3000


class Noticed(NamedTuple):
    versions: PackageVersions
    time: float  # when it was installed or removed, in seconds since 1970


class PackageWatch:
    """The last inventory of each of a folder's environments is kept beside its snapshots."""

    def __init__(self, store: Store) -> None:
        self._folder, self._file = store.folder, store.repository.path.with_suffix(".packages")
        self._known: dict[str, Inventory] = {}
        self._pending: list[Noticed] = []
        with suppress(OSError, ValueError, TypeError, AttributeError):  # then this look is the first
            inventories, pending = json.loads(self._file.read_bytes())
            self._pending = [Noticed(*row) for row in pending]
            for place, rows in inventories.items():
                self._known[place] = {key: Installed(*row) for key, row in rows.items()}
        self._saved = dict(self._known), self._pending

    def note(self) -> None:
        """Keep the changes so far for the next look, so that a second upgrade of a package does not hide the first."""
        self.save(self.changes()[-_MOST_PENDING:])

    def changes(self, mentioned_in: str = "") -> list[Noticed]:
        """Return what differs from the last look. An environment that is seen for the first time has no changes."""
        found = list(self._pending)
        for environment in dict.fromkeys([*installed.environments(self._folder, mentioned_in), *self.environments()]):
            is_inside = environment.is_relative_to(self._folder)  # then it moves with the folder
            place = environment.relative_to(self._folder).as_posix() if is_inside else str(environment)
            before = self._known.get(place)
            # One that is empty is being made again, and is compared with its old self when it has been.
            if now := installed.inventory(environment, before or {}):
                self._known[place] = now
                found += _differences(environment, before, now) if before else []
        return found

    def environments(self) -> list[Path]:
        return [self._folder / place for place in self._known]

    def inventories(self) -> dict[Path, Inventory]:
        return dict(zip(self.environments(), self._known.values(), strict=True))

    def save(self, pending: Sequence[Noticed] = ()) -> None:
        """Keep the new inventories. Call this once the changes, other than the `pending` ones, are in the journal."""
        if (state := (self._known, list(pending))) != self._saved:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_file(self._file, json.dumps(state).encode())


def _differences(environment: Path, before: Inventory, now: Inventory) -> list[Noticed]:
    pairs = [(before.get(key), now.get(key)) for key in before | now]
    changed = [(old, new) for old, new in pairs if (old and old.version) != (new and new.version)]
    changed = sorted(changed, key=lambda pair: pair[0] is None)[:_MOST_CHANGES]  # a new package breaks the least
    names = [package.name for old, new in changed if (package := new or old)]
    imported_as = installed.import_names(environment, now, names) if names else {}
    return [
        Noticed(
            PackageVersions(
                manager=installed.manager_of(environment),
                name=name,
                old=old.version if old else "",
                new=new.version if new else "",
                environment=str(environment),
                imported_as=" ".join(imported_as[name]),
            ),
            installed.installed_at(environment, new),
        )
        for name, (old, new) in zip(names, changed, strict=True)
    ]
