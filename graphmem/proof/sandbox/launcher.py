"""The Linux process that confines a command, waits for it, and leaves none of its descendants running."""

import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from graphmem.proof.sandbox import landlock, libc, namespaces, seccomp
from graphmem.proof.sandbox.policy import Policy

_PR_SIGNAL_AT_PARENTS_DEATH, _PR_ADOPT_ORPHANS = 1, 36
_CANNOT_CONFINE = 125


def main() -> NoReturn:
    """Take the kind of sandbox, the policy as JSON, and the command's words from the command line."""
    kind, fields, *command = sys.argv[1:]
    policy = Policy(*json.loads(fields))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    libc.prctl(_PR_SIGNAL_AT_PARENTS_DEATH, signal.SIGTERM)
    libc.prctl(_PR_ADOPT_ORPHANS, 1)
    try:
        status = {"namespaces": _in_namespaces, "landlock": _in_landlock, "none": _unconfined}[kind](policy, command)
    except OSError as error:  # in this process or in a child that has not yet started the command
        print(error.strerror or error, file=sys.stderr, flush=True)
        status = _CANNOT_CONFINE
    finally:
        _kill_descendants()
    os._exit(status)


def _in_namespaces(policy: Policy, command: list[str]) -> int:
    sockets = namespaces.enter(policy)
    if first := os.fork():
        return _wait_for(first)
    # The first process of a namespace ignores signals and must collect orphans, so the command is its child.
    libc.prctl(_PR_SIGNAL_AT_PARENTS_DEATH, signal.SIGKILL)
    namespaces.arrange(policy, sockets)
    os._exit(_wait_for(os.fork() or _execute(policy.original, command)))


def _in_landlock(policy: Policy, command: list[str]) -> int:
    writable = [policy.copy, *policy.writable]
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        landlock.restrict(writable, policy.network)
        listener = seccomp.install(policy.network, unix_sockets=landlock.version() >= landlock.UNIX_SOCKETS_SINCE)
        socket.send_fds(theirs, [b"."], [listener])
        _execute(policy.copy, command)
    theirs.close()
    listeners, ended = socket.recv_fds(ours, 1, 1)[1], os.pidfd_open(child)
    while ended not in select.select([ended, *listeners], [], [])[0]:
        seccomp.answer(listeners[0], writable)
    return _wait_for(child)


def _unconfined(policy: Policy, command: list[str]) -> int:
    return _wait_for(os.fork() or _execute(policy.copy, command))


def _execute(folder: str, command: list[str]) -> NoReturn:
    os.chdir(folder)
    os.setpgid(0, 0)  # so that `kill 0` spares the launcher
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)


def _wait_for(child: int) -> int:
    """Return the child's status as a shell would give it, and collect any orphan meanwhile."""
    while (ended := os.wait())[0] != child:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _kill_descendants() -> None:
    """Kill the children until none is left. Their own children, daemons too, are adopted as they die."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            for status in Path("/proc").glob("[0-9]*/stat"):
                with suppress(OSError):
                    if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(status.parent.name), signal.SIGKILL)
            os.wait()
