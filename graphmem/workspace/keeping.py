"""What a snapshot keeps of one file: its bytes, its text without secrets, or only a note that it was there."""

import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from graphmem import packs
from graphmem.errors import BadInput
from graphmem.journal.redaction import redactor
from graphmem.workspace.git import EXECUTABLE, FILE, LINK, Content

_NOTE = b"\0left out by graphmem\0"


class Kept(NamedTuple):
    content: Content
    withheld: str = ""  # why the content is not the file's own, if it is not


def text_of(data: bytes) -> str:
    """Whatever the encoding, `bytes_of` gives the same bytes back."""
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def is_text(data: bytes) -> bool:
    return b"\0" not in data


def why_left_out(content: Content | None) -> str:
    """Nothing, for a version that was kept."""
    return content.data.split(b"\0")[2].decode() if content and content.data.startswith(_NOTE) else ""


class Keeper:
    def __init__(self, user_packs: Path | None) -> None:
        pack = packs.section("workspace", user_packs)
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
                raise BadInput(f"{user_packs}: [workspace] takes only {takes}")
        self._redact = redactor(user_packs)

    def redacted(self, text: str) -> str:
        return self._redact({"text": text})["text"]

    def keep(self, file: Path) -> Kept | None:
        """None if there is no file or link."""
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
        if any(fnmatchcase(file.name.lower(), pattern) for pattern in self._keys):
            return _left_out("holds secrets", found)
        try:
            return self._without_secrets(Content(_mode(found), file.read_bytes()), found)
        except OSError:
            return _left_out("cannot be read", found)

    def _without_secrets(self, content: Content, found: os.stat_result) -> Kept:
        if is_text(content.data):
            data = bytes_of(self.redacted(text_of(content.data)))
            return Kept(content._replace(data=data), "" if data == content.data else "its secrets are redacted")
        # A zero byte ends a string in a program or a database, and pads each letter of UTF-16.
        readings = (content.data.replace(b"\0", between).decode(errors="ignore") for between in (b"\n", b""))
        return (
            Kept(content)
            if all(self.redacted(text) == text for text in readings)
            else _left_out("holds secrets", found)
        )


def _left_out(reason: str, found: os.stat_result) -> Kept:
    """The note changes when the file does, so a snapshot still shows which step touched it."""
    return Kept(
        Content(_mode(found), b"%s%s\0%d %d" % (_NOTE, reason.encode(), found.st_size, found.st_mtime_ns)), reason
    )


def _mode(found: os.stat_result) -> str:
    return EXECUTABLE if found.st_mode & stat.S_IXUSR and os.name != "nt" else FILE
