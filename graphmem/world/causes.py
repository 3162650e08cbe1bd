"""The `CAUSED` edges that need no file: instructions, declared causes, ids passed along, and causes put in words."""

from graphmem.effects import paths
from graphmem.effects.words import LONGEST_LINE, names, plain, quoted, shorten, words
from graphmem.model.effect import Effects, Statement
from graphmem.world.entry import Entry
from graphmem.world.ledger import Ledger
from graphmem.world.state import Thread

_REMEMBERED = 200  # steps that a later sentence may refer back to
_LONGEST_QUOTE = 200
_LINES_OF_A_HUNK, _LINES_OF_A_STEP = 20, 100  # in which names are looked for


def link(ledger: Ledger, thread: Thread, entry: Entry) -> None:
    for cause in dict.fromkeys(entry.caused_by):
        ledger.store.add_named_cause(cause, ledger.step, "declared", "declared as its cause when it was recorded")
    if entry.is_request:
        thread.request = ledger.step
    elif entry.tool and entry.parent:
        ledger.store.add_named_cause(entry.parent, ledger.step, "instruction", "started the sub-agent that did this")
    elif entry.tool:
        ledger.caused(thread.request, "instruction", "asked for the work that this is part of")
    _link_values(ledger, entry.effects)
    _link_statements(ledger, thread, entry)
    _remember(ledger, thread, entry.effects)


def _link_values(ledger: Ledger, effects: Effects) -> None:
    """An id that the step was given comes from the step that first returned it."""
    sources = ledger.world.sources
    for source in dict.fromkeys(sources[id] for id in effects.ids_given if id in sources):
        passed = [id for id in effects.ids_given if sources.get(id) == source]
        ledger.caused(source, "value", f"gave {quoted(passed)}, which it then passed on")
    for id in effects.ids_returned:
        if id not in effects.ids_given:
            sources.setdefault(id, ledger.step)


def _link_statements(ledger: Ledger, thread: Thread, entry: Entry) -> None:
    """A sentence explains the latest failure if it names a change, and otherwise the step that says it."""
    for statement in entry.effects.statements:
        said = f'{entry.id} says: "{shorten(statement.sentence, _LONGEST_QUOTE)}"'
        if thread.failure and (change := _change_named(statement, ledger, before=thread.failure)):
            ledger.caused(change, "stated", said, target=thread.failure)
        else:
            ledger.caused(_step_described(statement, ledger), "stated", said)


def _change_named(statement: Statement, ledger: Ledger, before: int) -> int | None:
    """The earlier change that touched most of the files and names in the stated cause."""
    named, recent = names(statement.cause), ledger.world.present.changes
    overlaps = [(len(named.intersection(touched)), key) for key, touched in recent if key < before]
    count, key = max(overlaps, default=(0, None))
    return key if count else None


def _step_described(statement: Statement, ledger: Ledger) -> int | None:
    """The earlier step whose gist has most of the stated cause's words."""
    wanted = words(statement.cause) - words(" ".join(ledger.rules.english.question_words))
    overlaps = [(len(wanted.intersection(gist)), key) for key, gist in ledger.world.present.words]
    count, key = max(overlaps, default=(0, None))
    return key if count >= max(2, len(wanted) / 2) else None


def _remember(ledger: Ledger, thread: Thread, effects: Effects) -> None:
    present = ledger.world.present
    if effects.outcome == "failed":
        thread.failure = ledger.step
    elif effects.outcome == "ok" and effects.activity == "run" and not present.failing:
        thread.failure = None
    present.words = [*present.words[-_REMEMBERED:], (ledger.step, sorted(words(effects.gist)))]
    if ledger.changed:
        present.changes = [*present.changes[-_REMEMBERED:], (ledger.step, sorted(_touched(ledger)))]


def _touched(ledger: Ledger) -> set[str]:
    """The plain names of what the step changed: its resources, and identifiers on the changed lines."""
    resources = [paths.basename(resource.name) for resource, _ in ledger.changed]
    hunks = [hunk for _, made in ledger.changed for hunk in made]
    lines = [line for hunk in hunks for line in (hunk.removed + hunk.added)[:_LINES_OF_A_HUNK]]
    text = " ".join(line[:LONGEST_LINE] for line in lines[:_LINES_OF_A_STEP])
    identifiers = filter(_is_compound, text.replace("(", " ").replace("=", " ").split())
    return set(map(plain, [*resources, *identifiers]))


def _is_compound(word: str) -> bool:
    """No sentence has such a name by chance: one with an underscore or an inner capital."""
    return word.isidentifier() and ("_" in word or word[1:] != word[1:].lower())
