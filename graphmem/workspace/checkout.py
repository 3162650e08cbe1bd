"""Read the user's own git repository, without writing to it or running any program that its settings name."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from graphmem.errors import GraphmemError
from graphmem.workspace.git import EXECUTABLE, FILE, LINK, Blob, environment

_TIME_LIMIT = 60  # seconds for one git command
_SETTINGS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "protocol.allow=never", "status.renames=false")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `status` would refresh the index
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone would fetch what it lacks
    "GIT_ALLOW_PROTOCOL": "none",  # the same, for an older git
    "GIT_LITERAL_PATHSPECS": "1",
}
_REWRITING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")
_OFF = ("unspecified", "unset")


class Difference(NamedTuple):
    """A file's versions in a commit's first parent and in the commit."""

    old: Blob | None
    new: Blob | None
    renamed_from: str | None = None


@dataclass(frozen=True)
class CommitHeader:
    id: str
    parents: tuple[str, ...]
    committed: int  # seconds since 1970
    author: str
    message: str


class Checkout:
    """A folder of a work tree. All paths are relative to the folder, and files outside it are left out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._options = [word for setting in _SETTINGS for word in ("-c", setting)]
        where = self.run("rev-parse", "--show-prefix", "--absolute-git-dir", "--git-path", "objects", "HEAD")
        self.prefix, private, objects, self.head = os.fsdecode(where).removesuffix("\n").split("\n")
        self.private_folder, self.objects_folder = Path(private), folder / objects
        entries = (entry.partition("\n") for entry in self.listed("config", "--list"))
        self._config = {key: value for key, _, value in entries}
        self.is_partial = any(key == "extensions.partialclone" or key.endswith(".promisor") for key in self._config)
        for driver in {key.rpartition(".")[0] for key in self._config if key.startswith("filter.")}:
            if "=" in driver:
                raise GraphmemError(f"{folder}: git's {driver} cannot be turned off, since its name has an equals sign")
            for setting in ("clean=", "smudge=", "process=", "required=false"):
                self._options += ["-c", f"{driver}.{setting}"]

    @classmethod
    def of(cls, folder: Path) -> "Checkout | None":
        """Return None unless git is installed, trusts the repository, and has committed something in the folder."""
        try:
            checkout = cls(folder)
            return checkout if checkout.listed("ls-tree", "--name-only", checkout.head) else None
        except (GraphmemError, OSError, ValueError):
            return None

    def run(self, *words: str, given: bytes = b"") -> bytes:
        if not (program := shutil.which("git")):
            raise GraphmemError("there is no git on the PATH")
        users_settings = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
        try:
            done = subprocess.run(
                [program, "--no-pager", *self._options, *words],
                input=given,
                capture_output=True,
                cwd=self.folder,
                env=environment() | users_settings | _VARIABLES,
                timeout=_TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            raise GraphmemError(f"{self.folder}: git {words[0]} took more than {_TIME_LIMIT} seconds") from None
        if done.returncode:
            raise GraphmemError(f"{self.folder}: git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def listed(self, command: str, *words: str, given: bytes = b"") -> list[str]:
        return os.fsdecode(self.run(command, "-z", *words, given=given)).split("\0")[:-1]

    def headers(self, *selection: str) -> list[CommitHeader]:
        """Return the commits that `git rev-list` selects, newest first."""
        layout = "--format=%x00%H%x00%P%x00%ct%x00%an%x00%B%x00"
        fields = self.run("rev-list", "--encoding=UTF-8", layout, *selection, "--").decode(errors="replace").split("\0")
        return [
            CommitHeader(id, tuple(parents.split()), int(committed or 0), author, message.strip())
            for id, parents, committed, author, message in (fields[at : at + 5] for at in range(1, len(fields), 6))
        ]

    def differences(self, commits: Sequence[CommitHeader], renames: bool) -> dict[str, dict[str, Difference]]:
        """Return what each commit changed, by its id. A commit that changed no file of the folder is left out."""
        pairs = "".join(f"{commit.id} {commit.parents[0]}\n" for commit in commits).encode()
        options = "--stdin", "-r", "--raw", "--relative", "-M" if renames else "--no-renames", "-l200"
        parts = iter(self.listed("diff-tree", *options, "--", ".", given=pairs))
        found: dict[str, dict[str, Difference]] = {}
        files: dict[str, Difference] = {}
        for part in parts:
            if not part.startswith(":"):
                files = found.setdefault(part, {})
                continue
            old_mode, new_mode, old, new, status = part[1:].split()
            source = next(parts) if status.startswith("R") else None
            path, difference = next(parts), Difference(_blob(old_mode, old), _blob(new_mode, new), source)
            if difference.old or difference.new:
                files[path] = difference
        return {commit: files for commit, files in found.items() if files}

    @cached_property
    def head_time(self) -> int:
        return self.headers("-n1", self.head)[0].committed

    @cached_property
    def committed_files(self) -> dict[str, Blob]:
        """The files of HEAD."""
        entries = (entry.partition("\t") for entry in self.listed("ls-tree", "-r", self.head))
        return {path: blob for about, _, path in entries if (blob := _blob(*about.split()[::2]))}

    @cached_property
    def status(self) -> dict[str, str]:
        """The two letters of `git status` for each path that is changed, untracked ("??") or ignored ("!!")."""
        options = "--porcelain", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"
        return {line[3:].removeprefix(self.prefix): line[:2] for line in self.listed("status", *options, "--", ".")}

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the blobs' sizes in bytes. A blob that a partial clone lacks is left out."""
        wanted = set(ids)
        if self.is_partial:  # git gives up at the first blob that it is not allowed to fetch
            listing = self.run("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
        else:
            listing = self.run("cat-file", "--batch-check", given="".join(f"{id}\n" for id in wanted).encode())
        rows = map(str.split, listing.decode().splitlines())
        return {row[0]: int(row[-1]) for row in rows if row[0] in wanted and row[-1].isdigit()}

    def read(self, sizes: dict[str, int]) -> dict[str, bytes]:
        """Return the bytes of the blobs whose `sizes` are given, as git stores them."""
        stream = self.run("cat-file", "--batch", given="".join(f"{id}\n" for id in sizes).encode())
        found, at = {}, 0
        for id, size in sizes.items():
            start = stream.index(b"\n", at) + 1
            found[id], at = stream[start : start + size], start + size + 1
        return found

    def conversions(self, paths: Iterable[str]) -> tuple[set[str], set[str]]:
        """Return the paths whose line ends git converts, and those that it rewrites otherwise, as Git LFS does."""
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        parts = self.listed("check-attr", "--stdin", "text", "eol", *_REWRITING_ATTRIBUTES, given=names)
        values = {(parts[at], parts[at + 1]): parts[at + 2] for at in range(0, len(parts), 3)}
        converts_all = self._config.get("core.autocrlf", "false").lower() not in ("false", "no", "off", "0")
        converted = {
            path
            for (path, name), value in values.items()
            if name == "text" and value != "unset"
            if converts_all or value not in _OFF or values[path, "eol"] not in _OFF
        }
        return converted, {
            path for (path, name), value in values.items() if name in _REWRITING_ATTRIBUTES and value not in _OFF
        }


def _blob(mode: str, id: str) -> Blob | None:
    """Return None for a file that is absent, and for a submodule."""
    return Blob(mode, id) if mode in (FILE, EXECUTABLE, LINK) else None
