"""What replay has proven outranks whatever the walk infers."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from graphmem.graph.derived import Graph
from graphmem.graph.proofs import standing
from graphmem.model import Cause, Link, Trace
from graphmem.record import Record
from graphmem.trace.ranking.rank import Suspect
from graphmem.trace.symptom.symptom import Symptom
from graphmem.workspace.diffs import is_exact
from graphmem.workspace.git import TAGS

_PROVEN = "proven by replay"
# How a signal words what it saw in the symptom. The others only weigh whether the change could matter.
_OBSERVED = re.compile(r"(?!but ).*, which the (?:error|symptom|call) ")


def proof_for(graph: Graph, symptom: Symptom, is_step: bool, suspects: list[Suspect]) -> Record | None:
    """The proof of this very symptom, or of an earlier showing of it, if nothing has passed or been undone since."""
    if not is_step or not (proofs := {step: p for step, p in standing(graph.journal).items() if p.get("caused_by")}):
        return None
    if symptom.at.id in proofs:
        return proofs[symptom.at.id]
    began = symptom.first_seen.key if symptom.first_seen else symptom.at.key
    if symptom.failed:
        showings = [shown.id for shown in sorted(symptom.showings) if shown.key >= began]
    else:
        showings = [run.id for run in reversed(symptom.runs) if run.check == symptom.check and run.key >= began]
    undone = {suspect.step for suspect in suspects if suspect.change and suspect.change.undone}
    earlier = (proofs[step] for step in reversed(showings) if step in proofs)
    return next((proof for proof in earlier if undone.isdisjoint(proof["caused_by"])), None)


def outranked(graph: Graph, suspects: list[Suspect], proof: Record) -> list[Suspect]:
    """The proof's causes come first, in its order, whether or not the walk found them."""
    found = {suspect.step: suspect for suspect in reversed(suspects)}
    keys = {step: key for step in proof["caused_by"] if (key := graph.index.key_of(step))}
    first = [replace(found.get(step) or Suspect(step, key, step, {}), confidence=1.0) for step, key in keys.items()]
    rest = [replace(suspect, confidence=0.0) for suspect in suspects if suspect.step not in keys]
    return first + rest if first else suspects


def with_proof(trace: Trace, proof: Record) -> Trace:
    """Only the step that was replayed is "proven": the folder may have changed before a later one."""
    assert trace.symptom
    is_replayed, said = proof["target"] == trace.symptom.id, proof.get("text", "")
    reason = said if is_replayed else f"It is the problem of {proof['target']} again, where replay showed: {said}"
    causes = [cause for cause in trace.causes + trace.runners_up if cause.step.id in proof["caused_by"]]
    if not causes:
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


def how_to_undo(patch: str) -> str:
    """Not with `git apply`, which silently does nothing in a folder below the repository's top."""
    if tags := re.findall(rf"(?m)^--- a/{re.escape(TAGS)}(.+)", patch):  # git may have packed their files since
        rest = ", and apply the rest of the patch with `patch -p1`" * (patch.count("\ndiff --git ") >= len(tags))
        return f"To undo it, run `git tag -d {shlex.join(tags)}`{rest}."
    if is_exact(patch):
        return "To undo it, apply the patch in the watched folder, with `patch -p1`."
    return "Undo it by hand: the patch cannot spell out a secret, a binary file or text that is not UTF-8."


def as_proven(cause: Cause, end: str, evidence: str) -> Cause:
    """The chain's last link becomes the proof, and the walk's guesses, for the cause or against it, go."""
    source = cause.chain[-1].source if cause.chain else cause.step.id
    chain = (*cause.chain[:-1], Link(source=source, target=end, kind="proven", evidence=evidence))
    reasons = (_PROVEN, *filter(_OBSERVED.match, cause.evidence))
    return cause.model_copy(update={"chain": chain, "evidence": reasons, "confidence": 1.0, "long_shot": False})


def without_proof(trace: Trace) -> Trace:
    """For a proof that is taken back."""

    def doubted(cause: Cause) -> Cause:
        chain = tuple(link for link in cause.chain if link.kind != "proven")
        evidence = tuple(reason for reason in cause.evidence if reason != _PROVEN)
        return cause.model_copy(update={"chain": chain, "evidence": evidence})

    return trace.model_copy(update={"causes": tuple(map(doubted, trace.causes))})


def put_first(trace: Trace, first: Sequence[Cause]) -> Trace:
    """Scores are raised as far as it takes to keep them in order."""
    steps = [cause.step.id for cause in first]
    ordered = [cause for cause in trace.causes + trace.runners_up if cause.step.id not in steps]
    for cause in reversed(first):
        score = max(cause.score, ordered[0].score + 1) if ordered else cause.score
        ordered.insert(0, cause.model_copy(update={"score": score}))
    groups = (group.without(steps) for group in trace.set_aside)
    k = max(len(trace.causes), len(first))
    set_aside = tuple(group for group in groups if group.steps)
    return trace.model_copy(
        update={"causes": tuple(ordered[:k]), "runners_up": tuple(ordered[k:]), "set_aside": set_aside}
    )
