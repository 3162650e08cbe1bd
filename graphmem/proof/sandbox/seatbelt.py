"""The macOS sandbox, through `sandbox-exec`."""

from graphmem.proof.sandbox.policy import Policy

_PROGRAM = "/usr/bin/sandbox-exec"
# Of the rules that match, the last decides.
_RULES = """\
(version 1)
(allow default)
(deny file-write* signal appleevent-send lsopen)
(allow signal (target same-sandbox))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (subpath "/dev/fd"))
(allow file-write* {folders})
"""
# macOS has one loopback for all processes, so it is closed too. Sockets in the command's own folders stay open.
_NO_NETWORK = """\
(deny network*)
(allow network* {folders})
"""


def command_line(policy: Policy, command: list[str]) -> list[str]:
    """Return the words that run the command under the policy. Paths go in as parameters, never as profile text."""
    paths = {f"FOLDER{number}": path for number, path in enumerate((policy.copy, *policy.writable))}
    folders = " ".join(f'(subpath (param "{name}"))' for name in paths)
    profile = (_RULES if policy.network else _RULES + _NO_NETWORK).format(folders=folders)
    return [_PROGRAM, "-p", profile, *(f"-D{name}={path}" for name, path in paths.items()), "--", *command]
