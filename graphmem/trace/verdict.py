"""How sure the walk is. A confident wrong answer is the worst result, so "explained" is said sparingly."""

from graphmem.model import Verdict
from graphmem.trace.rank import Suspect
from graphmem.trace.scene import Scene

PLAUSIBLE = 2.0  # below this score a change is no suspect
_ON_PATH = 4.0
_CLEAR_LEAD = 2.0


def verdict_of(suspects: list[Suspect], scene: Scene) -> tuple[Verdict, str]:
    symptom = scene.symptom
    recorded = [suspect for suspect in suspects if suspect.step]
    if not recorded or recorded[0].score < PLAUSIBLE:
        return "no_recorded_cause", _why_nothing(suspects, scene)
    best, rivals = recorded[0], [suspect for suspect in suspects if suspect is not recorded[0]]
    if symptom.blames_environment and best.score < _ON_PATH + 1 and not best.is_direct and not symptom.last_pass:
        return "no_recorded_cause", "The error is about the environment, and no recorded change is tied to it."
    lead = best.score - max((rival.score for rival in rivals), default=0)
    if rivals and rivals[0].step is None and lead < 0:
        return "uncertain", "A file on the path changed outside the recorded steps, and that may be the cause."
    if (
        best.is_direct
        and lead >= _CLEAR_LEAD
        and best.score >= _ON_PATH + 2
        and not any(rival.is_direct and rival.score >= _ON_PATH + 2 for rival in rivals)
    ):
        return (
            "explained",
            f"Only {best.step} is tied to the error: {max(evidence for evidence in best.evidence if evidence.direct).text}.",
        )
    close = [
        rival
        for rival in rivals
        if rival.score >= max(best.score - _CLEAR_LEAD, PLAUSIBLE) or (rival.is_direct and rival.score >= _ON_PATH)
    ]
    if close:
        return "uncertain", f"{len(close) + 1} changes could each be the cause, and nothing recorded tells them apart."
    return "uncertain", f"{best.step} is the likeliest change, but nothing in the symptom points at it directly."


def _why_nothing(suspects: list[Suspect], scene: Scene) -> str:
    if suspects and suspects[0].step is None and suspects[0].score >= PLAUSIBLE:
        return "A file on the path changed outside the recorded steps."
    if not suspects:
        return "No change was recorded before it."
    if scene.symptom.first_seen and any(suspect.set_aside == "later than the problem" for suspect in suspects):
        return f"It already failed in this way at {scene.symptom.first_seen.id}, before the changes on its path."
    return "No recorded change on its path is still under suspicion, so the cause may be outside the history."
