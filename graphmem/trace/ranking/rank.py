"""Scores each change by the signals, and each step by its most suspicious change."""

from dataclasses import dataclass
from typing import Any

from graphmem.model import Link
from graphmem.model.effect import BY_A_PROGRAM
from graphmem.trace.ranking.signals import SIGNALS, Evidence
from graphmem.trace.ranking.signals.timing import was_undone
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.scene import Scene

# What a stored cause is worth. One that the caller declared is knowledge; the others are hearsay and coincidence.
_TOLD = {"declared": 12.0, "stated": 2.0, "value": 2.5}
_PER_HOP = 0.5


@dataclass
class Suspect:
    step: str | None  # None for a change that no recorded step made
    key: int
    evidence: list[Evidence]
    change: Change | None = None
    told: tuple[Link, ...] = ()  # a chain of stored causes to the symptom

    @property
    def score(self) -> float:
        return round(sum(evidence.points for evidence in self.evidence), 2)

    @property
    def is_direct(self) -> bool:
        """Something ties it to the error, and nothing weighty speaks against it."""
        return any(evidence.direct for evidence in self.evidence) and all(
            evidence.points > -2 for evidence in self.evidence
        )

    @property
    def set_aside(self) -> str:
        """The strongest reason to leave it off the list, if there is any."""
        return min((evidence for evidence in self.evidence if evidence.set_aside), default=Evidence(0, "")).set_aside


def rank(scene: Scene, told_causes: list[dict[str, Any]]) -> list[Suspect]:
    """Best first. Of equals, the first since the last pass or, with no pass to go by, the latest."""
    best: dict[int | str, Suspect] = {}
    own_runs = {run.key for run in scene.symptom.runs if run.check == scene.symptom.check}
    for change in scene.changes:
        if change.note == BY_A_PROGRAM and change.how == "edited" and change.made_at in own_runs:
            change.step = None  # a check seldom edits what it checks
        # In a long history most changes are gone, and only the error itself could speak for one of those.
        is_gone = change.undone and change.document.key not in scene.sites.named
        evidence = [found for signal in ([was_undone] if is_gone else SIGNALS) if (found := signal(change, scene))]
        suspect, name = Suspect(change.step, change.made_at, evidence, change), change.step or change.state
        if name not in best or suspect.score > best[name].score:
            best[name] = suspect
    for row in told_causes:
        suspect = best.setdefault(row["id"], Suspect(row["id"], row["key"], []))
        suspect.told = told_chain(
            row["id"], row["between"][::-1], scene.symptom.at.id, row["kinds"][::-1], row["evidence"][::-1]
        )
        weakest = min(row["kinds"], key=_TOLD.__getitem__)
        if weakest != "value" or not suspect.change:
            # A declared chain is followed to its start; for the others, each hop makes it less likely.
            points = _TOLD[weakest] + _PER_HOP * (len(row["kinds"]) - 1) * (1 if weakest == "declared" else -1)
            suspect.evidence.append(Evidence(points, suspect.told[0].evidence, direct=weakest == "declared"))
    direction = 1 if scene.symptom.last_pass else -1
    return sorted(best.values(), key=lambda suspect: (-suspect.score, direction * suspect.key))


def told_chain(source: str, between: list[str], target: str, kinds: list[str], evidence: list[str]) -> tuple[Link, ...]:
    steps = [source, *between, target]
    hops = zip(steps, steps[1:], kinds, evidence, strict=False)
    return tuple(Link(source=cause, target=effect, kind=kind, evidence=why) for cause, effect, kind, why in hops)
