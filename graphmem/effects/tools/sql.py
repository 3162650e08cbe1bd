"""Which tables SQL statements change."""

import logging
from contextlib import suppress

from graphmem.effects.words import LONGEST_LINE, shorten
from graphmem.model.effect import Fields

_LONGEST_SCRIPT = 100_000


def table_changes(script: str, dialect: str | None = None) -> list[Fields]:
    """Return a script's changes to tables. Each statement is a field of its table, and so a line with an author.

    >>> [(change.name, *change.fields) for change in table_changes("update Orders set paid = 1; select 1")]
    [('table:orders', 'UPDATE Orders SET paid = 1')]
    """
    import sqlglot  # most of a second, and most histories have no SQL
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it warns of each statement that it only half knows
    without_client_commands = "\n".join(line for line in script.split("\n") if not line.startswith((".", "\\")))
    changing = (exp.Insert, exp.Update, exp.Delete, exp.Create, exp.Drop, exp.Alter, exp.Merge, exp.TruncateTable)
    changes = []
    with suppress(Exception):  # when it is told to ignore mistakes, it raises errors of every kind on what they leave
        for statement in sqlglot.parse(
            without_client_commands[:_LONGEST_SCRIPT], dialect, error_level=sqlglot.ErrorLevel.IGNORE
        ):
            if isinstance(statement, changing) and (table := statement.find(exp.Table)) and table.name:
                text = shorten(statement.sql(dialect), LONGEST_LINE)
                changes.append(Fields("table", f"table:{table.name.lower()}", {text: ""}))
    return changes
