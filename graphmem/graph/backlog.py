"""The steps that the journal has told of and that are not extracted yet. It lets a catch-up stop at any step."""

from graphmem.graph.index import Index
from graphmem.journal.store import News


class Backlog:
    """Kept in the index, and committed with it.

    A step that was *skimmed*, extracted without its stated causes, still waits for a reader who is in no hurry.
    """

    def __init__(self, index: Index, hurried: bool) -> None:
        self._db, self._hurried = index.db, hurried
        self._db.execute("CREATE TABLE IF NOT EXISTS backlog (step TEXT PRIMARY KEY, skimmed INTEGER)")

    def add(self, news: News) -> None:
        self._db.executemany("REPLACE INTO backlog VALUES (?, FALSE)", [(step,) for step in news.steps])

    def steps(self) -> set[str]:
        rows = self._db.execute("SELECT step FROM backlog WHERE NOT (skimmed AND ?)", [self._hurried])
        return {step for (step,) in rows}

    def done(self, step: str, skimmed: bool) -> None:
        change = "UPDATE backlog SET skimmed = TRUE" if skimmed else "DELETE FROM backlog"
        self._db.execute(f"{change} WHERE step = ?", [step])
