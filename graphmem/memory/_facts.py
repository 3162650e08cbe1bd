"""What is still true."""

from graphmem.errors import BadInput
from graphmem.journal.calls import write_call
from graphmem.memory._base import Base, at_least_one, id_of
from graphmem.model.fact import Fact, FactHistory, Room
from graphmem.record import utc
from graphmem.session import Time


class Facts(Base):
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
        old = self._book().fact(replaces) if isinstance(replaces, str) else replaces
        if old and time and utc(time) < utc(old.valid_from):
            raise BadInput(f"a fact cannot replace one that came later, at {utc(old.valid_from)}")
        filing = {"project": self._project, "room": room, "topic": topic}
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
        return self._book().facts(question, at_least_one(k), held, known, room, topic)

    def fact_history(self, fact: Fact | str) -> FactHistory:
        """A fact with those before and after it, and the reason and source of each change."""
        return self._book().history(id_of(fact))

    def restore(self, fact: Fact | str) -> Fact:
        """Undo a fact's retirement. Whatever had replaced it also stays."""
        return self._book().restore(id_of(fact))
