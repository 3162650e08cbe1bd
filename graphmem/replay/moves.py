"""A move is what one step, or somebody else, did to a watched folder."""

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
from graphmem.record import FileChange, Record
from graphmem.replay.merging import carried
from graphmem.workspace.diffs import described
from graphmem.workspace.git import Content
from graphmem.workspace.keeping import bytes_of, is_text, text_of
from graphmem.world import edits
from graphmem.world.file_text import FileText, Line

Files = dict[str, tuple[Content | None, Content | None]]  # before and after


@dataclass(eq=False)
class Move:
    files: Files
    step: str | None = None
    whose: str = ""  # if it is no step's: in words
    call: Call | None = None
    operations: list[Operation] = field(default_factory=list)
    by_program: set[str] = field(default_factory=set)  # files that changed while a program ran, unnamed by the step
    copies: dict[str, str] = field(default_factory=dict)  # a file → the one whose whole text it took
    derived: set[str] = field(default_factory=set)  # files whose new text the step does not give itself

    @property
    def name(self) -> str:
        return self.step or self.whose

    @property
    def renames(self) -> dict[str, str]:
        """A file → the name that it had."""
        return {new: old for new, old in self.copies.items() if old in self.files and not self.files[old][1]}

    @property
    def only_carries(self) -> bool:
        """Whether it may have brought in text that was written elsewhere."""
        return bool(self.copies) or any(isinstance(done, Copy | Git | PatchFrom) for done in self.operations)


def moves_of(record: Record, files: Files, rules: Rules, symptom: Record, others: list[Record]) -> Iterator[Move]:
    """Splits what a snapshot found after a step into what somebody else did, and then what the step did.

    `others` are the next steps. They may have run beside this one, so that their own snapshots came too late.
    """
    call, operations = call_of(record, rules), effects_of(record, rules).operations
    folder = record["snapshot"]["folder"] if "snapshot" in record else ""
    own = Move({}, record["id"], call=call, operations=operations)
    foreign = Move({}, whose=f"a change found after {record['id']} that the step does not account for")
    # A failed edit has no operations, but a shell's may have matched nothing.
    rivals = [other for other in others if other["session"] != record["session"] or not call_of(other, rules).commands]
    claims = [Move({}, other["id"], operations=effects_of(other, rules).operations) for other in rivals]
    is_the_check = "tool" in symptom and call.gist == call_of(symptom, rules).gist
    for path, (old, new) in files.items():
        change: FileChange = described(path, old, new)
        author, named = (
            author_of(change, call, operations),
            [done for done in operations if is_about(done, path, folder)],
        )
        claim = next((move for move in claims if any(is_about(done, path, folder) for done in move.operations)), None)
        if author != "step" and claim:
            claim.files[path] = old, new
        elif author == "outside" or (author == "program" and is_the_check):
            foreign.files[path] = old, new
        elif found := _as_found(old, new, named, operations):
            foreign.files[path], own.files[path] = (old, found), (found, new)
        else:
            own.files[path] = old, new
            own.by_program |= {path} if author == "program" else set()
            own.derived |= {path} if author == "program" or (new and any(map(_derives, named))) else set()
    yield from (move for move in (foreign, own, *claims) if move.files)


def _derives(operation: Operation) -> bool:
    """As a redirection or a compiler's output does."""
    return isinstance(operation, Copy) or (isinstance(operation, Alter) and operation.how in ("edited", "generated"))


def _as_found(
    old: Content | None, new: Content | None, named: list[Operation], every: list[Operation]
) -> Content | None:
    """The file as an edit found it, if somebody had changed other lines of it since the snapshot before."""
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
    found, fits = carried(new, expected, old)
    # It fits also where the edit never took, which shows that it was misunderstood.
    return found if fits and found not in (old, new) and carried(found, old, expected) == (new, True) else None
