"""Which of a project's files and records a task is likely to need."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from graphmem.effects import paths
from graphmem.effects.words import shorten
from graphmem.experience.history import History, Touch
from graphmem.experience.task import Task, stems
from graphmem.model.experience import Cited

APT = 0.25  # the share of a task's words that a request has, if it is worth quoting
_KINDS = ("file", "record", "table")
_USED = 0.5  # beside 1 for a change
_FADES = 0.85  # with each later session
_NAMED, _BY_NAME, _BY_WORK, _BY_COMPANY, _BY_HABIT = 3.0, 1.0, 1.0, 0.5, 0.6
_FOR_TASK, _LEAST = 0.5, 0.1
_LARGE, _MOST_FOLDERS = 20, 4
_ID = re.compile(r"[^\W\d]-?\d\d|\d{4}")


class Likely(NamedTuple):
    name: str
    score: float
    is_named: bool
    is_for_task: bool  # rather than only being worked on a lot
    sessions: int  # that read or changed it
    last: Touch  # its change for the likest request; else its latest change, or use


def likely_files(history: History, task: Task) -> list[Likely]:
    """Those that the task names, that earlier work on the like touched, and that most sessions come back to."""
    touches = [touch for touch in history.touches if _is_the_projects(touch) and touch.name not in history.deleted]
    by_session, by_request, by_step = (_weights(touches, part) for part in ("session", "request", "key"))
    telling = {touch.name: touch for touch in sorted(touches, key=lambda touch: _tells(touch, task))}
    named, alike = _named(task, list(telling)), _alike_in_name(task, list(telling))
    habit = _summed((worked, _FADES ** history.age[session]) for session, worked in by_session.items())
    asked = _summed((worked, task.matches.get(request, 0) ** 2) for request, worked in by_request.items())
    best_request = max((task.matches.get(request, 0) for request in by_request), default=0)
    company = _summed((work, len(work) ** -0.5) for work in by_request.values() if not named.isdisjoint(work))
    matched = defaultdict[str, float](float)
    for key, worked in by_step.items():
        for name, weight in worked.items():
            matched[name] = max(matched[name], weight * task.matches.get(key, 0))
    has_files = any(touch.kind == "file" for touch in touches)
    # A task that gives an id is about that record, however like the work on others it is.
    gives_id = bool(_ID.search(task.text))
    built, found = {*history.graph.rules.builds.folders, ".git"}, []
    for name, touch in telling.items():
        is_file = touch.kind == "file"  # one order says nothing of the next, whatever their names share
        for_task = (
            _NAMED * (name in named)
            + _BY_NAME * alike[name] * is_file
            + _BY_WORK * (matched[name] + asked[name] * best_request) * (is_file or not gives_id)
            + _BY_COMPANY * company.get(name, 0)
        )
        score = for_task + _BY_HABIT * habit[name] * is_file
        is_aside = not built.isdisjoint(name.split("/")[:-1]) if is_file else has_files or for_task < _FOR_TASK
        if name in named or (score >= _LEAST and not is_aside):
            sessions = sum(worked.get(name, 0) >= _USED for worked in by_session.values())
            found.append(Likely(name, score, name in named, for_task >= _FOR_TASK, sessions, touch))
    return sorted(found, key=lambda file: (-file.score, -file.last.step.key, file.name))


def _weights(touches: list[Touch], part: str) -> dict[Any, dict[str, float]]:
    """How much each session, request or step had to do with each name. A search shows many, and is about none."""
    breadth, weights = Counter(touch.step.key for touch in touches), defaultdict[Any, dict[str, float]](dict)
    for touch in touches:
        worked = weights[getattr(touch.step, part) or touch.step.session]
        worked[touch.name] = max(worked.get(touch.name, 0), (1 if touch.how else _USED) / breadth[touch.step.key])
    return weights


def _tells(touch: Touch, task: Task) -> tuple[bool, float, int]:
    match = task.matches.get(touch.step.request or 0, 0)
    return bool(touch.how), match * (match >= APT), touch.step.key


def shape_of(files: list[Likely]) -> Cited | None:
    """The folders where the work is, in a project too large for its files to say so."""
    folders = defaultdict(list)
    for file in files:
        if folder := paths.parent(file.name):
            folders[folder].append(file)
    busiest = sorted(folders, key=lambda folder: -sum(file.sessions for file in folders[folder]))[:_MOST_FOLDERS]
    if len(files) <= _LARGE or not busiest:
        return None
    listed = ", ".join(f"{shorten(folder, 80)}/" for folder in busiest)
    return Cited(text=f"Most work has been in {listed}", steps=(folders[busiest[0]][0].last.step.id,))


def _is_the_projects(touch: Touch) -> bool:
    """What only a failed step named may not exist."""
    is_inside = not paths.is_absolute(touch.name) and not paths.is_glob(touch.name)
    return touch.kind in _KINDS and is_inside and bool(touch.how or touch.step.outcome != "failed")


def _summed(weighted: Iterable[tuple[dict[str, float], float]]) -> dict[str, float]:
    """As shares of the greatest sum."""
    sums = defaultdict[str, float](float)
    for worked, factor in weighted:
        for name, weight in worked.items():
            sums[name] += weight * factor
    most = max(sums.values(), default=0) or 1
    return {name: total / most for name, total in sums.items()}


def _named(task: Task, names: list[str]) -> set[str]:
    """By their paths, or by an ending that few others share."""
    by_base = defaultdict(list)
    for name in names:
        by_base[paths.basename(name)].append(name)
    named = set[str]()
    for word in set(re.findall(r"[\w.][\w./-]*\w", task.text)):
        if word.isalpha() and word.islower():  # a file with such a name is not what a sentence means by it
            continue
        same = by_base.get(paths.basename(word), [])
        fitting = [name for name in same if paths.ends_with(name, word) or paths.ends_with(word, name)]
        named.update(fitting if len(fitting) <= 3 else [word] * (word in fitting))
    return named


def _alike_in_name(task: Task, names: list[str]) -> dict[str, float]:
    """How much of each name the task has, counting rare words for more, and folders for less."""
    parts = {name: (stems(paths.basename(name).rsplit(".", 1)[0]), stems(paths.parent(name))) for name in names}
    counts = Counter(word for own, folders in parts.values() for word in own | folders)

    def rarity(words: set[str]) -> float:
        return sum(math.log(1 + len(names) / counts[word]) for word in words)

    most = math.log(1 + len(names))
    return {
        name: rarity(own & task.stems) / max(rarity(own), most) + 0.3 * min(rarity(folders & task.stems) / most, 1)
        for name, (own, folders) in parts.items()
    }
