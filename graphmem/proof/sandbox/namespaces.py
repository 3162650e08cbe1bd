"""Linux namespaces: a read-only view of the machine with the copy at the original's path, and a private loopback."""

import fcntl
import os
import socket
import struct
from contextlib import suppress
from pathlib import Path

from graphmem.proof.sandbox import landlock, libc
from graphmem.proof.sandbox.policy import Policy

_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_CWD, _AT_RECURSIVE, _CLONE_TREE, _FROM_HANDLE = -100, 0x8000, 1, 4
_READ_ONLY, _NO_SETUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 0x41
_PR_DROP_CAPABILITY, _CAPABILITIES = 24, 64
_SHARED_MEMORY = "/dev/shm"


def enter(policy: Policy) -> list[str]:
    """Move into new namespaces. The next child is their first process, and must call `arrange`.

    Returns the paths of the sockets on which services listen, which cannot be listed afterwards.
    """
    sockets = [] if policy.network else _service_sockets()
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", _NEW_USER | _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS | (0 if policy.network else _NEW_NETWORK))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    return sockets


def arrange(policy: Policy, sockets: list[str]) -> None:
    """Set up the mounts and the loopback, and give up the right to change them."""
    _mount("none", "/", flags=_RECURSIVE | _PRIVATE)
    devices = [str(device) for pattern in landlock.HARMLESS_DEVICES for device in Path("/dev").glob(pattern)]
    # Cloned first, so that they stay writable. A parent must be attached before what lies inside it.
    sources = {path: path for path in (*devices, *policy.writable)} | {policy.original: policy.copy}
    clones = [(target, _clone(source)) for target, source in sorted(sources.items())]
    settings = struct.pack("QQQQ", _READ_ONLY | _NO_DEVICES, 0, 0, 0)
    libc.syscall("mount_setattr", _MOUNT_SETATTR, _AT_CWD, b"/", _AT_RECURSIVE, settings, len(settings))
    clones.append((policy.original_view, _clone(policy.original)))

    scratch = _overlay_scratch_folders()
    for target, handle in clones:
        libc.syscall("move_mount", _MOVE_MOUNT, handle, b"", _AT_CWD, os.fsencode(target), _FROM_HANDLE)
    for path in sockets:
        if not any(Path(path).is_relative_to(opened) for opened in policy.writable):
            with suppress(OSError):  # closed since, or out of this user's reach anyway
                _mount("/dev/null", path, flags=_BIND)
    with suppress(OSError):  # only for commands that open a terminal of their own
        _mount("devpts", "/dev/pts", "devpts", options="newinstance,ptmxmode=0666")
        _mount("/dev/pts/ptmx", "/dev/ptmx", flags=_BIND)
        scratch.append("/dev/pts")
    _mount("proc", "/proc", "proc", _READ_ONLY | _NO_SETUID | _NO_DEVICES | _NO_EXEC)
    if not policy.network:
        with socket.socket() as control:
            fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))

    for capability in range(_CAPABILITIES):
        with suppress(OSError):  # past the last that this kernel has
            libc.prctl(_PR_DROP_CAPABILITY, capability)
    libc.forbid_new_privileges()
    # A read-only mount does not stop a write to a named pipe, or a connection to a socket that was made since.
    with suppress(OSError):
        landlock.restrict([policy.original, *policy.writable, *scratch, "/dev/ptmx"], policy.network)


def _overlay_scratch_folders() -> list[str]:
    """Let the command write caches and logs where tools expect to, into memory that vanishes with the run.

    Returns the folders. One that has other mounts inside it cannot be overlaid, and stays read-only.
    """
    folders = {Path(path).resolve() for path in (_SHARED_MEMORY, "/tmp", "/var/tmp", os.environ.get("HOME", "/"))}
    lowers = {folder: os.open(folder, os.O_PATH) for folder in sorted(folders) if folder.is_dir() and folder.name}
    _mount("tmpfs", _SHARED_MEMORY, "tmpfs")
    layers, overlaid = os.open(_SHARED_MEMORY, os.O_PATH), [_SHARED_MEMORY]
    for folder, lower in lowers.items():
        upper, work = (Path(f"/proc/self/fd/{layers}/{lower}-{part}") for part in ("upper", "work"))
        upper.mkdir()
        work.mkdir()
        options = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work},userxattr"
        with suppress(OSError):
            _mount("overlay", str(folder), "overlay", options=options)
            overlaid.append(str(folder))
    return overlaid


def _service_sockets() -> list[str]:
    """List the sockets that are bound here, and those that a container's host has mounted into it."""
    bound = [line.split(maxsplit=7)[-1] for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()]
    mounted = [line.split()[4] for line in os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).splitlines()]
    running = [f"{folder}/{name}" for folder, _, names in os.walk("/run") for name in names]
    return [path for path in {*bound, *mounted, *running} if path.startswith("/") and _is_socket(path)]


def _is_socket(path: str) -> bool:
    try:
        return Path(path).is_socket()
    except OSError:
        return False


def _clone(path: str) -> int:
    return libc.syscall("open_tree", _OPEN_TREE, _AT_CWD, os.fsencode(path), _CLONE_TREE | _AT_RECURSIVE | os.O_CLOEXEC)


def _mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    libc.call("mount", source.encode(), os.fsencode(target), kind.encode(), flags, options.encode())
