"""What every group of `Memory`'s methods works with. Whatever only reads need is imported when a read needs it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from graphmem.errors import BadInput
from graphmem.journal import Journal
from graphmem.model import Fact

if TYPE_CHECKING:
    from graphmem.facts.book import Book
    from graphmem.graph.derived import Derived, Graph
    from graphmem.recall.catalog import Catalog

Progress = Callable[[int, int], None]  # done, total
_Count = TypeVar("_Count", int, int | None)


class Base:
    _journal: Journal
    _project: str | None
    _llm: Callable[[str], str] | None
    _embedder: str | None

    @cached_property
    def _derived(self) -> "Derived":
        from graphmem.graph.derived import Derived

        return Derived(self._journal)

    def _graph(self, progress: Progress | None = None, read_only: bool = False) -> "AbstractContextManager[Graph]":
        return self._derived.open(progress, read_only)

    @contextmanager
    def _catalog(self) -> "Iterator[Catalog]":
        from graphmem.recall.catalog import Catalog

        with self._graph() as graph:
            yield Catalog(graph, self._project)

    def _book(self) -> "Book":
        from graphmem.facts.book import Book

        return Book(self._journal, self._project, self._embedder, self._llm)


def id_of(fact: Fact | str) -> str:
    return fact.id if isinstance(fact, Fact) else fact


def at_least_one(k: _Count) -> _Count:
    if k is not None and k < 1:
        raise BadInput(f"k must be at least 1, not {k}")
    return k
