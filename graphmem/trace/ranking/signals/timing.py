"""What happened between the change and the symptom?"""

from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.scene import Scene


def passed_after_it(change: Change, scene: Scene) -> Evidence | None:
    """A pass lowers suspicion and does not clear it: the check may not have got that far."""
    symptom = scene.symptom
    if symptom.last_pass is None or scene.in_effect_from(change) > symptom.last_pass.key:
        return None
    points, said = (-4, "passed") if symptom.pass_is_certain else (-2.5, "printed something else")
    return Evidence(points, f"the check {said} after it, at {symptom.last_pass.id}", set_aside="seen by a later pass")


def other_checks_passed_over_it(change: Change, scene: Scene) -> Evidence | None:
    """What a passing check also uses is less likely to be what this one alone trips on."""
    position = scene.position(change)
    if position is None or not position.in_use or position.builder:
        return None
    for check in scene.checks:  # the latest first
        if (run := check.runs[-1]).key <= change.in_effect_from:
            break
        if run.outcome == "ok" and check.reach.doubt(position.node) == 0:
            return Evidence(-0.25, f"{run.id} used it too, and passed")
    return None


def came_with_the_problem(change: Change, scene: Scene) -> Evidence | None:
    """With no pass to go by, a run that failed in another way still shows that this problem was not there yet."""
    clear = scene.symptom.last_clear
    if clear and clear != scene.symptom.last_pass and change.in_effect_from > clear.key:
        return Evidence(1, f"the problem did not show at {clear.id}, before it")
    return None


def is_routine(change: Change, scene: Scene) -> Evidence | None:
    """What is changed all the time is seldom the cause on any one occasion."""
    habit = scene.habits[change.habit]
    if change.setting:  # only what was overwritten: `FLAGS += …` tunes nothing twice
        what, times = f"`{change.setting}`", len(habit.undone) + (change.made_at not in habit.undone)
        often, very_often = 2, 4
    else:
        what, times = change.habit[0], len(habit.made_at)
        often, very_often = 8, 20
    return Evidence(-1 if times > very_often else -0.5, f"{what} was changed {times} times") if times > often else None


def came_after_the_problem(change: Change, scene: Scene) -> Evidence | None:
    first = scene.symptom.first_seen
    if first and change.made_at > first.key:
        return Evidence(-4, f"the problem was there before it, at {first.id}", set_aside="later than the problem")
    return None


def was_undone(change: Change, scene: Scene) -> Evidence | None:
    return Evidence(-8, "a later step took it back", set_aside="undone") if change.undone else None
