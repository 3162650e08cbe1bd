"""What replay has proven outranks whatever the walk infers."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from graphmem.graph.derived import Graph
from graphmem.graph.proofs import standing
from graphmem.model import Cause, Diff, Link, Trace
from graphmem.record import Record
from graphmem.trace.ranking.rank import Suspect
from graphmem.trace.symptom.symptom import Symptom
from graphmem.workspace.diffs import is_exact
from graphmem.workspace.git import TAGS

_PROVEN = "proven by replay"
# How a signal words what it saw in the symptom. The others only weigh whether the change could matter.
_OBSERVED = re.compile(r"(?!but ).*, which the (?:error|symptom|call) ")


def showings_of(symptom: Symptom) -> list[str]:
    """Return the steps that have shown the symptom's problem since it began, latest first."""
    began = symptom.first_seen.key if symptom.first_seen else symptom.at.key
    if symptom.failed:
        earlier = [shown.id for shown in sorted(symptom.showings) if shown.key >= began]
    else:
        earlier = [run.id for run in reversed(symptom.runs) if run.check == symptom.check and run.key >= began]
    return [symptom.at.id, *reversed(earlier)]


def proof_for(graph: Graph, symptom: Symptom, suspects: list[Suspect]) -> Record | None:
    """Return the proof of this symptom, or of an earlier showing of it if no cause has been undone since."""
    proofs = {step: proof for step, proof in standing(graph.journal).items() if proof.get("caused_by")}
    if symptom.at.id in proofs:
        return proofs[symptom.at.id]
    undone = {suspect.step for suspect in suspects if suspect.change and suspect.change.undone}
    earlier = (proofs[step] for step in showings_of(symptom) if step in proofs)
    return next((proof for proof in earlier if undone.isdisjoint(proof["caused_by"])), None)


def outranked(graph: Graph, suspects: list[Suspect], proof: Record) -> list[Suspect]:
    """Put the proof's causes first, in its order, whether or not the walk found them."""
    found = {suspect.step: suspect for suspect in reversed(suspects)}
    keys = {step: key for step in proof["caused_by"] if (key := graph.index.key_of(step))}
    first = [replace(found.get(step) or Suspect(step, key, step, {}), confidence=1.0) for step, key in keys.items()]
    rest = [replace(suspect, confidence=0.0) for suspect in suspects if suspect.step not in keys]
    return first + rest if first else suspects


def with_proof(trace: Trace, proof: Record) -> Trace:
    """Write a stored proof into a trace. A later showing is only "explained": the folder may have changed since."""
    assert trace.symptom
    is_replayed, said = proof["target"] == trace.symptom.id, proof.get("text", "")
    reason = said if is_replayed else f"It is the problem of {proof['target']} again, where replay showed: {said}"
    if not (causes := list(_proven_hunks(trace, proof))):
        return trace
    update = {
        "verdict": "proven" if is_replayed else "explained",
        "reason": reason,
        "patch": proof.get("patch", ""),
        "chosen_by": "replay",
        "blind_spots": (),
        "next_checks": (how_to_undo(proof["patch"]),) if "patch" in proof else (),
    }
    return put_first(trace, [as_proven(cause, trace.symptom.id, reason) for cause in causes]).model_copy(update=update)


def _proven_hunks(trace: Trace, proof: Record) -> Iterator[Cause]:
    """Yield the proof's causes. The walk may have shown another hunk of the same step, so the diff is the patch's."""
    suspects = {cause.step.id: cause for cause in reversed(trace.causes + trace.runners_up)}
    unplaced: list[list[Any]] = [[step, "", 0] for step in proof["caused_by"]]
    for step, path, line in proof["run"]["hunks"] if "run" in proof else unplaced:
        if cause := suspects.get(step):
            yield with_diff(cause, diff) if (diff := _undone_by(proof.get("patch", ""), path, line)) else cause


def _undone_by(patch: str, path: str, line: int) -> Diff | None:
    """Return the change that a patch undoes at a line of a file."""
    with suppress(UnidiffParseError):
        for hunk in (hunk for file in PatchSet(patch) if file.source_file == f"a/{path}" for hunk in file):
            if hunk.source_start <= line <= hunk.source_start + hunk.source_length:
                added, removed = ([one.value.rstrip("\r\n") for one in hunk if one.line_type == mark] for mark in "-+")
                return Diff(resource=path, line=line, removed=tuple(removed), added=tuple(added))
    return None


def with_diff(cause: Cause, diff: Diff) -> Cause:
    """Give a cause the hunk that a replay found, and keep what the walk said of that file or that hunk."""
    shown, step = cause.diff, cause.step.id
    if shown and shown.resource == diff.resource:
        is_same = not {*diff.removed, *diff.added}.isdisjoint((*shown.removed, *shown.added))
        return cause.model_copy(update={"diff": diff} | ({} if is_same else {"evidence": (), "uses": ()}))
    end = cause.chain[-1].target if cause.chain else diff.resource
    chain = (
        Link(source=step, target=diff.resource, kind="data", evidence=f"{step} changed {diff.resource}"),
        Link(source=diff.resource, target=end, kind="possible", evidence="a replay tried it"),
    )
    return cause.model_copy(update={"diff": diff, "chain": chain, "evidence": (), "uses": ()})


def how_to_undo(patch: str) -> str:
    """Say how to apply a patch. `git apply` would silently do nothing in a folder below the repository's top."""
    if tags := re.findall(rf"(?m)^--- a/{re.escape(TAGS)}(.+)", patch):  # git may have packed their files since
        rest = ", and apply the rest of the patch with `patch -p1`" * (patch.count("\ndiff --git ") >= len(tags))
        return f"To undo it, run `git tag -d {shlex.join(tags)}`{rest}."
    if is_exact(patch):
        return "To undo it, apply the patch at the top of the project, with `patch -p1`."
    return "Undo it by hand: the patch cannot spell out a secret, a binary file or text that is not UTF-8."


def as_proven(cause: Cause, end: str, evidence: str) -> Cause:
    """Make the chain's last link the proof, and drop the walk's guesses for the cause or against it."""
    source = cause.chain[-1].source if cause.chain else cause.step.id
    chain = (*cause.chain[:-1], Link(source=source, target=end, kind="proven", evidence=evidence))
    reasons = (_PROVEN, *filter(_OBSERVED.match, cause.evidence))
    return cause.model_copy(update={"chain": chain, "evidence": reasons, "confidence": 1.0, "long_shot": False})


def without_proof(trace: Trace) -> Trace:
    """Remove the marks of a proof that is taken back."""

    def doubted(cause: Cause) -> Cause:
        chain = tuple(link for link in cause.chain if link.kind != "proven")
        evidence = tuple(reason for reason in cause.evidence if reason != _PROVEN)
        return cause.model_copy(update={"chain": chain, "evidence": evidence, "confidence": 0.0})

    return trace.model_copy(update={"causes": tuple(map(doubted, trace.causes))})


def put_first(trace: Trace, first: Sequence[Cause]) -> Trace:
    """Put these causes first, with scores that keep the order. Proven ones leave the others no chance."""
    steps = [cause.step.id for cause in first]
    ordered = [cause for cause in trace.causes + trace.runners_up if cause.step.id not in steps]
    if any(cause.confidence == 1 for cause in first):
        ordered = [cause.model_copy(update={"confidence": 0.0, "long_shot": True}) for cause in ordered]
    for cause in reversed(first):
        score = max(cause.score, ordered[0].score + 1) if ordered else cause.score
        ordered.insert(0, cause.model_copy(update={"score": score}))
    groups = (group.without(steps) for group in trace.set_aside)
    k = max(len(trace.causes), len(first))
    set_aside = tuple(group for group in groups if group.steps)
    return trace.model_copy(
        update={"causes": tuple(ordered[:k]), "runners_up": tuple(ordered[k:]), "set_aside": set_aside}
    )
