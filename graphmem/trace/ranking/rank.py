"""Ranking: from a walk to suspects in order, each with its probability.

A suspect's score is the weighted sum of its findings. "None of these" has a score too, and a softmax over all of the
scores gives the probabilities.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from graphmem.trace.information.leads import Lead
from graphmem.trace.information.walk import InformationWalk
from graphmem.trace.ranking import weights
from graphmem.trace.ranking.context import Context, Finding
from graphmem.trace.ranking.features import nature, stored, timing
from graphmem.trace.ranking.features.information import only_passed_it_on
from graphmem.trace.ranking.weights import Feature
from graphmem.trace.walk.changes import SuspectChange
from graphmem.trace.walk.stored_causes import StoredCause
from graphmem.trace.walk.walk import Walk

Findings = Mapping[Feature, Finding]
_PARSED = 12  # leading hunks that are shown by their syntax trees to change code; parsing all would take too long
_MOST_LEADS = 10
_BELOW = 0.1  # how far a cleared change is put under a newer one


@dataclass(frozen=True)
class Suspect:
    step: str | None  # None for a change that no recorded step made
    key: int  # when it was made
    group: Hashable  # of suspects in one group, only the best is kept
    findings: Findings
    change: SuspectChange | None = None
    stored: StoredCause | None = None
    lead: Lead | None = None
    score: float = 0.0
    confidence: float = 0.0


@dataclass(frozen=True)
class FoundEvidence:
    """All that the features found, before any of it is weighed."""

    suspects: Sequence[Suspect]
    outside: Findings
    has_pass: bool
    check_was_edited: bool  # since that pass, which was therefore not of quite the same check


def rank(walk: Walk, information: InformationWalk | None = None) -> list[Suspect]:
    return weigh(find_evidence(walk, information), weights.WEIGHTS)


def find_evidence(walk: Walk, information: InformationWalk | None = None) -> FoundEvidence:
    context = Context(walk)
    suspects = [_suspect(change, context) for change in walk.changes]
    # The walk along information weighs the steps that only passed on an id.
    causes = [cause for cause in walk.stored_causes if not information or cause.kinds != {"value"}]
    suspects = _with_stored_causes(_with_harmless_marked(suspects, context), causes)
    suspects += _lead_suspects(information, suspects) if information else []
    outside = {feature: found for feature in weights.OF_NO_SUSPECT if (found := feature(context))}
    passed = walk.symptom.last_pass
    newer = (change.document for change in context.standing if passed and change.made_at > passed.key)
    check_was_edited = any(document.is_code and walk.graph.starts_from(document) for document in newer)
    return FoundEvidence(suspects, outside, passed is not None, check_was_edited)


def weigh(evidence: FoundEvidence, table: Mapping[Feature, float]) -> list[Suspect]:
    """Return the suspects, best first. Of equals, the first since the last pass or, with no pass, the latest."""
    best: dict[Hashable, tuple[float, Suspect]] = {}
    for suspect in evidence.suspects:
        own = score(suspect.findings, table)
        if suspect.group not in best or own > best[suspect.group][0]:
            best[suspect.group] = own, suspect
    scored = _with_cleared_below_newer(list(best.values()), evidence.check_was_edited)
    scored.sort(key=lambda pair: (-round(pair[0], 2), pair[1].key if evidence.has_pass else -pair[1].key))
    total = math.exp(score(evidence.outside, table)) + sum(math.exp(own) for own, _ in scored)
    share = (1 - weights.RESERVE) / total
    return [
        replace(suspect, score=round(own, 2), confidence=min(share * math.exp(own), _most_confidence(suspect)))
        for own, suspect in scored
    ]


def _most_confidence(suspect: Suspect) -> float:
    findings = suspect.findings.items()
    is_direct = any(finding.strength >= weights.DIRECT.get(feature, math.inf) for feature, finding in findings)
    return 1 if is_direct else weights.CIRCUMSTANTIAL


def score(findings: Findings, table: Mapping[Feature, float]) -> float:
    return sum(table[feature] * finding.strength for feature, finding in findings.items())


def _suspect(change: SuspectChange, context: Context) -> Suspect:
    # In a long history most changes are gone, and only the error itself could speak for one of those.
    is_gone = change.undone and change.document.key not in context.sites.named
    features = [timing.was_undone] if is_gone else _QUICK_FEATURES
    findings = {feature: found for feature in features if (found := feature(change, context))}
    # A commit, or an edit by hand, may hold any number of unrelated hunks. An agent's step has one purpose.
    group = change if change.is_bundled else change.step or change.state
    return Suspect(change.step, change.made_at, group, findings, change)


_QUICK_FEATURES = [feature for feature in weights.OF_A_CHANGE if feature is not nature.changes_no_code]


def _with_harmless_marked(suspects: list[Suspect], context: Context) -> list[Suspect]:
    """Look for changes to comments, annotations and layout, from the best suspect down, until enough are left."""
    marked, left = list(suspects), _PARSED
    for index in sorted(range(len(marked)), key=lambda index: -score(marked[index].findings, weights.WEIGHTS)):
        suspect = marked[index]
        if not suspect.change or suspect.change.undone or not (left or suspect.change.hunk.changes_only_comments):
            continue
        if found := nature.changes_no_code(suspect.change, context):
            marked[index] = replace(suspect, findings={nature.changes_no_code: found})  # nothing speaks for it
        elif left:
            left -= 1
    return marked


def _with_stored_causes(suspects: list[Suspect], causes: list[StoredCause]) -> list[Suspect]:
    """Add what stored edges say of a step to each of its changes, or make it a suspect if it changed nothing."""
    found, indexes = list(suspects), defaultdict(list)
    for index, suspect in enumerate(suspects):
        indexes[suspect.step].append(index)
    for cause in causes:
        findings = {feature: finding for feature in weights.OF_A_STORED_CAUSE if (finding := feature(cause))}
        if not indexes[cause.step]:
            found.append(Suspect(cause.step, cause.key, cause.step, findings, stored=cause))
        findings = {feature: finding for feature, finding in findings.items() if feature is not stored.gave_a_value}
        for index in indexes[cause.step]:  # a step that made a record also gave its id, which is no further evidence
            found[index] = replace(found[index], findings={**found[index].findings, **findings}, stored=cause)
    return found


def _lead_suspects(information: InformationWalk, others: list[Suspect]) -> list[Suspect]:
    """Return the best leads as suspects. A step that is also suspected for its change keeps the better of the two."""
    changes = {suspect.step: suspect.change for suspect in reversed(others) if suspect.change}
    suspects = []
    for leads, features in (
        (information.leads, weights.OF_A_LEAD),
        (information.rules, weights.OF_A_RULE),
        (information.settings, weights.OF_A_SETTING),
    ):
        for lead in leads:
            step = lead.step
            findings = {feature: found for feature in features if (found := feature(lead, information))}
            if _is_worth_listing(lead, findings):
                suspects.append(Suspect(step.id, step.key, step.id, findings, changes.get(step.id), lead=lead))
    best = sorted(suspects, key=lambda suspect: -score(suspect.findings, weights.WEIGHTS))[:_MOST_LEADS]
    return [suspect for suspect in best if score(suspect.findings, weights.WEIGHTS) > 0]


def _is_worth_listing(lead: Lead, findings: Findings) -> bool:
    """Leave out the symptom unless it made a slip itself, and a step that changed nothing and gave nothing."""
    if not lead.chain:
        return not weights.DIRECT.keys().isdisjoint(findings)
    kinds = {"read": ("possible", "subject"), "request": ("possible", "subject"), "answer": ("subject",)}
    is_bystander = lead.chain[0].kind in kinds.get(lead.step.part or "", ())
    return not (is_bystander and only_passed_it_on in findings)


def _with_cleared_below_newer(
    scored: list[tuple[float, Suspect]], check_was_edited: bool
) -> list[tuple[float, Suspect]]:
    """Keep a change that the same check has passed since under every newer one that could matter.

    If the check's own script was edited after that pass, the change is kept only under the best of them.
    """

    def is_cleared(suspect: Suspect) -> bool:
        passed = suspect.findings.get(timing.was_followed_by_a_pass)
        return passed is not None and passed.strength == 1 and stored.was_declared not in suspect.findings

    ruled_out = {timing.was_followed_by_a_pass, timing.was_undone, nature.changes_no_code}
    if not (newer := [own for own, suspect in scored if ruled_out.isdisjoint(suspect.findings)]):
        return scored
    ceiling = (max(newer) if check_was_edited else min(newer)) - _BELOW
    excess = max([own - ceiling for own, suspect in scored if is_cleared(suspect)], default=0)
    return [(own - excess if excess > 0 and is_cleared(suspect) else own, suspect) for own, suspect in scored]
