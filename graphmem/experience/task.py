"""What a task is about, and how much a step or a name has to do with it."""

import re
from collections import Counter, defaultdict
from functools import cached_property

from graphmem.effects.words import words
from graphmem.experience.past import IndexedStep, with_keys
from graphmem.experience.routines import load_routines
from graphmem.graph.derived import Graph
from graphmem.recall.lexical import WordHits, word_hits
from graphmem.recall.terms import terms

_READ = 20_000  # characters
_OPENING = 20  # words that are kept wherever they rank, since a long task opens with its point
_MOST_WORDS = 40
_BEST = 300  # steps
_SHOWN = 0.4  # a step is more about what it said than about what came back


class Task:
    def __init__(self, graph: Graph, text: str) -> None:
        self.text, self._graph = text[:_READ].encode(errors="replace").decode(), graph
        english = graph.rules.english
        ignored = english.question_words | english.failure_words | load_routines(graph.journal.packs).request_words
        found = re.findall(r"[^\W_]\w*", self.text.lower())
        counts = Counter(word for word in found if word not in ignored and not word.isdigit() and len(word) > 1)
        self.words = list(dict.fromkeys([*list(counts)[:_OPENING], *dict(counts.most_common())]))[:_MOST_WORDS]
        self.says_failure = not english.failure_words.isdisjoint(found)
        self.stems = stems(self.text) - stems(" ".join(ignored))

    @property
    def is_vague(self) -> bool:
        """True for "carry on", or no task at all. Then what is recent stands in for what is relevant."""
        return not self.words

    @cached_property
    def matches(self) -> dict[int, float]:
        """For steps' keys, best first: the share of the task's words that each has, counting rare words for more."""
        hits, found = self._hits, defaultdict[int, float](float)
        # A word that no step has says little about which step is meant.
        total = sum(word.weight if word.said or word.shown else word.weight / 2 for word in hits)
        for word in hits:
            for key in word.said | word.shown:
                found[key] += word.weight / total * (1 if key in word.said else _SHOWN)
        return dict(sorted(found.items(), key=lambda match: (-match[1], -match[0])))

    @cached_property
    def best(self) -> list[IndexedStep]:
        """The steps that match best, in any project, best first."""
        steps = with_keys(self._graph, list(self.matches)[:_BEST])
        return sorted(steps, key=lambda step: (-self.matches[step.key], -step.key))

    def match(self, step: IndexedStep) -> float:
        return self.matches.get(step.key, 0)

    def share_in(self, keys: set[int]) -> float:
        """The share of the task's words that these steps have between them."""
        return sum(not keys.isdisjoint(word.said | word.shown) for word in self._hits) / max(len(self._hits), 1)

    @cached_property
    def _hits(self) -> list[WordHits]:
        return word_hits(self.words, self._graph.index)


def stems(text: str) -> set[str]:
    """Return a text's words with identifiers taken apart, and pairs of letters in scripts without spaces."""
    return words(text) | (set() if text.isascii() else {term for term in terms(text) if not term.isascii()})
