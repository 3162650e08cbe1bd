"""Closes what Landlock leaves open where there are no namespaces: sockets, signals, and the modes and times of files.

A filter refuses sockets outright. It cannot see paths, so it asks the launcher about each call of the other kinds.
"""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphmem.proof.sandbox import libc


class _Machine(NamedTuple):
    column: int  # in the tables of call numbers
    audit_code: int


class _FileCall(NamedTuple):
    """A call that changes a file's attributes, and which of its arguments say which file."""

    numbers: tuple[int | None, int | None]
    handle: int | None = None
    path: int | None = None
    flags: int | None = None
    follows_links: bool = True


_MACHINES = {"x86_64": _Machine(0, 0xC000003E), "aarch64": _Machine(1, 0xC00000B7)}
_SECCOMP, _SOCKET, _KILL, _IO_URING_SETUP = (317, 277), (41, 198), (62, 129), 425
_FILE_CALLS = {
    "chmod": _FileCall((90, None), path=0),
    "fchmod": _FileCall((91, 52), handle=0),
    "fchmodat": _FileCall((268, 53), handle=0, path=1),
    "fchmodat2": _FileCall((452, 452), handle=0, path=1, flags=3),
    "chown": _FileCall((92, None), path=0),
    "fchown": _FileCall((93, 55), handle=0),
    "lchown": _FileCall((94, None), path=0, follows_links=False),
    "fchownat": _FileCall((260, 54), handle=0, path=1, flags=4),
    "utime": _FileCall((132, None), path=0),
    "utimes": _FileCall((235, None), path=0),
    "futimesat": _FileCall((261, None), handle=0, path=1),
    "utimensat": _FileCall((280, 88), handle=0, path=1, flags=3),
    "truncate": _FileCall((76, 45), path=0),
    "setxattr": _FileCall((188, 5), path=0),
    "lsetxattr": _FileCall((189, 6), path=0, follows_links=False),
    "fsetxattr": _FileCall((190, 7), handle=0),
    "setxattrat": _FileCall((463, 463), handle=0, path=1, flags=2),
    "removexattr": _FileCall((197, 14), path=0),
    "lremovexattr": _FileCall((198, 15), path=0, follows_links=False),
    "fremovexattr": _FileCall((199, 16), handle=0),
    "removexattrat": _FileCall((466, 466), handle=0, path=1, flags=2),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_AT, _MACHINE_AT, _FIRST_ARGUMENT_AT = 0, 4, 16
_ALLOW, _ASK, _FAIL_WITH = 0x7FFF0000, 0x7FC00000, 0x00050000
_X32_CALLS = 0x40000000
_SET_FILTER, _WITH_LISTENER, _CONTINUE = 1, 8, 1
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_QUESTION = struct.Struct("QIIiIQ6Q")
_AT_CWD, _AT_NO_FOLLOW, _LONGEST_PATH = -100, 0x100, 4096


def install(network: bool, unix_sockets: bool) -> int:
    """Filter the calls of this process and its children. Returns the handle to give to `answer`."""
    machine = _machine()
    program = [(_LOAD, 0, 0, _MACHINE_AT), (_IF_EQUAL, 1, 0, machine.audit_code), _fail(errno.ENOSYS)]
    program += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _fail(errno.ENOSYS)]
    program += [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), _fail(errno.ENOSYS)]  # its operations bypass the filter
    for number in (_KILL[machine.column], *_file_calls()):
        program += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _ASK)]
    if not network:
        program += [(_IF_EQUAL, 1, 0, _SOCKET[machine.column]), (_RETURN, 0, 0, _ALLOW)]
        program += [(_LOAD, 0, 0, _FIRST_ARGUMENT_AT)]
        if unix_sockets:
            program += [(_IF_EQUAL, 0, 1, socket.AF_UNIX), (_RETURN, 0, 0, _ALLOW)]
        program += [_fail(errno.EACCES)]
    program += [(_RETURN, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc.forbid_new_privileges()
    return libc.syscall("seccomp", _SECCOMP[machine.column], _SET_FILTER, _WITH_LISTENER, header)


def answer(listener: int, writable: list[str]) -> None:
    """Allow or refuse one filtered call."""
    question = bytearray(_QUESTION.size)
    with suppress(FileNotFoundError, InterruptedError):  # the caller has gone
        fcntl.ioctl(listener, _RECEIVE, question)
        id, caller, _, number, _, _, *arguments = _QUESTION.unpack(question)
        try:
            if call := _file_calls().get(number):
                is_allowed = any(_target(call, caller, arguments).is_relative_to(folder) for folder in writable)
            else:
                is_allowed = _is_own_process(_signed(arguments[0]))
        except OSError:
            is_allowed = False
        reply = (0, _CONTINUE) if is_allowed else (-errno.EPERM, 0)
        fcntl.ioctl(listener, _SEND, struct.pack("QqiI", id, 0, *reply))


def _machine() -> _Machine:
    if (name := os.uname().machine) not in _MACHINES:
        raise OSError(f"seccomp: no filter for the processor {name}")
    return _MACHINES[name]


def _file_calls() -> dict[int, _FileCall]:
    column = _machine().column
    return {number: call for call in _FILE_CALLS.values() if (number := call.numbers[column])}


def _fail(number: int) -> tuple[int, int, int, int]:
    return _RETURN, 0, 0, _FAIL_WITH | number


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value


def _target(call: _FileCall, caller: int, arguments: list[int]) -> Path:
    """Return the real path of the file that a call would change."""
    handle = _AT_CWD if call.handle is None else _signed(arguments[call.handle])
    path = Path(f"/proc/{caller}/cwd" if handle == _AT_CWD else f"/proc/{caller}/fd/{handle}")
    name = ""
    if call.path is not None and arguments[call.path]:
        with Path(f"/proc/{caller}/mem").open("rb", buffering=0) as memory:
            name = os.fsdecode(os.pread(memory.fileno(), _LONGEST_PATH, arguments[call.path]).partition(b"\0")[0])
        path /= name.replace("/proc/self/", f"/proc/{caller}/", 1)
    follows = call.follows_links and not (call.flags and arguments[call.flags] & _AT_NO_FOLLOW)
    return path.resolve() if follows or not name or path.name == ".." else path.parent.resolve() / path.name


def _is_own_process(target: int) -> bool:
    """Tell whether a signal's target, a process or a group, descends from the launcher."""
    process = abs(target)
    if target == 0 or (target != -1 and not Path(f"/proc/{process}").exists()):
        return True  # the caller's own group; or there is no such process, which the kernel will say
    while process > 1:
        process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
        if process == os.getpid():
            return True
    return False
