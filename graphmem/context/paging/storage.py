"""Records a conversation, and finds for each result the step that holds all of it."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from graphmem.context.paging.conversation import Result
from graphmem.journal import Journal, limits
from graphmem.journal.extend import add_steps
from graphmem.journal.own_output import without_notes
from graphmem.journal.redaction import PLACEHOLDER, same_but_for_secrets
from graphmem.record import Record, checked, mark_of, opaque_id

_CLIPPED = "\n[graphmem left out "


def session_of(steps: list[Record], project: str | None) -> str | None:
    """Named up to its first call, whose id tells it from others that open with the same words. None until then."""
    first_call = next((index for index, step in enumerate(steps) if "tool" in step), None)
    if first_call is None:
        return None
    # A host may write the date into its system prompt each turn.
    opening = [step for step in steps[: first_call + 1] if step.get("role") not in ("system", "developer")]
    return f"chat-{opaque_id(project, *map(mark_of, opening))}"


def text_in(step: Record) -> str:
    return step.get("observation", step.get("text", ""))


def _mark_without_id(call: Record) -> str:
    return mark_of(Record(tool=call["tool"], args=call["args"]))


class Shelf:
    """One session's steps, by the results that they hold."""

    def __init__(self, journal: Journal, session: str, project: str | None) -> None:
        self._journal, self._session, self._project = journal, session, project
        self._by_id: dict[str, Record] = {}
        self._by_text: dict[tuple[str | None, str], Record] = {}
        self._outline = journal.outline(session)
        self._has_forgotten = any("kind" in step for step in self._outline)
        self._index(self._outline)

    def record(self, steps: list[Record]) -> None:
        """Unless the caller does. `Session.record` gives a call no id, and `Session.say` a message no origin."""
        own = {step["mark"] for step in self._outline if not step.keys() & {"call_id", "origin", "kind"}}
        calls = [step for step in steps if "tool" in step]
        marks = (_mark_without_id(call) for call in calls if "call_id" in call) if calls else map(mark_of, steps)
        if not own or own.isdisjoint(marks):
            self._index(self._journal.steps(ids=add_steps(self._journal, self._session, self._project, steps)))

    def home_of(self, result: Result) -> Record | None:
        """The step from which the whole result can be had again. It is always the same one."""
        if result.stub:
            return self._step(result.stub.step)
        if result.is_fetch:
            return self._step(result.call["args"].get("step"))
        if not self._can_hold(result):
            return None
        return self._holding(result, result.text) or self._holding(result, self._stored(result.text))

    def keep(self, result: Result) -> Record | None:
        """Store a result that no step holds as it stands, as when a reader took a wrapper off it.

        It is a message from the tool, since a second action would do its changes twice.
        """
        if result.stub or self._has_forgotten or not self._can_hold(result):
            return None
        text = self._stored(result.text)
        if text.count(_CLIPPED) > result.text.count(_CLIPPED):  # placeholders can be longer than their secrets
            return None
        place = {"id": opaque_id(self._session, self._project, text), "session": self._session}
        said = {"role": "tool", "origin": "tool", "text": text, "project": self._project, "time": datetime.now(UTC)}
        self._journal.append([checked(place | said)], imported=True)
        self._index(self._journal.steps(ids=[place["id"]]))
        return self._holding(result, text)

    def _index(self, steps: Iterable[Record]) -> None:
        for step in filter(self._is_visible, steps):
            self._by_id[step["id"]] = step
            if "observation" in step or step.get("role") == "tool":
                self._by_text.setdefault((step.get("call_id") or mark_of(step), text_in(step)), step)
                self._by_text.setdefault((None, text_in(step)), step)

    def _step(self, id: Any) -> Record | None:
        if not isinstance(id, str):
            return None
        steps = [self._by_id[id]] if id in self._by_id else self._journal.steps(ids=[id])  # of another session
        return next(filter(self._is_visible, steps), None)

    def _is_visible(self, step: Record) -> bool:
        return "kind" not in step and self._project in (None, step.get("project"))

    def _holding(self, result: Result, text: str) -> Record | None:
        """The result's own step, or else the first with the same text."""
        if text.count(_CLIPPED) > result.text.count(_CLIPPED):
            return None
        return (
            self._by_text.get((result.call.get("call_id", ""), text))
            or self._by_text.get((_mark_without_id(result.call), text))
            or self._by_text.get((None, text))
            or self._redacted_otherwise(text)
        )

    def _redacted_otherwise(self, text: str) -> Record | None:
        """Return a step that holds the text, but was stored before a secret in it was known."""
        steps = self._by_text.values() if re.search(PLACEHOLDER, text) else ()
        return next((step for step in steps if same_but_for_secrets(text_in(step), text)), None)

    def _stored(self, text: str) -> str:
        return self._journal.as_stored(Record(session=self._session, observation=text))["observation"]

    @staticmethod
    def _can_hold(result: Result) -> bool:
        """The journal clips what is overlong, and leaves out pictures and graphmem's own notes."""
        return result.is_text and len(result.text) <= limits.MAX_TEXT and without_notes(result.text) == result.text
