"""What the walk could not see, and what would settle the question."""

from collections.abc import Iterator

from graphmem.effects.words import shorten
from graphmem.graph.derived import Graph
from graphmem.model import Cause, Step, Verdict
from graphmem.trace.ranking.rank import Suspect
from graphmem.trace.ranking.verdict import PLAUSIBLE
from graphmem.trace.walk.scene import Scene

# Sub-agents that were started since a pass, or with none in this session, and have no step on record.
_UNRECORDED = """
    SELECT id FROM steps start WHERE project = ?1 AND delegates AND key > ?2 AND key <= ?3
    AND (?2 > 0 OR session = ?4) AND NOT EXISTS (SELECT 1 FROM steps WHERE parent = start.id) ORDER BY key DESC"""


def blind_spots(graph: Graph, scene: Scene, suspects: list[Suspect]) -> Iterator[str]:
    symptom = scene.symptom
    outside = [suspect.change for suspect in suspects[:5] if suspect.step is None and suspect.score >= PLAUSIBLE]
    for change in filter(None, outside[:2]):
        old, new = (shorten(" ".join(side), 80) or "nothing" for side in (change.old_code, change.new_code))
        yield f"{change.document.name} changed, and no recorded step shows why: {old} → {new}"
    if scene.unseen:
        yield f"Never shown whole, so what they refer to is unknown: {_some(scene.unseen)}"
    elif scene.is_blind:
        yield "Nothing recorded shows what the symptom depends on."
    unshown = [
        suspect.step for suspect in suspects[:12] if suspect.step and suspect.change and suspect.change.hunk.guessed
    ]
    if unshown:
        yield f"No read shows the result of {_some(unshown)}."
    since = symptom.last_pass.key if symptom.last_pass else 0
    starts = graph.index.db.execute(_UNRECORDED, (symptom.project, since, symptom.at.key, symptom.session))
    if ids := [id for (id,) in starts]:
        yield f"Sub-agents whose steps were not recorded may have changed things: {_some(ids)}"
    if scene.passed_over:
        yield "Of the files that change most often, only the later changes were weighed."
    if symptom.check and not symptom.last_pass:
        yield "This check has no recorded pass, so no change is cleared by one."


def next_checks(verdict: Verdict, causes: list[Cause], scene: Scene, at: Step) -> Iterator[str]:
    command = scene.documents[scene.reach.starts[0].resource] if scene.reach.starts else None
    rerun = "try again"
    if command and command.kind == "command" and not scene.symptom.sought:
        rerun = f"rerun `{at.gist if scene.symptom.check else shorten(command.lines[0], 80)}`"
    if verdict == "no_recorded_cause":
        yield "Look outside the history: the machine, the network, credentials, and changes made by others."
    elif causes[0].diff is None:
        yield f"Read {causes[0].step.id}, and check what it says."
    elif verdict == "explained" or len(causes) == 1:
        yield f"Undo {causes[0].step.id} and {rerun}."
    else:
        yield f"Undo {_some([cause.step.id for cause in causes[:3]])} one at a time, and {rerun}."
    if scene.unseen and verdict != "explained":
        yield f"Read {scene.unseen[0]}, and ask again."


def _some(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
