"""How the index stores the bulk of what it holds: the versions of each file's text, and the hunks of each change."""

import json
import sqlite3
import sys
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from graphmem.world.file_text import FileText, Hunk, Line

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (zlib.error, zstd.ZstdError)
_CHECKED: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}  # so that damage shows
_SHORT = 500  # characters or bytes, which are not worth the trouble
_WORTH_A_BASE = 8  # a version that a base does not make so many times smaller becomes a base itself
_LATEST_BASE = """SELECT step, text FROM file_texts WHERE resource = ?1 AND step = (
    SELECT coalesce(base, step) FROM file_texts WHERE resource = ?1 AND step < ?2 ORDER BY step DESC LIMIT 1)"""
_VERSION = """SELECT text, (SELECT text FROM file_texts WHERE resource = own.resource AND step = own.base)
              FROM file_texts own WHERE resource = ? AND step = ?"""

_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class StoredText(NamedTuple):
    """A `FileText` as it is stored, which is several times quicker to load."""

    lines: list[str | None]
    origins: list[tuple[int, list[int]]]  # the index of each line that has any, with its states
    placed: int  # the lines after so many are loose
    whole: bool

    def as_file_text(self) -> FileText:
        lines = list(map(Line, self.lines))
        for index, states in self.origins:
            lines[index] = Line(self.lines[index], tuple(states))
        return FileText(lines[: self.placed], lines[self.placed :], self.whole)


def packed_text(db: sqlite3.Connection, resource: int, step: int, file_text: FileText) -> tuple[int | None, bytes]:
    """Return the columns `base` and `text` for a new version of a resource.

    Most versions differ little from an earlier one, their base, which is then the dictionary that compresses them.
    """
    lines = file_text.everything()
    origins = [(index, line.origins) for index, line in enumerate(lines) if line.origins]
    parts = [[line.text for line in lines], origins, len(file_text.lines), file_text.whole]
    plain = _as_json(parts).encode(errors="replace")
    for base, stored in db.execute(_LATEST_BASE, (resource, step)).fetchall() if len(plain) > _SHORT else ():
        difference = zstd.compress(plain, options=_CHECKED, zstd_dict=_as_dictionary(stored))
        if len(difference) * _WORTH_A_BASE < len(plain):
            return base, difference
    return None, zstd.compress(plain, options=_CHECKED)


def read_text(db: sqlite3.Connection, resource: int, version: int | None) -> StoredText:
    if version is None:
        return StoredText([], [], 0, False)
    [(stored, base)] = db.execute(_VERSION, (resource, version))
    return StoredText(*json.loads(zstd.decompress(stored, zstd_dict=base and _as_dictionary(base))))


def _as_dictionary(base: bytes) -> "tuple[zstd.ZstdDict, int]":
    return zstd.ZstdDict(zstd.decompress(base), is_raw=True).as_prefix


def packed_hunks(hunks: Sequence[Hunk]) -> str | bytes:
    """Return hunks as JSON, which is compressed if it is long."""
    text = json.dumps(hunks)
    return text if len(text) <= _SHORT else zlib.compress(text.encode(), 1)


def hunks_as_json(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else zlib.decompress(stored).decode()


def unpacked_hunks(stored: str | bytes) -> list[Hunk]:
    return [Hunk(*fields) for fields in json.loads(hunks_as_json(stored))]
