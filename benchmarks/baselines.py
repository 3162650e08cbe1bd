"""What graphmem is measured beside. Each returns the indexes of the texts, best first."""

import math
import re
from collections import Counter
from statistics import mean

from graphmem.recall.embedders import OnnxMiniLM, Vectors


def bm25(texts: list[str], query: str, k1: float = 1.5, b: float = 0.75) -> list[int]:
    """Lucene's formula. SQLite's gives no weight to a word that half the texts have, and scores much lower."""
    bags = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    usual, scores = mean(bag.total() for bag in bags), [0.0] * len(bags)
    damping = [k1 * (1 - b + b * bag.total() / usual) for bag in bags]
    for word in re.findall(r"\w+", query.lower()):
        having = sum(word in bag for bag in bags)
        rarity = math.log(1 + (len(bags) - having + 0.5) / (having + 0.5))
        for index, bag in enumerate(bags):
            scores[index] += rarity * bag[word] * (k1 + 1) / (bag[word] + damping[index])
    return sorted(range(len(bags)), key=lambda index: -scores[index])


class MiniLM:
    """By cosine, on the start of each text."""

    def __init__(self, characters: int = 200) -> None:
        self._model, self._characters = OnnxMiniLM(), characters
        self._vectors: dict[str, Vectors] = {}

    def __call__(self, texts: list[str], query: str) -> list[int]:
        starts = [text[: self._characters] for text in texts]
        new = sorted(set(starts) - self._vectors.keys(), key=len)
        asked = self._model.embed([query])[0]
        self._vectors.update(zip(new, self._model.embed(new) if new else (), strict=True))
        return sorted(range(len(texts)), key=lambda index: -float(self._vectors[starts[index]] @ asked))
