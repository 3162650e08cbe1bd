"""Are the facts that come back the ones that still hold? graphmem, beside a search of the messages by meaning.

    python benchmarks/facts.py [STORIES]

A story is a line of messages and questions. A model wrote and labelled those in facts.jsonl. The score is FAMA
(arXiv 2604.20006) over five answers, with string matches in place of its judges.
"""

import json
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from graphmem import Memory
from graphmem.recall.embedders import OnnxMiniLM

K = 5


def fama(answers: list[str], present: list[str], absent: list[str]) -> float:
    text = "\n".join(answers).lower()
    found, stale = (sum(value.lower() in text for value in values) for values in (present, absent))
    return max(0, (found / len(present) if present else 1) - stale / (len(present) + len(absent)))


def nearest(question: dict, messages: list[dict], embedder: OnnxMiniLM) -> list[str]:
    texts = [message["text"] for message in messages if message["time"] <= (question["as_of"] or "9")]
    cosines = embedder.embed(texts) @ embedder.embed([question["question"]])[0]
    return [texts[at] for at in cosines.argsort()[::-1][:K]]


def main(file: Path) -> None:
    embedder, scores = OnnxMiniLM(), []
    for story in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        with TemporaryDirectory() as folder, Memory(folder) as memory:
            for message in story["messages"]:
                memory.session(message["time"][:10]).say("user", message["text"], time=message["time"])
            for question in story["questions"]:
                facts = [fact.text for fact in memory.facts(question["question"], K, question["as_of"])]
                answers = facts, nearest(question, story["messages"], embedder)
                scores.append([fama(answer, question["present"], question["absent"]) for answer in answers])
    ours, baseline = map(mean, zip(*scores, strict=True))
    print(f"{len(scores)} questions: graphmem {ours:.2f}, nearest messages {baseline:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_suffix(".jsonl"))
