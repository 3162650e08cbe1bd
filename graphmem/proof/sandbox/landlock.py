"""Landlock: the kernel refuses writes outside some folders. It needs no privilege, and containers allow it."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from graphmem.proof.sandbox import libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _RULE_PATH_BENEATH = 1
_WRITE_FILE = 1 << 1
_MAKE_AND_REMOVE = 0b1_1111_1111 << 4
_REFER, _TRUNCATE, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 16
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1, 2
_SCOPES_SINCE = 6
UNIX_SOCKETS_SINCE = 9  # the first version that can tell the command's own sockets from a service's

HARMLESS_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "dri", "kfd", "nvidia*")


def version() -> int:
    """Return the kernel's version of Landlock. Raises `OSError` if it has none."""
    return libc.syscall("Landlock", _CREATE_RULESET, None, 0, _ASK_VERSION)


def restrict(writable: Iterable[str], network: bool) -> None:
    """Let this process and its children write only below the `writable` paths, and to harmless devices."""
    abi = version()
    rights = _WRITE_FILE | _MAKE_AND_REMOVE
    rights |= _REFER if abi >= 2 else 0
    rights |= _TRUNCATE if abi >= 3 else 0
    rights |= _RESOLVE_UNIX if abi >= UNIX_SOCKETS_SINCE and not network else 0
    scopes = _SCOPE_SIGNALS | (0 if network else _SCOPE_ABSTRACT_SOCKETS)
    settings = struct.pack("QQQ", rights, 0, scopes if abi >= _SCOPES_SINCE else 0)
    ruleset = libc.syscall("Landlock", _CREATE_RULESET, settings, len(settings), 0)
    devices = [device for pattern in HARMLESS_DEVICES for device in Path("/dev").glob(pattern)]
    for path in (*map(Path, writable), *devices):
        allowed = rights if path.is_dir() else rights & (_WRITE_FILE | _TRUNCATE | _RESOLVE_UNIX)
        handle = os.open(path, os.O_PATH)
        libc.syscall("Landlock", _ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", allowed, handle), 0)
        os.close(handle)
    libc.forbid_new_privileges()
    libc.syscall("Landlock", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
