"""A temporary copy of a watched folder, which can be put into any state and leads nowhere back to the original."""

import os
import re
import shutil
import stat
import time
from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

from graphmem.replay.history import History, State
from graphmem.replay.original import Original
from graphmem.replay.restoring import Restorer
from graphmem.workspace.git import EXECUTABLE, LINK, Content
from graphmem.workspace.keeping import is_text, why_left_out
from graphmem.workspace.store import Store

_LARGEST_REPOINTED = 1_000_000  # bytes
_SECOND = 10**9


class Copy:
    """Files that never varied, and all that snapshots leave out, come from the folder as it is now.

    Every watched file is made newer than every other, so that a build tool rebuilds alike in each state.
    """

    def __init__(self, scratch: Path, store: Store, spelt: str, history: History, memory: Path) -> None:
        self.root = scratch.resolve() / (Path(spelt).name or "root")
        self._folder, self._history = store.folder, history
        self.redacted = store.keeper.redacted  # what runs in the copy has the secrets, and may print them
        self._restorer = Restorer(store, history.end)
        spellings = b"|".join(re.escape(os.fsencode(path)) for path in {spelt, str(store.folder)})
        self._its_path = re.compile(rb"(?:(?<![\w.-])|(?<=\W-[IL]))(?:%s)(?![\w-]|\.\w)" % spellings)
        self._avoided = {memory.resolve(), scratch.resolve()}
        self.original = Original(self._folder, self._avoided)
        self._sources = dict(self._survey(self._folder, ""))
        self._times = self._fresh_times()
        self._written: dict[str, tuple[object, tuple[int, ...]]] = {}  # what each file was made from, and its look

    def repointed(self, text: str) -> str:
        """With the copy's path wherever the original's was."""
        return os.fsdecode(self._repointed(os.fsencode(text)))

    def originals_in(self, text: str) -> list[str]:
        """The watched files that a text names by their paths in the original."""
        data, watched = text.encode(errors="replace"), set(self._history.watched)
        tails = (re.match(rb"/([^\s:\"'),]+)|", data[found.end() :][:500]) for found in self._its_path.finditer(data))
        return [path for tail in tails if tail and (path := os.fsdecode(tail[1] or b"")) in watched]

    def inexact(self, state: State) -> list[str]:
        """The files whose version in this state is known only in part."""
        return [path for path, content in state.items() if content and not self._restorer.restored(content)[1]]

    def products(self) -> dict[str, int]:
        """The ignored files that were written since watching began, and when."""
        found = {}
        for path, source in sorted(self._sources.items()):
            with suppress(OSError):
                if source and source.lstat().st_mtime_ns > self._history.began and self._history.is_ignored(path):
                    found[path] = source.lstat().st_ctime_ns  # a copy may keep its source's other time
        return found

    def become(self, state: State, newest: Collection[str], oldest: Collection[str], lacking: Set[str]) -> None:
        """Also takes back whatever the last run did to the copy."""
        wanted: dict[str, Content | Path | None] = dict(self._sources)  # None is an empty folder
        for path, content in state.items():
            real = self._restorer.restored(content)[0] if content else None
            if content and real is None and why_left_out(content) and (self._folder / path).is_file():
                real = path
            if real is not None:
                wanted[path] = self._folder / real if isinstance(real, str) else real
        wanted = {path: source for path, source in wanted.items() if path not in lacking}
        folders = {parent for path in wanted for parent in _parents(path)}
        wanted = {path: source for path, source in wanted.items() if path not in folders}
        folders |= {path for path, source in wanted.items() if source is None}
        first, last = min(self._times.values(), default=0) - 1000, max(self._times.values(), default=0) + 1000
        times = self._times | dict.fromkeys(newest, last) | dict.fromkeys(oldest, first)
        recipes = {
            path: (source, times.get(path), (state.get(path) or Content("", b"")).mode)
            for path, source in wanted.items()
            if source is not None
        }
        self.root.mkdir(exist_ok=True)
        intact = set(self._clear(self.root, "", recipes, folders))
        for folder in sorted(folders):
            (self.root / folder).mkdir(exist_ok=True)
        for path in recipes.keys() - intact:
            with suppress(FileNotFoundError, PermissionError):  # gone from the original by now, or not ours to read
                self._write(path, *recipes[path])
                self._written[path] = recipes[path], _look((self.root / path).lstat())

    def _survey(self, folder: Path, prefix: str) -> Iterator[tuple[str, Path | None]]:
        try:
            entries = [entry for entry in folder.iterdir() if entry not in self._avoided]
        except OSError:
            entries = []
        if not entries and prefix:
            yield prefix[:-1], None
        for entry in entries:
            path = prefix + entry.name
            if entry.name == ".git" and (elsewhere := self._repository_outside(entry)):
                yield from self._own_repository(elsewhere, path + "/")
            elif entry.is_dir() and not entry.is_symlink():
                yield from self._survey(entry, path + "/")
            elif path not in self._history.end and (entry.is_symlink() or entry.is_file()):
                yield path, entry

    def _repository_outside(self, entry: Path) -> Path | None:
        """A worktree's `.git` only points at its repository, which a command in the copy would then write to."""
        pointed = os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip() if entry.is_file() else entry.name
        place = (entry.parent / pointed).resolve()
        return place if place.is_dir() and not place.is_relative_to(self._folder) else None

    def _own_repository(self, private: Path, prefix: str) -> Iterator[tuple[str, Path | None]]:
        pointer = private / "commondir"
        shared = [(private / os.fsdecode(pointer.read_bytes()).strip()).resolve()] if pointer.is_file() else []
        for place in (*shared, private):
            for path, source in self._survey(place, prefix):
                if path.removeprefix(prefix).partition("/")[0] not in ("commondir", "gitdir", "worktrees"):
                    yield path, source

    def _fresh_times(self) -> dict[str, int]:
        """In the order that the files have now. Some caches go by the second, so this waits for a new one."""
        ages = dict.fromkeys([*self._history.end, *self._history.watched], 0)
        for path in ages:
            with suppress(OSError):
                ages[path] = (self._folder / path).lstat().st_mtime_ns
        order = {age: place for place, age in enumerate(sorted(set(ages.values())), 1)}
        now = time.time_ns()
        start = max(now, (max((age for age in order if age <= now), default=0) // _SECOND + 1) * _SECOND)
        time.sleep((start - now + 1000 * len(order)) / _SECOND + 0.02)  # the clock that files go by lags a little
        return {path: start + 1000 * order[age] for path, age in ages.items()}

    def _clear(self, folder: Path, prefix: str, recipes: Mapping[str, object], folders: set[str]) -> Iterator[str]:
        """Removes all that is not as wanted, and yields the files that are."""
        folder.chmod(0o755)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from self._clear(Path(entry), path + "/", recipes, folders)
                if path not in folders:
                    Path(entry).rmdir()
            elif self._written.get(path) == (recipes.get(path), _look(entry.stat(follow_symlinks=False))):
                yield path
            else:
                Path(entry).unlink()

    def _write(self, path: str, source: Content | Path, modified: int | None, mode: str) -> None:
        file = self.root / path
        if isinstance(source, Content) and source.mode == LINK:
            file.symlink_to(self._link_target(path, os.fsdecode(source.data)))
        elif isinstance(source, Content):
            file.write_bytes(self._repointed(source.data))
            with suppress(OSError):  # snapshots keep no permission but that to execute
                if stat.S_ISREG((present := (self._folder / path).lstat()).st_mode):
                    file.chmod(stat.S_IMODE(present.st_mode))
        elif source.is_symlink():
            file.symlink_to(self._link_target(path, str(source.readlink())))
        elif source.stat().st_size <= _LARGEST_REPOINTED:
            data = self._repointed(source.read_bytes())
            is_foreign_config = path.endswith(".git/config") and source != self._folder / path
            file.write_bytes(re.sub(rb"(?m)^\s*(?:worktree|bare) = .*\n", b"", data) if is_foreign_config else data)
            shutil.copystat(source, file)
        else:
            shutil.copy2(source, file)
        if not file.is_symlink():
            bits = stat.S_IMODE(file.stat().st_mode)
            if mode and bool(bits & stat.S_IXUSR) != (mode == EXECUTABLE):
                file.chmod(bits | 0o111 if mode == EXECUTABLE else bits & ~0o111)
            if modified:
                os.utime(file, ns=(modified, modified))

    def _link_target(self, path: str, target: str) -> str:
        """A link into the folder leads into the copy, and one out of it leads where it did."""
        place = Path(os.path.normpath((self._folder / path).parent / target))
        if place.is_relative_to(self._folder) and not Path(target).is_absolute():
            climbs_out = os.path.normpath(Path(path).parent / target).startswith("..")
            return str(self.root / place.relative_to(self._folder)) if climbs_out else target
        real = place if place.is_relative_to(self._folder) else Path(os.path.realpath(place))
        return str(self.root / real.relative_to(self._folder) if real.is_relative_to(self._folder) else place)

    def _repointed(self, data: bytes) -> bytes:
        return self._its_path.sub(lambda _: os.fsencode(self.root), data) if self._may_name_it(data) else data

    def _may_name_it(self, data: bytes) -> bool:
        names = {self._folder.name, self.root.name}
        return any(os.fsencode(name) in data for name in names) and is_text(data)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _look(found: os.stat_result) -> tuple[int, ...]:
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
