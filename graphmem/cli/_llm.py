"""A shell command as a model: the prompt goes to its standard input, and the reply is what it prints."""

import os
import signal
import subprocess
import sys

from graphmem.errors import GraphmemError


def ask_command(command: str, seconds: float, prompt: str) -> str:
    """The prompt holds recorded text, so it is never part of the command line."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        shell=True,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            reply, complaint = process.communicate(prompt, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GraphmemError(f"its command gave no reply in {seconds:g} s") from None
        finally:
            if process.returncode is None:  # timed out or interrupted: stop what the shell started, too
                process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        last_words = complaint.strip().splitlines()[-1:]
        raise GraphmemError(": ".join([f"its command exited with {process.returncode}", *last_words]))
    return reply
