"""Zeroed allocations while Kuzu writes.

Kuzu writes whole pages of which it has filled only a part. The rest is whatever the process last freed there, which
may be a secret before redaction, or a step that was just forgotten. Only glibc can be told to zero what it hands out.
"""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_M_PERTURB = -6
_ZEROES, _OFF = 0xFF, 0  # glibc fills new blocks with the complement of the byte
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_writers: list[int] = []  # the setting is the whole process's, so the last one out turns it off


@contextmanager
def zeroed_allocations() -> Iterator[None]:
    _writers.append(threading.get_ident())
    _perturb()
    try:
        yield
    finally:
        _writers.remove(threading.get_ident())
        _perturb()


def _perturb() -> None:
    while _GLIBC:  # again if another thread came or went meanwhile: a lock could be left held by a fork
        is_wanted = bool(_writers)
        _GLIBC.mallopt(_M_PERTURB, _ZEROES if is_wanted else _OFF)
        if is_wanted == bool(_writers):
            return
