"""Linux system calls that Python's `os` module lacks."""

import ctypes
import os

_PR_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long


def call(function: str, *arguments: int | bytes | None, name: str = "") -> int:
    """Call a function of the C library, and raise `OSError` if it fails. `name` is for the error's message."""
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name or function}: {os.strerror(number)}")
    return result


def syscall(name: str, number: int, *arguments: int | bytes | None) -> int:
    """Make a system call by its number."""
    return call("syscall", number, *arguments, name=name)


def prctl(option: int, value: int) -> None:
    """Set an option of this process."""
    call("prctl", option, value, 0, 0, 0)


def forbid_new_privileges() -> None:
    """Stop set-user-ID programs from gaining rights. Landlock and seccomp both require this."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
