"""The base of every format's reader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from graphmem.errors import BadInput
from graphmem.formats.content import Json
from graphmem.formats.hosts import Hosts
from graphmem.formats.run import Run
from graphmem.formats.source import Problem
from graphmem.record import Record

WRONG_SHAPE = (TypeError, AttributeError, IndexError, ValueError, OverflowError)  # the last, of `int(1e999)`


class Entry(NamedTuple):
    """A record, and where it came from."""

    place: str
    run: Run
    record: Record


class Reader(ABC):
    """Is fed a file's objects one by one, and tells `self.run` the steps in them.

    An object is a line, a whole document, or an item of a list; each list gets a new reader. Where an object is a
    whole run, call `begin` first. Index freely: an object of the wrong shape is reported, and the next one is read.
    """

    name: ClassVar[str]
    rank: ClassVar[int] = 0  # of the readers that recognise a file, the highest takes it; general ones are below 0

    def __init__(self, hosts: Hosts) -> None:
        self.hosts, self.place = hosts, ""
        self.found: list[Entry | Problem] = []
        self.begin()

    @staticmethod
    @abstractmethod
    def recognises(sample: list[Json]) -> bool:
        """Whether a file that opens with these objects (one at least) is in this format."""

    @staticmethod
    def files(path: Path) -> list[Path]:
        """All the files to read with this one, in order, for a format that spreads a run over several."""
        return [path]

    @abstractmethod
    def read(self, value: Json) -> None:
        """Take the next object."""

    def finish(self) -> None:  # noqa: B027
        """Called after the last object, for a format that must see them all first."""

    def begin(self, session: str | None = None, **context: Any) -> Run:
        """Start a run. Name it only by an id that no other run can have; otherwise its content names it."""
        self.run = Run(session, self.hosts, lambda run, record: self.found.append(Entry(self.place, run, record)))
        self.run.context = context
        return self.run

    def each(self, noun: str, items: Any, read: Callable[[Any], object]) -> None:
        """Read a list inside an object, so that a bad item costs only itself."""
        if not isinstance(items, list | None):
            raise BadInput(f"expected a list of {noun}s")
        for number, item in enumerate(items or [], 1):
            with self.at(f"{self.place}, {noun} {number}"):
                read(item)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Whatever is found inside, or goes wrong, belongs to this place."""
        outer, self.place = self.place, place
        try:
            yield
        except BadInput as error:
            self.found.append(Problem(place, str(error)))
        except KeyError as error:
            self.found.append(Problem(place, f"not valid {self.name}: {error!s:.40} is missing"))
        except RecursionError:
            self.found.append(Problem(place, "nested too deeply"))
        except WRONG_SHAPE as error:
            self.found.append(Problem(place, f"not valid {self.name}: a value has the wrong type ({error!s:.60})"))
        finally:
            self.place = outer
