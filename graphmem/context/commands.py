"""The short names of a project's other commands, beyond the few procedures that a working set spells out."""

import re
from collections.abc import Iterator

from graphmem.experience.history import History
from graphmem.experience.procedures import habits_in
from graphmem.facts.task_facts import TaskFacts
from graphmem.model.experience import Cited

_MOST = 12
_PROGRAM_AND_TASK = re.compile(r"[\w./-]+(?: (?:run )?[a-z][\w:./-]*)?")


def other_commands(history: History, shown: set[str], facts: TaskFacts | None) -> Iterator[Cited]:
    """Yield the program and task, such as `npm run build`, of commands that still work, the most used first.

    `shown` are the families of commands that are already in the working set.
    """
    names = {found[0] for family in shown if (found := _PROGRAM_AND_TASK.match(family))}
    most = len(names) + _MOST
    for habit in habits_in(history, with_one_offs=True):
        found, last = _PROGRAM_AND_TASK.match(habit.family), habit.passes[-1]
        is_unknown_change = habit.purpose == "run" and last.kind != "run"  # such as a tool that pays an invoice
        if not found or found[0] in names or is_unknown_change or len(names) >= most:
            continue
        if not (facts and facts.has_left(found[0].split()[0], since=last.time)):
            names.add(found[0])
            yield Cited(text=f"`{found[0]}`", steps=(last.id,))
