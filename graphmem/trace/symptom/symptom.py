"""What is wrong: the error's words, numbers and places."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations, product
from typing import NamedTuple

from graphmem.effects import paths
from graphmem.effects.output import Output, signature
from graphmem.effects.rules import first_match
from graphmem.effects.words import numbers, tokens, words
from graphmem.model.effect import Location

_LONG = 800  # characters
_CONTEXT = 3  # lines
_QUOTED = re.compile(r"""['"`‘“]([^'"`’”\n]{1,80})['"`’”]""")
_KIND = re.compile(r""" [a-z]+:? (?=[A-Z'"`‘“])""")  # in "unknown region 'north'", no `region` is missing


class Moment(NamedTuple):
    """A step, by its key in the graph and by its id."""

    key: int
    id: str


class PastRun(NamedTuple):
    key: int
    id: str
    check: str
    outcome: str
    stored_commands: str

    @property
    def commands(self) -> tuple[int, ...]:
        """Their keys as resources."""
        return tuple(map(int, self.stored_commands.split()))


@dataclass
class Symptom:
    at: Moment
    project: str
    session: str
    question: str
    output: Output
    lines: list[str]  # those that show what is wrong
    failed: bool
    check: str = ""
    runs: list[PastRun] = field(default_factory=list)  # everything that ran in the project, newest first
    last_pass: Moment | None = None
    passing_output: str = ""
    pass_is_certain: bool = True  # False if all that is known is that the output was different then
    first_seen: Moment | None = None
    last_clear: Moment | None = None  # the last run that did not show the problem, whether or not it passed
    onsets: dict[str, int] = field(default_factory=dict)  # when each problem first showed, by its signature
    showings: set[Moment] = field(default_factory=set)  # the steps that showed any of them since their last pass
    sought: list[str] = field(default_factory=list)  # the lines that a failed edit looked for

    def first_pointed_at(self, file: str, line: int) -> int:
        """When the problem at a place first showed. One output often mixes old problems with new."""
        there = [text for text in self.lines if paths.basename(file) in text and str(line) in tokens(text)]
        return max((self.onsets.get(signature(text), self.at.key) for text in there), default=self.at.key)

    def is_about(self, lines: list[str]) -> bool:
        """Whether a wrong output is wrong in its wording, and these lines have that wording."""
        if self.failed or numbers(self.question):
            return False
        own = words(" ".join(lines))
        return any(
            len(words(line)) > 2 and len(words(line) - own) <= 1 and not numbers(line) - {0, 1} for line in self.lines
        )

    @cached_property
    def numbers_that_moved(self) -> list[tuple[float, float]]:
        """Pairs of what a number should be and what it is, from the question, the last pass or a comparison."""
        now = numbers("\n".join(self.lines))
        before = (numbers(self.question) | numbers(" ".join(self.lost_tokens))) - now
        pairs = product(before, now) if before else permutations(now, 2) if self.compares_text else ()
        return sorted(pair for pair in pairs if min(pair) > 2)[:12]

    @cached_property
    def compares_text(self) -> bool:
        """Whether wording can be the trouble, as when a test finds one string where it expected another."""
        return self.failed and bool(first_match(self.output.rules.comparisons, "\n".join(self.lines)))

    @cached_property
    def is_about_syntax(self) -> bool:
        return bool(first_match(self.output.rules.syntax, "\n".join(self.lines)))

    @cached_property
    def locations(self) -> list[Location]:
        return self.output.locations()

    @cached_property
    def quotes(self) -> set[str]:
        return self.output.quotes()

    def around(self, before: int, after: int) -> list[str]:
        """The lines that show what is wrong, with some of their neighbours."""
        if not self.failed:
            return self.lines
        lines, telling = self.output.lines, set(self.lines)
        hits = [index for index, line in enumerate(lines) if line.strip() in telling]
        near = sorted(
            {index for hit in hits for index in range(max(hit - before, 0), min(hit + after + 1, len(lines)))}
        )
        return [lines[index] for index in near if not first_match(self.output.rules.summaries, lines[index])]

    @cached_property
    def text(self) -> str:
        """What is wrong and its details, without quoted source, places, or lines that the last pass printed too."""
        passing, gutters = set(self.passing_output.split("\n")), self.output.rules.gutters[:1]
        details = (
            line
            for line in self.around(0, _CONTEXT)
            if line.strip() in self.lines or not (line in passing or first_match(gutters, line))
        )
        text = "\n".join(details)
        for location in self.output.rules.locations:
            text = location.sub(" ", text)
        return text

    @cached_property
    def new_tokens(self) -> set[str]:
        """Words and numbers in the error that the last pass did not print, and numbers in the question."""
        asked = {token for token in tokens(self.question) if not token.isalpha()}
        return (set(tokens(self.text)) | asked) - set(tokens(f"{self.passing_output} {self.check}"))

    @cached_property
    def lost_tokens(self) -> set[str]:
        """What a wrong value replaced. A failure stops early, so what it did not print says nothing."""
        shapes = {signature(line) for line in self.lines}
        then = [line for line in self.passing_output.split("\n") if signature(line) in shapes]
        return set() if self.failed else set(tokens(" ".join(then))) - set(tokens(self.output.text))

    @cached_property
    def expected_tokens(self) -> set[str]:
        """What may have been wanted and not found."""
        if self.failed:
            return self.new_tokens
        return self.lost_tokens | (set(tokens(self.question)) - set(tokens(self.output.text)))

    @cached_property
    def quoted_tokens(self) -> set[str]:
        return {token for quote in _QUOTED.findall("\n".join(self.lines)) for token in tokens(quote)}

    @cached_property
    def missing_tokens(self) -> set[str]:
        """Words on the lines which say that something is not there."""
        missing = set()
        for line in self.text.split("\n"):
            if phrase := first_match(self.output.rules.missing, line):
                kind = _KIND.match(line, phrase.end())
                missing |= set(tokens(f"{line[: phrase.end()]} {line[kind.end() :]}" if kind else line))
        return missing

    @cached_property
    def words(self) -> set[str]:
        """Of the question and the error. The details of a long error would match anything."""
        return words("\n".join([self.question, *(self.lines[:8] if len(self.text) > _LONG else [self.text])]))

    def as_written(self, stems: Iterable[str]) -> set[str]:
        """The symptom's own spelling of some of its `words`."""
        wanted = set(stems)
        return {word for word, its_stems in self._stems.items() if not wanted.isdisjoint(its_stems)}

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        return {word: words(word) for word in re.findall(r"\w+", " ".join([self.question, self.text, *self.lines]))}

    @property
    def blames_environment(self) -> bool:
        return any(first_match(self.output.rules.environment, line) for line in self.lines)
