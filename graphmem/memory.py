"""`Memory` and `Session`: thin facades over the flow."""

import os
import secrets
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from graphmem.effects.steps import StepReader
from graphmem.errors import BadInput, NotFound
from graphmem.journal import Journal
from graphmem.journal.folding import in_order
from graphmem.model import Report, Step
from graphmem.record import checked, opaque_id

Time = datetime | str
Progress = Callable[[int, int], None]


class Memory:
    """A causal memory kept in a folder. Safe to share between threads and processes."""

    def __init__(
        self,
        path: str | os.PathLike[str] = ".graphmem",
        scope: str = "default",
        project: str | None = None,
        *,
        packs: str | os.PathLike[str] | None = None,
    ) -> None:
        self._folder, self._project = Path(path).expanduser().absolute(), project
        self._packs = Path(packs) if packs else self._folder / "packs"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._journal = Journal(self._folder / "journal.sqlite", scope, self._packs)
        self._reader = StepReader(self._journal, self._packs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._journal.close()

    def session(self, name: str, project: str | None = None) -> "Session":
        """Open a session to record into. Using a name again continues that session."""
        return Session(self, name, project or self._project)

    def ingest(
        self, path: str | os.PathLike[str], project: str | None = None, *, progress: Progress | None = None
    ) -> Report:
        """Import a transcript, or a folder of them. Formats are detected, and what is already known adds nothing."""
        from graphmem.journal.ingest import ingest

        return ingest(self._journal, Path(path).expanduser(), project or self._project, progress)

    def export(self, path: str | os.PathLike[str] | None = None) -> str:
        from graphmem.journal.export import export_lines

        return "".join(export_lines(self._journal))

    def forget(self, *, session: str | None = None, step: str | None = None) -> int:
        from graphmem.journal.forget import forget

        return forget(self._journal, session=session, step=step)

    def step(self, id: str) -> Step:
        if found := self._reader.steps(self._journal.steps(ids=[id])):
            return found[0]
        raise NotFound(f"no step has the id {id!r}")

    def steps(self, session: str | None = None) -> list[Step]:
        """Every step, or one session's, in order of time."""
        steps = self._reader.steps(in_order(self._journal.steps(session=session)))
        return [step for step in steps if self._project in (None, step.project)]


class Session:
    """One run of an agent. Get one from `Memory.session`."""

    def __init__(self, memory: Memory, name: str, project: str | None) -> None:
        self._memory, self.name, self._project = memory, name, project

    def say(self, role: str, text: str, time: Time | None = None, id: str | None = None) -> Step:
        """Record a message."""
        return self._append(role=role, text=text, time=time, id=id)

    def record(
        self,
        tool: str,
        args: dict[str, Any] | None = None,
        observation: Any = None,
        exit_code: int | None = None,
        error: bool | str | None = None,
        state: Any = None,
        cwd: str | os.PathLike[str] | None = None,
        time: Time | None = None,
        id: str | None = None,
        caused_by: Iterable[str] = (),
    ) -> Step:
        """Record an action and what came back."""
        return self._append(
            tool=tool,
            args=args or {},
            observation=observation,
            exit_code=exit_code,
            error=error,
            state=state,
            cwd=cwd and os.fspath(cwd),
            time=time,
            id=id,
            caused_by=list(caused_by) or None,
        )

    def extend(self, messages: Iterable[Any]) -> list[Step]:
        """Record an OpenAI or Anthropic message list. Pass the whole list each turn: only what is new is added."""
        from graphmem.journal.ingest import extend

        changed = extend(self._memory._journal, self.name, self._project, messages)
        return self._memory._reader.steps(self._memory._journal.steps(ids=changed))

    def _append(self, **fields: Any) -> Step:
        fields["id"] = fields["id"] or opaque_id(secrets.token_hex())
        fields["time"] = fields["time"] or datetime.now(UTC)
        record = checked(fields | {"session": self.name, "project": self._project})
        if rejected := self._memory._journal.append([record]).rejected:
            raise BadInput(rejected[0])
        return self._memory.step(record["id"])
