"""`Memory`: a thin facade over the flow. It opens, fills and erases; each module here adds one kind of question."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TextIO

from graphmem.errors import BadInput
from graphmem.journal import Journal
from graphmem.journal.export import export
from graphmem.journal.folder import open_journal
from graphmem.journal.forget import forget
from graphmem.journal.ingest import ingest
from graphmem.memory._base import Progress, id_of
from graphmem.memory._causes import Causes
from graphmem.memory._context import Context
from graphmem.memory._facts import Facts
from graphmem.memory._recall import Recall
from graphmem.model import Fact, Report
from graphmem.session import Session, StrPath
from graphmem.workspace.forgetting import prune

if TYPE_CHECKING:
    from graphmem.tools import Tools


class Memory(Causes, Recall, Facts, Context):
    """A causal memory. Safe to share between threads and processes.

    Args:
        path: A folder, which is made if need be, or a `postgresql://` URL.
        scope: Isolates tenants. Nothing in one scope can be read from another.
        project: Files new steps under this project, and limits reads to it.
        llm: A function from prompt to reply, which picks among the suspects of a trace and judges facts.
        packs: A folder of your own packs and queries. By default `GRAPHMEM_PACKS`, then `packs` in the memory's folder.
        embedder: A sentence-transformers model to use in place of the default.
    """

    def __init__(
        self,
        path: StrPath = ".graphmem",
        scope: str = "default",
        project: str | None = None,
        *,
        llm: Callable[[str], str] | None = None,
        packs: StrPath | None = None,
        embedder: str | None = None,
    ) -> None:
        self._journal: Journal = open_journal(path, scope, packs)
        self._project, self._llm, self._embedder = project, llm, embedder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Memory(scope={self._journal.scope!r}, project={self._project!r})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return self.timeline()._repr_mimebundle_()

    def close(self) -> None:
        """Let go of the memory's files. The end of a `with` block does this too."""
        self._journal.close()
        vars(self).pop("_derived", None)

    def session(self, name: str, project: str | None = None, watch: StrPath | None = None) -> Session:
        """Open a session to record into. Using a name again continues that session.

        Args:
            watch: A folder to snapshot after each step, so that every change is seen and `verify` can replay it.
        """
        if name in (None, ""):
            raise BadInput("a session needs a name")
        return Session(self._journal, name, project or self._project, watch)

    def ingest(self, path: StrPath, project: str | None = None, *, progress: Progress | None = None) -> Report:
        """Import a transcript, or a folder of them. Formats are detected, and what is already known adds nothing."""
        return ingest(self._journal, Path(path).expanduser(), project or self._project, progress)

    def catch_up(self, progress: Progress | None = None) -> None:
        """Derive the graph now. Otherwise the next read does it."""
        with self._graph(progress):
            pass

    def export(self, destination: StrPath | TextIO) -> None:
        """Write the whole scope in the native format, which `ingest` reads back. A `.gz` file is compressed."""
        export(self._journal, destination)

    def backup(self, destination: StrPath) -> None:
        """Copy the memory, with every scope, to a new folder that `Memory` can open. Others may go on writing."""
        from graphmem.journal.backup import backup

        backup(self._journal, Path(destination).expanduser())

    def forget(self, *, session: str | None = None, step: str | None = None, fact: Fact | str | None = None) -> int:
        """Erase a session, a step or a fact, with all that was derived from it.

        Returns how many steps that was or, for a fact, how many messages and calls had stated it.
        """
        if fact is not None:
            if session is not None or step is not None:
                raise BadInput("name only one of a session, a step and a fact to forget")
            return self._book().forget(id_of(fact))
        with self._derived.erased():
            try:
                return forget(self._journal, session=session, step=step)
            finally:  # also when an earlier attempt was interrupted between the two
                prune(self._journal)

    def tools(self, *, budget: int = 2000, cypher: bool = False, write: bool = False) -> "Tools":
        """The tools for an LLM, which by default only read, and only within this memory's scope and project.

        Args:
            budget: The most tokens in one answer.
            cypher: Add `query_graph`, which runs the model's own Cypher, bounded in time and rows.
            write: Add `remember`, with which the model keeps facts.
        """
        from graphmem.tools import Tools
        from graphmem.tools.cypher_process import run_bounded

        if cypher and self._project:
            raise BadInput("Cypher sees every project in a scope, so it cannot be offered for one project alone")
        return Tools._of(self, budget, partial(run_bounded, self._journal) if cypher else None, write)
