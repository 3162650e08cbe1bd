"""Fit the weights in extractors/facts/weights.json on the conversations in facts_data/training.txt.

    python benchmarks/fit_facts.py

Two linear models are fitted. One says what kind of clause a sentence vector is. The other says which earlier fact, if
any, a claim replaces. The figures that are printed come from conversations that were left out of the fit.
"""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from graphmem.facts.claims import Claim
from graphmem.facts.classifier import KindChances, inputs
from graphmem.facts.clauses import candidate_claims
from graphmem.facts.features import Comparison
from graphmem.facts.reading import IN_CHAT
from graphmem.facts.rules import ENGLISH, FactRules, load_fact_rules
from graphmem.facts.supersession import REPLACES, candidates, features_of
from graphmem.facts.vectors import TextVectors
from graphmem.facts.weights import WEIGHTS_FILE

FOLDS = 6
KIND_PENALTY, PAIR_PENALTY = 0.15, 0.5  # on the squares of the weights
KINDS = {"+": "fact", "-": "small_talk", "~": "task_talk"}


@dataclass
class Message:
    label: str
    kind: str
    fold: int
    claims: list[Claim]

    @property
    def main_claim(self) -> Claim:
        return max(self.claims, key=lambda claim: len(claim.words))


@dataclass
class Choice:
    """The pairs of a new and an old claim that one message makes, and which of them are replacements."""

    fold: int
    rows: list[dict[str, float]]
    is_right: list[bool]


def read_conversations(file: Path, rules: FactRules) -> Iterator[list[Message]]:
    for number, block in enumerate(file.read_text(encoding="utf-8").split("\n## ")[1:]):
        title, *lines = block.strip().splitlines()
        messages, seen = [], set()
        for place, line in enumerate(lines):
            label, text = line.split(" ", 1)
            kind = KINDS.get(label) or ("update" if label in seen else "fact")
            seen.add(label)
            fold = (place if title == "single messages" else number) % FOLDS
            if claims := list(candidate_claims(text, rules)):
                messages.append(Message(label, kind, fold, claims))
        yield messages


def minimise(gradient, shape, steps=500, rate=0.2) -> np.ndarray:
    """Run Adam from zero."""
    weights, mean, square = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for step in range(1, steps + 1):
        slope = gradient(weights)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        weights -= rate * (1 - step / steps) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return weights


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_kinds(messages: list[Message], vectors: TextVectors) -> dict[str, list[float]]:
    """Fit the classifier. Each claim is also given the update chance that a fit without its fold gives it."""
    english = [message for message in messages if message.main_claim.language == ENGLISH]
    rows = inputs([message.main_claim for message in english], vectors)
    truth = np.array([[message.kind == kind for kind in KindChances._fields] for message in english])
    folds = np.array([message.fold for message in english])

    def fit(chosen: np.ndarray) -> np.ndarray:
        x, y = rows[chosen], truth[chosen]
        return minimise(lambda w: x.T @ (softmax(x @ w) - y) + KIND_PENALTY * w, (x.shape[1], 4), 300, 0.3)

    chances = np.zeros(truth.shape)
    for fold in range(FOLDS):
        weights = fit(folds != fold)
        chances[folds == fold] = softmax(rows[folds == fold] @ weights)
        for message in (message for message in english if message.fold == fold):
            updates = softmax(inputs(message.claims, vectors) @ weights)[:, 1]
            message.claims = [replace(c, update_chance=p) for c, p in zip(message.claims, updates, strict=True)]
    is_fact, is_taken = truth[:, :2].any(axis=1), chances[:, :2].sum(axis=1) >= IN_CHAT
    print(f"kept as facts: {is_taken[is_fact].mean():.2f} of facts, {is_taken[~is_fact].mean():.2f} of other clauses")
    return dict(zip(KindChances._fields, fit(folds >= 0).T.round(2).tolist(), strict=True))


def choices_in(messages: list[Message], rules: FactRules, vectors: TextVectors) -> Iterator[Choice]:
    holding: list[Message] = []
    for message in (message for message in messages if message.kind in ("fact", "update")):
        old = [(earlier.label, claim) for earlier in holding for claim in earlier.claims]
        # People also report a change to something that they never mentioned. Then nothing may be retired.
        never_mentioned = [(label, claim) for label, claim in old if label != message.label]
        for labelled in (old, never_mentioned) if message.kind == "update" else (old,):
            claims, choice = [claim for _, claim in labelled], Choice(message.fold, [], [])
            for new in message.claims:
                comparison = Comparison(new, claims, rules, vectors)
                for place in candidates(comparison, claims, rules):
                    choice.rows.append(features_of(comparison, claims[place]))
                    choice.is_right.append(message.kind == "update" and labelled[place][0] == message.label)
            if choice.rows:
                yield choice
        holding = [earlier for earlier in holding if earlier.label == "+" or earlier.label != message.label] + [message]


def fit_pairs(title: str, choices: list[Choice]) -> dict[str, float]:
    """Fit a conditional logit, in which "replaces nothing" is the option with a score of zero."""
    names = list(max((row for choice in choices for row in choice.rows), key=len))
    width = 1 + max(len(choice.rows) for choice in choices)
    rows, truth = np.zeros((len(choices), width, len(names))), np.zeros((len(choices), width), bool)
    padding = np.full(truth.shape, -1e9)
    for number, choice in enumerate(choices):
        end = 1 + len(choice.rows)
        rows[number, 1:end] = [[row.get(name, 0) for name in names] for row in choice.rows]
        truth[number, :end], padding[number, :end] = [not any(choice.is_right), *choice.is_right], 0
    penalty = np.array([PAIR_PENALTY * (name != "bias") for name in names])
    folds = np.array([choice.fold for choice in choices])

    def fit(chosen: np.ndarray) -> np.ndarray:
        x, y, pad = rows[chosen].reshape(-1, len(names)), truth[chosen], padding[chosen]

        def gradient(weights: np.ndarray) -> np.ndarray:
            scores = (x @ weights).reshape(y.shape) + pad
            return (softmax(scores) - softmax(np.where(y, scores, -1e9))).ravel() @ x + penalty * weights

        return minimise(gradient, len(names))

    chances = np.zeros(truth.shape)
    for fold in range(FOLDS):
        chances[folds == fold] = softmax(rows[folds == fold] @ fit(folds != fold) + padding[folds == fold])
    retired = chances[:, 1:] >= REPLACES
    right = (retired & truth[:, 1:]).sum()
    print(f"{title}: precision {right / retired.sum():.2f}, recall {right / (~truth[:, 0]).sum():.2f}")
    return dict(zip(names, fit(folds >= 0).round(2).tolist(), strict=True))


def main() -> None:
    rules, db = load_fact_rules(None), sqlite3.connect(":memory:")
    db.execute("CREATE TABLE vectors (model, text, vector, PRIMARY KEY (model, text))")
    vectors, no_vectors = TextVectors(db, rules), TextVectors(db, rules, enabled=False)
    conversations = list(read_conversations(Path(__file__).with_name("facts_data") / "training.txt", rules))
    messages = [message for conversation in conversations for message in conversation]
    vectors.load(text for message in messages for claim in message.claims for text in (claim.text, claim.context))
    kinds = fit_kinds(messages, vectors)
    english = [c for c in conversations if sum(m.main_claim.language == ENGLISH for m in c) > len(c) / 2]
    tables = {
        "with_model": [choice for c in english for choice in choices_in(c, rules, vectors)],
        "by_words": [choice for c in conversations for choice in choices_in(c, rules, no_vectors)],
    }
    parts = [f'"{name}": {json.dumps(fit_pairs(name, choices), indent=1)}' for name, choices in tables.items()]
    parts.append('"kinds": {\n' + ",\n".join(f' "{kind}": {json.dumps(row)}' for kind, row in kinds.items()) + "\n}")
    WEIGHTS_FILE.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
