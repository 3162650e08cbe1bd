"""What a snapshot keeps of one file: its bytes, its text without secrets, or only a note that it was there."""

import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from graphmem import packs
from graphmem.errors import BadInput
from graphmem.journal import Journal
from graphmem.workspace.git import EXECUTABLE, FILE, LINK, Content

_NOTE = b"\0left out by graphmem\0"


class Kept(NamedTuple):
    content: Content
    withheld: str = ""  # why the content is not the file's own, if it is not


def text_of(data: bytes) -> str:
    """Decode bytes so that `bytes_of` gives the same ones back, whatever their encoding."""
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def is_text(data: bytes) -> bool:
    return b"\0" not in data


def why_left_out(content: Content | None) -> str:
    """Return why a version was left out, or "" if it was kept."""
    return content.data.split(b"\0")[2].decode() if content and content.data.startswith(_NOTE) else ""


class SnapshotPolicy:
    """Decides what the snapshots of one memory keep of each file."""

    def __init__(self, journal: Journal) -> None:
        pack = packs.section("workspace", journal.packs)
        match pack:
            case {"largest_file": int(), "most_files": int(), "ignore": [*rules], "keys": [*keys]} if (
                all(isinstance(pattern, str) for pattern in (*rules, *keys)) and len(pack) == 4
            ):
                self.largest_file: int = pack["largest_file"]
                self.most_files: int = pack["most_files"]
                self.ignore: list[str] = rules
                self._keys: list[str] = keys
            case _:
                takes = "the numbers largest_file and most_files, and the lists of texts ignore and keys"
                raise BadInput(f"{journal.packs}: [workspace] takes only {takes}")
        self._journal = journal

    def redacted(self, text: str) -> str:
        """Return the text with the placeholders that the journal would give its secrets."""
        return self._journal.redacted(text)

    def is_key(self, path: str | Path) -> bool:
        """Return whether a file's name says that it is secret as a whole."""
        return any(fnmatchcase(Path(path).name.lower(), pattern) for pattern in self._keys)

    def keep(self, file: Path) -> Kept | None:
        """Return what is kept of a file or link, or None if there is neither."""
        try:
            found = file.lstat()
            if stat.S_ISLNK(found.st_mode):
                return self._without_secrets(Content(LINK, os.fsencode(os.readlink(file))), found)  # noqa: PTH115 (as spelt)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(found.st_mode):
            return None
        if found.st_size > self.largest_file:
            return _left_out(f"larger than {self.largest_file:,} bytes", found)
        if self.is_key(file):
            return _left_out("holds secrets", found)
        try:
            return self._without_secrets(Content(_mode(found), file.read_bytes()), found)
        except OSError:
            return _left_out("cannot be read", found)

    def cleaned(self, content: Content) -> Content:
        """Return a version that a snapshot holds as today's rules would have kept it."""
        if why_left_out(content):
            return content
        return self._redacted_content(content) or _note(content.mode, "holds secrets", len(content.data), 0)

    def _without_secrets(self, content: Content, found: os.stat_result) -> Kept:
        if not (redacted := self._redacted_content(content)):
            return _left_out("holds secrets", found)
        return Kept(redacted, "" if redacted == content else "its secrets are redacted")

    def _redacted_content(self, content: Content) -> Content | None:
        """Return None for a binary file that holds secrets, since a placeholder would corrupt it."""
        if is_text(content.data):
            return content._replace(data=bytes_of(self.redacted(text_of(content.data))))
        # A zero byte ends a string in a program or a database, and pads each letter of UTF-16.
        readings = (content.data.replace(b"\0", between).decode(errors="ignore") for between in (b"\n", b""))
        return content if all(self.redacted(text) == text for text in readings) else None


def _left_out(reason: str, found: os.stat_result) -> Kept:
    return Kept(_note(_mode(found), reason, found.st_size, found.st_mtime_ns), reason)


def _note(mode: str, reason: str, size: int, modified: int) -> Content:
    """Return what stands for a file that is left out. It changes with the file, to show which step touched that."""
    return Content(mode, b"%s%s\0%d %d" % (_NOTE, reason.encode(), size, modified))


def _mode(found: os.stat_result) -> str:
    return EXECUTABLE if found.st_mode & stat.S_IXUSR and os.name != "nt" else FILE
