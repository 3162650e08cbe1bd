"""`Memory`: the one facade. A method imports what it needs when called, so that recording loads little."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO, TypeVar, Unpack, overload

from graphmem.effects.project_records import records_of_project
from graphmem.effects.rules import load_rules
from graphmem.effects.steps import as_steps, places_of
from graphmem.errors import BadInput, GraphmemError
from graphmem.journal import Journal
from graphmem.journal.calls import write_call
from graphmem.journal.export import export
from graphmem.journal.folder import open_journal
from graphmem.journal.folding import in_order
from graphmem.journal.forget import forget, forget_user
from graphmem.journal.importing.ingest import ingest
from graphmem.journal.owners import UserId, user_name
from graphmem.model import History, Impact, Report, SessionSummary, State, Step, Trace
from graphmem.model.experience import Episode, Lesson, Procedure, WorkingSet
from graphmem.model.fact import Fact, FactHistory, Room
from graphmem.model.filters import Filters, Grouping
from graphmem.model.proof import ProofSettings
from graphmem.model.provenance import Attempt, Blame, ProblemStatus, StepDetails
from graphmem.model.step import Timeline
from graphmem.record import Record, utc
from graphmem.session import Session, StrPath, Time
from graphmem.users.view import CommonView, view_of
from graphmem.workspace.forgetting import clean_snapshots, prune

if TYPE_CHECKING:
    import pandas as pd

    from graphmem.explorer.widget import Explorer
    from graphmem.facts.queries import FactQueries
    from graphmem.graph.derived import Derived, Graph
    from graphmem.proof.verify import Prover
    from graphmem.recall.catalog import Catalog
    from graphmem.tools import Tools
    from graphmem.views.frames import Rows

Progress = Callable[[int, int], None]  # done, total
_WORTH_COPYING = 100  # steps of nobody's, past which they are derived once for all users
_Count = TypeVar("_Count", int, int | None)


class Memory:
    """A causal memory. Safe to share between threads and processes.

    Args:
        path: A folder, which is made if need be, or a `postgresql://` URL.
        scope: Isolates tenants. Nothing in one scope can be read from another.
        project: Files new steps under this project, and limits reads to it.
        user: Whose words these are. New steps and facts are this user's, and reads show nothing of other users but
            their changes to shared things. With none, the memory is the operator's, and shows everything.
        llm: A function from prompt to reply, which picks among the suspects of a trace and extracts facts.
        packs: A folder of your own packs and queries. By default `GRAPHMEM_PACKS`, then `packs` in the memory's folder.
        embedder: A sentence-transformers model to use in place of the default.
        workspace: `trace_cause` looks at the folder that the symptom showed in; False stops that. A folder given here
            is also looked at for an error that no step recorded.
    """

    def __init__(
        self,
        path: StrPath = ".graphmem",
        scope: str = "default",
        project: str | None = None,
        *,
        user: UserId | None = None,
        llm: Callable[[str], str] | None = None,
        packs: StrPath | None = None,
        embedder: str | None = None,
        workspace: StrPath | bool = True,
    ) -> None:
        user = None if user is None else user_name(user)
        self._journal: Journal = view_of(open_journal(path, scope, packs), user)
        self._owns_connection = True
        self._project_name, self._llm, self._embedder = project, llm, embedder
        self._workspace = workspace if isinstance(workspace, bool) else Path(workspace).expanduser().absolute()
        with suppress(GraphmemError, OSError):  # a bad pack or a full disk is reported by the first call that it stops
            self._apply_new_rules()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        user = "" if self._journal.user is None else f", user={self._journal.user!r}"
        return f"Memory(scope={self._journal.scope!r}, project={self._project_name!r}{user})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return self.timeline()._repr_mimebundle_()

    def close(self) -> None:
        """Let go of the memory's files. The end of a `with` block does this too."""
        if self._owns_connection:
            self._journal.whole.close()
        vars(self).pop("_derived", None)

    def for_user(self, user: UserId) -> Self:
        """This memory as `Memory(user=…)` would open it. It opens no file, so make one for each request."""
        return self._on(view_of(self._journal, user_name(user)))

    def session(
        self, name: str, project: str | None = None, watch: StrPath | None = None, *, user: UserId | None = None
    ) -> Session:
        """Open a session to record into. Using a name again continues that session.

        Args:
            watch: A folder to snapshot after each step, so that every change is seen and `verify` can replay it.
            user: Whose steps these are. By default the memory's user, or else the one whose session this already is.
        """
        if name in (None, ""):
            raise BadInput("a session needs a name")
        return Session(view_of(self._journal, user), name, project or self._project, watch)

    def ingest(self, path: StrPath, project: str | None = None, *, progress: Progress | None = None) -> Report:
        """Import a transcript, or a folder of them. Formats are detected, and what is already known adds nothing."""
        self._apply_new_rules()
        return ingest(self._journal, Path(path).expanduser(), project or self._project, progress)

    def catch_up(self, progress: Progress | None = None) -> None:
        """Derive the graph, the search index, the facts and recent problems' causes now, and not in the next reads."""
        from graphmem.context.ahead import work_ahead
        from graphmem.recall.catalog import Catalog

        with self._graph(progress) as graph:
            Catalog(graph, self._project)  # opening it brings the search index up to date
            work_ahead(graph, self._project)

    def export(self, destination: StrPath | TextIO) -> None:
        """Write the scope, or its user's or project's part, in the format that `ingest` reads. `.gz` compresses it."""
        export(self._journal, records_of_project(self._journal, self._project), destination)

    def backup(self, destination: StrPath) -> None:
        """Copy the memory, with every scope, to a new folder that `Memory` can open. Others may go on writing."""
        from graphmem.journal.backup import backup

        backup(self._journal, Path(destination).expanduser())

    def forget(
        self,
        *,
        session: str | None = None,
        step: str | None = None,
        fact: Fact | str | None = None,
        user: UserId | None = None,
    ) -> int:
        """Erase a session, a step, a fact or a user, with all that was derived from it. Users erase only their own.

        Returns how many steps that was or, for a fact, how many messages and calls had stated it. A user's remembered
        facts count as steps.
        """
        if sum(named is not None for named in (session, step, fact, user)) > 1:
            raise BadInput("name only one of a session, a step, a fact and a user to forget")
        if fact is not None:
            return self._facts().forget(_id_of(fact), self._erasing)
        with self._erasing():
            try:
                if user is not None:
                    return forget_user(self._journal.of_user(user))
                return forget(self._journal, session=session, step=step)
            finally:  # also when an earlier attempt was interrupted between the two
                prune(self._journal)

    def tools(
        self,
        *,
        budget: int = 2000,
        cypher: bool = False,
        write: bool = False,
        prove: bool | ProofSettings = False,
        commands: Collection[str] = (),
    ) -> "Tools":
        """The tools for an LLM, which by default only read, and only within this memory's scope, project and user.

        Args:
            budget: The most tokens in one answer.
            cypher: Add `query_graph`, which runs the model's own Cypher, bounded in time and rows.
            write: Add `remember`, with which the model keeps facts.
            prove: Add `prove_cause`, which runs a failing step's own check in the sandbox. It may be its settings.
            commands: Other commands that `prove_cause` may run.
        """
        from graphmem.tools import Tools
        from graphmem.tools.cypher_process import run_bounded
        from graphmem.tools.proof import ProofTool

        query = partial(run_bounded, self._journal, self._project) if cypher else None
        settings: ProofSettings = {} if isinstance(prove, bool) else prove
        proof = None if prove is False else partial(ProofTool, self, self._journal, settings, commands)
        return Tools._of(self, budget, query, write, proof)

    # Why something happened, and what it led to

    def trace_cause(
        self, question: str, k: int = 5, step: str | None = None, session: str | None = None, error: str | None = None
    ) -> Trace:
        """Find the steps that caused what the question asks about.

        Args:
            question: In plain words, such as "why is the staging deploy failing?". Empty for the latest open problem.
            k: How many suspects go in `causes`.
            step: The symptom's id, if it is known.
            session: Look for the symptom in this session only. Its causes may lie in any.
            error: The error's text, if it showed somewhere that was not recorded.
        """
        from graphmem.experience.earlier import with_earlier_fixes
        from graphmem.experience.status import about_latest_problem
        from graphmem.trace import why
        from graphmem.trace.look_first import graph_after_looking
        from graphmem.trace.ranking import judge

        _at_least_one(k)
        asked = why.Question(question.encode(errors="replace").decode(), step, session, error, self._project)
        if not (question.strip() or step or session or error):
            with self._graph() as graph:
                asked = about_latest_problem(graph, asked)
        with graph_after_looking(self._graph, asked, self._embedder, self._workspace) as (graph, asked):
            trace = with_earlier_fixes(graph, why.trace_cause(graph, asked, k, self._embedder))
        return judge.judged(trace, self._llm, k) if self._llm else trace

    def verify(self, trace: Trace, run: str, **options: Unpack[ProofSettings]) -> Trace:
        """Prove a trace's cause, by undoing hunks in a sandboxed copy of the project until the command passes.

        Args:
            run: The shell command that shows the symptom. Only it is run, or a form of it that runs one test.
            options: Limits and permissions, which `ProofSettings` lists.
        """
        return self._prover(run, options).verify(trace)

    def prove(self, run: str, question: str = "", **options: Unpack[ProofSettings]) -> Trace:
        """Find out why a command fails, and prove it, in one call. No step need have been recorded.

        The command runs in a sandboxed copy of the `workspace`, or else of the project in the working directory.

        Args:
            question: Picks the failure, if there are several.
        """
        return self._prover(run, options).prove(question, self._project, self.trace_cause)

    def problems(self, k: int = 10) -> list[ProblemStatus]:
        """Up to `k` problems that are open, and then up to `k` that were mended, each newest first."""
        from graphmem.experience.status import problems

        with self._graph() as graph:
            return problems(graph, _at_least_one(k), self._project)

    def blame(self, file: StrPath, line: int | None = None) -> Blame:
        """Who wrote a file's lines, at whose request, and why. `file` may end in `:LINE` or `:FIRST-LAST`."""
        from graphmem.experience.blame import blame

        return blame(self._graph, str(file), line, self._project, self._workspace)

    def attempts(self, question: str | None = None, k: int = 5) -> list[Attempt]:
        """Work that was undone or abandoned, and why: best first or, with no question, newest first."""
        from graphmem.experience.attempts import attempts

        with self._graph() as graph:
            return attempts(graph, question, _at_least_one(k), self._project)

    def trace_effect(self, source: str) -> Impact:
        """Find what a step, given by its id, or a resource, given by its name, went on to affect."""
        from graphmem.trace.forward import trace_effect

        with self._graph() as graph:
            return trace_effect(graph, source, self._project)

    # What happened

    def step(self, id: str, session: str | None = None) -> Step:
        """The step with this id, or with this number in `session`, which by default is the latest that has it."""
        if found := self._visible(self._journal.steps(ids=[id])):
            return found[0]

        from graphmem.recall.numbering import id_named

        with self._catalog() as catalog:
            return catalog.steps([id_named(catalog, str(id), session)])[0]

    def numbers(self, steps: Sequence[Step]) -> dict[str, int]:
        """The steps' places in their sessions, by id, as in "step 36"."""
        from graphmem.recall.numbering import numbers_of

        with self._catalog() as catalog:
            return numbers_of(catalog, steps)

    def details(self, steps: Sequence[Step]) -> list[StepDetails]:
        """Each step with its number, the request behind it, what it changed and the reason that was given."""
        from graphmem.recall.details import details_of

        with self._catalog() as catalog:
            return details_of(catalog, steps)

    def steps(self, session: str | None = None, *, k: int | None = None, **filters: Unpack[Filters]) -> list[Step]:
        """Every step, or those of one session that pass the filters, in order of time.

        Args:
            k: Only the last so many; or the first, if `first` is given without `last`.
            filters: `named`, `first` and `last` (ids or numbers), `tool`, `outcome`, `since`, `until`, `contains`
                and `matches`.
        """
        self._apply_new_rules()
        if k is None and not filters:
            return self._visible(in_order(self._journal.steps(session=session)))

        from graphmem.recall.select import select

        with self._catalog() as catalog:
            return select(catalog, session, filters, _at_least_one(k))

    @overload
    def count(self, session: str | None = None, *, by: None = None, **filters: Unpack[Filters]) -> int: ...
    @overload
    def count(self, session: str | None = None, *, by: Grouping, **filters: Unpack[Filters]) -> dict[str, int]: ...
    def count(
        self, session: str | None = None, *, by: Grouping | None = None, **filters: Unpack[Filters]
    ) -> int | dict[str, int]:
        """How many steps pass the filters of `steps`: in all, or `by` tool, outcome, session, project, day or gist."""
        from graphmem.recall.select import count

        with self._catalog() as catalog:
            counts = count(catalog, session, filters, by or "project")
        return counts if by else sum(counts.values())

    def search(self, question: str, k: int = 5, session: str | None = None) -> list[Step]:
        """The steps that hold the evidence for a question, best first. Those that it names lead the list."""
        from graphmem.experience.attempts import with_attempts_first
        from graphmem.recall.search import search

        with self._catalog() as catalog:
            found = search(catalog, question, _at_least_one(k), session, self._embedder)
            found = with_attempts_first(catalog, question, found, k, session)
        if any(step.origin == "person" for step in found):
            found = self._facts().with_updates(found, question, session)[:k]
        return found

    def sessions(self) -> list[SessionSummary]:
        """A summary of each session, oldest first."""
        from graphmem.recall.sessions import sessions

        with self._graph() as graph:
            return sessions(graph.index, self._project)

    def state(self, resource: str, at: str | None = None) -> State:
        """What a thing was like just after the step `at`, or now.

        Args:
            resource: A file's path or a record's id, a key of the recorded `state`, or whatever steps call the thing.
        """
        return self.history(resource, at, k=1).states[0]

    def history(self, resource: str, at: str | None = None, k: int | None = None) -> History:
        """A thing's states up to the step `at`, oldest first: all of them, or the last `k`."""
        from graphmem.recall.history import history

        with self._catalog() as catalog:
            return history(catalog, resource, at, _at_least_one(k))

    def cypher(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """Run Cypher, or the query of that name, on all that this memory may see. It cannot change the graph."""
        from graphmem.graph.one_project import graph_for_cypher

        with graph_for_cypher(self._derived, self._project) as graph:
            return graph.database.cypher(query, parameters)

    def explore(self, address: str = "", height: int = 720) -> "Explorer":
        """The explorer, as a notebook's widget. Its `selection` is what the reader has selected.

        Args:
            address: The view to open, such as "why?step=s7:2". By default the overview.
            height: In pixels.
        """
        from graphmem.explorer.widget import Explorer

        return Explorer(self, address, height)

    def timeline(self, session: str | None = None) -> Timeline:
        """The changes, passes, failures and fixes of one session or of all: the latest 1,000 steps."""
        from graphmem.views.timeline import timeline_of

        with self._graph() as graph:
            return timeline_of(graph, session, self._project)

    def to_dataframe(self, source: "str | Rows | None" = None, /, **parameters: Any) -> "pd.DataFrame":
        """A pandas DataFrame of every step, of a Cypher query's rows, or of any list that a memory returned."""
        from graphmem.views.frames import data_frame

        if source is None:
            return data_frame(self.steps(), Step.model_fields)
        return data_frame(self.cypher(source, **parameters) if isinstance(source, str) else source)

    @property
    def _project(self) -> str | None:
        """The project that the memory keeps to. It may have been asked for by a later name of its folder."""
        name = self._project_name
        return name and places_of(self._journal, load_rules(self._journal.packs)).current_name(name)

    def _visible(self, records: list[Record]) -> list[Step]:
        return as_steps(records, self._journal, load_rules(self._journal.packs), self._project)

    # What is still true

    def remember(
        self,
        text: str,
        replaces: Fact | str | None = None,
        *,
        time: Time | None = None,
        room: Room | None = None,
        topic: str | None = None,
    ) -> Fact:
        """Keep one fact. It is only written down: the next read merges it, files it, and retires what it replaces.

        Args:
            replaces: A fact that this one makes untrue. An id in its place is looked up first, which is a read.
            time: Since when it has held, if not since now.
        """
        old = replaces
        if isinstance(old, str) or (old and self._journal.user not in (None, old.user)):
            old = self._facts().changeable(old)
        if old and time and utc(time) < utc(old.valid_from):
            raise BadInput(f"a fact cannot replace one that came later, at {utc(old.valid_from)}")
        filing = {
            "project": self._project,
            "room": room,
            "topic": topic,
            "user": old.user if old else self._journal.user,
        }
        call = write_call(self._journal, "fact", text=text, time=time, target=old and old.id, **filing)
        return Fact.model_validate({**call, "valid_from": call.get("time", call["recorded"])})

    def facts(
        self,
        question: str | None = None,
        k: int | None = 5,
        as_of: Time | None = None,
        *,
        known_at: Time | None = None,
        room: Room | None = None,
        topic: str | None = None,
    ) -> list[Fact]:
        """The facts that hold, best first or, with no question, newest first. `k=None` gives them all.

        Args:
            as_of: Those that held at this time.
            known_at: Going only by what had been recorded at this time.
        """
        held, known = (None if time is None else utc(time) for time in (as_of, known_at))
        return self._facts().facts(question, _at_least_one(k), held, known, room, topic)

    def fact_history(self, fact: Fact | str) -> FactHistory:
        """A fact with those before and after it, and the reason and source of each change."""
        return self._facts().history(_id_of(fact))

    def restore(self, fact: Fact | str) -> Fact:
        """Undo a fact's retirement. Whatever had replaced it also stays."""
        return self._facts().restore(_id_of(fact))

    def pin(self, fact: Fact | str, pinned: bool = True) -> Fact:
        """Put a fact, and whatever later replaces it, in every working set. `pinned=False` undoes that."""
        return self._facts().pin(_id_of(fact), pinned)

    # What goes into an agent's context

    def prefetch(self, task: str, budget: int = 1000) -> WorkingSet:
        """What an agent should know before it starts on a task, within `budget` tokens. `str()` gives the text."""
        from graphmem.context.prefetch import prefetch

        self._facts().extract_new()
        with self._graph() as graph:
            found = prefetch(graph, task, budget, self._project, self._embedder)
        return WorkingSet.model_validate(found, from_attributes=True)

    def episodes(self, session: str | None = None, k: int = 5) -> list[Episode]:
        """Summaries of the latest sessions, newest first, or of one. Each line cites its steps."""
        from graphmem.context.episodes import episodes

        with self._graph() as graph:
            found = episodes(graph, session, _at_least_one(k), self._project)
        return [Episode.model_validate(one, from_attributes=True) for one in found]

    def lessons(self, question: str | None = None, k: int = 5) -> list[Lesson]:
        """What caused and what fixed past problems, best first or, with no question, weightiest first."""
        from graphmem.experience.lessons import lessons

        with self._graph() as graph:
            found = lessons(graph, question, _at_least_one(k), self._project, self._embedder)
        return [Lesson.model_validate(one, from_attributes=True) for one in found]

    def procedures(self) -> list[Procedure]:
        """The commands that build, test and deploy here and still work, each with what must come first."""
        from graphmem.experience.procedures import procedures

        with self._graph() as graph:
            return [Procedure.model_validate(one, from_attributes=True) for one in procedures(graph, self._project)]

    def page(self, messages: Iterable[Any], budget: int = 20_000, session: str | None = None) -> list[Any]:
        """Return the conversation with old results, arguments and exchanges stored and replaced by stubs.

        It may be in the form of OpenAI, Anthropic, LangChain or pydantic-ai.

        Args:
            budget: In tokens. If it cannot be met without losing what must stay, a warning says so.
            session: Where the conversation is recorded. By default it is named after how it begins.
        """
        from graphmem.context.paging import page

        return page(self._journal, messages, budget, session, self._project)

    def _paged_text(self, reference: str) -> str:
        from graphmem.journal.spans import paged_text

        return paged_text(self._journal, reference, lambda records: {step.id for step in self._visible(records)})

    def _apply_new_rules(self) -> None:
        """Redact the journal and snapshots again if the rules have changed, and drop what was derived from them."""
        if self._journal.clean():
            with self._erasing():
                pass
        clean_snapshots(self._journal)

    @contextmanager
    def _erasing(self) -> Iterator[None]:
        """Erase from the journal inside this block, and it goes from the operator's and every user's derived files."""
        from graphmem.graph.derived import Derived
        from graphmem.users.shared_changes import views_erased

        whole = self._derived if self._journal.user is None else Derived(self._journal.whole)
        with whole.erased(), views_erased(self._journal):
            yield
        if self._journal.user is None:
            from graphmem.context.ahead import work_ahead_again

            work_ahead_again(whole)

    def _prover(self, run: str, options: ProofSettings) -> "Prover":
        from graphmem.proof.options import ProofOptions
        from graphmem.proof.verify import Prover

        @cache
        def request_of(step: str) -> str | None:
            with self._graph() as graph:
                return graph.index.requests([step]).get(step)

        folder = self._workspace if isinstance(self._workspace, Path) else None
        return Prover(self._journal, run, ProofOptions(**options), folder, request_of)

    @cached_property
    def _derived(self) -> "Derived":
        from graphmem.graph.derived import Derived

        return Derived(self._journal)

    def _graph(self, progress: Progress | None = None) -> "AbstractContextManager[Graph]":
        self._prepare_views()
        return self._derived.open(progress)

    def _prepare_views(self) -> None:
        """Drop the users' files that an erasure has outdated, and derive what is nobody's for a new reader to copy."""
        if self._journal.user is None and not self._journal.views_folder.exists():
            return
        from graphmem.users.shared_changes import remove_if_outdated

        remove_if_outdated(self._journal)
        if self._journal.user and not self._derived.exists:
            common = self._on(view := CommonView(self._journal))
            if view.count_since(None) >= _WORTH_COPYING:
                view.make_room()
                common.catch_up()

    def _on(self, view: Journal) -> Self:
        memory = copy(self)
        memory._journal, memory._owns_connection = view, False
        vars(memory).pop("_derived", None)
        return memory

    @contextmanager
    def _catalog(self) -> "Iterator[Catalog]":
        from graphmem.recall.catalog import Catalog

        with self._graph() as graph:
            yield Catalog(graph, self._project)

    def _facts(self) -> "FactQueries":
        from graphmem.facts.queries import FactQueries

        self._prepare_views()
        return FactQueries(self._journal, self._derived, self._project, self._embedder, self._llm)


def _id_of(fact: Fact | str) -> str:
    return fact.id if isinstance(fact, Fact) else fact


def _at_least_one(k: _Count) -> _Count:
    if k is not None and k < 1:
        raise BadInput(f"k must be at least 1, not {k}")
    return k
