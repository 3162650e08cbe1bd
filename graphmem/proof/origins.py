"""A copy, a restore or a generator only carries a fault. This finds the earlier changes that may have written it."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from graphmem.effects import paths
from graphmem.model.effect import Copy, Run
from graphmem.proof.authorship import WatchedRevision
from graphmem.proof.history import ProjectHistory
from graphmem.proof.weave import HunkKind, Weave, WeaveHunk
from graphmem.workspace.diffs import lines_of
from graphmem.workspace.git import LINK, Content
from graphmem.workspace.keeping import is_text, text_of

_DEPTH = 4  # a command names a recipe, which names a script, which names its settings
_MOST_READ, _LARGEST_READ = 200, 1_000_000  # files; bytes
_MOSTLY = 0.6
_FOLDER = r"([\w-]++)(?!/[\w.-]+(?:[\s\"'`;)]|$))"  # any word that does not just lead up to one file's name


class Origins:
    """Answers questions about where the text of a weave's hunks came from."""

    def __init__(self, history: ProjectHistory, weave: Weave) -> None:
        self._history, self._weave, self._pack = history, weave, history.pack
        typed = {hunk.path for hunk in weave.hunks if isinstance(hunk.revision, WatchedRevision) and hunk.revision.step}
        typed -= {hunk.path for hunk in weave.hunks if self._was_made(hunk)}
        self.generated = {path for path, content in weave.final.items() if self._looks_generated(path, content)} - typed
        """The files that look made from others, and that no step typed."""

    def writers(self, hunk: WeaveHunk) -> list[WeaveHunk]:
        """Return the earlier hunks that changed the same lines of any file, if this one only carries text."""
        if not (isinstance(hunk.revision, WatchedRevision) and hunk.revision.carries_text):
            return []
        gone, come = _changed_lines(hunk)
        earlier = (other for other in self._earlier(hunk) if other.kind is HunkKind.LINES)
        return [other for other in earlier if _changed_lines(other)[0] & gone or _changed_lines(other)[1] & come]

    def inputs(self, hunk: WeaveHunk, opened: frozenset[str] | None) -> list[WeaveHunk]:
        """Return the hunks of other files that a program may have turned into this one, likeliest first."""
        revision = hunk.revision
        if isinstance(revision, WatchedRevision) and revision.call:
            return self._inputs_of_a_program(hunk, revision) if self._was_made(hunk) else []
        return self._inputs_by_likeness(hunk, opened or frozenset())

    def ignored_inputs(self, hunk: WeaveHunk, written: Iterable[str]) -> list[str]:
        """Return those of the ignored files that the hunk's program names, and so may have read."""
        revision = hunk.revision
        if not (isinstance(revision, WatchedRevision) and hunk.path in revision.by_program) or _is_spelt_out(hunk):
            return []
        mentioned = _file_names_in(self._program_text(revision))
        return [path for path in written if paths.basename(path) in mentioned]

    def cannot_have_written(self, hunk: WeaveHunk) -> bool:
        """Tell whether the hunk's step only ran a script of the project's in which nothing could change a file."""
        revision = hunk.revision
        if not (isinstance(revision, WatchedRevision) and hunk.path in revision.by_program and self._scripts(revision)):
            return False
        text = self._program_text(revision)
        return not (self._pack.search("writes", text) or self._pack.search("mends", text))

    def _inputs_of_a_program(self, hunk: WeaveHunk, revision: WatchedRevision) -> list[WeaveHunk]:
        """Any file that changed since the program last ran is a possible input, unless the program rules it out."""
        assert revision.call
        is_generated = hunk.path in self.generated
        if not is_generated and _is_spelt_out(hunk):
            return []
        is_filter = not is_generated and self._only_filters(revision)
        program = revision.call.line if is_filter else self._program_text(revision)
        mentioned, folders, words = _file_names_in(program), set(re.findall(_FOLDER, program)), _changed_words(hunk)
        rewrites_in_place = not is_generated and (
            words <= set(re.findall(r"\w+", program.casefold())) or self._pack.search("rewriters", revision.call.line)
        )
        kind, scripts = (paths.parent(hunk.path), PurePosixPath(hunk.path).suffix), self._scripts(revision)

        def likelihood(other: WeaveHunk) -> int:
            is_named = paths.basename(other.path) in mentioned
            if other.path in revision.derived or (other.kind is HunkKind.CREATED and other.path in scripts):
                return 0
            if is_filter:
                return is_named
            if (
                rewrites_in_place
                and not is_named
                and (paths.parent(other.path), PurePosixPath(other.path).suffix) == kind
            ):
                return 0  # a tool that rewrites many files of one kind reads each only to write it
            is_named = is_named or _module_name(other.path) in mentioned
            is_near = paths.basename(paths.parent(other.path)) in folders
            return 4 * is_named + 3 * _echoes(other, words) + 2 * is_near + (not rewrites_in_place)

        earlier = self._earlier(hunk)
        last_run = max((other.number for other in earlier if _is_rerun(other, revision)), default=-1)
        scored = [(likelihood(other), other) for other in reversed(earlier) if other.number > last_run]
        return [other for score, other in sorted(scored, key=lambda pair: -pair[0]) if score]

    def _inputs_by_likeness(self, hunk: WeaveHunk, opened: frozenset[str]) -> list[WeaveHunk]:
        """With no call to go by, use the file's look, and the same change in a file that the check does not read."""
        words, suffix = _changed_words(hunk), PurePosixPath(hunk.path).suffix
        sources = [
            other
            for other in reversed(self._weave.hunks[: hunk.number + 1] + self._same_step(hunk))
            if other.path != hunk.path and other.path not in self.generated and other.path not in opened
            if not self._pack.is_prose(other.path) and not self._pack.is_test(other.path)
        ]
        is_generated = hunk.path in self.generated
        echoes = [
            other
            for other in sources
            if _echoes(other, words)
            if is_generated or (_changed_words(other) == words and PurePosixPath(other.path).suffix != suffix)
        ]
        found = echoes or (sources if is_generated else [])
        return [] if any(other.revision.step == hunk.revision.step for other in found) else found

    def _same_step(self, hunk: WeaveHunk) -> list[WeaveHunk]:
        return [other for other in self._weave.hunks[hunk.number + 1 :] if other.revision.step == hunk.revision.step]

    def _earlier(self, hunk: WeaveHunk) -> list[WeaveHunk]:
        return [other for other in self._weave.hunks[: hunk.number] if other.revision is not hunk.revision]

    def _looks_generated(self, path: str, content: Content | None) -> bool:
        if not content or content.mode == LINK:
            return False
        is_in_a_build = not set(path.split("/")[:-1]).isdisjoint(self._pack.rules.builds.folders)
        was_made = any(self._was_made(hunk) for hunk in self._weave.hunks if hunk.path == path)
        top = lines_of(content._replace(data=content.data[:2000]))[:3]
        return is_in_a_build or (was_made if not is_text(content.data) else self._pack.any_line("generated", top))

    def _was_made(self, hunk: WeaveHunk) -> bool:
        """Tell whether a program may have made the hunk from other files. A link or a copy of a tracked file is not."""
        revision = hunk.revision
        if not isinstance(revision, WatchedRevision) or hunk.path not in revision.derived or hunk.source:
            return False
        if (new := revision.files[hunk.path][1]) and new.mode == LINK:
            return False
        copied = [done.source for done in revision.operations if isinstance(done, Copy)]
        if not copied or any(isinstance(done, Run) for done in revision.operations):
            return True
        return not all(any(paths.ends_with(source, path) for path in self._history.tracked) for source in copied)

    def _only_filters(self, revision: WatchedRevision) -> bool:
        """Tell whether the whole program is on the command line, so that it reads nothing which is not named there."""
        commands = revision.call.commands if revision.call else []
        given = {word.removeprefix("./") for command in commands for word in command.operands}
        modules = {after.split(".")[0] for one in commands for flag, after in pairwise(one.words) if flag == "-m"}
        runs_own_module = any(
            path.removeprefix("src/").split("/")[0].removesuffix(".py") in modules for path in self._history.tracked
        )
        if self._scripts(revision) or runs_own_module or any(command.rule.reads for command in commands):
            return False
        return all(
            any(paths.ends_with(path, name) or name.endswith(f"/{path}") for name in given) for path in revision.derived
        )

    def _scripts(self, revision: WatchedRevision) -> set[str]:
        run = [done.script for done in revision.operations if isinstance(done, Run) and done.script]
        return {path for path in self._history.tracked if any(paths.ends_with(name, path) for name in run)}

    def _program_text(self, revision: WatchedRevision) -> str:
        """Return the command with the text of the files that it names, and of those that they name."""
        call, first = revision.call, next(hunk for hunk in self._weave.hunks if hunk.revision is revision)
        then = self._weave.final | self._weave.undo(set(self._weave.hunks[first.number :]))
        text = (
            " ".join([call.line, *(name for command in call.commands for name in command.rule.reads)]) if call else ""
        )
        unread, room = self._history.tracked - (revision.derived - self._scripts(revision)), _MOST_READ
        for _ in range(_DEPTH):
            names = _file_names_in(text)
            named = sorted(path for path in unread if paths.basename(path) in names or _module_name(path) in names)[
                :room
            ]
            text += "".join("\n" + _text(then.get(path, self._history.folder / path)) for path in named)
            unread, room = unread.difference(named), room - len(named)
        return text


def _is_rerun(earlier: WeaveHunk, revision: WatchedRevision) -> bool:
    other = earlier.revision
    if not (isinstance(other, WatchedRevision) and other.call and revision.call):
        return False
    return other.call.line == revision.call.line and other.derived >= revision.derived


def _text(source: Content | Path | None) -> str:
    if isinstance(source, Path):
        source = (
            Content("", source.read_bytes()) if source.is_file() and source.stat().st_size < _LARGEST_READ else None
        )
    return text_of(source.data) if source and is_text(source.data) else ""


def _module_name(path: str) -> str:
    """Return the name by which an import would mention the file, unless it is short enough to be in any text."""
    return stem if len(stem := paths.stem(path)) > 2 else ""


def _file_names_in(text: str) -> set[str]:
    return {*re.findall(r"[\w.-]*\w", text), *re.findall(r"[\w-]+", text)}


def _is_spelt_out(hunk: WeaveHunk) -> bool:
    """Tell whether the command itself says what to change, as a package manager's or a one-line script's does."""
    call = hunk.revision.call if isinstance(hunk.revision, WatchedRevision) else None
    said = json.dumps(call.args, ensure_ascii=False).replace("\\n", " ") if call else ""
    come = _changed_lines(hunk)[1]
    has_its_lines = bool(come) and all(json.dumps(line, ensure_ascii=False)[1:-1] in said for line in come)
    return has_its_lines or _echoes(hunk, set(re.findall(r"\w+", said.casefold())))


def _echoes(hunk: WeaveHunk, words: set[str]) -> bool:
    """Tell whether most of the words that the hunk changed are among these."""
    own = _changed_words(hunk)
    return bool(own) and len(own & words) >= _MOSTLY * len(own)


def _changed_lines(hunk: WeaveHunk) -> tuple[set[str], set[str]]:
    gone, come = (_telling(side) for side in (hunk.removed, hunk.added))
    return gone - come, come - gone


def _telling(lines: Sequence[str]) -> set[str]:
    return {line.strip() for line in lines if any(map(str.isalnum, line))}


def _changed_words(hunk: WeaveHunk) -> set[str]:
    gone, come = (set(re.findall(r"\w+", "".join(side).casefold())) for side in (hunk.removed, hunk.added))
    return gone ^ come
