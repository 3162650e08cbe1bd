"""What the features of one trace share: the walk, and measures that are worked out from it once."""

import math
import re
from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.words import shorten, words
from graphmem.graph.lookups import PastRun
from graphmem.trace.ranking.vocabulary import Vocabulary
from graphmem.trace.walk.changes import SuspectChange
from graphmem.trace.walk.distances import is_test
from graphmem.trace.walk.document import Document
from graphmem.trace.walk.hunks import Method
from graphmem.trace.walk.walk import Walk

UNASKED = 0.4  # the strength of a match with a part of a wrong output that the question does not mention
_AROUND = 12  # lines on each side of a hunk
_CROWD = 60  # changes
_WHOLE_PATH = re.compile(r"[\w*-]*[./][\w./*-]*|-[\w-]+=\d+|tests?")


class Finding(NamedTuple):
    """A fact about a suspect, in words that make sense alone."""

    text: str
    strength: float = 1.0  # scales the feature's weight


def phrases(text: str) -> set[str]:
    """Return every run of three words in a text."""
    found = re.findall(r"\w+", text)
    return {" ".join(found[start : start + 3]) for start in range(len(found) - 2)}


class Context:
    def __init__(self, walk: Walk) -> None:
        self.walk, self.symptom, self.sites, self.graph = walk, walk.symptom, walk.sites, walk.graph
        self.rules, self.positions = walk.upstream.rules, walk.positions
        self.standing = [change for change in walk.changes if not change.undone]

    @cached_property
    def command(self) -> str:
        """What to call the symptom's command in a sentence."""
        return f"`{shorten(self.symptom.check, 50)}`" if self.symptom.check else "the failing step"

    @cached_property
    def failing_code(self) -> str:
        """The source of the failing test and its helpers, from their files or else as the test runner printed it."""
        upstream = self.walk.upstream
        blocks = (
            (upstream[node.resource], upstream[node.resource].outline.blocks[node.block]) for node in self.walk.origins
        )
        known = [document.lines[line] for document, block in blocks if is_test(block) for line in block.lines]
        return "\n".join(self.symptom.printed_source or known[:200])

    @cached_property
    def compared_phrases(self) -> set[str]:
        """The phrases of a failed comparison. A linter that quotes a test's source compares nothing."""
        is_comparison = self.symptom.is_assertion and not self.symptom.reads_source
        return phrases("\n".join(self.symptom.lines)) if is_comparison else set()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        documents = {*self.graph.documents.values(), *(change.document for change in self.walk.changes)}
        return Vocabulary(documents, self.rules.english)

    @cached_property
    def subject_words(self) -> set[str]:
        """The words that name what failed: those of the files in the error, and of a command that runs tests."""
        places = [paths.stem(place.path) for place in self.symptom.locations[:20]]
        runs_tests = self.symptom.is_assertion or self.failing_code
        return self._meaningful(" ".join([self.symptom.check if runs_tests else "", *places]))

    @cached_property
    def asked_words(self) -> set[str]:
        """The words of the question and the command."""
        return self._meaningful(f"{self.symptom.question} {self.symptom.check}")

    @cached_property
    def error_words(self) -> set[str]:
        return self.symptom.words - self._empty_words

    @cached_property
    def failing_words(self) -> set[str]:
        return self._meaningful(self.failing_code)

    @cached_property
    def words_around(self) -> dict[SuspectChange, set[str]]:
        """The words of each standing change, of the lines near it, and of the names of the blocks around it."""
        by_line: dict[str, set[str]] = {}
        found = {}
        for change in self.standing:
            hunk, lines = change.hunk, list[str]()
            if hunk.spots:
                document, first = hunk.spots[0]
                block = document.outline.block_of[first]
                near = range(max(first - _AROUND, 0), min(first + _AROUND, len(document.lines)))
                lines = [document.lines[line] for line in near if block and document.outline.block_of[line] == block]
                lines += document.titles_around(block)
            lines += hunk.added[:40] + hunk.removed[:40]
            for line in lines:
                if line not in by_line:
                    by_line[line] = words(line[:200])
            found[change] = set().union(*map(by_line.__getitem__, lines))
        return found

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(word for found in self.words_around.values() for word in found)

    def rarity(self, word: str) -> float:
        """Return a weight from 1, for a word that is around one change only, down to 0."""
        total = max(len(self.words_around), 20)
        return math.log(total / max(self._word_counts[word], 1)) / math.log(total)

    @cached_property
    def crowding(self) -> float:
        """From 0 to 1. Shared words pick one change out of many, but among a few they say little."""
        return min(math.log(1 + len(self.standing)) / math.log(_CROWD), 1)

    @cached_property
    def wider_pass(self) -> PastRun | None:
        """The latest pass of another command that ran the failing test among others, as far as its graph shows."""
        upstream, own = self.walk.upstream, self.symptom.check.split() or [""]
        tests = [node for node in self.sites.blocks if is_test(upstream[node.resource].outline.blocks[node.block])]
        for check in self.walk.checks if tests else ():
            typed = check.runs[-1].check.split()
            picks_no_tests = all(_WHOLE_PATH.fullmatch(word) for word in typed if word not in own[:3])
            if typed[0] == own[0] and picks_no_tests and all(check.graph.guesses(test) in (0, 1) for test in tests):
                return next((run for run in reversed(check.runs) if run.outcome == "ok"), None)
        return None

    @cached_property
    def file_word_counts(self) -> Counter[str]:
        documents = {change.document for change in self.standing}
        return Counter(word for document in documents for word in words(paths.stem(document.name)))

    @cached_property
    def token_counts(self) -> Counter[str]:
        """For each token, how many changes added it to existing lines or took it out of them."""
        altering = (change.hunk for change in self.standing if change.hunk.old_code)
        return Counter(token for hunk in altering for token in hunk.gained | hunk.lost)

    @cached_property
    def steps_since_the_pass(self) -> set[int]:
        """The steps whose changes still stand, and took effect after the last pass if there was one."""
        since = self.symptom.last_pass.key if self.symptom.last_pass else 0
        return {change.made_at for change in self.standing if self.walk.in_effect_from(change) > since}

    @cached_property
    def like_passes(self) -> list[int]:
        """The keys of the passes of checks that begin with the same two words as the symptom's."""
        own = self.symptom.check.split()[:2]
        return [run.key for run in self.symptom.runs if run.outcome == "ok" and run.check.split()[:2] == own]

    @cached_property
    def failing_spellings(self) -> dict[str, list[str]]:
        """For each of the failing test's words, how its source spells that word alone."""
        found = defaultdict(list)
        for spelling in re.findall(r"\w+", self.failing_code):
            if len(stems := words(spelling)) == 1:
                found[stems.pop()].append(spelling)
        return found

    def titles_of(self, change: SuspectChange) -> list[str]:
        """Return the names of the blocks that a change lies in. Most files outside the graph are never parsed."""
        return change.hunk.titles if change in self.positions else change.hunk.rough_titles

    def count_alike(self, change: SuspectChange) -> int:
        return len(self._steps_by_shape[self._shape(change)])

    @cached_property
    def _steps_by_shape(self) -> dict[tuple[object, ...], set[int]]:
        found = defaultdict(set)
        for change in self.walk.changes:
            found[self._shape(change)].add(change.made_at)
        return found

    def _shape(self, change: SuspectChange) -> tuple[object, ...]:
        hunk, document = change.hunk, change.document
        if hunk.method in (Method.CREATE, Method.DELETE, Method.COPY):
            return paths.parent(document.name), hunk.method
        block = next(iter(self.titles_of(change)), "") if document.is_code else ""
        return document.name, block, len(hunk.removed), len(hunk.added)

    @cached_property
    def created(self) -> set[int]:
        return {change.document.key for change in self.walk.changes if change.hunk.method is Method.CREATE}

    @cached_property
    def unseen_languages(self) -> set[str]:
        return {file.language_name for file in self.graph.files if file.name in self.walk.unseen} - {"any"}

    @cached_property
    def shallowest_change(self) -> int:
        """How near the top of the error's stack a changed file is."""
        changed = {change.document.key for change in self.standing}
        return min((place.depth for key in changed for place in self.sites.lines.get(key, ())), default=0)

    def is_pointed_at(self, change: SuspectChange) -> bool:
        pointed_into = self.sites.lines
        spots = change.hunk.spots if pointed_into else ()
        return any(self.sites.points_at(document, line) for document, line in spots if document.key in pointed_into)

    def is_only_a_caller(self, document: Document) -> bool:
        """Return whether the error's stack goes on from a file into another that was changed."""
        return (
            min((place.depth for place in self.sites.lines.get(document.key, ())), default=0) > self.shallowest_change
        )

    def _meaningful(self, text: str) -> set[str]:
        return words(text) - self._empty_words

    @cached_property
    def _empty_words(self) -> set[str]:
        english = self.rules.english
        return words(
            " ".join(
                english.question_words | english.failure_words | english.error_words | self.symptom.patterns.boilerplate
            )
        )
