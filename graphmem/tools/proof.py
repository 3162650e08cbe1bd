"""The tool with which a model proves a cause. It is the only one that runs anything."""

from collections.abc import Collection
from typing import Annotated, Protocol, Unpack

from pydantic import Field

from graphmem.effects.calls import call_of
from graphmem.effects.rules import load_rules
from graphmem.errors import BadInput
from graphmem.journal import Journal
from graphmem.model import Trace
from graphmem.model.proof import ProofSettings
from graphmem.tools import answers

_TIME_LIMIT = 300.0  # seconds, since the model and its user are waiting


class ProvingMemory(Protocol):
    """The part of `Memory` that a proof needs."""

    def trace_cause(self, question: str, *, step: str | None) -> Trace: ...
    def verify(self, trace: Trace, run: str, **options: Unpack[ProofSettings]) -> Trace: ...
    def prove(self, run: str, question: str = "", **options: Unpack[ProofSettings]) -> Trace: ...


class ProofTool:
    """Holds what the user has permitted. The model can change none of it."""

    def __init__(
        self, memory: ProvingMemory, journal: Journal, settings: ProofSettings, commands: Collection[str], budget: int
    ) -> None:
        if not settings.get("sandbox", True):
            raise BadInput("a model's proof runs only in the sandbox")
        self._memory, self._journal, self._budget = memory, journal, budget
        self._commands = [commands] if isinstance(commands, str) else list(commands)
        self._settings: ProofSettings = {"time_limit": _TIME_LIMIT, **settings}

    def prove_cause(
        self,
        question: Annotated[str, Field(description='In plain words, such as "why is test_total failing?".')] = "",
        step: Annotated[str, Field(description="The id of the failing step, or empty.")] = "",
        command: Annotated[
            str, Field(description="Empty to run the failing step's own command, or that command narrowed to one test.")
        ] = "",
    ) -> str:
        """Prove which change makes a check fail, by undoing hunks in a sandboxed copy until it passes.

        Call this in place of git bisect, stash or trial reverts: it searches commits, uncommitted edits and earlier
        sessions, and leaves the project untouched. Returns the guilty hunk, who made it and why, and a patch. It runs
        the check about a dozen times.
        """
        from graphmem.proof.commands import permitted_command
        from graphmem.trace.symptom.rerun import is_safe_to_rerun

        if command.strip() in self._commands and not step:
            return answers.trace(self._memory.prove(command.strip(), question, **self._settings), self._budget)
        trace = self._memory.trace_cause(question, step=step or None)
        if trace.symptom:
            [record] = self._journal.steps(ids=[trace.symptom.id])
            call = call_of(record, load_rules(self._journal.packs)) if "tool" in record else None
            run = permitted_command(command, call, self._commands)
            is_open = self._settings.get("network") or self._settings.get("writable")
            if (
                is_open
                and call
                and command.strip() not in self._commands
                and not is_safe_to_rerun(trace.symptom, self._journal.packs)
            ):
                raise BadInput(
                    "that step may deploy, publish or pay, and the sandbox has been opened, so it is not run again"
                )
            trace = self._memory.verify(trace, run, **self._settings)
        return answers.trace(trace, self._budget)
