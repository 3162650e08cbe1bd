"""Taking a test away makes a check pass, and proves nothing."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from graphmem.effects import paths
from graphmem.effects.output import Output
from graphmem.effects.rules import first_match
from graphmem.effects.watched import Patterns
from graphmem.replay import failures
from graphmem.replay.moves import Move
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import Content
from graphmem.workspace.keeping import text_of


def tests_added(move: Move, failure: Output, known: Patterns) -> set[str]:
    """The files in which the move added or switched on a test that may be the one which fails."""
    return {path for path, (old, new) in move.files.items() if new and _adds_a_test(path, old, new, failure, known)}


def tests_enforced(move: Move, watched: list[str], passing: Output, failing: Output, known: Patterns) -> set[str]:
    """The files in which the move called a test that was already there, or made its failure count."""
    tests = {paths.basename(path) for path in watched if path not in move.files and _is_named_as_a_test(path, known)}
    showed = any(line in passing.text for line in failures.diagnostics(failing)[:1])

    def enforces(old: Content | None, new: Content | None) -> bool:
        blocks = list(_blocks(lines_of(old), lines_of(new)))
        gone, come = (
            tests.intersection(re.findall(r"[\w.-]*\w", "".join(line for block in blocks for line in block[side])))
            for side in (0, 1)
        )
        return come > gone or bool(come and showed)

    return {path for path, pair in move.files.items() if enforces(*pair)}


def _is_named_as_a_test(path: str, known: Patterns) -> bool:
    """Not just any file in a folder of tests, nor a plain word."""
    return "." in (name := paths.basename(path)) and bool(first_match(known["test_files"], name))


def ran_less(passing: Output, failing: Output, known: Patterns) -> bool:
    """By its own account, the passing run had fewer tests."""
    if any(first_match(known["ran_nothing"], line) for line in passing.lines) and not _count(passing, known):
        return True
    return 0 < _count(passing, known) < _count(failing, known)


def _adds_a_test(path: str, old: Content | None, new: Content, failure: Output, known: Patterns) -> bool:
    blocks = list(_blocks(lines_of(old), lines_of(new)))
    added, removed = ([line for block in blocks for line in block[side]] for side in (1, 0))
    starts = [found for line in added if line not in removed and (found := first_match(known["test_starts"], line))]
    names = [name for found in starts if (name := found.groupdict().get("name"))]
    if any(name in failure.text for name in names):
        return True
    if old is None and any(line in text_of(new.data) for line in failures.diagnostics(failure)):
        return True  # whatever it is called, the new file is what complains
    if not first_match(known["test_files"], path):
        return len(starts) > len(names)
    grows = any(len(come) > len(gone) for gone, come in blocks) or old is None
    if not (grows or any(first_match(known["skips"], line) for line in removed)):
        return False
    # A new test can also break an old one, which the failure then names in its place.
    named = [word for word in re.findall(r"[\w./-]+\.\w+", failure.text) if first_match(known["test_files"], word)]
    return paths.stem(path) in failure.text or not named


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield old[start:end], new[new_start:new_end]


def _count(output: Output, known: Patterns) -> int:
    for pattern in known["test_counts"]:
        if found := [int(match[match.lastindex or 0]) for line in output.lines for match in pattern.finditer(line)]:
            return sum(found)
    return 0
