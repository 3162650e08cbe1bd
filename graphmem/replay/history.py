"""A watched folder's moves up to a symptom, and the states that it would have had with some of them left out."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from graphmem.effects.rules import Rules
from graphmem.journal import Journal
from graphmem.record import Record
from graphmem.replay.merging import carried
from graphmem.replay.moves import Files, Move, moves_of
from graphmem.workspace import looking
from graphmem.workspace.git import Blob, Commit, Content
from graphmem.workspace.store import Store

State = dict[str, Content | None]  # only the files that differ at some time
_MOST_COMMITS = 5000  # the history starts so far before the symptom
_TURNS = 4  # how many commits later another step may claim a change


class Variant(NamedTuple):
    state: State
    clashes: frozenset[str]  # files in which a later change had to give way


@dataclass
class History:
    moves: list[Move]
    start: State
    numbers: list[int]  # for each move, the snapshot that found it
    watched: list[str]  # every file in the last snapshot
    left_out: dict[str, str]  # with the reason; a folder's path ends in a slash
    began: int  # when its first snapshot was taken, in nanoseconds

    def __post_init__(self) -> None:
        self.end = self.after(len(self.moves))

    def after(self, count: int) -> State:
        """The state after so many moves."""
        return self.start | {path: new for move in self.moves[:count] for path, (_, new) in move.files.items()}

    def count_at(self, record: Record) -> int:
        """How many moves had been made when a step ended."""
        own = [place + 1 for place, move in enumerate(self.moves) if move.step == record["id"]]
        return max([sum(number <= record["snapshot"]["state"] for number in self.numbers), *own])

    def is_ignored(self, path: str) -> bool:
        places = [path, *(f"{folder}/" for folder in PurePosixPath(path).parents)]
        return ".." not in path.split("/") and any(self.left_out.get(place) == "ignored" for place in places)

    def insert(self, move: Move, place: int, number: int) -> None:
        """Add a move, which must be the earliest so far to touch its files."""
        self.moves.insert(place, move)
        self.numbers.insert(place, number)
        self.extend(move, move.files)

    def extend(self, move: Move, files: Files) -> None:
        """Give a move files that no earlier one touches."""
        move.files |= files
        self.start |= {path: old for path, (old, _) in files.items()}
        self.end = self.after(len(self.moves))

    def of_step(self, step: str) -> Move | None:
        return next((move for move in reversed(self.moves) if move.step == step), None)

    def without(self, moves: Iterable[Move], sparing: Collection[str] = (), count: int | None = None) -> Variant:
        """The last state, or that after `count` moves, with these undone wherever their files were copied or moved."""
        state, clashes = dict(self.end) if count is None else self.after(count), set()
        for move in sorted(moves, key=self.moves.index, reverse=True):
            later = self.moves[self.moves.index(move) + 1 : count]
            renamed = {old: state[new] for new, old in move.renames.items() if state[new] and not state[old]}
            for path, (old, new) in move.files.items() if move in self.moves[:count] else ():
                if path in sparing:
                    continue
                state[path], fits = carried(state[path], new, old)
                clashes |= set() if fits else {path}
                for copy in _copies_of(path, later) if old and new else ():
                    undone, fits = carried(state[copy], new, old)
                    state[copy] = undone if fits else state[copy]
            state |= {path: edited for path, edited in renamed.items() if state[path]}  # later edits go back with it
        return Variant(state, frozenset(clashes))

    def early(self, move: Move, count: int) -> Variant:
        """The state after so many moves, had this one been made by then."""
        state, clashes = self.after(count), set()
        for path, (old, new) in move.files.items() if self.moves.index(move) >= count else ():
            is_missing = old is not None and state[path] is None
            state[path], fits = carried(state[path], old, new)
            clashes |= set() if fits and not is_missing else {path}
        return Variant(state, frozenset(clashes))


def _copies_of(path: str, later: list[Move]) -> set[str]:
    found = {path}
    for move in later:
        found |= {copy for copy, source in move.copies.items() if source in found}
    return found - {path}


def history_of(journal: Journal, store: Store, rules: Rules, symptom: Record) -> History | None:
    """None if the store no longer has the symptom's state."""
    with store.locked():
        commits = store.repository.commits() if store.notes.number else []
        seen = [
            place
            for place, (label, _) in enumerate(commits, 1)
            if label.number <= symptom["snapshot"]["state"] or label.step == symptom["id"]
        ]
        if not seen:
            return None
        head = {path: new for commit in commits for path, (_, new) in commit.files.items()}
        dropped = {path for label, files in commits if label.kind == "scope" for path in files if not files[path][1]}
        dropped -= {path for path, blob in head.items() if blob}
        first = max(seen[-1] - _MOST_COMMITS, 0)
        start: dict[str, Blob | None] = {}
        for label, files in commits[first:]:
            start |= {path: old for path, (old, _) in files.items() if label.kind != "scope" and path not in start}
        start = {path: head.get(path) for path in looking.unseen(store)} | start
        start = {path: blob for path, blob in start.items() if path not in dropped}
        past = [commit for commit in commits[first : seen[-1]] if commit.label.kind != "scope"]
        blobs = [*start.values(), *(blob for commit in past for pair in commit.files.values() for blob in pair)]
        contents, left_out = store.repository.read(blobs), looking.left_out(store)

    records = {record["id"]: record for record in journal.steps(ids={label.step for label, _ in past if label.step})}
    moves, numbers = [], []
    for place, commit in enumerate(past):
        pairs = commit.files.items()
        read = {path: (old and contents[old], new and contents[new]) for path, (old, new) in pairs if path in start}
        found = (
            list(_moves(commit, read, past[place + 1 : place + 1 + _TURNS], records, rules, symptom)) if read else []
        )
        moves += found
        numbers += [commit.label.number] * len(found)
    state = {path: blob and contents[blob] for path, blob in start.items()}
    _note_copies(moves, state)
    watched = [path for path, blob in head.items() if blob]
    return History(moves, state, numbers, watched, left_out, began=commits[first].label.number * 1000)


def _moves(
    commit: Commit, files: Files, following: list[Commit], records: dict[str, Record], rules: Rules, symptom: Record
) -> Iterator[Move]:
    if record := records.get(commit.label.step or ""):
        turns = takewhile(lambda later: files.keys().isdisjoint(later.files), following)
        others = [records[label.step or ""] for label, _ in turns if "tool" in records.get(label.step or "", ())]
        yield from moves_of(record, files, rules, symptom, others)
    elif commit.label.kind == "outside":
        after = f" after {commit.label.follows}" if commit.label.follows else ""
        yield Move(files, whose=f"a change made from outside{after}")
    else:
        yield Move(files, whose="a change by a step that was forgotten")


def _may_be_a_copy(move: Move, path: str) -> bool:
    """Where a step types a text out, it is the same as another file's by chance, unless the file is new and longer."""
    old, new = move.files[path]
    data = new.data.strip() if new else b""
    is_typed = move.step and path not in move.derived and not move.only_carries
    return bool(data) and (not is_typed or (old is None and b"\n" in data))


def _note_copies(moves: list[Move], start: State) -> None:
    state = dict(start)
    holders = {content.data: path for path, content in state.items() if content}
    for move in moves:
        for path, (_, new) in move.files.items():
            source = holders.get(new.data, path) if new and _may_be_a_copy(move, path) else path
            if source != path and new and (held := state[source]) and held.data == new.data:
                move.copies[path] = source
        for path, (_, new) in move.files.items():
            state[path] = new
            if new and not ((held := state.get(holders.get(new.data, ""))) and held.data == new.data):
                holders[new.data] = path
