"""Each section's lines for a task, best first. They are made only as they are asked for: some cost a walk."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property

from graphmem.context.episodes import episode_of, is_worth_telling
from graphmem.context.files import Likely, likely_files, shape_of
from graphmem.context.history import History
from graphmem.context.lessons import Repeats, bearing, lesson_of, solved_in
from graphmem.context.procedures import habits_in, procedure_of
from graphmem.context.task import Task, stems
from graphmem.effects import paths
from graphmem.effects.rules import first_match
from graphmem.effects.words import shorten
from graphmem.facts.standing import Standing
from graphmem.model.experience import Cited, Item, Section
from graphmem.trace.past import Past, select, with_keys
from graphmem.trace.repairs import Bout, deeds_of
from graphmem.trace.why import Question, trace_cause

_FAMILIAR = 0.5  # the share of a task's words that the project's work has, if the task belongs to it
_BEARS = 0.3  # and that one step has, if it bears on the task
_STILL_NEWS = 3  # sessions
_MOST_PROBLEMS, _MOST_LESSONS, _MOST_PROCEDURES, _MOST_EPISODES, _MOST_FILES = 4, 5, 10, 3, 30
_MOST_WALKS = 3
_GOOD_SCORE = 4.0  # for a suspect, where no pass shows that the command ever worked
_FEW = 4


class Sections:
    def __init__(self, history: History, task: Task, standing: Standing | None, deadline: float | None) -> None:
        self._history, self._task, self._standing, self._deadline = history, task, standing, deadline
        actions = [step for step in history.steps if step.is_action]
        work = {step.key for step in actions} | {step.request for step in actions if step.request}
        self._walks = 0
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
        history, told = self._history, set[str]()
        bouts = [bout for bout in reversed(history.bouts) if not bout.passed and is_worth_telling(bout)]
        scored = [(score, bout) for bout in bouts if (score := self._urgency(bout))]
        for _, bout in sorted(scored, key=lambda pair: (-pair[0], -pair[1].failures[-1].key))[:_MOST_PROBLEMS]:
            last = bout.failures[-1]
            if told.isdisjoint(last.problems) and not self._is_superseded(bout):
                told.update(last.problems)
                suspects = self._suspects(last)
                text = f"`{last.gist}` failed on {last.time:%Y-%m-%d} and has not passed since"
                text += f": {_error(last)}" if last.error else ""
                yield Cited(text=text + suspects.text, steps=(last.id, *suspects.steps))

    def _urgency(self, bout: Bout) -> float:
        """A failure that nobody came back to is forgotten in time, and sooner if it was a one-off."""
        last, task = bout.failures[-1], self._task
        match = max(task.match(last), len(task.stems & stems(last.gist)) / max(len(task.stems), 1))
        was_last = (
            sum(step.is_action and step > last for step in self._history.sessions.get(last.session, [])) < _FEW * 3
        )
        news = _STILL_NEWS if bout.routine.purpose else int(was_last)
        is_news = self._history.age.get(last.session, news) < news and (self._is_at_home or task.says_failure)
        return match * (match >= _BEARS) + 0.1 * is_news

    def _is_superseded(self, bout: Bout) -> bool:
        """The command is no more, and another has done its job since."""
        history, last = self._history, bout.failures[-1]
        later = (step for step in history.steps if step.key > last.key and step.outcome == "ok")
        parts = (part for step in later for part in history.routines.run_by(step) if part.purpose)
        is_gone = first_match(history.routines.gone, last.error)
        return bool(is_gone) and any(part.purpose == bout.routine.purpose for part in parts)

    def _suspects(self, failure: Past) -> Cited:
        graph, none = self._history.graph, Cited(text="", steps=())
        if not self._may_walk():
            return none
        trace = trace_cause(graph, Question("Why did this fail?", failure.id), 2, None)
        least = 0 if trace.last_pass else _GOOD_SCORE
        causes = [cause for cause in trace.causes if trace.verdict == "uncertain" and cause.score > least]
        if not (causes := [*trace.causes[:1]] if trace.verdict in ("explained", "proven") else causes):
            return none
        steps = [select(graph, "id = ?", cause.step.id)[0] for cause in causes]
        diffs = [
            [cause.diff.resource, *cause.diff.removed, *cause.diff.added] if cause.diff else [] for cause in causes
        ]
        lines = [deed.cited("\n".join(diff)) for deed, diff in zip(deeds_of(graph, steps), diffs, strict=True)]
        label = {"proven": "Proven cause", "explained": "Likely cause"}.get(trace.verdict, "Suspects")
        return Cited(text=f". {label}: {_listed(lines)}", steps=tuple(step.id for step in steps))

    def _lessons(self) -> Iterator[Cited]:
        scored = [(score, repeats) for repeats in solved_in(self._history) if (score := self._worth(repeats))]
        told = set[str]()
        for _, repeats in sorted(scored, key=lambda pair: (-pair[0], -pair[1][0].passed.key))[:_MOST_LESSONS]:
            if repeats[0].passed.id in told:
                continue
            lesson = lesson_of(self._history, repeats, may_walk=not told and self._may_walk())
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
        wanted = {file.name for file in self._likely[:_FEW] if file.is_for_task and file.score > 1}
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
        stale = self._standing.stale_sessions() if self._standing else set(history.sessions)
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
        chosen = chosen[: _MOST_FILES // (3 if self._task.is_vague else 1)]
        if self._is_at_home and (shape := shape_of(self._likely)):
            yield shape
        for rank, file in enumerate(chosen):
            yield Cited(text=shorten(file.name, 200) + self._reason(file) * (rank < _FEW), steps=(file.last.step.id,))

    def _reason(self, file: Likely) -> str:
        step = file.last.step
        if file.last.how and step.request and (asked := with_keys(self._history.graph, [step.request])):
            return f', last changed for "{shorten(asked[0].gist, 60)}"'
        return f", used in {file.sessions} sessions" * (file.sessions > 1)

    @cached_property
    def _likely(self) -> list[Likely]:
        return likely_files(self._history, self._task)

    def _may_walk(self) -> bool:
        self._walks += 1
        return self._walks <= _MOST_WALKS and (self._deadline is None or time.monotonic() < self._deadline)


def _error(failure: Past) -> str:
    return shorten(failure.error.partition("\n")[0], 160)


def _listed(lines: Sequence[Cited]) -> str:
    return "; ".join(line.text for line in lines)
