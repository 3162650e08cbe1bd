"""`Session`: the facade that an agent records through."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from graphmem.effects.rules import load_rules
from graphmem.effects.steps import as_steps
from graphmem.journal import Journal
from graphmem.journal.extend import extend
from graphmem.journal.live import action, message, write
from graphmem.model import Step
from graphmem.record import Record

StrPath = str | os.PathLike[str]
Time = datetime | str


class Session:
    """One run of an agent. Get one from `Memory.session`."""

    def __init__(self, journal: Journal, name: str, project: str | None) -> None:
        self._journal, self.name, self._project = journal, name, project

    def say(self, role: str, text: str, time: Time | None = None, id: str | None = None) -> Step:
        """Record a message. Its time is now, unless one is given."""
        return self._write(message(role, text), time, id)

    def record(
        self,
        tool: str,
        args: dict[str, Any] | str | None = None,
        observation: Any = None,
        exit_code: int | None = None,
        error: bool | str | BaseException | None = None,
        state: Any = None,
        cwd: StrPath | None = None,
        time: Time | None = None,
        id: str | None = None,
        caused_by: Iterable[str | Step] | str = (),
    ) -> Step:
        """Record an action and what came back. An observation that is not text is stored as JSON.

        Args:
            error: That the call failed, or how.
            state: The world after the step, in any form that JSON can hold.
            cwd: Where it ran, which also says which project it belongs to.
            caused_by: Steps that are known to have led to this one.
        """
        causes = [caused_by] if isinstance(caused_by, str) else [c.id if isinstance(c, Step) else c for c in caused_by]
        fields = action(tool, args, observation, exit_code=exit_code, error=error, state=state, cwd=cwd)
        return self._write(fields | {"caused_by": causes or None}, time, id)

    def extend(self, messages: Iterable[Any]) -> list[Step]:
        """Record an OpenAI or Anthropic message list. Pass the whole list each turn: only what is new is returned."""
        return self._as_steps(self._journal.steps(ids=extend(self._journal, self.name, self._project, messages)))

    def _write(self, fields: dict[str, Any], time: Time | None, id: str | None) -> Step:
        place = {"session": self.name, "project": self._project, "time": time or datetime.now(UTC), "id": id}
        return self._as_steps([write(self._journal, fields | place)])[0]

    def _as_steps(self, records: list[Record]) -> list[Step]:
        return as_steps(records, self._journal, load_rules(self._journal.packs))
