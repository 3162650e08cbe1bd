"""Are the facts that come back the ones that still hold? graphmem, beside a search of the messages by meaning.

    python benchmarks/facts.py [FILE...]

Each line of a file is a conversation with its questions. A model that never saw graphmem's rules wrote and labelled
facts_data/chats.jsonl and stories.jsonl. Do not tune on them, or they will stop measuring anything.

fama      FAMA (arXiv 2604.20006) over five answers, with string matches in place of its judges
kept      the share of current values found, on questions about facts that nothing should have retired
unmarked  the share of questions about a changed fact whose answers hold the old value, with no mark of doubt
doubted   the share of right answers that were marked as possibly outdated
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from graphmem import Memory
from graphmem.recall.embedders import OnnxMiniLM

K = 5
UNCHANGED = {"stable", "additive", "lookalike", "hypothetical"}


def count_in(answers: list[str], values: list[str]) -> int:
    text = "\n".join(answers).lower()
    return sum(bool(re.search(rf"(?<![a-z]){re.escape(value.lower())}", text)) for value in values)


def fama(answers: list[str], present: list[str], absent: list[str]) -> float:
    found = count_in(answers, present) / len(present) if present else 1
    return max(0, found - count_in(answers, absent) / (len(present) + len(absent)))


def nearest(question: dict, messages: list[dict], embedder: OnnxMiniLM) -> list[str]:
    texts = [message["text"] for message in messages if message["time"] <= (question["as_of"] or "9")]
    cosines = embedder.embed(texts) @ embedder.embed([question["question"]])[0]
    return [texts[at] for at in cosines.argsort()[::-1][:K]]


def score(file: Path, embedder: OnnxMiniLM) -> None:
    figures = defaultdict(list)
    for story in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        with TemporaryDirectory() as folder, Memory(folder) as memory:
            for message in story["messages"]:
                memory.session(message["time"][:10]).say("user", message["text"], time=message["time"])
            for question in story["questions"]:
                present, absent = question["present"], question["absent"]
                facts = memory.facts(question["question"], K, question["as_of"])
                texts = [fact.text for fact in facts]
                figures["fama"].append(fama(texts, present, absent))
                if question["kind"] in UNCHANGED:
                    figures["kept"].append(fama(texts, present, []) if present else 1)
                elif question["kind"] != "as_of":
                    figures["unmarked"].append(count_in([f.text for f in facts if not f.doubted_since], absent) > 0)
                figures["doubted"] += [bool(fact.doubted_since) for fact in facts if count_in([fact.text], present)]
                baseline = nearest(question, story["messages"], embedder)
                figures["fama of the nearest messages"].append(fama(baseline, present, absent))
    print(f"{file.name}:", ", ".join(f"{name} {mean(values):.2f} ({len(values)})" for name, values in figures.items()))


if __name__ == "__main__":
    shipped = [Path(__file__).with_name("facts_data") / name for name in ("chats.jsonl", "stories.jsonl")]
    for file in map(Path, sys.argv[1:]) if sys.argv[1:] else shipped:
        score(file, OnnxMiniLM())
