"""A temporary copy of a project's folder, which can be put into any state between runs."""

import os
import re
import shutil
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphmem.proof.sandbox.runner import Sandbox
from graphmem.proof.weave import Files
from graphmem.workspace.git import EXECUTABLE, FILE, LINK, Content
from graphmem.workspace.keeping import is_text

_LARGEST_REPOINTED = 1_000_000  # bytes
_SECOND, _TICK = 10**9, 1000  # nanoseconds

_Source = Content | Path | None  # a file's content, the file to copy, or None for an empty folder


class Touches(NamedTuple):
    """Files whose times are set apart from the others', for the sake of build tools."""

    newest: Collection[str] = ()
    oldest: Collection[str] = ()


class ProjectCopy:
    """The whole folder, ignored files too. Tracked files are newer than ignored ones, so every run rebuilds alike.

    Where the sandbox cannot show the copy at the original's path, that path is rewritten in links and text files.
    """

    def __init__(self, sandbox: Sandbox, spelt: Path, tracked: Collection[str], avoided: Iterable[Path]) -> None:
        self.root, self._folder = Path(sandbox.policy.copy), Path(sandbox.policy.original)
        self._repoints = not sandbox.mounts_copy
        self._original = Path(sandbox.policy.original_view) if sandbox.mounts_copy else self._folder
        spellings = b"|".join(re.escape(os.fsencode(path)) for path in {spelt, self._folder})
        self._its_path = re.compile(rb"(?:(?<![\w.-])|(?<=\W-[IL]))(?:%s)(?![\w-]|\.\w)" % spellings)
        self._names = {os.fsencode(path.name) for path in (spelt, self._folder)}
        self._avoided = {path.resolve() for path in avoided}
        self._sources = dict(self._survey(self._folder, ""))
        self._start, self._times = self._fresh_times(tracked)
        self._written: dict[str, tuple[object, tuple[int, ...]]] = {}  # what each file was made from, and its status

    def repointed(self, text: str) -> str:
        """Return a command or a variable with the copy's path in place of the original's, if they differ."""
        return os.fsdecode(self._repointed(os.fsencode(text)))

    def originals_in(self, output: str) -> list[str]:
        """Return the tracked files that a run names by their paths in the original, not the copy."""
        data = output.encode(errors="replace") if self._repoints else b""
        tails = (re.match(rb"/([^\s:\"'),]+)|", data[found.end() :][:500]) for found in self._its_path.finditer(data))
        return [path for tail in tails if tail and (path := os.fsdecode(tail[1] or b"")) in self._times]

    def ignored_files_written(self, since: int) -> dict[str, int]:
        """Return the ignored files that were written after a time, each with its time. Both are in nanoseconds."""
        found = {}
        for path, source in sorted(self._sources.items()):
            if isinstance(source, Path) and path not in self._times and ".git" not in path.split("/"):
                with suppress(OSError):
                    if (status := source.lstat()).st_mtime_ns > since:
                        found[path] = status.st_ctime_ns  # a copy may keep its source's other time
        return found

    def become(self, files: Files, touches: Touches) -> None:
        """Make the copy the folder with these files in place of its own. That also takes back what the last run did."""
        wanted: dict[str, _Source] = {path: source for path, source in self._sources.items() if path not in files}
        wanted |= {path: content for path, content in files.items() if content}
        folders = {parent for path in wanted for parent in _parents(path)}
        folders |= {path for path, source in wanted.items() if source is None}
        latest = max(self._times.values(), default=self._start) + _TICK
        times = dict.fromkeys(files, self._start) | self._times
        times |= dict.fromkeys(touches.newest, latest) | dict.fromkeys(touches.oldest, self._start - _TICK)
        recipes = {path: (source, times.get(path)) for path, source in wanted.items() if source and path not in folders}
        intact = set(self._clear(self.root, "", recipes, folders))
        for folder in sorted(folders):
            (self.root / folder).mkdir(exist_ok=True)
        for path in recipes.keys() - intact:
            with suppress(FileNotFoundError, PermissionError):  # gone from the original by now, or not ours to read
                self._write(path, *recipes[path])
                self._written[path] = recipes[path], _status((self.root / path).lstat())

    def mark_unread(self, files: Iterable[str]) -> list[str]:
        """Set back the access times of the tracked files and these. Returns those to give to `read_since_marked`."""
        marked = []
        for path in {*self._times, *files} & self._written.keys():
            with suppress(OSError):
                if stat.S_ISREG((found := (self.root / path).lstat()).st_mode):
                    os.utime(self.root / path, ns=(0, found.st_mtime_ns))
                    self._written[path] = self._written[path][0], _status((self.root / path).lstat())
                    marked.append(path)
        return marked

    def read_since_marked(self, marked: Iterable[str]) -> frozenset[str] | None:
        """Return the marked files that were read, or None if the file system keeps no access times."""
        (probe := self.root.with_name(self.root.name + ".probe")).write_bytes(b"?")
        os.utime(probe, (0, 1))
        probe.read_bytes()
        if not probe.stat().st_atime_ns:
            return None
        return frozenset(path for path in marked if not _is_unread(self.root / path))

    def _survey(self, folder: Path, prefix: str) -> Iterator[tuple[str, _Source]]:
        try:
            entries = [entry for entry in folder.iterdir() if entry not in self._avoided]
        except OSError:
            entries = []
        if not entries and prefix:
            yield prefix[:-1], None
        for entry in entries:
            path = prefix + entry.name
            if entry.name == ".git" and (repository := _repository_at(entry)):
                yield from self._own_repository(repository, path + "/")
            elif entry.is_dir() and not entry.is_symlink():
                yield from self._survey(entry, path + "/")
            elif entry.is_symlink() or entry.is_file():
                yield path, entry

    def _own_repository(self, private: Path, prefix: str) -> Iterator[tuple[str, _Source]]:
        """Give the copy a repository of its own, also for a worktree. The objects may be large, so it borrows them."""
        pointer = private / "commondir"
        shared = (private / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.is_file() else private
        places = dict.fromkeys((shared, private))
        self._avoided |= {place / name for place in places for name in ("commondir", "gitdir", "worktrees")}
        self._avoided |= {shared / name for name in ("objects", "modules", "lfs", "config")}
        for place in places:
            yield from self._survey(place, prefix)
        objects = shared / "objects"
        if objects.is_relative_to(self._folder):
            objects = self._original / objects.relative_to(self._folder)
        yield f"{prefix}objects/info/alternates", Content(FILE, os.fsencode(objects) + b"\n")
        with suppress(OSError):
            config = re.sub(rb"(?m)^\s*(?:worktree|bare) = .*\n", b"", (shared / "config").read_bytes())
            yield f"{prefix}config", Content(FILE, config)

    def _fresh_times(self, tracked: Iterable[str]) -> tuple[int, dict[str, int]]:
        """Return a start, and later times that keep the files' order. Some caches go by the second, so wait for one."""
        ages = dict.fromkeys(tracked, 0)
        for path in ages:
            with suppress(OSError):
                ages[path] = (self._folder / path).lstat().st_mtime_ns
        order = {age: place for place, age in enumerate(sorted(set(ages.values())), 1)}
        now = time.time_ns()
        start = max(now, (max((age for age in order if age <= now), default=0) // _SECOND + 1) * _SECOND + _TICK)
        time.sleep((start - now + _TICK * len(order)) / _SECOND + 0.02)  # the clock that files go by lags a little
        return start, {path: start + _TICK * order[age] for path, age in ages.items()}

    def _clear(self, folder: Path, prefix: str, recipes: Mapping[str, object], folders: set[str]) -> Iterator[str]:
        """Remove all that is not as wanted, and yield the files that are."""
        folder.chmod(0o755)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from self._clear(Path(entry), path + "/", recipes, folders)
                if path not in folders:
                    Path(entry).rmdir()
            elif self._written.get(path) == (recipes.get(path), _status(entry.stat(follow_symlinks=False))):
                yield path
            else:
                Path(entry).unlink()

    def _write(self, path: str, source: Content | Path, modified: int | None) -> None:
        file = self.root / path
        if isinstance(source, Content) and source.mode == LINK:
            return file.symlink_to(self._link_target(path, os.fsdecode(source.data)))
        if isinstance(source, Content):
            borrows_objects = path.endswith(".git/objects/info/alternates")
            file.write_bytes(source.data if borrows_objects else self._repointed(source.data))
            file.chmod(self._permissions(path, source.mode == EXECUTABLE))
        elif source.is_symlink():
            return file.symlink_to(self._link_target(path, str(source.readlink())))
        elif self._repoints and source.stat().st_size <= _LARGEST_REPOINTED:
            file.write_bytes(self._repointed(source.read_bytes()))
            shutil.copystat(source, file)
        else:
            shutil.copy2(source, file)
        if modified:
            os.utime(file, ns=(modified, modified))
        return None

    def _permissions(self, path: str, is_executable: bool) -> int:
        """History keeps no permission but that to execute, so the others are the present file's."""
        bits = 0o644
        with suppress(OSError):
            if stat.S_ISREG((present := (self._folder / path).lstat()).st_mode):
                bits = stat.S_IMODE(present.st_mode)
        if bool(bits & stat.S_IXUSR) == is_executable:
            return bits
        return bits | 0o111 if is_executable else bits & ~0o111

    def _link_target(self, path: str, target: str) -> str:
        """A link into the folder leads into the copy, and one out of it leads where it did."""
        if not self._repoints:
            return target
        place = Path(os.path.normpath((self._folder / path).parent / target))
        if place.is_relative_to(self._folder) and not Path(target).is_absolute():
            climbs_out = os.path.normpath(Path(path).parent / target).startswith("..")
            return str(self.root / place.relative_to(self._folder)) if climbs_out else target
        real = place if place.is_relative_to(self._folder) else Path(os.path.realpath(place))
        return str(self.root / real.relative_to(self._folder) if real.is_relative_to(self._folder) else place)

    def _repointed(self, data: bytes) -> bytes:
        if self._repoints and any(name in data for name in self._names) and is_text(data):
            return self._its_path.sub(lambda _: os.fsencode(self.root), data)
        return data


def _repository_at(entry: Path) -> Path | None:
    """Return the folder that a `.git` is or, in a worktree or a submodule, points at."""
    pointed = os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip() if entry.is_file() else entry.name
    place = (entry.parent / pointed).resolve()
    return place if (place / "HEAD").is_file() else None


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _status(found: os.stat_result) -> tuple[int, ...]:
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _is_unread(file: Path) -> bool:
    try:
        found = file.lstat()
    except OSError:
        return False
    return found.st_atime_ns == 0 and found.st_size > 0  # reading an empty file may leave its time alone
