"""The `CAUSED` edges that need no file: instructions, declared causes, ids passed along, and causes put in words."""

from collections.abc import Callable

from graphmem.effects import paths
from graphmem.effects.words import names, plain, quoted, shorten, words
from graphmem.graph.entry import Entry
from graphmem.graph.ledger import Ledger
from graphmem.graph.world import Thread
from graphmem.model.effect import Effects, Statement

_REMEMBERED = 200  # steps that a later sentence may refer back to


def link(ledger: Ledger, thread: Thread, entry: Entry, key_of: Callable[[str], int | None]) -> None:
    step, world, effects = ledger.step, ledger.world, entry.effects

    def caused(source: int | None, kind: str, evidence: str, target: int = step) -> None:
        if source is not None and source != target:
            ledger.store.add("CAUSED", source, target, kind, evidence)

    for cause in entry.caused_by:
        caused(key_of(cause), "declared", "declared as its cause when it was recorded")
    if entry.is_request:
        thread.request = step
    elif entry.tool and entry.parent:
        caused(key_of(entry.parent), "instruction", "started the sub-agent that did this")
    elif entry.tool:
        caused(thread.request, "instruction", "asked for the work that this is part of")

    for source in dict.fromkeys(world.sources[id] for id in effects.ids_given if id in world.sources):
        passed = [id for id in effects.ids_given if world.sources.get(id) == source]
        caused(source, "value", f"gave {quoted(passed)}, which it then passed on")
    for id in effects.ids_returned:
        if id not in effects.ids_given:
            world.sources.setdefault(id, step)

    for statement in effects.statements:
        said = f'{entry.id} says: "{shorten(statement.sentence, 200)}"'
        if thread.failure and (change := _change_named(statement, ledger, before=thread.failure)):
            caused(change, "stated", said, target=thread.failure)
        else:
            caused(_step_described(statement, ledger), "stated", said)
    _remember(ledger, thread, effects)


def _change_named(statement: Statement, ledger: Ledger, before: int) -> int | None:
    """The earlier change that touched most of the files and names in the stated cause."""
    named = names(statement.cause)
    overlaps = [(len(named.intersection(touched)), key) for key, touched in ledger.world.recent_changes if key < before]
    count, key = max(overlaps, default=(0, None))
    return key if count else None


def _step_described(statement: Statement, ledger: Ledger) -> int | None:
    """The earlier step whose gist has most of the stated cause's words."""
    wanted = words(statement.cause) - words(" ".join(ledger.rules.english.question_words))
    overlaps = [(len(wanted.intersection(gist)), key) for key, gist in ledger.world.recent_words]
    count, key = max(overlaps, default=(0, None))
    return key if count >= max(2, len(wanted) / 2) else None


def _remember(ledger: Ledger, thread: Thread, effects: Effects) -> None:
    world = ledger.world
    if effects.outcome == "failed":
        thread.failure = ledger.step
    elif effects.outcome == "ok" and effects.activity == "run" and not world.failing:
        thread.failure = None
    world.recent_words = [*world.recent_words[-_REMEMBERED:], (ledger.step, sorted(words(effects.gist)))]
    if ledger.changed:
        touched = {plain(paths.basename(resource.name)) for resource, _ in ledger.changed}
        lines = [line for _, hunks in ledger.changed for hunk in hunks for line in (hunk.removed + hunk.added)[:20]]
        # Only names that no sentence would have by chance: those with an underscore or an inner capital.
        touched.update(
            plain(name)
            for line in lines[:100]
            for name in line[:400].replace("(", " ").replace("=", " ").split()
            if name.isidentifier() and ("_" in name or name[1:] != name[1:].lower())
        )
        world.recent_changes = [*world.recent_changes[-_REMEMBERED:], (ledger.step, sorted(touched))]
