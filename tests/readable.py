"""All that can be read from a stored file, so that a test for leftover text also sees what is compressed."""

import re
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from graphmem.graph.stored_texts import zstd

STREAMS = [(rb"\x78[\x01\x5e]", zlib.decompressobj), (rb"\x28\xb5\x2f\xfd", zstd.ZstdDecompressor)]


def readable_bytes(file):
    """Return a file's bytes, with what each compressed stream in them, or in a database's rows, holds."""
    raw = file.read_bytes()
    pieces = [raw, *(blobs_in(file) if raw.startswith(b"SQLite format 3") else ())]
    return b"\n".join([raw, *(text for piece in pieces for text in decompressed(piece))])


def decompressed(data):
    for magic, decompressor in STREAMS:
        for start in re.finditer(magic, data):
            stream, text, at = decompressor(), b"", start.start()
            with suppress(zlib.error, zstd.ZstdError):  # a page's end cuts a stream, so keep what came before
                while at < len(data) and not stream.eof:
                    text += stream.decompress(data[at : (at := at + 256)])
            yield text


def blobs_in(database):
    with tempfile.TemporaryDirectory() as folder:
        for file in database.parent.glob(f"{database.name}*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder, database.name))) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
            rows = (row for (table,) in tables for row in db.execute(f'SELECT * FROM "{table}"'))
            return [value for row in rows for value in row if isinstance(value, bytes)]
