"""Each section's lines for a task, best first. They are made only as they are asked for: some cost a walk."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property

from graphmem.context.episodes import episode_of, is_worth_telling
from graphmem.context.files import Likely, likely_files
from graphmem.context.history import History
from graphmem.context.lessons import Repeats, bearing, lesson_of, solved_in
from graphmem.context.procedures import habits_in, procedure_of
from graphmem.context.task import Task, stems
from graphmem.effects import paths
from graphmem.effects.rules import first_match
from graphmem.effects.words import shorten
from graphmem.facts.standing import Standing
from graphmem.model.experience import Cited, Item, Section
from graphmem.trace.past import Past, made_by, select
from graphmem.trace.repairs import Bout, Deed
from graphmem.trace.why import Question, trace_cause

_FAMILIAR = 0.5  # the share of a task's words that the project's work has, if the task belongs to it
_BEARS = 0.3  # and that one step has, if it bears on the task
_STILL_NEWS = 3  # sessions
_MOST_PROBLEMS, _MOST_LESSONS, _MOST_PROCEDURES, _MOST_EPISODES, _MOST_FILES = 4, 5, 12, 3, 60
_FEW = 4


class Sections:
    def __init__(self, history: History, task: Task, standing: Standing | None, deadline: float | None) -> None:
        self._history, self._task, self._standing, self._deadline = history, task, standing, deadline
        actions = [step for step in history.steps if step.is_action]
        work = {step.key for step in actions} | {step.request for step in actions if step.request}
        self._is_at_home = task.is_vague or task.share_in(work) >= _FAMILIAR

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
        history, task, told = self._history, self._task, set[str]()
        bouts = [bout for bout in reversed(history.bouts) if not bout.passed and is_worth_telling(bout)]
        scored = [(score, bout) for bout in bouts if (score := self._urgency(bout))]
        for _, bout in sorted(scored, key=lambda pair: (-pair[0], -pair[1].failures[-1].key))[:_MOST_PROBLEMS]:
            last = bout.failures[-1]
            if told.isdisjoint(last.problems) and not self._is_superseded(bout):
                told.update(last.problems)
                suspects = self._suspects(last, task)
                text = f"`{last.gist}` failed on {last.time:%Y-%m-%d} and has not passed since"
                text += f": {_error(last)}" if last.error else ""
                yield Cited(text=text + suspects.text, steps=(last.id, *suspects.steps))

    def _urgency(self, bout: Bout) -> float:
        """A failure that nobody came back to is forgotten in time, and sooner if it was a one-off."""
        last, task = bout.failures[-1], self._task
        match = max(task.match(last), len(task.stems & stems(last.gist)) / max(len(task.stems), 1))
        news = _STILL_NEWS if bout.routine.purpose else 1
        is_news = self._history.age.get(last.session, news) < news and (self._is_at_home or task.says_failure)
        return match * (match >= _BEARS) + 0.1 * is_news

    def _is_superseded(self, bout: Bout) -> bool:
        """The command is no more, and another has done its job since."""
        history, last = self._history, bout.failures[-1]
        later = (step for step in history.steps if step.key > last.key and step.checked and step.outcome == "ok")
        purposes = (part.purpose for step in later for part in history.routines.of(step.checked))
        return bool(first_match(history.routines.gone, last.error)) and bout.routine.purpose in purposes

    def _suspects(self, failure: Past, task: Task) -> Cited:
        graph = self._history.graph
        if not self._has_time():
            return Cited(text="", steps=())
        trace = trace_cause(graph, Question("Why did this fail?", failure.id), 2, None)
        is_sure = trace.verdict in ("explained", "proven")
        causes = trace.causes[:1] if is_sure else [cause for cause in trace.causes if cause.score > 0]
        if trace.verdict == "no_recorded_cause" or not causes:
            return Cited(text="", steps=())
        steps = [select(graph, "id = ?", cause.step.id)[0] for cause in causes]
        made = made_by(graph, [step.key for step in steps])
        lines = [
            Deed(step, made.get(step.key, [])).cited([cause.diff.resource] if cause.diff else [])
            for step, cause in zip(steps, causes, strict=True)
        ]
        label = {"proven": "Proven cause", "explained": "Likely cause"}.get(trace.verdict, "Suspects")
        return Cited(text=f". {label}: {_listed(lines)}", steps=tuple(step.id for step in steps))

    def _lessons(self) -> Iterator[Cited]:
        scored = [(score, repeats) for repeats in solved_in(self._history) if (score := self._worth(repeats))]
        told = set[str]()
        for _, repeats in sorted(scored, key=lambda pair: (-pair[0], -pair[1][0].passed.key))[:_MOST_LESSONS]:
            if repeats[0].passed.id in told:
                continue
            lesson = lesson_of(self._history, repeats, self._has_time())
            if not lesson.fixed_by and lesson.weight == 1:
                continue
            told.add(repeats[0].passed.id)
            times = f" {lesson.weight} times" * (lesson.weight > 1)
            parts = [f"`{shorten(lesson.command, 70)}` failed{times}: {shorten(lesson.problem.text)}"]
            cause = [lesson.caused_by] if lesson.caused_by else []
            fixes, attempts = lesson.fixed_by[:2], lesson.did_not_help[:2]
            labels = ("Proven cause" if lesson.proven else "Cause", "Fixed by", "Did not help")
            parts += [f"{label}: {_listed(x)}" for label, x in zip(labels, (cause, fixes, attempts), strict=True) if x]
            parts += [] if fixes else ["Passed again with no recorded change"]
            cited = (lesson.problem, *cause, *fixes, *attempts)
            yield Cited(text=". ".join(parts), steps=tuple(line.steps[0] for line in cited))

    def _worth(self, repeats: Repeats) -> float:
        """A lesson bears on a task by its words or by the files that it lies between. A repeated one bears on any."""
        failure, passed = repeats[0].showings[0], repeats[0].passed
        wanted = {file.name for file in self._likely[:_FEW] if file.is_for_task}
        between = {touch.name for touch in self._history.touches if touch.how and failure < touch.step <= passed}
        by_files = not wanted.isdisjoint(between) and len(between) <= _FEW
        match = max(bearing(repeats, self._task), _BEARS * by_files)
        return match * (match >= _BEARS) + 0.1 * (len(repeats) - 1) * self._is_at_home

    def _procedures(self) -> Iterator[Cited]:
        task, habits = self._task, habits_in(self._history)
        asked = [habit for habit in habits if task.stems & stems(f"{habit.purpose} {habit.family}")]
        firsts = list({habit.purpose: habit for habit in reversed(habits) if habit.purpose != "run"}.values())
        usual = [habit for habit in habits if habit in firsts]
        ranked = [*asked[:2], *usual, *asked, *habits] if self._is_at_home else [*asked, *usual[:_FEW]]
        for habit in list({habit.family: habit for habit in ranked}.values())[:_MOST_PROCEDURES]:
            if found := procedure_of(self._history, habit, self._standing):
                first = f", after {' and '.join(f'`{need.text}`' for need in found.needs)}" if found.needs else ""
                yield Cited(text=f"{found.purpose}: `{found.command}`{first}", steps=(found.step,))

    def _episodes(self) -> Iterator[Cited]:
        history, task = self._history, self._task
        stale = self._standing.stale_sessions() if self._standing else set()
        past = [
            name
            for name, steps in history.sessions.items()
            if any(step.is_action for step in steps) or (steps[1:] and name not in stale)
        ]
        match = {
            name: max((task.match(step) for step in history.sessions[name] if step.key == step.request), default=0)
            for name in past
        }
        alike = sorted((name for name in past if match[name] >= _BEARS), key=lambda name: -match[name])
        latest = past[: _MOST_EPISODES if task.is_vague else int(self._is_at_home)]
        for session in list(dict.fromkeys([*alike[:1], *latest, *alike]))[:_MOST_EPISODES]:
            episode = episode_of(history, session)
            quotes = [None, None] if session in stale else [episode.goal, episode.ending]
            goal, ending = (quote and quote.model_copy(update={"text": shorten(quote.text)}) for quote in quotes)
            changed = [line for line in episode.changed if not paths.is_absolute(line.text)]
            more = f" and {len(changed) - 3} more" if changed[3:] else ""
            left = [line for line in episode.open if line.text.startswith("to do")][:3]
            parts = [
                f'Asked: "{goal.text}"' if goal else "",
                f"Changed {', '.join(line.text for line in changed[:3])}{more}" if changed else "",
                f'Ended: "{ending.text}"' if ending else "",
                f"Left {_listed(left)}" if left else "",
            ]
            if cited := [line.steps[0] for line in (goal, *changed[:1], ending, *left[:1]) if line]:
                yield Cited(text=f"{episode.started:%Y-%m-%d}. {'. '.join(filter(None, parts))}", steps=tuple(cited))

    def _files(self) -> Iterator[Cited]:
        chosen = [file for file in self._likely if file.is_for_task or self._is_at_home]
        for file in chosen[: _MOST_FILES // (4 if self._task.is_vague else 1)]:
            yield Cited(text=shorten(file.name, 200), steps=(file.last.step.id,))

    @cached_property
    def _likely(self) -> list[Likely]:
        return likely_files(self._history, self._task)

    def _has_time(self) -> bool:
        return self._deadline is None or time.monotonic() < self._deadline


def _error(failure: Past) -> str:
    return shorten(failure.error.partition("\n")[0], 160)


def _listed(lines: Sequence[Cited]) -> str:
    return "; ".join(line.text for line in lines)
