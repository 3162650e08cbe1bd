"""Spread a pure function over the machine's cores, in child processes.

`multiprocessing` will not do for a library: it imports the caller's main script again, or forks its threads, and its
workers outlive a parent that is killed. These end when their pipe closes.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from typing import IO, TypeVar, cast

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_MOST = 3  # more would only wait for the parent, which stores what they return


def worker_count() -> int:
    """Return how many workers are worth starting: none on a single core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST) if cores > 1 else 0


def in_workers(
    function: Callable[[_Task], _Result], tasks: Iterable[_Task], count: int
) -> Generator[tuple[_Task, _Result], None, None]:
    """Yield each task with its result, in order. Up to `count` tasks are taken ahead of the one that is yielded.

    A task that no worker can do is done in this process, which then raises the error, if it was the task's own.
    """
    with ExitStack() as started:
        workers = [worker for _ in range(count) if (worker := _start(started))]
        busy = deque[tuple[_Task, _Worker]]()
        for task in tasks:
            if not workers:
                yield task, function(task)
            elif len(busy) < len(workers):
                busy.append((task, worker := workers[len(busy)]))
                worker.send(function, task)
            else:
                done, worker = busy.popleft()
                result = worker.result(function, done)
                busy.append((task, worker))
                worker.send(function, task)
                yield done, result
        for done, worker in busy:
            yield done, worker.result(function, done)


class _Worker:
    """A child process that runs one task at a time. If it dies, the caller's own process runs the task."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        self._tasks, self._results = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

    def send(self, function: Callable[[_Task], object], task: _Task) -> None:
        with suppress(OSError, ValueError):  # it has died, which `result` finds
            pickle.dump((function, task), self._tasks)
            self._tasks.flush()

    def result(self, function: Callable[[_Task], _Result], task: _Task) -> _Result:
        with suppress(EOFError, ValueError, pickle.UnpicklingError):
            return cast(_Result, pickle.load(self._results))
        self.stop()
        return function(task)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._results.close()
        with suppress(OSError):
            self._tasks.close()


def _start(started: ExitStack) -> _Worker | None:
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    except (OSError, TypeError):  # an embedded Python may have no executable
        return None
    started.callback((worker := _Worker(process)).stop)
    return worker


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(Exception):  # the parent has gone, or will meet the same error and report it
        while True:
            function, task = pickle.load(sys.stdin.buffer)
            pickle.dump(function(task), results)
            results.flush()


if __name__ == "__main__":
    _serve()
