"""Brings transcripts and message lists into the journal."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphmem.errors import BadInput, NotFound
from graphmem.formats.chat import OpenAIChat
from graphmem.formats.detection import entries, reader_of
from graphmem.formats.hosts import Hosts
from graphmem.formats.source import Problem, Value
from graphmem.journal import Journal
from graphmem.journal.alignment import align
from graphmem.journal.importer import Importer
from graphmem.record import Record, checked, mark_of, opaque_id

if TYPE_CHECKING:
    from graphmem.model import Report

_NOT_TRANSCRIPTS = {".git", ".graphmem", ".venv", "node_modules", "__pycache__"}


def ingest(
    journal: Journal,
    path: Path,
    project: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    *,
    cwd: str | None = None,
) -> "Report":
    """Import a file, or every file under a folder. `cwd` is for steps that do not say where they ran."""
    from graphmem.model import Report, Skipped  # pydantic, which a hook using `Importer` does without

    if not path.exists():
        raise NotFound(f"{path}: no such file or folder")
    files = list(_files_under(path, journal.file.parent)) if path.is_dir() else [path]
    importer = Importer(journal, project, cwd)
    results = importer.read(files, progress)
    return Report(
        added=importer.added,
        completed=importer.completed,
        formats=Counter(result.format for result in results.values() if result.format),
        skipped=[
            Skipped(path=os.fsencode(file).decode(errors="replace"), place=place, reason=reason)
            for file, result in results.items()
            for place, reason in result.problems
        ],
    )


def _files_under(folder: Path, memory: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(f for f in folders if f not in _NOT_TRANSCRIPTS and Path(parent, f).absolute() != memory)
        yield from (Path(parent, name) for name in sorted(names))
    yield from (Path(error.filename) for error in unreadable)  # to be reported, as any file that will not open


def extend(journal: Journal, session: str, project: str | None, messages: Iterable[Any]) -> list[str]:
    """Store what is new in a message list. Returns the ids of the steps that were added or gained their result."""
    given = [journal.as_stored(step) for step in _steps_in(messages, Hosts(journal.packs))]
    context = checked({"session": session, "project": project})
    now = checked({"time": datetime.now(UTC)})
    with journal.transaction():
        stored = journal.outline(session)
        calls = {step["call_id"]: step for step in stored if "tool" in step and "call_id" in step}
        # A result whose call was trimmed away reads as a message from the tool.
        strays = [step for step in given if step.get("role") == "tool" and step.get("call_id") in calls]
        given = [step for step in given if step not in strays]
        known = align(stored, [step | {"mark": mark_of(step)} for step in given])
        results = [(known[index], step) for index, step in enumerate(given) if index in known]
        results += [(calls[stray["call_id"]], {"observation": stray["text"]}) for stray in strays]
        records = [
            checked({"id": old["id"]} | {name: new.get(name) for name in ("observation", "exit_code", "error")})
            for old, new in results
            if "tool" in old and "observation" in new and "observation" not in old
        ]
        fresh = (step for index, step in enumerate(given) if index not in known)
        for place, step in enumerate(fresh, len(stored)):
            records.append(now | step | context | {"id": opaque_id(session, place, mark_of(step))})
        if rejected := journal.append(records).rejected:
            raise BadInput(next(iter(rejected.values())))
    return [record["id"] for record in records]


def _steps_in(messages: Iterable[Any], hosts: Hosts) -> list[Record]:
    if isinstance(messages, str | dict):
        raise BadInput("extend takes a list of messages")
    plain = [_plain(message) for message in messages]
    stream = (Value(f"message {number}", message, 0) for number, message in enumerate(plain, 1))
    steps: dict[str, Record] = {}
    for entry in entries(reader_of(plain) or OpenAIChat, stream, hosts):
        if isinstance(entry, Problem):
            raise BadInput(f"{entry.place}: {entry.reason}")
        steps.setdefault(entry.record["id"], {}).update(entry.record)
    return list(steps.values())


def _plain(value: Any) -> Any:
    """SDK objects as dictionaries, also where a dictionary holds them, as in `{"content": response.content}`."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
