"""Bring the index up to date with the journal, in transactions that an interruption cannot undo."""

from graphmem.effects.rules import Rules
from graphmem.graph.checkpoints import Checkpoints
from graphmem.graph.index import Index
from graphmem.graph.pace import Pace
from graphmem.graph.proofs import link_proofs
from graphmem.journal import Journal


def catch_up(journal: Journal, index: Index, rules: Rules, pace: Pace) -> bool:
    """Derive what is new. Return False if the deadline left work for the next call.

    Each stage is imported only if it has work to do: most reads find none.
    """
    news = journal.count_since(index.setting("cursor"))
    pace.expect(2 * news + _waiting(index) + _without_words(index))
    has_skimmed = not pace.is_hurried and index.db.execute("SELECT 1 FROM steps WHERE is_skimmed").fetchone()
    if news or has_skimmed or index.setting("words missing"):
        from graphmem.graph.extraction import extract

        if not extract(journal, index, rules, pace, news):
            return False
    with index.db:
        rewind_unsettled(index)
    pace.expect(_waiting(index))
    while (projects := _unsettled(index)) and not pace.is_over:
        from graphmem.graph.linking import link_batch

        link_batch(projects, journal, index, rules, pace)
    if not projects:
        link_proofs(journal, index)
    return not projects


def rewind_unsettled(index: Index) -> None:
    """Take each project back to before its first step that has changed, or has turned up late."""
    for project in _unsettled(index):
        Checkpoints(index, project).rewind_if_needed()


def _waiting(index: Index) -> int:
    return int(index.db.execute("SELECT count(*) FROM steps WHERE key IS NULL").fetchone()[0])


def _without_words(index: Index) -> int:
    first, last = map(int, (index.setting("words missing") or "0 0").split())
    return last - first


def _unsettled(index: Index) -> list[str]:
    query = "SELECT name FROM projects WHERE disturbed NOT NULL UNION SELECT project FROM steps WHERE key IS NULL"
    return [name for (name,) in index.db.execute(query)]
