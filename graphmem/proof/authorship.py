"""Tells which part of what a snapshot found is the step's own work, and which part somebody else did."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from graphmem.effects import paths
from graphmem.effects.calls import Call, call_of
from graphmem.effects.extract import effects_of
from graphmem.effects.rules import Rules
from graphmem.effects.shell import sed
from graphmem.effects.watched import author_of, is_about
from graphmem.effects.words import split_lines
from graphmem.model.effect import Alter, Copy, Git, Operation, PatchFrom, Replace, Run, Sed, Write
from graphmem.proof.merging import apply_change
from graphmem.record import Record
from graphmem.workspace.diffs import described
from graphmem.workspace.git import Content
from graphmem.workspace.keeping import bytes_of, is_text, text_of
from graphmem.workspace.revision import FileVersions, Revision
from graphmem.world import edits
from graphmem.world.file_text import FileText, Line


@dataclass(frozen=True, eq=False)
class WatchedRevision(Revision):
    """A revision that a snapshot found, with what is known of the call that made it."""

    files: dict[str, FileVersions]
    description: str = ""
    """Whose it is, in words, if it is no step's."""
    call: Call | None = None
    operations: list[Operation] = field(default_factory=list)
    by_program: set[str] = field(default_factory=set)
    """The files that changed while a program ran, and that the call does not name."""
    derived: set[str] = field(default_factory=set)
    """The files whose new text the call does not give itself."""

    @property
    def carries_text(self) -> bool:
        """Whether the call may have brought in text that was written elsewhere, as a copy or git does."""
        return any(isinstance(done, Copy | Git | PatchFrom) for done in self.operations)


def split_by_author(
    record: Record, files: dict[str, FileVersions], time: str, rules: Rules, symptom: Record, next_steps: list[Record]
) -> Iterator[WatchedRevision]:
    """Split what a snapshot found after a step into what somebody else did, and what the step did.

    The `next_steps` may have run beside this one, so that their own snapshots came too late.
    """
    call, operations = call_of(record, rules), effects_of(record, rules).operations
    folder = record["snapshot"]["folder"] if "snapshot" in record else ""
    own = WatchedRevision({}, record["id"], time, call=call, operations=operations)
    unexplained = f"a change found after {record['id']} that the step does not account for"
    foreign = WatchedRevision({}, None, time, description=unexplained)
    # A failed edit has no operations, but a shell's may have matched nothing.
    rivals = [
        WatchedRevision({}, other["id"], time, operations=effects_of(other, rules).operations)
        for other in next_steps
        if other["session"] != record["session"] or not call_of(other, rules).commands
    ]
    is_the_check = "tool" in symptom and call.gist == call_of(symptom, rules).gist
    for path, (old, new) in files.items():
        author = author_of(described(path, old, new), call, operations)
        named = [done for done in operations if is_about(done, path, folder)]
        rival = next((one for one in rivals if any(is_about(done, path, folder) for done in one.operations)), None)
        if author != "step" and rival:
            rival.files[path] = old, new
        elif author == "outside" or (author == "program" and is_the_check):
            foreign.files[path] = old, new
        elif found := _as_found(old, new, named, operations):
            foreign.files[path], own.files[path] = (old, found), (found, new)
        else:
            own.files[path] = old, new
            if author == "program":
                own.by_program.add(path)
            if author == "program" or (new and any(map(_derives, named))):
                own.derived.add(path)
    yield from (revision for revision in (foreign, own, *rivals) if revision.files)


def _derives(operation: Operation) -> bool:
    """Tell whether an operation writes text that it does not spell out, as a redirection or a compiler does."""
    return isinstance(operation, Copy) or (isinstance(operation, Alter) and operation.how in ("edited", "generated"))


def _as_found(
    old: Content | None, new: Content | None, named: list[Operation], every: list[Operation]
) -> Content | None:
    """Return the file as an edit found it, if somebody had changed other lines of it since the snapshot before."""
    if not (old and new and named and is_text(old.data) and is_text(new.data)) or any(
        isinstance(o, Run) for o in every
    ):
        return None
    file_text = FileText([Line(line) for line in split_lines(text_of(old.data))], whole=True)
    for operation in named:
        match operation:
            case Replace():
                file_text = edits.substitute(file_text, operation, 0)[0]
            case Write():
                file_text = edits.write(file_text, operation, 0)[0]
            case Sed() if not paths.is_glob(operation.path):
                try:
                    file_text = edits.stream_edit(file_text, operation, 0, guess=False)[0]
                except sed.Unsupported:
                    return None
            case _:
                return None
    end = "\r\n" if b"\r\n" in old.data else "\n"
    expected = Content(new.mode, bytes_of("".join(line + end for line in file_text.texts())))
    if file_text.loose or expected.data.split() in (new.data.split(), old.data.split()):
        return None
    found, fits = apply_change(new, expected, old)
    # It fits also where the edit never took, which shows that it was misunderstood.
    return found if fits and found not in (old, new) and apply_change(found, old, expected) == (new, True) else None
