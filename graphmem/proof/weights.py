"""How likely each hunk is to be the cause, before any is undone. A weight only orders the search; none is zero."""

from collections.abc import Sequence
from functools import cached_property

from graphmem.effects import paths
from graphmem.effects.code.change_kinds import ChangeKind, change_kinds
from graphmem.effects.code.symbols import SourceFile, parse_source
from graphmem.model import Cause
from graphmem.proof.experiment import Trial
from graphmem.proof.failures import diagnostics
from graphmem.proof.names import names_in, words_in
from graphmem.proof.pack import ReplayPack
from graphmem.proof.weave import HunkKind, Weave, WeaveHunk
from graphmem.workspace.keeping import text_of

# What the traced run showed of the hunk's lines.
_EXECUTED = 1.0
_DEFINES_WHAT_RAN = 0.6
_OPENED = 0.5
_IN_A_FUNCTION_THAT_RAN = 0.25
_FILE_GONE = 0.2
_AT_IMPORT = 0.1
_NOT_REACHED = 0.01
_NOT_OPENED = 0.002
# Factors.
_COSMETIC_IN_CODE_THAT_RAN = 0.03
_COSMETIC = 0.3  # a linter or a type checker may mind it
_PROSE = 0.1
_ANOTHER_TEST = 0.15
_ONLY_NEW_DEFINITIONS = 0.4
_NAMED_BY_THE_ERROR = 4.0
_INSIDE_WHAT_THE_ERROR_NAMES = 3.0
_FIRST_SUSPECT = 8.0  # divided by the rank
_SURE_SUSPECT = 40.0  # times the confidence
_MOST_PARSED = 150  # hunks that are tested for being cosmetic
_RUNNABLE = ("function", "method", "test")


class Weigher:
    """Weighs the hunks of a weave against the failing run."""

    def __init__(self, weave: Weave, failure: Trial, pack: ReplayPack) -> None:
        self._weave, self._coverage, self._pack = weave, failure.coverage, pack
        self._failure_text = failure.output.text
        self._error_words = words_in(" ".join(diagnostics(failure.output)))
        self._sources: dict[str, SourceFile | None] = {}
        self._defined = {
            hunk: (names_in(hunk.removed, pack).defined, names_in(hunk.added, pack).defined) for hunk in weave.hunks
        }

    def weights(self, suspects: Sequence[Cause]) -> dict[WeaveHunk, float]:
        """Return a weight for every hunk. `suspects` are the walk's, best first."""
        weights = {hunk: self._exposure(hunk) for hunk in self._weave.hunks}
        for hunk in sorted(weights, key=lambda hunk: (weights[hunk], hunk.number))[-_MOST_PARSED:]:
            weights[hunk] *= self._substance(hunk)
        return {
            hunk: weight * self._error_factor(hunk) * _walk_factor(hunk, suspects) for hunk, weight in weights.items()
        }

    def _exposure(self, hunk: WeaveHunk) -> float:
        """Weigh how near the run came to the hunk."""
        if not (place := self._weave.places.get(hunk)):
            return _NOT_REACHED
        if self._weave.final[place.path] is None or hunk.kind is HunkKind.RENAMED:
            return _FILE_GONE
        if place.path in self._coverage.executed:
            return max((self._line_exposure(hunk, place.path, line) for line in place.lines), default=_OPENED)
        if self._coverage.opened is None or place.path in self._coverage.opened:
            return _OPENED
        return _NOT_OPENED if hunk.kind is HunkKind.LINES else _AT_IMPORT  # a file may matter by just being there

    def _line_exposure(self, hunk: WeaveHunk, path: str, line: int) -> float:
        executed, source = self._coverage.executed[path], self._source(path)
        if line in executed:
            return _EXECUTED
        around = source.definition_at(line) if source else None
        function = around if around and around.kind in _RUNNABLE else None
        if function and (entered := executed.intersection(range(function.first_line, function.last_line + 1))):
            return _DEFINES_WHAT_RAN if line < min(entered) else _IN_A_FUNCTION_THAT_RAN  # its heading, or a branch
        gone, come = self._defined[hunk]
        names = gone - come if function else gone | come | ({around.name} if around else set())
        if not names.isdisjoint(self._names_that_ran):
            return _DEFINES_WHAT_RAN
        return _NOT_REACHED if function else _AT_IMPORT

    def _substance(self, hunk: WeaveHunk) -> float:
        """Discount prose, other tests, comments, layout, and code that does nothing until another hunk calls it."""
        place = self._weave.places.get(hunk)
        if not place or hunk.kind is not HunkKind.LINES or not (now := self._weave.final[place.path]):
            return 1.0
        if self._pack.is_prose(place.path):
            return _PROSE
        if self._pack.is_test(place.path) and paths.basename(place.path) not in self._failure_text:
            return _ANOTHER_TEST
        before = self._weave.undo({hunk}).get(place.path) or now
        kinds = change_kinds(place.path, text_of(before.data), text_of(now.data), self._pack.rules)
        if kinds is not None and kinds.isdisjoint({ChangeKind.CODE, ChangeKind.FIELD}):
            return _COSMETIC_IN_CODE_THAT_RAN if place.path in self._coverage.executed else _COSMETIC
        exported = names_in(hunk.added, self._pack).exported
        is_new = not hunk.removed and bool(exported - words_in(text_of(before.data)))
        return _ONLY_NEW_DEFINITIONS if is_new else 1.0

    def _error_factor(self, hunk: WeaveHunk) -> float:
        gone, come = self._defined[hunk]
        names = gone ^ come if hunk.kind is HunkKind.LINES else {paths.stem(hunk.source or hunk.path)}
        if not self._error_words.isdisjoint(names):
            return _NAMED_BY_THE_ERROR
        place = self._weave.places.get(hunk)
        source = self._source(place.path) if place and place.path in self._coverage.executed else None
        around = (source.definition_at(line) for line in place.lines) if place and source else ()
        owners = {name for definition in around if definition for name in definition.qualified_name.split(".")}
        return 1.0 if self._error_words.isdisjoint(owners) else _INSIDE_WHAT_THE_ERROR_NAMES

    @cached_property
    def _names_that_ran(self) -> frozenset[str]:
        lines = (
            line
            for path, text in self._coverage.texts.items()
            for number, line in enumerate(text.split("\n"), 1)
            if number in self._coverage.executed[path]
        )
        return words_in("\n".join(lines))

    def _source(self, path: str) -> SourceFile | None:
        if path not in self._sources:
            self._sources[path] = parse_source(path, self._coverage.texts.get(path, ""), self._pack.rules)
        return self._sources[path]


def _walk_factor(hunk: WeaveHunk, suspects: Sequence[Cause]) -> float:
    """Raise a hunk that the walk showed as a suspect's diff."""
    lines = {line.strip() for line in (*hunk.removed, *hunk.added)} - {""}
    for rank, cause in enumerate(suspects, 1):
        if not cause.diff or not paths.ends_with(hunk.path, cause.diff.resource):
            continue
        shown = {line.strip() for line in (*cause.diff.removed, *cause.diff.added)} - {""}
        if 2 * len(shown & lines) > len(shown) or (cause.step.id == hunk.revision.step and not (shown and lines)):
            return 1 + _FIRST_SUSPECT / rank + _SURE_SUSPECT * cause.confidence
    return 1.0
