"""Fill the text index, by which a question finds its symptom."""

import json
from collections.abc import Iterable
from pathlib import Path

from graphmem.effects.steps import origin_of
from graphmem.effects.words import with_name_parts
from graphmem.graph.index import Index, place_tokens
from graphmem.graph.pace import Pace
from graphmem.journal import Journal
from graphmem.model.effect import Diagnostic
from graphmem.record import Record
from graphmem.world.extracted_step import ExtractedStep

_SEARCHED = 1500  # characters from each end of a text
_PAGE = 500
_MISSING = f"""SELECT row, id, project, iif(error = '', NULL, entry) FROM steps JOIN entries USING (row)
               WHERE row > ? AND row <= ? ORDER BY row LIMIT {_PAGE}"""


def words_of_step(record: Record, problems: Iterable[Diagnostic]) -> tuple[str, str]:
    """Return the texts that are indexed for a step: what it said, and what it was shown."""
    if "tool" in record:
        arguments = json.dumps(list(record.get("args", {}).values()), ensure_ascii=False)
        said = ends_of(f"{record['tool']} {arguments}".replace("\\n", " "))
        shown = "\n".join([ends_of(record.get("observation", "")), *(problem.text for problem in problems)])
    else:
        said, shown = "" if origin_of(record) == "host" else ends_of(record.get("text", "")), ""
    return with_name_parts(said), with_name_parts(shown)


def add_words(index: Index, row: int, words: tuple[str, str], project: str, session: str) -> None:
    statement = "INSERT INTO words (rowid, said, shown, place) VALUES (?, ?, ?, ?)"
    index.db.execute(statement, (row, *words, place_tokens(project, session)))


def empty_words(index: Index) -> None:
    """Start the text index anew, which is the only way to take words out of it. `refill_words` does the rest."""
    index.drop(["words"])
    index.run_script(Path(__file__).with_suffix(".sql").read_text("utf-8"))
    [(last,)] = index.db.execute("SELECT max(row) FROM steps")
    if last:
        index.set("words missing", f"0 {last}")
    else:
        index.unset("words missing")


def refill_words(journal: Journal, index: Index, pace: Pace) -> bool:
    """Add the words of the steps that were there when the text index was emptied. Return whether that is done."""
    while (missing := index.setting("words missing")) and not pace.is_over:
        done, last = map(int, missing.split())
        rows = index.db.execute(_MISSING, (done, last)).fetchall()
        records = {record["id"]: record for record in journal.steps(ids=[id for _, id, _, _ in rows])}
        with index.db:
            for row, id, project, entry in rows:
                if id in records:  # if not, another machine has just erased it
                    problems = ExtractedStep.unpacked(entry).effects.problems if entry else ()
                    add_words(index, row, words_of_step(records[id], problems), project, records[id]["session"])
            if len(rows) == _PAGE:
                index.set("words missing", f"{rows[-1][0]} {last}")
            else:
                index.unset("words missing")
        pace.advance(len(rows))
    return not missing


def ends_of(text: str) -> str:
    return text if len(text) <= 2 * _SEARCHED else f"{text[:_SEARCHED]}\n{text[-_SEARCHED:]}"
