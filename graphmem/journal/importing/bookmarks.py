"""Go on reading a transcript from where the last import ended, if it has only grown since.

What a reader remembers, such as the calls that await a result, has not been redacted. So it is stored encrypted, under
a key that is made from the transcript's own bytes: only one who has the transcript, and so its secrets, can read it.
"""

import hashlib
import hmac
import io
import os
import pickle
import time
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import MethodType
from typing import Any

from graphmem.formats.hosts import Hosts
from graphmem.formats.reader import Reader
from graphmem.formats.source import SourcePosition
from graphmem.journal import Journal
from graphmem.journal.files import write_file

_SMALLEST = 200_000  # bytes of a transcript; a smaller one is quickly read again
_MAY_GROW = 14 * 86_400  # seconds since a transcript was written
_CHUNK = 2**20
_SALT = 16  # bytes
_PACKAGE = Path(__file__).parents[2]
_STATEFUL = ("formats", "journal/importing", "journal/clock.py", "journal/own_output.py")
_MODULES = tuple(f"graphmem.{name.removesuffix('.py').replace('/', '.')}" for name in _STATEFUL)
_CONTAINERS = {(kind.__module__, kind.__name__): kind for kind in (Counter, OrderedDict, defaultdict, deque, list)}


class Bookmark:
    """One transcript's bookmark. The journal's note of the import vouches for it, so an erasure makes it void."""

    def __init__(self, journal: Journal, hosts: Hosts, transcript: Path, name: str, settings: str) -> None:
        """`settings` names all else that a reader's state depends on."""
        self._shared: dict[str, object] = {"journal": journal, "hosts": hosts}
        self._journal, self._name, self._status = journal, name, _status(transcript)  # before it is read
        self._transcript, self._file = transcript, journal.derived_folder / f"{name}.bookmark"
        self._seed = f"{journal.secrets.key.fingerprint(name)} {settings}".encode()
        self._hash, self.position = hashlib.sha256(), SourcePosition()

    def is_worth_keeping(self) -> bool:
        """Return whether the transcript is long, recent, and plain UTF-8 that opens with an object."""
        with suppress(OSError), self._transcript.open("rb") as file:
            status, head = os.fstat(file.fileno()), file.read(5).removeprefix(b"\xef\xbb\xbf")
            is_plain = head.startswith(b"{") and b"\0" not in head
            return is_plain and status.st_size >= _SMALLEST and time.time() - status.st_mtime < _MAY_GROW
        return False

    def load(self) -> Any:
        """Return the saved state and move to its position; or None, if the text before that is not the same."""
        offset, _, signature = self._journal.imports([self._name]).get(self._name, "0").partition(" ")
        with suppress(OSError, pickle.UnpicklingError):
            sealed = self._file.read_bytes()
            if self._move_to(int(offset)) and hmac.compare_digest(signature, self._signature(sealed)):
                return self.unpacked(zlib.decompress(self._masked(sealed[_SALT:], sealed[:_SALT])))
        self._hash, self.position = hashlib.sha256(), SourcePosition()
        return None

    def save(self, state: object) -> dict[str, str]:
        """Store the state at the transcript's end, unless that has moved. Return the note for the journal."""
        with suppress(OSError):
            packed, offset = self.packed(state), self._status[0]
            if packed and len(packed) < offset and self._move_to(offset) and self._status == _status(self._transcript):
                salt = os.urandom(_SALT)
                sealed = salt + self._masked(zlib.compress(packed, 1), salt)
                self._make_room()
                write_file(self._file, sealed)
                return {self._name: f"{offset} {self._signature(sealed)}"}
        return {}

    def packed(self, state: object) -> bytes | None:
        """Return None for a state that holds work under way, such as a result that awaits its call."""
        try:
            _StatePickler(buffer := io.BytesIO(), self._shared).dump(state)
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError):
            return None
        return buffer.getvalue()

    def unpacked(self, packed: bytes) -> Any:
        return _StateUnpickler(io.BytesIO(packed), self._shared).load()

    def _make_room(self) -> None:
        """Make the folder, and drop the bookmarks of transcripts that have stopped growing."""
        for folder in reversed(self._file.parents[:3]):
            folder.mkdir(mode=0o700, exist_ok=True)
        for other in self._file.parent.glob("*.bookmark"):
            if time.time() - other.stat().st_mtime > _MAY_GROW:
                other.unlink()

    def _move_to(self, offset: int) -> bool:
        """Hash the transcript up to an offset, and return whether a line ends there."""
        (done, line), chunk = self.position, b"\n"
        with self._transcript.open("rb") as file:
            file.seek(done)
            while done < offset and (chunk := file.read(min(_CHUNK, offset - done))):
                self._hash.update(chunk)
                done, line = done + len(chunk), line + chunk.count(b"\n")
        self.position = SourcePosition(done, line)
        return done == offset and chunk.endswith(b"\n")

    def _key(self, purpose: bytes) -> bytes:
        return hmac.digest(self._hash.digest(), b"\0".join([purpose, self._seed, _code_version()]), "sha256")

    def _signature(self, sealed: bytes) -> str:
        return hmac.new(self._key(b"signature"), sealed, "sha256").hexdigest()

    def _masked(self, data: bytes, salt: bytes) -> bytes:
        """Encrypt or decrypt with SHAKE as a stream cipher: the standard library has no other."""
        stream = hashlib.shake_256(self._key(b"cipher") + salt).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


class _StatePickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: dict[str, object]) -> None:
        super().__init__(file, protocol=5)
        self._names = {id(value): name for name, value in shared.items()}

    def reducer_override(self, value: Any) -> Any:
        if name := self._names.get(id(value)):
            return _shared, (name,)
        if isinstance(value, MethodType):
            if not (isinstance(value.__self__, Reader) and value.__name__ == "_add"):
                raise pickle.PicklingError(value)
            return _collector_of, (value.__self__,)
        return NotImplemented


class _StateUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: dict[str, object]) -> None:
        super().__init__(file)
        self._functions = {"_shared": shared.__getitem__, "_collector_of": _collector_of}

    def find_class(self, module: str, name: str) -> Any:
        """Allow only what readers are made of, so that a memory's folder from elsewhere cannot run code."""
        if module == __name__ and name in self._functions:
            return self._functions[name]
        found = vars(import_module(module)).get(name) if module.startswith(_MODULES) else None
        if isinstance(found, type) and found.__module__ == module != __name__:
            return found
        if (module, name) in _CONTAINERS:
            return _CONTAINERS[module, name]
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a reader")


def _status(file: Path) -> tuple[int, ...]:
    with suppress(OSError):
        status = file.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (0,)


def _shared(name: str) -> None:
    """Stand in a pickle for the journal or the hosts' rules, which the unpickler supplies."""


def _collector_of(reader: Reader) -> object:
    """Return the method to which a reader's runs hand their steps."""
    return reader._add


@cache
def _code_version() -> bytes:
    paths = (_PACKAGE / name for name in _STATEFUL)
    files = [file for path in paths for file in (sorted(path.glob("*.py")) if path.is_dir() else [path])]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
