"""Keeps what a proof's runs showed in the journal, for later walks."""

from collections import defaultdict

from graphmem.effects.code.symbols import parse_source
from graphmem.journal.calls import write_call
from graphmem.model import Trace
from graphmem.proof.coverage import Coverage
from graphmem.proof.history import ProjectHistory
from graphmem.proof.inquiry import Inquiry
from graphmem.proof.verdict import Conclusion
from graphmem.proof.weave import WeaveHunk
from graphmem.record import RunFindings

_MOST_FILES = 2000


def cleared_changes(inquiry: Inquiry, conclusion: Conclusion) -> list[list[str]]:
    """Return each step and file whose hunks were all undone, with the check failing just as before."""
    hunks: dict[tuple[str, str], set[WeaveHunk]] = defaultdict(set)
    for hunk in inquiry.weave.hunks:
        if hunk.revision.step:
            hunks[hunk.revision.step, hunk.path].add(hunk)
    cleared = inquiry.search.cleared.difference(inquiry.search.passing or (), conclusion.hunks, inquiry.first_failing)
    cleared -= {hunk for hunk in cleared if inquiry.weave.overlaps.out_degree(hunk)}  # it was undone only in part
    return [list(change) for change, own in hunks.items() if own <= cleared]


def record_findings(
    history: ProjectHistory, result: Trace, conclusion: Conclusion, coverage: Coverage, cleared: list[list[str]]
) -> None:
    """Journal the coverage of the failing run, the changes that were cleared and, if there is one, the proof."""
    assert result.symptom
    proven = [cause for cause in result.causes if any(link.kind == "proven" for link in cause.chain)]
    run = RunFindings(
        opened=sorted(coverage.opened or ())[:_MOST_FILES],
        executed={path: _functions(path, coverage) for path in sorted(coverage.executed)[:_MOST_FILES]},
        cleared=[] if conclusion.is_proven else cleared,
        hunks=[[cause.step.id, cause.diff.resource, cause.diff.line or 0] for cause in proven if cause.diff],
    )
    proof = {}
    if conclusion.is_proven:
        is_stored_anyway = history.tracked.issuperset(
            conclusion.cure
        )  # an ignored file's lines stay out of the journal
        causes = list(dict.fromkeys(cause.step.id for cause in proven))
        proof = {
            "caused_by": causes,
            "text": result.reason,
            "patch": result.patch or None if is_stored_anyway else None,
        }
    write_call(history.journal, "proof", target=result.symptom.id, run=run, **proof)


def _functions(path: str, coverage: Coverage) -> list[str]:
    source = parse_source(path, coverage.texts[path])
    found = (source.definition_at(line) for line in coverage.executed[path]) if source else ()
    return sorted({definition.qualified_name for definition in found if definition})
