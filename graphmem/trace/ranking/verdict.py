"""How sure the walk is. A confident wrong answer is the worst result, so "explained" is said sparingly."""

import math

from graphmem.model import Verdict
from graphmem.trace.ranking.rank import Suspect
from graphmem.trace.walk.scene import Scene

PLAUSIBLE = 2.0  # below this score a change is no suspect
_ON_PATH = 4.0  # what a change scores for its place alone
_TEMPERATURE = 1.5
_STRONG = 6.0
_CLEAR_LEAD = 2.0


def confidences(suspects: list[Suspect]) -> dict[str, float]:
    """Return each step's probability of being the cause. What is left over is for "none of these"."""
    odds = [math.exp(suspect.score / _TEMPERATURE) for suspect in suspects]
    total = sum(odds) + math.exp(_ON_PATH / _TEMPERATURE)
    return {suspect.step: round(own / total, 3) for suspect, own in zip(suspects, odds, strict=True) if suspect.step}


def verdict_of(suspects: list[Suspect], scene: Scene) -> tuple[Verdict, str]:
    best = next((suspect for suspect in suspects if suspect.step), None)
    if best is None or best.score < PLAUSIBLE:
        return "no_recorded_cause", _why_nothing(suspects, scene)
    is_weak = best.score < _ON_PATH + 1 and not best.is_direct
    if scene.symptom.blames_environment and is_weak and not scene.symptom.last_pass:
        return "no_recorded_cause", "The error is about the environment, and no recorded change is tied to it."
    if suspects[0].step is None and suspects[0].score > best.score:
        return "uncertain", "A file on the path changed outside the recorded steps, and that may be the cause."
    if rivals := [suspect for suspect in suspects if suspect is not best and _is_rival(suspect, best)]:
        if best.score >= max(rival.score for rival in rivals) + 1:
            return "uncertain", f"{best.step} is likeliest, but {len(rivals)} more cannot be ruled out."
        return "uncertain", f"{len(rivals) + 1} changes could each be the cause, and nothing recorded tells them apart."
    if best.is_direct and best.score >= _STRONG:
        tie = max(evidence for evidence in best.evidence if evidence.direct)
        return "explained", f"Only {best.step} is tied to the error: {tie.text}."
    return "uncertain", f"{best.step} is the only likely change, but the evidence is circumstantial."


def _is_rival(suspect: Suspect, best: Suspect) -> bool:
    """It is close behind, or has a tie of its own to the error."""
    is_close = suspect.score > best.score - _CLEAR_LEAD and suspect.score >= PLAUSIBLE
    return is_close or (suspect.is_direct and suspect.score >= _STRONG)


def _why_nothing(suspects: list[Suspect], scene: Scene) -> str:
    if suspects and suspects[0].step is None and suspects[0].score >= PLAUSIBLE:
        return "A file on the path changed outside the recorded steps."
    if not suspects:
        return "No change was recorded before it."
    if scene.symptom.first_seen and any(suspect.set_aside == "later than the problem" for suspect in suspects):
        return f"It already failed in this way at {scene.symptom.first_seen.id}, before the changes on its path."
    return "No recorded change on its path is still under suspicion, so the cause may be outside the history."
