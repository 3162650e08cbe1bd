"""What speaks for "none of these": a cause that no recorded step made."""

import math

from graphmem.trace.ranking.context import Context, Finding


def may_be_outside(context: Context) -> Finding:
    return Finding("Something outside the history may have changed.")


def has_many_changes(context: Context) -> Finding | None:
    """Report the number of changes. A long list of innocent ones must not crowd out "none of these"."""
    steps = context.steps_since_the_pass
    return Finding(f"{len(steps)} steps made changes.", math.log(len(steps))) if steps else None


def blames_the_environment(context: Context) -> Finding | None:
    return Finding("The error is about the environment.") if context.symptom.blames_environment else None


def never_passed(context: Context) -> Finding | None:
    return None if context.symptom.last_pass else Finding("The check has no recorded pass.")


def has_unseen_code(context: Context) -> Finding | None:
    return Finding("Not all that the check runs was shown.") if context.walk.is_blind else None


def had_unrecorded_sub_agents(context: Context) -> Finding | None:
    """Report a sub-agent that ran unrecorded since the last pass. With no pass, most had only looked around."""
    if context.symptom.last_pass and context.walk.unrecorded_sub_agents:
        return Finding("A sub-agent's steps were not recorded.")
    return None
