"""Taking a test away, or switching it off, makes a check pass and proves nothing. This finds the hunks that do so."""

import re
from collections.abc import Collection, Iterable

from graphmem.effects import paths
from graphmem.effects.output import Output
from graphmem.proof import failures
from graphmem.proof.experiment import Experiment, Trial
from graphmem.proof.names import words_in
from graphmem.proof.pack import ReplayPack
from graphmem.proof.weave import HunkKind, WeaveHunk
from graphmem.workspace.keeping import text_of

_FILE_NAME = re.compile(r"[\w./-]*\w")
_SETTING = re.compile(r"([A-Za-z_][\w.-]*)[\"']?\s*(?:[:?]?=|:)")
_LARGEST_SCRIPT = 200_000  # bytes


def adds_failing_test(hunk: WeaveHunk, failure: Output, pack: ReplayPack) -> bool:
    """Tell, without a run, whether the hunk added or switched on a test that may be the one which fails."""
    starts = [found for line in hunk.added if line not in hunk.removed and (found := pack.search("test_starts", line))]
    names = [name for found in starts if (name := found.groupdict().get("name"))]
    if any(name in failure.text for name in names):
        return True
    is_new = hunk.kind is HunkKind.CREATED
    if is_new and any(line in "".join(hunk.added) for line in failures.diagnostics(failure)):
        return True  # whatever it is called, the new file is what complains
    if not pack.is_test(hunk.path):
        return len(starts) > len(names)
    if not (len(hunk.added) > len(hunk.removed) or pack.any_line("skips", hunk.removed)):
        return False
    # A new test can also break an old one, which the failure then names in its place.
    named = [word for word in re.findall(r"[\w./-]+\.\w+", failure.text) if pack.is_test(word)]
    return paths.stem(hunk.path) in failure.text or not named


def weakening_hunks(
    hunks: Collection[WeaveHunk], passing: Trial, experiment: Experiment, tracked: Collection[str], pack: ReplayPack
) -> set[WeaveHunk]:
    """Return those of the hunks whose undoing made the check ask for less. `passing` is a traced run without them."""
    failing = experiment.failure
    tests = {paths.basename(path) for path in tracked if _is_named_as_a_test(path, pack)}
    checks = _check_scripts(experiment, tracked, pack)
    found = {
        hunk
        for hunk in hunks
        if adds_failing_test(hunk, failing.output, pack)
        or _calls_or_enforces_a_test(hunk, tests - {paths.basename(hunk.path)}, passing.output, failing.output)
        or _tightens(hunk, pack)
        or _switches_on_a_branch(hunk, checks, passing, failing, pack)
    }
    if not found and (
        _ran_fewer_tests(passing.output, failing.output, pack) or _skipped_the_assertion(passing, failing, pack)
    ):
        return set(hunks)
    return found


def _calls_or_enforces_a_test(hunk: WeaveHunk, tests: set[str], passing: Output, failing: Output) -> bool:
    """Tell whether the hunk calls a test that was already there, or makes its failure count."""
    gone, come = (tests.intersection(re.findall(r"[\w.-]*\w", "".join(side))) for side in (hunk.removed, hunk.added))
    complains_anyway = any(line in passing.text for line in failures.diagnostics(failing)[:1])
    return come > gone or bool(come and complains_anyway)


def _tightens(hunk: WeaveHunk, pack: ReplayPack) -> bool:
    """Tell whether the hunk makes a compiler, a linter or a script refuse what it used to let through."""

    def count(name: str, lines: Iterable[str]) -> int:
        return sum(bool(pack.search(name, line)) for line in lines)

    return hunk.kind is HunkKind.LINES and (
        count("strict", hunk.added) > count("strict", hunk.removed)
        or (count("lenient", hunk.removed) > count("lenient", hunk.added) and bool(hunk.added))
    )


def _switches_on_a_branch(
    hunk: WeaveHunk, checks: dict[str, str], passing: Trial, failing: Trial, pack: ReplayPack
) -> bool:
    """Tell whether the hunk changed a setting by which the check's own script decides what to test."""
    settings = {name for line in (*hunk.added, *hunk.removed) for name in _SETTING.findall(line)[:1]}
    guarding = {
        path
        for path, text in checks.items()
        for line in text.splitlines(keepends=True)
        if line not in hunk.added and not settings.isdisjoint(words_in(line)) and pack.search("guards", line)
    }
    if guarding and pack.any_line("switch_names", settings):
        return True
    if all(pack.search("check_files", path) for path in guarding):  # a build file's switches mostly say what to build
        return False
    changed = set(re.findall(r"\w+", "".join(hunk.added))) ^ set(re.findall(r"\w+", "".join(hunk.removed)))
    is_a_switch = all(pack.search("switch_values", word) for word in changed - settings)
    opened, still_opened = failing.coverage.opened or frozenset(), passing.coverage.opened or frozenset()
    return is_a_switch or opened > still_opened


def _check_scripts(experiment: Experiment, tracked: Collection[str], pack: ReplayPack) -> dict[str, str]:
    """Return the texts of the files that make up the check: its tests, build files and last script."""
    last = re.split(r"&&|;", experiment.command)[-1]  # those before it build
    named = {paths.basename(word) for word in _FILE_NAME.findall(last)}
    opened = experiment.failure.coverage.opened
    texts = {}
    for path in tracked if opened is None else opened:
        if paths.basename(path) in named or pack.is_test(path) or pack.search("check_files", path):
            file = experiment.copy.root / path
            if file.is_file() and file.stat().st_size <= _LARGEST_SCRIPT:
                texts[path] = text_of(file.read_bytes())
    return texts


def _skipped_the_assertion(passing: Trial, failing: Trial, pack: ReplayPack) -> bool:
    """Tell whether the passing run never reached the assertion that failed."""
    for place in failing.output.locations():
        text = failing.coverage.texts.get(place.path)
        if text and pack.is_test(place.path) and passing.coverage.texts.get(place.path) == text:
            is_assertion = pack.any_line("assertions", text.split("\n")[place.line - 1 : place.line])
            lines, passing_lines = failing.coverage.executed[place.path], passing.coverage.executed[place.path]
            if is_assertion and place.line in lines - passing_lines:
                return True
    return False


def _ran_fewer_tests(passing: Output, failing: Output, pack: ReplayPack) -> bool:
    """Tell whether, by its own account, the passing run had fewer tests."""
    count = count_tests(passing, pack)
    return 0 < count < count_tests(failing, pack) or (not count and pack.any_line("ran_nothing", passing.lines))


def count_tests(output: Output, pack: ReplayPack) -> int:
    """Return how many tests a run says that it ran, or 0."""
    for pattern in pack.patterns("test_counts"):
        if found := [int(match[match.lastindex or 0]) for line in output.lines for match in pattern.finditer(line)]:
            return sum(found)
    return 0


def _is_named_as_a_test(path: str, pack: ReplayPack) -> bool:
    """Tell whether the file's own name marks it as a test. Not every file in a folder of tests is one."""
    return "." in (name := paths.basename(path)) and pack.is_test(name)
