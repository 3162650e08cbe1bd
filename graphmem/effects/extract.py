"""One step in, its effects out."""

from collections.abc import Iterator
from typing import Any

from graphmem.effects import patches, reads, records, sql
from graphmem.effects.calls import Call, call_of
from graphmem.effects.commands import Shell, runs
from graphmem.effects.outcome import outcome_of
from graphmem.effects.rules import Rules
from graphmem.effects.scripts import script_edits
from graphmem.effects.statements import statements_in
from graphmem.effects.steps import origin_of
from graphmem.effects.words import shorten, split_lines
from graphmem.model.effect import Activity, Delete, Effects, Fields, Git, Operation, Replace, Run, Saw, Write
from graphmem.record import Record, opaque_id


def effects_of(record: Record, rules: Rules) -> Effects:
    """
    >>> from graphmem.effects.rules import load_rules
    >>> step = {"tool": "bash", "args": {"command": "cd conf && echo debug=1 >> app.ini"}, "exit_code": 0}
    >>> effects_of(step, load_rules()).operations
    [Write(path='conf/app.ini', text='debug=1\\n', after_line=-1, op='write')]
    """
    spoken = record.get("text") or record.get("thought") or ""
    statements = statements_in(spoken, rules.english) if origin_of(record) != "host" else []
    if "tool" not in record:
        return Effects(gist=shorten(spoken), statements=statements, ids_returned=records.ids_in(spoken, rules.records))
    call = call_of(record, rules)
    outcome = outcome_of(call)
    operations = [] if outcome == "refused" else list(_operations(call, outcome == "failed"))
    works_on_records = call.kind == "record"
    return Effects(
        outcome=outcome,
        activity=_activity(call, operations),
        gist=call.gist,
        check=_check(call, operations),
        operations=operations,
        moved_to=call.left_in if call.left_in != call.folder else None,
        problems=call.output.problems() if outcome == "failed" else [],
        ids_given=records.ids_in(call.args if works_on_records else call.line, rules.records),
        ids_returned=records.ids_in(call.output.json or call.output.text, rules.records)
        if call.kind in ("record", "shell", "sql")
        else [],
        statements=statements,
    )


def _operations(call: Call, failed: bool) -> Iterator[Operation]:
    if call.kind == "shell":
        yield from Shell(call.commands, call.output, failed, call.rules).operations()
    elif call.kind == "record":
        yield from records.record_operations(call.record["tool"], call.args, call.output, failed, call.rules.records)
    elif call.kind in ("python", "sql"):
        source = call.line if call.kind == "python" else call.argument("sql")
        if not failed:
            yield from (
                script_edits(source, "python", call.folder, call.rules)
                if call.kind == "python"
                else sql.table_changes(source)
            )
        yield Run([call.record["tool"], *split_lines(source)[:300]], call.folder, call.kind)
    elif not failed:
        yield from _file_operations(call)
    elif call.argument("path"):
        yield Run([f"{call.record['tool']} {call.path}"], call.folder)


def _file_operations(call: Call) -> Iterator[Operation]:
    if "file_before" in call.record and call.kind in ("write", "edit"):
        yield Saw(call.path, dict(enumerate(split_lines(call.record["file_before"]), 1)), whole=True)
    match call.kind:
        case "read" if "observation" in call.record:
            yield reads.file_read(call.path, call.output, partial=call.argument("part") is not None)
        case "search":
            yield from reads.search_hits(call.output, call.folder, call.path if "." in call.path[-6:] else None)
        case "delete":
            yield Delete(call.path)
        case "write":
            yield Write(call.path, call.argument("content"), -1 if call.args.get("mode") == "append" else None)
        case "patch":
            yield from patches.applied(call.argument("patch"), call.folder)
        case "edit":
            edits = call.argument("edits")
            for edit in edits if isinstance(edits, list) else [call.args]:
                if isinstance(edit, dict):
                    yield _edit(call.path, edit, call.rules)
            yield from reads.snippet(call.path, call.output)


def _edit(path: str, edit: dict[str, Any], rules: Rules) -> Operation:
    old, new = str(rules.argument(edit, "old") or ""), str(rules.argument(edit, "new") or "")
    if old:
        return Replace(path, old, new, every=bool(rules.argument(edit, "every")))
    after_line = str(rules.argument(edit, "after_line"))
    return Write(path, new, int(after_line) if after_line.isdigit() else None)


def _activity(call: Call, operations: list[Operation]) -> Activity:
    if call.kind == "record":
        return "look" if records.verb_of(call.record["tool"], call.rules.records) == "read" else "run"
    if call.kind in ("delegate", "bookkeeping"):
        return "none"
    changes = any(not isinstance(operation, Saw | Run) for operation in operations)
    if call.kind == "poll" or (
        (any(map(runs, call.commands)) or not call.commands)
        and any(isinstance(operation, Run) for operation in operations)
    ):
        return "run"
    if any(command.rule.does in ("git", "install") for command in call.commands):
        return "run" if not any(isinstance(operation, Git | Fields) for operation in operations) else "change"
    return "change" if changes or call.kind in ("write", "edit", "patch") else "look"


def _check(call: Call, operations: list[Operation]) -> str:
    """What ran, less `cd`, filters and flags, which change from one run of the same check to the next."""
    spelt = []
    for run in (operation for operation in operations if isinstance(operation, Run)):
        if call.kind == "record":
            return (
                " ".join([call.record["tool"], *records.named_by(call.args, call.rules.records)])
                if call.args
                else run.lines[0]
            )
        program, *words = run.lines[0].split() or [""]
        kept = [word for word in words if not word.startswith("-") or "=" in word]
        script = [opaque_id(run.lines[1:])] if run.lines[1:] else []
        spelt.append(" ".join([program.removeprefix("./").rstrip("0123456789."), *kept, *script]))
    return shorten(" && ".join(dict.fromkeys(spelt)), 300)
