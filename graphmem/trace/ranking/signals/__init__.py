"""The evidence for and against a change. Each signal is one claim, and says in words why it holds.

The points are round numbers. Accuracy comes from understanding more kinds of step, not from fitting them.
"""

from collections.abc import Callable

from graphmem.trace.ranking.signals import blame, nature, path, surroundings, timing, values
from graphmem.trace.ranking.signals.evidence import Evidence
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.scene import Scene

__all__ = ["SIGNALS", "Evidence"]

SIGNALS: list[Callable[[Change, Scene], Evidence | None]] = [
    path.lies_on_the_path,
    path.lies_near_the_error,
    path.feeds_the_failing_line,
    path.left_a_reference_dangling,
    path.excludes_a_file_on_the_path,
    blame.names_its_file,
    blame.points_at_its_line,
    blame.seeks_text_that_it_altered,
    values.misses_what_it_removed,
    values.shows_what_it_changed,
    values.may_not_parse,
    values.fits_its_numbers,
    values.asks_for_what_it_took,
    values.shares_its_words,
    values.is_tied_to_it_by_a_note,
    surroundings.names_the_thing,
    surroundings.cannot_find_a_path,
    surroundings.is_about_permissions,
    nature.changes_no_behaviour,
    nature.alters_what_was_there,
    nature.changes_much_at_once,
    nature.switches_something_off,
    nature.shifts_what_follows,
    nature.only_carried_it,
    timing.passed_after_it,
    timing.other_checks_passed_over_it,
    timing.came_with_the_problem,
    timing.is_routine,
    timing.came_after_the_problem,
    timing.was_undone,
]
