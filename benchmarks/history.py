"""How long a first and a second answer take in a repository with a long history, beside `git log` over all of it.

python benchmarks/history.py [--commits 100000] [--files 2000]
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from snapshots import timed

from graphmem import Memory
from graphmem.workspace.history import revisions

START = 1_500_000_000
BROKEN = 30  # the guilty commit is so many before the last


def module(version: int) -> bytes:
    functions = (f"def function{at}(value):\n    return value + {at}\n\n\n" for at in range(40))
    return f"VERSION = {version}\n\n\n{''.join(functions)}".encode()


def stream(commits: int, files: int) -> Iterator[bytes]:
    """Yield a history for `git fast-import`. Each commit changes one module, and one changes a fee."""
    for number in range(commits):
        changed = {
            f"app/part{at // 50}/module{at}.py": module(number) for at in ([number % files] if number else range(files))
        }
        if number in (0, commits - BROKEN):
            changed["fees.py"] = b"CARD = 3\n" if number else b"CARD = 2\n"
            changed["check.py"] = b"from fees import CARD\n\nassert CARD == 2\n"
        message = b"Change %d" % number
        yield b"commit refs/heads/main\ncommitter dev <dev@example.com> %d +0000\n" % (START + 60 * number)
        yield b"data %d\n%s\n" % (len(message), message)
        for path, data in changed.items():
            yield b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--commits", type=int, default=100_000)
    parser.add_argument("--files", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "project")).mkdir()

        def run(line: str, given: bytes = b"") -> str:
            return subprocess.run(line, shell=True, cwd=folder, input=given, capture_output=True).stderr.decode()

        run("git init -qb main && git fast-import --quiet", b"".join(stream(options.commits, options.files)))
        run("git -c core.logAllRefUpdates=false reset -q --hard && rm -rf .git/logs")
        error = run("python3 -B check.py")
        with Memory(Path(scratch, "memory"), workspace=folder) as memory:
            actions: dict[str, Callable[[], object]] = {
                "git log --raw, all commits": lambda: run("git log --raw"),
                "the first answer": lambda: memory.trace_cause("", error=error),
                "the second answer": lambda: memory.trace_cause("", error=error),
                "1,000 commits as revisions": lambda: revisions(memory._journal, folder, commits=1000),
            }
            print(f"{options.commits:,} commits, {options.files:,} files, in seconds of CPU")
            for name, action in actions.items():
                print(f"{name:<30}{timed(action)[1] / 1000:6.1f}")
                if name == "the second answer":
                    print("  the first suspect:", memory.trace_cause("", error=error).causes[0].step.gist)


if __name__ == "__main__":
    main()
