"""Finds the failed step that a question names, by its id or as "step 36"."""

import re
from contextlib import suppress

from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.recall.anchors import numbered
from graphmem.recall.catalog import Catalog
from graphmem.recall.keywords import LONGEST_QUESTION
from graphmem.recall.numbering import ids_named
from graphmem.recall.symptoms import Candidate, SymptomQueries
from graphmem.trace.symptom.question import AskedProblem

_ID = re.compile(r"\b(?:[a-z2-7]{10}|[\w-]+:\d+)\b")


def named_failure(graph: Graph, question: str, project: str | None, session: str | None) -> Candidate | None:
    """Return the step, unless the question's other words are all foreign to it: a build has a "step 5" too."""
    question = question[:LONGEST_QUESTION].encode(errors="replace").decode()
    queries = SymptomQueries(graph.index, project, session)
    if by_id := queries.failures_among(_ID.findall(question)):
        return by_id[0]
    said = numbered(question, graph.journal.packs)
    if len(said.numbers) != 1 or said.first is not None or said.last is not None:
        return None
    with suppress(NotFound):
        for found in queries.failures_among(ids_named(Catalog(graph, project), str(said.numbers[0]), session)):
            asked = AskedProblem(graph, said.rest, project, session)
            if not asked.required or asked.keywords_in({found.key}):
                return found
    return None
