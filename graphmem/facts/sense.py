"""Meaning, where the embedder has any to give."""

import json
from collections.abc import Iterable

import numpy as np

from graphmem.facts.lore import ENGLISH, Lore, any_of
from graphmem.graph.index import Index
from graphmem.recall.embedders import Embedder, Vectors

_LEAST_FOR_TOPIC = 0.15


class Sense:
    def __init__(self, embedder: Embedder | None, index: Index, lore: Lore) -> None:
        self.name = embedder.name if embedder else None
        self._embedder, self._db, self._lore = embedder, index.db, lore
        self._is_multilingual = bool(any_of(lore.multilingual, False).search(self.name or ""))
        self._vectors: dict[str, Vectors] = {}

    def understands(self, *languages: str) -> bool:
        """An English model finds any two sentences of another language alike."""
        return bool(self._embedder) and (self._is_multilingual or set(languages) == {ENGLISH})

    def cosines(self, text: str, others: list[str]) -> list[float]:
        if not others:
            return []
        self.learn([text, *others])
        # Rounded, because batching changes the last digits, and must not change an answer.
        return list(map(float, (np.stack([self._vectors[other] for other in others]) @ self._vectors[text]).round(3)))

    def topic_of(self, text: str, language: str) -> str | None:
        if not self.understands(language):
            return None
        cosine, topic = max(zip(self.cosines(text, list(self._lore.topics.values())), self._lore.topics, strict=True))
        return topic if cosine >= _LEAST_FOR_TOPIC else None

    def learn(self, texts: Iterable[str]) -> None:
        """Load or make vectors, many at a time."""
        if not self._embedder or not (wanted := set(texts) - self._vectors.keys()):
            return
        query = "SELECT text, vector FROM vectors WHERE model = ? AND text IN (SELECT value FROM json_each(?))"
        for text, vector in self._db.execute(query, (self.name, json.dumps(list(wanted)))):
            self._vectors[text] = np.frombuffer(vector, np.float32)
        if missing := sorted(wanted - self._vectors.keys(), key=lambda text: (len(text), text)):
            self._vectors.update(zip(missing, self._embedder.embed(missing), strict=True))
            with self._db:
                rows = ((self.name, text, self._vectors[text].tobytes()) for text in missing)
                self._db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
