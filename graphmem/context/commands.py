"""The short names of a project's other commands, beyond the few procedures that a working set spells out."""

import re
from collections.abc import Iterator

from graphmem.experience.history import RecentHistory
from graphmem.experience.procedures import usages_in
from graphmem.facts.task_facts import TaskFacts
from graphmem.model.experience import Cited

_MOST = 12
_PROGRAM_AND_TASK = re.compile(r"[\w./-]+(?: (?:run )?[a-z][\w:./-]*)?")


def other_commands(history: RecentHistory, shown: set[str], facts: TaskFacts | None) -> Iterator[Cited]:
    """Yield the program and task, such as `npm run build`, of commands that still work, the most used first.

    `shown` are the families of commands that are already in the working set.
    """
    names = {found[0] for family in shown if (found := _PROGRAM_AND_TASK.match(family))}
    most = len(names) + _MOST
    for usage in usages_in(history, with_one_offs=True):
        found, last = _PROGRAM_AND_TASK.match(usage.family), usage.passes[-1]
        # A command of no known purpose counts only if it ran alone, and is no tool call that changes a record.
        if not found or (usage.purpose == "run" and (last.kind != "run" or " && " in last.checked)):
            continue
        program = found[0].split()[0]
        name = found[0] if found[0].split()[-1] in last.gist else program  # a check names an inline script by a hash
        if name not in names and len(names) < most and not (facts and facts.has_left(program, since=last.time)):
            names.add(name)
            yield Cited(text=f"`{name}`", steps=(last.id,))
