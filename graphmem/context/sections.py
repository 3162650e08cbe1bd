"""Each section's lines for a task, best first. They are made only as they are asked for: some cost a walk."""

import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from graphmem.context.episodes import TO_DO, episode_of
from graphmem.context.files import APT, Likely, likely_files, shape_of
from graphmem.context.problems import open_problems, suspects_of
from graphmem.effects import paths
from graphmem.effects.words import shorten
from graphmem.experience.history import History
from graphmem.experience.lessons import Repeats, bearing, lesson_of, solved_in
from graphmem.experience.past import with_keys
from graphmem.experience.procedures import Habit, habits_in, procedure_of
from graphmem.experience.task import Task, stems
from graphmem.facts.standing import Standing
from graphmem.model.experience import Cited, Item, Section

_FAMILIAR = 0.5  # the share of a task's words that the project's work has, if the task belongs to it
_BEARS = 0.3  # and that one step has, if it bears on the task
_MOST_PROBLEMS, _MOST_LESSONS, _MOST_PROCEDURES, _MOST_EPISODES, _MOST_FILES = 4, 5, 10, 3, 30
_MOST_WALKS = 3
_A_WALK = 3.0  # seconds that must be left to begin one, since it cannot be interrupted
_FEW = 4
_NO_CLUE = "one of "  # so many steps, as a lesson says of a fix that it cannot tell


class Sections:
    def __init__(self, history: History, task: Task, standing: Standing | None, deadline: float | None) -> None:
        self._history, self._task, self._standing, self._deadline = history, task, standing, deadline
        actions = [step for step in history.steps if step.is_action]
        work = {step.key for step in actions} | {step.request for step in actions if step.request}
        self._walks = 0
        self._is_at_home = task.is_vague or task.share_in(work) >= _FAMILIAR or any(f.is_named for f in self._likely)
        # Where something was said that no longer holds, or may not, nobody is quoted.
        self._stale = standing.stale_sessions() if standing else set(history.sessions)

    def lines(self, section: Section) -> Iterator[Item]:
        lines: Iterator[Cited] = getattr(self, f"_{section}")()
        return (Item(section=section, text=line.text, sources=tuple(dict.fromkeys(line.steps))) for line in lines)

    def _facts(self) -> Iterator[Cited]:
        if standing := self._standing:
            doubted = standing.doubted()
            for entry in standing.bearing_on(None if self._task.is_vague else self._task.text, self._is_at_home):
                doubt = " (a later fact may have replaced this)" * (entry.id in doubted)
                yield Cited(text=f"{shorten(entry.claim.text, 300)}{doubt}", steps=(entry.id,))

    def _problems(self) -> Iterator[Cited]:
        for failure in open_problems(self._history, self._task, self._is_at_home)[:_MOST_PROBLEMS]:
            suspects = suspects_of(self._history.graph, failure) if self._may_walk() else None
            error = shorten(failure.headline, 160)
            text = f"`{failure.gist}` failed on {failure.time:%Y-%m-%d} and has not passed since"
            text = _joined([text + f": {error}" * bool(error), *([suspects.text] if suspects else [])])
            yield Cited(text=text, steps=(failure.id, *(suspects.steps if suspects else ())))

    def _lessons(self) -> Iterator[Cited]:
        scored = [(score, repeats) for repeats in solved_in(self._history) if (score := self._worth(repeats))]
        told = set[str]()
        for _, repeats in sorted(scored, key=lambda pair: (-pair[0], -pair[1][0].passed.key))[:_MOST_LESSONS]:
            if repeats[0].passed.id in told:
                continue
            lesson = lesson_of(self._history, repeats, self._may_walk)
            is_unexplained = not lesson.caused_by and all(fix.text.startswith(_NO_CLUE) for fix in lesson.fixed_by)
            if lesson.weight == 1 and (is_unexplained or not lesson.fixed_by):
                continue
            told.add(repeats[0].passed.id)
            times = f" {lesson.weight} times" * (lesson.weight > 1)
            failed = f"`{shorten(lesson.command, 70)}` failed{times}"
            nothing = Cited(text="nothing that was recorded", steps=(repeats[0].passed.id,))
            parts = [
                (failed, [Cited(text=shorten(lesson.problem.text), steps=lesson.problem.steps)]),
                ("Proven cause" if lesson.proven else "Cause", [lesson.caused_by] if lesson.caused_by else []),
                ("Fixed by", [*lesson.fixed_by[:2]] or [nothing]),
                ("Did not help", [*lesson.did_not_help[:2]]),
            ]
            yield from filter(None, [_labelled(parts)])

    def _worth(self, repeats: Repeats) -> float:
        """A lesson bears on a task by its words or by the files that it lies between. A repeated one bears on any."""
        failure, passed = repeats[0].showings[0], repeats[0].passed
        wanted = {file.name for file in self._likely[:_FEW] if file.is_for_task and file.score > 1}
        touches = self._history.touches
        start, end = (bisect_right(touches, step.key, key=lambda touch: touch.step.key) for step in (failure, passed))
        between = {touch.name for touch in touches[start:end] if touch.how}
        by_files = not wanted.isdisjoint(between) and len(between) <= _FEW
        match = max(bearing(repeats, self._task), _BEARS * by_files)
        return match * (match >= _BEARS) + 0.1 * (len(repeats) - 1) * self._is_at_home

    def _procedures(self) -> Iterator[Cited]:
        task, habits = self._task, habits_in(self._history)
        broad_first = sorted(habits, key=lambda habit: habit.is_narrow)
        firsts = list({habit.purpose: habit for habit in reversed(broad_first) if habit.purpose != "run"}.values())
        asked = [habit for habit in broad_first if _is_asked_for(habit, task)]
        usual = [habit for habit in habits if habit in firsts]
        ranked = [*asked[:2], *usual, *asked, *habits] if self._is_at_home else [*asked, *usual[:_FEW]]
        for habit in list({habit.family: habit for habit in ranked}.values())[:_MOST_PROCEDURES]:
            if found := procedure_of(self._history, habit, self._standing):
                first = f", after {' and '.join(f'`{need.text}`' for need in found.needs)}" if found.needs else ""
                yield Cited(text=f"{found.purpose}: `{found.command}`{first}", steps=(found.step,))

    def _episodes(self) -> Iterator[Cited]:
        """The latest sessions, and of others the part that was like the task."""
        history, task = self._history, self._task
        told = [
            name
            for name, steps in history.sessions.items()
            if any(step.is_action for step in steps) or (steps[1:] and name not in self._stale)
        ]
        answered = {step.request for name in told for step in history.sessions[name] if step.key != step.request}
        alike = [step for step in history.steps if step.key in answered and task.match(step) >= _BEARS]
        best = {step.session: step.key for step in sorted(alike, key=task.match)}
        ranked = sorted(best, key=lambda name: -task.matches[best[name]])
        latest = told[: _MOST_EPISODES if task.is_vague else int(self._is_at_home)]
        for session in list(dict.fromkeys([*ranked[:1], *latest, *ranked]))[:_MOST_EPISODES]:
            yield from self._episode(session, None if session in latest else best[session])

    def _episode(self, session: str, request: int | None) -> Iterator[Cited]:
        episode, may_quote = episode_of(self._history, session, request), session not in self._stale
        steps = [] if request else self._history.sessions[session]
        asked = [Cited(text=step.gist, steps=(step.id,)) for step in steps if step.key == step.request]
        then = [last for last in asked[-1:] if episode.goal and last.steps != episode.goal.steps]
        changed = [line for line in episode.changed if not paths.is_absolute(line.text)]
        parts = [
            ("Asked", _quoted([episode.goal] * may_quote)),
            ("Last asked", _quoted(then * may_quote)),
            ("Changed", changed[:3]),
            ("Ended", _quoted([episode.ending] * may_quote)),
            ("Left", [line for line in episode.open if line.text.startswith(TO_DO)][:3]),
        ]
        if line := _labelled(parts):
            yield line.model_copy(update={"text": f"{episode.started:%Y-%m-%d}. {line.text}"})

    def _files(self) -> Iterator[Cited]:
        chosen = [file for file in self._likely if file.is_for_task or self._is_at_home]
        chosen = chosen[: _MOST_FILES // (3 if self._task.is_vague else 1)]
        if self._is_at_home and (shape := shape_of(self._likely)):
            yield shape
        for rank, file in enumerate(chosen):
            yield Cited(text=shorten(file.name, 200) + self._reason(file) * (rank < _FEW), steps=(file.last.step.id,))

    def _reason(self, file: Likely) -> str:
        step, task = file.last.step, self._task
        is_apt = file.last.how and step.request and task.matches.get(step.request, 0) >= APT
        if is_apt and step.request and step.session not in self._stale:
            return f', changed for "{shorten(with_keys(self._history.graph, [step.request])[0].gist, 60)}"'
        return f", used in {file.sessions} sessions" * (file.sessions > 1)

    @cached_property
    def _likely(self) -> list[Likely]:
        return likely_files(self._history, self._task)

    def _may_walk(self) -> bool:
        self._walks += 1
        return self._walks <= _MOST_WALKS and (self._deadline is None or time.monotonic() + _A_WALK < self._deadline)


def _is_asked_for(habit: Habit, task: Task) -> bool:
    """By its purpose, or by half its words."""
    own = stems(" ".join(map(paths.basename, habit.family.split())))
    return bool(own and len(own & task.stems) * 2 >= len(own)) or bool(stems(habit.purpose) & task.stems - {"run"})


def _quoted(lines: Sequence[Cited | None]) -> list[Cited]:
    return [Cited(text=f'"{shorten(line.text)}"', steps=line.steps) for line in lines if line]


def _joined(sentences: list[str]) -> str:
    """An error or a quotation may bring its own full stop."""
    ended = (text if text.endswith((".", '."', '?"', '!"')) else f"{text}." for text in sentences[:-1])
    return " ".join([*ended, *sentences[-1:]])


def _labelled(parts: list[tuple[str, list[Cited]]]) -> Cited | None:
    """The parts that have anything, as one line that cites a step for each."""
    kept = [(label, lines) for label, lines in parts if lines]
    text = _joined([f"{label}: {'; '.join(line.text for line in lines)}" for label, lines in kept])
    return Cited(text=text, steps=tuple(lines[0].steps[0] for _, lines in kept)) if kept else None
