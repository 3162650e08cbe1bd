"""A private git repository whose work tree is the watched folder. It never reads or writes the user's own."""

import hashlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from graphmem.errors import GraphmemError

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
BRANCH = "refs/heads/states"
TAGS = ".git/refs/tags/"  # in the user's repository
_ABSENT = "000000"
_CHECKSUM = 20  # bytes
_CONFIG = f"""\
[core]
repositoryformatversion = 0
filemode = {os.name != "nt"}
logallrefupdates = false
attributesfile = {os.devnull}
[gc]
auto = 0
"""
_BYTES_AS_THEY_ARE = "* -text -eol -ident -filter -working-tree-encoding\n"

# "step": found after a step. "outside": found between steps. "scope": files came under watch or left it, unchanged.
# "forgotten": what remains of steps that were erased.
Kind = Literal["step", "outside", "scope", "forgotten"]


class TooSlow(GraphmemError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"a snapshot of {folder} took too long. Ignore its large folders in .gitignore")


class Blob(NamedTuple):
    """A version of a file that is in the repository."""

    mode: str
    id: str


class Content(NamedTuple):
    mode: str
    data: bytes


class Label(NamedTuple):
    """What a commit's message says."""

    number: int  # rises with time, and outlasts the rewriting of commits
    kind: Kind
    step: str | None = None
    follows: str | None = None  # the last step that saw the state before


class Commit(NamedTuple):
    label: Label
    files: dict[str, tuple[Blob | None, Blob | None]]  # before and after


def environment() -> dict[str, str]:
    """Return the environment without the variables by which a git hook or alias would point git at a repository."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def program() -> str:
    if found := shutil.which("git"):
        return found
    raise GraphmemError("watching a folder needs git, and there is none on the PATH")


class Repository:
    def __init__(self, path: Path, folder: Path) -> None:
        self.path, self.folder = path, folder
        self.deadline: float | None = None  # by `time.monotonic`

    def time_left(self) -> float | None:
        """Return the seconds until the deadline, if there is one. Raises `TooSlow` once it has passed."""
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TooSlow(self.folder)
        return left

    def create(self) -> None:
        """Make the repository by hand, since `git init` would copy the user's templates and hooks."""
        for part in ("objects", "refs/heads", "info"):
            (self.path / part).mkdir(parents=True, exist_ok=True)
        (self.path / "config").write_text(_CONFIG)
        (self.path / "info/attributes").write_text(_BYTES_AS_THEY_ARE)
        (self.path / "HEAD").write_text(f"ref: {BRANCH}\n")

    def run(self, *words: str, given: bytes = b"") -> bytes:
        tree = self.folder if self.folder.is_dir() else self.path
        own = {"GIT_DIR": str(self.path), "GIT_WORK_TREE": str(tree)}
        alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command, variables = [program(), *words], environment() | own | alone
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, cwd=tree, env=variables, timeout=self.time_left()
            )
        except subprocess.TimeoutExpired:
            raise TooSlow(self.folder) from None
        if done.returncode:
            raise GraphmemError(f"{self.path}: git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def listed(self, *words: str) -> list[str]:
        return os.fsdecode(self.run(words[0], "-z", *words[1:])).split("\0")[:-1]

    def status(self, *flags: str) -> list[tuple[str, str]]:
        """Return each path on which the last commit, the index and the folder disagree, after its two letters."""
        self._drop_damaged_index()
        lines = self.listed("status", "--porcelain", "--untracked-files=all", "--no-renames", *flags)
        return [(line[:2], line[3:]) for line in lines]

    def _drop_damaged_index(self) -> None:
        """Delete an index whose checksum is wrong, which git does not test. The next scan then reads every file."""
        index = self.path / "index"
        if index.exists():
            data = index.read_bytes()
            if hashlib.sha1(data[:-_CHECKSUM], usedforsecurity=False).digest() != data[-_CHECKSUM:]:
                index.unlink()

    def note_as_seen(self, seen: Iterable[str], dropped: Iterable[str]) -> None:
        """Update the index, which only tells what has changed since. No content goes into the repository."""
        for flags, paths in ((["--force-remove"], dropped), (["--add", "--replace", "--remove", "--info-only"], seen)):
            if names := b"".join(os.fsencode(path) + b"\0" for path in paths):
                self.run("update-index", "-z", *flags, "--stdin", given=names)
        self.run("write-tree", "--missing-ok")  # lets `status` skip the folders in which nothing differs

    def commit(self, states: Iterable[tuple[Label, Mapping[str, Blob | Content | None]]], *, anew: bool) -> None:
        """Add commits to the history or, `anew`, put them in its place."""
        parts = [b"reset %s\n" % BRANCH.encode()] if anew else []
        for place, (label, files) in enumerate(states):
            parts.append(b"commit %s\ncommitter graphmem <> %d +0000\n" % (BRANCH.encode(), label.number // 10**6))
            parts.append(_data(json.dumps(label).encode()))
            if place == 0 and not anew:
                parts.append(b"from %s^0\n" % BRANCH.encode())
            parts += _file_commands(files)
        self.run("fast-import", "--quiet", "--force", "--done", given=b"".join([*parts, b"done\n"]))

    def commits(self, last: int = -1) -> list[Commit]:
        """Return the last so many commits, or all, oldest first."""
        found: list[Commit] = []
        parts = iter(
            self.listed("log", f"-n{last}", "--reverse", "--raw", "--no-abbrev", "--no-renames", "--format=%B")
        )
        for part in map(str.strip, parts):
            if part.startswith(":"):
                old_mode, new_mode, old, new, _ = part[1:].split()
                found[-1].files[next(parts)] = _blob(old_mode, old), _blob(new_mode, new)
            elif part:
                found.append(Commit(Label(*json.loads(part)), {}))
        return found

    def read(self, blobs: Iterable[Blob | None]) -> dict[Blob, Content]:
        wanted = list({blob for blob in blobs if blob})
        names = "".join(f"{blob.id}\n" for blob in wanted).encode()
        stream, at, found = self.run("cat-file", "--batch", given=names) if wanted else b"", 0, {}
        for blob in wanted:
            start = stream.index(b"\n", at) + 1
            if not (size := stream[at:start].split()[-1]).isdigit():
                raise GraphmemError(f"{self.path}: a snapshot is damaged. Delete this folder to start afresh")
            found[blob] = Content(blob.mode, stream[start : start + int(size)])
            at = start + int(size) + 1
        return found


def _blob(mode: str, id: str) -> Blob | None:
    return None if mode == _ABSENT else Blob(mode, id)


def _file_commands(files: Mapping[str, Blob | Content | None]) -> Iterator[bytes]:
    """Yield fast-import's commands. Deletions come first, since a file may take the place of a folder."""
    for path, version in sorted(files.items(), key=lambda file: file[1] is not None):
        name = b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
        if version is None:
            yield b"D %s\n" % name
        elif isinstance(version, Blob):
            yield b"M %s %s %s\n" % (version.mode.encode(), version.id.encode(), name)
        else:
            yield b"M %s inline %s\n%s" % (version.mode.encode(), name, _data(version.data))


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)
