"""A question about a problem, read against the memory: its keywords, how rare each is, and which steps have it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise

from graphmem.effects.words import with_name_parts
from graphmem.graph.derived import Graph
from graphmem.recall.dates import span_in
from graphmem.recall.keywords import LONGEST_QUESTION, Keyword, keywords_of
from graphmem.recall.lexical import keyword_hits, telling_words
from graphmem.recall.phrasing import load_phrasing, says, without
from graphmem.recall.symptoms import Candidate, SymptomQueries

_BEST_BY_WORDS = 600
_ASIDE = 0.3  # of a keyword's weight
_TYPO = 0.85  # how alike a mistyped word is to the right one
_SHORTEST_TYPO = 5


class AskedProblem:
    """What a question says of the problem that it asks about, and the steps that may show that problem."""

    def __init__(
        self, graph: Graph, text: str, project: str | None, session: str | None, is_dated: bool = True
    ) -> None:
        self._index, self.place = graph.index, (project, session)
        self.phrasing = phrasing = load_phrasing(graph.journal.packs)
        self.queries = SymptomQueries(graph.index, project, session)
        self.text = text = text[:LONGEST_QUESTION]
        main, english = without(phrasing.asides, text), graph.rules.english
        self.says_failed = says(phrasing.says_failed, main)
        self.says_trouble = not (english.failure_words | phrasing.failing).isdisjoint(telling_words(text, ()))
        self.points_at_present = says(phrasing.points_at_present, text)
        is_dated = is_dated and not says(phrasing.present_tense, main)
        self.span = span_in(main, phrasing, graph.index, project) if is_dated else None

        self.weights: dict[Keyword, float] = {}
        self.steps_with: dict[Keyword, set[int]] = {}
        undated = text.replace(self.span.phrase, " ") if self.span else text
        ignored = english.question_words | english.failure_words
        for keyword in keywords_of(undated, phrasing, ignored):
            self._add(keyword)
        self.candidates = self.queries.candidates(self._best_by_words(), self.span, says(phrasing.quotes_agent, text))
        self._correct_typos()
        said = telling_words(text, ())
        if ignored.isdisjoint(said) and (len(said) > 2 or not text.isascii()):  # another language's "why" and "fail"
            self.weights = {one: weight for one, weight in self.weights.items() if one.is_name or self.steps_with[one]}
        self.required = [keyword for keyword in self.weights if not keyword.is_aside]
        programs = {
            found.gist.partition(" ")[0].removeprefix("./") for found in self.candidates if not found.is_message
        }
        self.subcommands = [
            second
            for first, second in pairwise(self.required)
            if (first.kind == "tool" or first.text in programs) and f"{first.text} {second.text}" in text.lower()
        ]

    def weight_of(self, keywords: Iterable[Keyword]) -> float:
        wanted = set(keywords)
        return sum(weight for keyword, weight in self.weights.items() if keyword in wanted)

    def share_of(self, keywords: set[Keyword]) -> float:
        """Return the share of the required keywords' weight that is among these."""
        return self.weight_of(keywords.intersection(self.required)) / (self.weight_of(self.required) or 1)

    def keywords_in(self, steps: set[int]) -> set[Keyword]:
        """Return the keywords that any of the steps has, by the index."""
        return {keyword for keyword in self.weights if not steps.isdisjoint(self.steps_with[keyword])}

    def word_weight(self, found: Candidate) -> float:
        """Return the weight of the keywords that a step has, and half that of the others in the request behind it."""
        key, request = found.key, found.request
        return sum(
            [weight if key in steps else weight / 2 * (request in steps) for weight, steps in self._weighed_steps]
        )

    @cached_property
    def _weighed_steps(self) -> list[tuple[float, set[int]]]:
        return [(weight, self.steps_with[keyword]) for keyword, weight in self.weights.items()]

    def _add(self, keyword: Keyword) -> None:
        hits = keyword_hits(keyword.forms, self._index, *self.place)
        self.steps_with[keyword] = hits.said | hits.shown
        self.weights[keyword] = hits.weight * (_ASIDE if keyword.is_aside else 1)

    def _best_by_words(self) -> list[int]:
        totals: dict[int, float] = defaultdict(float)
        for keyword, weight in self.weights.items():
            for key in self.steps_with[keyword]:
                totals[key] += weight
        return [key for _, key in sorted(zip(totals.values(), totals, strict=True), reverse=True)[:_BEST_BY_WORDS]]

    def _correct_typos(self) -> None:
        """Replace a word that no step has by one from the candidates that it is a misspelling or the start of."""
        unknown = [one for one in self.weights if one.kind == "word" and not self.steps_with[one]]
        if not (unknown := [one for one in unknown if len(one.text) >= _SHORTEST_TYPO]):
            return
        texts = " ".join(f"{found.gist} {found.error}" for found in self.candidates)
        vocabulary = sorted(set(re.findall(r"[a-z]{4,30}", with_name_parts(texts).lower())))
        for keyword in unknown:
            alike = [word for word in vocabulary if word[0] == keyword.text[0]]
            longer = [word for word in alike if word.startswith(keyword.text)]
            for word in longer[:1] or get_close_matches(keyword.text, alike, 1, _TYPO):
                del self.weights[keyword]
                self._add(keyword._replace(forms=(word,)))
