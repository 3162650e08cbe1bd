"""Replays long transcripts turn by turn: with no paging, with `Memory.page`, and keeping the last N results.

python benchmarks/paging.py FOLDER [--half first|second] [--budget TOKENS]
"""

import argparse
import json
import re
import statistics
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from graphmem import Memory
from graphmem.formats.detection import detect, entries
from graphmem.formats.hosts import Hosts
from graphmem.formats.reader import Entry
from graphmem.formats.source import values

LONG = 40_000  # tokens
CACHE_READ, CACHE_WRITE = 0.1, 1.25  # of the price of plain input
KINDS = ("line", "name", "repeat")
KEEP_LAST = (3, 10)  # LangChain's and Anthropic's context editing keep 3
Message = dict[str, Any]


def conversation(file: Path) -> list[Message]:
    """The main agent's part, as Chat Completions messages. Calls made before any of them returned share a turn."""
    messages: list[Message] = []
    waiting: dict[str, Message] = {}
    turn: Message | None = None
    for entry in entries(detect(file), values(file), Hosts()):
        step = entry.record if isinstance(entry, Entry) else {}
        if "agent" in step:
            continue
        if "tool" in step or step.get("role") == "assistant":
            if turn is None:
                messages.append(turn := {"role": "assistant", "content": ""})
            turn["content"] += step.get("text", "")
        elif "text" in step:
            messages.append({"role": "user", "content": step["text"]})
            turn = None
        if "tool" in step and step["id"] not in waiting:
            id, arguments = f"call_{len(waiting)}", json.dumps(step["args"], ensure_ascii=False)
            call = {"id": id, "type": "function", "function": {"name": step["tool"], "arguments": arguments}}
            turn.setdefault("tool_calls", []).append(call)
            messages.append(waiting.setdefault(step["id"], {"role": "tool", "tool_call_id": id, "content": ""}))
        if "observation" in step and step["id"] in waiting:
            waiting[step["id"]]["content"], turn = step["observation"], None
    return messages


def size(message: Message) -> float:
    calls = [part for call in message.get("tool_calls", []) for part in call["function"].values()]
    return len("".join([message["content"], *calls]).encode(errors="replace")) / 4


def written(message: Message) -> str:
    return "\n".join(
        [message["content"], *(in_json(call["function"]["arguments"]) for call in message.get("tool_calls", []))]
    )


@cache
def in_json(text: str) -> str:
    """Return the strings in some JSON, a line each."""

    def strings(value: Any) -> Iterator[str]:
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from strings(item)
        elif isinstance(value, str):
            yield value

    return "\n".join(strings(json.loads(text)))


def pieces(text: str) -> set[tuple[str, str]]:
    """What can hardly be written without having been seen: long lines, files, and names that are not plain words."""
    lines = (re.sub(r"^(?:\S+:)?\s*\d+[→\t:-]|^[+-]", "", line).strip() for line in text.split("\n"))
    names = (name for name in re.findall(r"[\w-]{8,}", text) if re.search(r"[a-z][A-Z]|\w[_-]\w|\d[a-z]|[a-z]\d", name))
    files = re.findall(r"/([\w-]+\.[a-z]{1,5})\b(?![./])", text)
    return {("line", line) for line in lines if len(line) >= 30} | {("name", name) for name in (*names, *files)}


def uses(messages: list[Message]) -> dict[int, set[tuple[str, str]]]:
    """Return, by the index of the model's turn, the earlier text that it used. Getting a result again is a use."""
    seen, found, turn, results = set(), defaultdict(set), 0, {}
    for index, message in enumerate(messages):
        own = pieces(written(message))
        if message["role"] == "assistant":
            found[turn := index] = own & seen
        elif (
            message["role"] == "tool"
            and len(text := message["content"]) > 500
            and results.setdefault(text, index) < turn
        ):
            found[turn].add(("repeat", text))
        seen |= own
    return found


class Replay:
    def __init__(self, messages: list[Message]) -> None:
        self.messages, self._uses = messages, uses(messages)
        self.turns = [index for index, message in enumerate(messages) if message["role"] == "assistant"]

    def score(self, requests: Iterable[list[Message]], budget: float = 0) -> Counter[str]:
        """A request is read from the cache as far as it repeats the one before. A fault is a turn that lacks a text."""
        totals, before = Counter[str](), []
        for turn, request in zip(self.turns, requests, strict=True):
            sizes, shown = list(map(size, request)), "\n".join(map(written, reversed(request)))
            same = next((n for n, old in enumerate(before) if request[n : n + 1] != [old]), len(before))
            lacking = {kind for kind, text in self._uses[turn] if text not in shown}
            totals.update(lacking, turns=1, faults=bool(lacking), batches=same < len(before), over=sum(sizes) > budget)
            totals.update(context=sum(sizes), cost=CACHE_READ * sum(sizes[:same]) + CACHE_WRITE * sum(sizes[same:]))
            totals["peak"], before = max(totals["peak"], sum(sizes)), request
        return totals

    def must_stay(self, turn: int) -> float:
        """Return the size of a request's user and system messages, and of its newest exchange."""
        newest = max((earlier for earlier in self.turns if earlier < turn), default=0)
        return sum(size(m) for n, m in enumerate(self.messages[:turn]) if m["role"] == "user" or n >= newest)

    def paged(self, budget: int, seconds: list[float]) -> Iterator[list[Message]]:
        with (
            tempfile.TemporaryDirectory() as folder,
            Memory(folder) as memory,
            warnings.catch_warnings(action="ignore"),
        ):
            for turn in self.turns:
                start = time.process_time()
                request = memory.page(self.messages[:turn], budget)
                seconds.append(time.process_time() - start)
                yield request

    def keep_last(self, count: int) -> Iterator[list[Message]]:
        """Older results of over 500 characters become a short placeholder, once the model has seen them."""
        results = [index for index, message in enumerate(self.messages) if message["role"] == "tool"]
        request = list(self.messages)
        for seen, turn in zip([0, *self.turns], self.turns, strict=False):
            for index in [index for index in results if index < turn][:-count]:
                if index < seen and len(request[index]["content"]) > 500:
                    request[index] = request[index] | {"content": "[cleared]"}
            yield request[:turn]


def main(folder: Path, half: str | None, budget: int) -> None:
    long = [
        messages for file in sorted(folder.glob("*/*.json*")) if sum(map(size, messages := conversation(file))) >= LONG
    ]
    chosen = {"first": long[::2], "second": long[1::2], None: long}[half]
    rows, seconds, cheaper = defaultdict[str, Counter[str]](Counter), list[float](), []
    for replay in map(Replay, chosen):
        whole = replay.score((replay.messages[:turn] for turn in replay.turns), budget)
        ours = replay.score(replay.paged(budget, seconds), budget)
        rows["no paging"].update(whole)
        rows["graphmem"].update(ours)
        for count in KEEP_LAST:
            rows[f"last {count} results"].update(replay.score(replay.keep_last(count), budget))
        rows["graphmem"]["hopeless"] += sum(replay.must_stay(turn) > budget for turn in replay.turns)
        cheaper.append(ours["cost"] / whole["cost"])
    turns = rows["graphmem"]["turns"]
    print(f"{len(chosen)} transcripts, {turns} turns, a budget of {budget:,} tokens")
    print(f"{'':18}", *(f"{name:>7}" for name in ("peak", "mean", "over", "cost", "batches", "faults", *KINDS)))
    for name, row in rows.items():
        sizes = f"{row['peak'] / len(chosen):7,.0f} {row['context'] / turns:7,.0f} {row['over'] / turns:7.1%}"
        counts = (f"{row[count]:7.0f}" for count in ("batches", "faults", *KINDS))
        print(f"{name:18} {sizes} {row['cost'] / rows['no paging']['cost']:7.2f}", *counts)
    print(f"cost of the median transcript: {statistics.median(cheaper):.2f}")
    print(f"turns whose prompts and newest exchange alone are over: {rows['graphmem']['hopeless'] / turns:.1%}")
    print(f"CPU for a turn: median {statistics.median(seconds) * 1e3:.0f} ms, most {max(seconds) * 1e3:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["first", "second"], help="every other long transcript, by name")
    parser.add_argument("--budget", type=int, default=20_000)
    main(**vars(parser.parse_args()))
