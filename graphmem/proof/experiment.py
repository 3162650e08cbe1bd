"""Runs a check on states of a sandboxed copy, within limits, and says how each run compares with the failure."""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from graphmem.effects.output import Output
from graphmem.effects.rules import first_match, load_rules
from graphmem.effects.words import shorten
from graphmem.journal import Journal
from graphmem.proof import coverage, failures
from graphmem.proof.copy import ProjectCopy, Touches
from graphmem.proof.coverage import Coverage
from graphmem.proof.options import ProofOptions
from graphmem.proof.sandbox.policy import Policy
from graphmem.proof.sandbox.runner import Completed, Sandbox, SandboxKind, exit_on_termination
from graphmem.proof.weave import Files
from graphmem.workspace.keeping import text_of

# By these a git hook or alias would point the command at the user's repository.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
# These tools stop if they cannot write to their cache, as they cannot where the home folder is read-only.
_CACHES = ("GOCACHE", "UV_CACHE_DIR", "npm_config_cache", "CCACHE_DIR")
# Whether the change is undone, for each repeat. No rhythm of a flaky check fits this order for long.
_REPEATS = (True, False, True, True, False, False, True, False)
_LEAST_REPEATS, _USUAL_RUNS, _SECONDS_FOR_MORE = 4, 11, 20
_HANG_FACTOR, _LEAST_PATIENCE = 10, 30  # a half-undone program may loop for ever
_SANDBOX_HINT = (
    " The sandbox may have stopped it: --allow-network opens the network and running services, and --allow-write "
    "one more folder."
)


class RunResult(StrEnum):
    PASSES = "passes"
    FAILS = "fails"
    OTHER = "fails in another way"


class Inconclusive(Exception):
    """Nothing more can be learnt. The message says why."""


class Flaky(Inconclusive):
    """One state gave two results."""


class LimitReached(Inconclusive):
    """The runs or the time are used up."""


class Trial(NamedTuple):
    """One run of the check."""

    outcome: RunResult
    status: int | None
    output: Output
    seconds: float
    coverage: Coverage


class Experiment:
    """A state is given as `changes`: the files that differ from `base`, the state in which the symptom shows."""

    def __init__(
        self, journal: Journal, sandbox: Sandbox, copy: ProjectCopy, command: str, options: ProofOptions
    ) -> None:
        self.sandbox, self.copy, self.command, self.options = sandbox, copy, command, options
        self.base: Files = {}
        self.generated: Collection[str] = ()
        """Files that a build should take for stale when they are put back."""
        self.settings: Collection[str] = ()
        """Ignored files of which a traced run should also tell whether they were read."""
        self.runs = 0
        self.temporary = Path(sandbox.policy.writable[0])
        self.environment = self._environment()
        self._journal, self._rules = journal, load_rules(journal.packs)
        self._deadline = time.monotonic() + (options.time_limit or float("inf"))
        self._trials: dict[tuple[str, frozenset[object]], Trial] = {}
        self._failures: dict[str, Trial] = {}  # by command
        self._removed: Files = {}
        self._repeated: Files | None = None

    @property
    def quoted(self) -> str:
        return f"`{shorten(self._journal.redacted(self.command), 160)}`"

    @property
    def sandbox_hint(self) -> str:
        """A sentence for a failure that the sandbox may have caused, or nothing."""
        is_refused = first_match(self._rules.replay["refusals"], self.failure.output.text)
        return _SANDBOX_HINT if is_refused and self.options.sandbox else ""

    @property
    def failure(self) -> Trial:
        """The command's traced run on the base state. It is made when first asked for."""
        return self._failures.get(self.command) or self.reproduce(traced=True)

    def reproduce(self, traced: bool) -> Trial:
        """Run the base state, and take the result as the failure that other runs are compared with."""
        self._failures.pop(self.command, None)
        trial = self.run({}, "as it was at the symptom", traced=traced)
        self._failures[self.command] = self._trials[self.command, frozenset()] = trial
        return trial

    def trial(self, changes: Files, label: str) -> Trial:
        """Run a state, unless it has been run before."""
        key = self.command, frozenset((self._removed | changes).items())
        if key not in self._trials:
            self._trials[key] = self.run(changes, label)
        return self._trials[key]

    def passes(self, changes: Files, label: str) -> bool:
        return self.trial(changes, label).outcome is RunResult.PASSES

    def traced_pass(self, changes: Files, name: str) -> Trial:
        """Run a passing state again with tracing. It counts as the first repeat."""
        if changes != self._repeated:
            self._traced_pass = self.run(changes, f"without {name} again", traced=True)
            self._repeated = changes
            if self._traced_pass.outcome is not RunResult.PASSES:  # tracing itself may upset a check
                self._traced_pass = self._repeat(changes, name, is_undone=True)
        return self._traced_pass

    @contextmanager
    def running(self, command: str) -> Iterator[None]:
        """Run another form of the command in the block."""
        usual, self.command = self.command, command
        try:
            yield
        finally:
            self.command = usual

    @contextmanager
    def lacking(self, paths: Iterable[str]) -> Iterator[RunResult]:
        """Leave these ignored files out of every run in the block. Gives what the base state then does."""
        self._removed = dict.fromkeys(paths)
        try:
            yield self.trial({}, f"without {listed(sorted(self._removed))}").outcome
        finally:
            self._removed = {}

    def confirm(self, changes: Files, name: str) -> None:
        """Show again that the check passes with these changes and fails without them. Raises `Flaky` if not.

        Both states touch the same files, so that a rebuild cannot pass for a cure. A short search is weak evidence
        against flakiness, so a quick check then gets more repeats, but never three times the search's runs.
        """
        began, shown = time.monotonic(), int(changes == self._repeated)
        searched = self.runs - shown
        for done, is_undone in list(enumerate(_REPEATS))[shown:]:
            has_room = done < min(3 * searched - 1, _USUAL_RUNS - searched)
            if done >= _LEAST_REPEATS and not (has_room and time.monotonic() - began < _SECONDS_FOR_MORE):
                break
            if done >= 2 and self.runs >= self.options.max_runs:
                break
            self._repeat(changes, name, is_undone)

    def _repeat(self, changes: Files, name: str, is_undone: bool) -> Trial:
        label = f"{'without' if is_undone else 'with'} {name} again"
        trial = self.run(changes if is_undone else {}, label, touched=changes)
        if trial.outcome is not (RunResult.PASSES if is_undone else RunResult.FAILS):
            raise Flaky(f"The check is flaky, or goes by the times of files: {label}, it {trial.outcome}.")
        return trial

    def run(self, changes: Files, label: str, touched: Collection[str] = (), traced: bool = False) -> Trial:
        """Run a state, even if it has been run before."""
        if self.runs >= self.options.max_runs:
            raise LimitReached(f"Nothing was proven within the limit of {self.options.max_runs} runs.")
        self.runs += 1
        self.options.tell(f"Run {self.runs}: {label}")
        files, touched = self.base | self._removed | changes, touched or changes
        self.copy.become(files, Touches(touched, [path for path in touched if path in self.generated]))
        shutil.rmtree(self.temporary, ignore_errors=True)
        self.temporary.mkdir(exist_ok=True)
        began = time.monotonic()
        done, used = self._run_traced(files) if traced else (self._execute(self.environment), Coverage())
        seconds = time.monotonic() - began
        if leaked := self.copy.originals_in(done.output):
            raise Inconclusive(
                f"The command still uses the original's {leaked[0]} and not the copy's, as it would through an "
                "editable install or a path set outside the folder."
            )
        text = self._journal.redacted(done.output.replace(f"{self.sandbox.folder}/", ""))
        output = Output.of(text, self._rules.outcomes)
        return Trial(self._outcome(done.status, output), done.status, output, seconds, used)

    def run_with_network(self, command: str) -> Completed:
        """Run a download, which is no run of the check, in the same sandbox but with the network open."""
        sandbox = Sandbox(self.sandbox.kind, self.sandbox.policy._replace(network=True))
        return sandbox.run(command, self.environment, self.options.timeout)

    def _run_traced(self, files: Files) -> tuple[Completed, Coverage]:
        reports, folder = self.temporary / "graphmem-coverage", self.sandbox.folder
        marked = self.copy.mark_unread([*files, *self.settings])
        done = self._execute(self.environment | coverage.tracing_variables(reports, folder, self.environment))
        opened = self.copy.read_since_marked(marked)
        executed = coverage.executed_lines(reports, folder, self.copy.root)
        executed = {path: lines for path, lines in executed.items() if (self.copy.root / path).is_file()}
        texts = {path: text_of((self.copy.root / path).read_bytes()) for path in executed}
        return done, Coverage(None if opened is None else opened | executed.keys(), executed, texts)

    def _execute(self, environment: dict[str, str]) -> Completed:
        seconds, left = self.options.timeout, self._deadline - time.monotonic()
        if (first := self._failures.get(self.command)) and first.status is not None:
            seconds = min(seconds, max(_HANG_FACTOR * first.seconds, _LEAST_PATIENCE))
        done = self.sandbox.run(self.copy.repointed(self.command), environment, max(min(seconds, left), 0))
        if done.status is None and left < seconds:
            raise LimitReached(f"Nothing was proven within the time limit of {self.options.time_limit:g} s.")
        return done

    def _outcome(self, status: int | None, output: Output) -> RunResult:
        if status == 0:
            return RunResult.PASSES
        if not (first := self._failures.get(self.command)):
            return RunResult.FAILS
        is_same = (status is None) == (first.status is None) and failures.is_repeat(output, first.output)
        return RunResult.FAILS if is_same else RunResult.OTHER

    def _environment(self) -> dict[str, str]:
        inherited = {name: self.copy.repointed(value) for name, value in os.environ.items() if name not in _GIT_PLACES}
        own = {"PWD": self.sandbox.folder, "TMPDIR": str(self.temporary)}
        if self.sandbox.kind in (SandboxKind.LANDLOCK, SandboxKind.SEATBELT):
            own |= {name: str(self.temporary / name.lower()) for name in _CACHES}
        return inherited | own


@contextmanager
def experiment_in(
    journal: Journal, folder: Path, tracked: Collection[str], command: str, options: ProofOptions
) -> Iterator[Experiment]:
    """Set up a sandbox and a copy of the folder, and remove them afterwards. Raises if there is no sandbox."""
    with exit_on_termination(), TemporaryDirectory(prefix="graphmem-", ignore_cleanup_errors=True) as name:
        scratch, original = Path(name).resolve(), folder.resolve()
        copy, view, temporary = scratch / "copy" / (folder.name or "root"), scratch / "original", scratch / "tmp"
        for place in (copy, view, temporary):
            place.mkdir(parents=True)
        writable = (str(temporary), *options.writable_folders(original))
        policy = Policy(str(copy), str(original), str(view), writable, options.network)
        sandbox = Sandbox.strongest(policy) if options.sandbox else Sandbox(SandboxKind.NONE, policy)
        yield Experiment(
            journal, sandbox, ProjectCopy(sandbox, folder, tracked, [journal.folder, scratch]), command, options
        )


def listed(names: Collection[str], most: int = 3) -> str:
    """Join the first few names, and count the rest."""
    return ", ".join(list(names)[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
