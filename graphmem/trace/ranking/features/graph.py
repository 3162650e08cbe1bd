"""Does the failing command depend on what was changed, and how closely?"""

import re
from fnmatch import fnmatchcase
from itertools import product

from graphmem.effects import paths
from graphmem.effects.words import plain, shorten
from graphmem.trace.ranking.context import Context, Finding
from graphmem.trace.walk.changes import SuspectChange
from graphmem.trace.walk.document import Node
from graphmem.trace.walk.hunks import Method

_AMBIENT = ("package", "variable", "table")


def is_used(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change to a block that the command depends on. Each guess on the way weakens that."""
    position, document = context.positions.get(change), change.document
    if document.key in context.sites.named and document.language.data and document.kind == "file":
        return Finding(f"{context.command} reads {document.name}")
    if not (position and position.in_use) or document.kind in ("command", "files"):
        return None
    through = f", through {position.builder.product}" if position.builder else ""
    block = position.graph.documents[position.node.resource].outline.blocks[position.node.block]
    subject = f"`{shorten(block.title, 40)}` in {document.name}" if block.title else document.name
    verb = "may depend" if position.guesses else "depends"
    remoteness = 0.25 * position.guesses
    if document.kind == "record":  # any record that shares an id is a guess, and each hop leads to many more
        remoteness = min(0.15 * position.guesses + 0.03 * position.graph.hops(position.node), 0.6)
    return Finding(f"{context.command} {verb} on {subject}{through}", 1 - remoteness)


def is_in_a_used_file(change: SuspectChange, context: Context) -> Finding | None:
    position = context.positions.get(change)
    if position and not position.in_use:
        return Finding(f"{context.command} loads {change.document.name}, though no known line uses this part of it")
    return None


def is_in_a_used_class(change: SuspectChange, context: Context) -> Finding | None:
    """Report a member that nothing names, of a class that is used. A base class or a lookup by name may call it."""
    if not (position := context.positions.get(change)) or position.in_use:
        return None
    node = change.hunk.nodes[0]
    blocks = context.walk.upstream[node.resource].outline.blocks
    if (parent := blocks[node.block].parent) and Node(node.resource, parent) in position.graph.distance:
        return Finding(f"{context.command} depends on `{blocks[parent].title}`, which it is a part of")
    return None


def may_be_used_unseen(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change that the graph does not reach, where unseen code may lead to it."""
    position, document = context.positions.get(change), change.document
    if document.kind == "files":
        return Finding("it may have edited files that no step has shown")
    if document.name == "ref:HEAD":
        return Finding("it changed files without showing which")
    if (position and position.in_use) or not context.walk.is_blind or document.kind != "file":
        return None
    if is_another_program(change, context):
        return None
    is_likely = document.language_name in context.unseen_languages or (
        not position and any(check.surely_uses(change.hunk) for check in context.walk.checks)
    )
    strength = (1 if is_likely else 0.7) * (0.5 if position else 1)
    known = "followed" if context.graph.is_cut_short else "shown"
    return Finding(f"not all that {context.command} runs was {known}, so it may use {document.name}", strength)


def sets_a_variable_that_is_read(change: SuspectChange, context: Context) -> Finding | None:
    document = change.document
    if document.kind == "variable" and change not in context.positions:
        for user, line in context.graph.users.get(plain(document.name), [])[:1]:
            return Finding(f"{context.graph.documents[user.resource].place(line)} uses the name of {document.name}")
    return None


def can_affect_anything(change: SuspectChange, context: Context) -> Finding | None:
    if change not in context.positions and (kind := change.document.kind) in (*_AMBIENT, "record"):
        return Finding(f"a change to a {kind} can have effects that no recorded text shows")
    return None


def is_another_program(change: SuspectChange, context: Context) -> Finding | None:
    is_new = change not in context.positions and change.document.key in context.created
    if is_new and any(check.sure_graph.starts_from(change.document) for check in context.walk.checks):
        return Finding(f"{change.document.name} is a program of its own, which {context.command} does not run")
    return None


def is_built_in(change: SuspectChange, context: Context) -> Finding | None:
    position = context.positions.get(change)
    if position and position.built_by and change.document.kind != "command":
        return Finding(f"it took effect when `{shorten(position.built_by.check, 50)}` ran, at {position.built_by.id}")
    return None


def ran_in_a_traced_run(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change in a function that a proof's rerun executed, or in a data file that it opened."""
    traced, document = context.walk.traced, change.document
    if not traced or document.key not in traced.functions:
        return None
    if ran := traced.functions[document.key].intersection(change.hunk.titles):
        return Finding(f"`{min(ran)}` ran in a traced rerun of {traced.step}")
    is_news = change not in context.positions or not document.is_code
    return Finding(f"a traced rerun of {traced.step} opened {document.name}", 0.5) if is_news else None


def was_not_opened_in_a_traced_run(change: SuspectChange, context: Context) -> Finding | None:
    """Report an edit of a file that a proof's rerun never opened. A source of a build need not be opened."""
    traced, document, position = context.walk.traced, change.document, context.positions.get(change)
    if not traced or document.kind != "file" or document.key in traced.functions or change.made_at > traced.key:
        return None
    if change.hunk.method is Method.EDIT and not (position and position.builder):
        return Finding(f"a traced rerun of {traced.step} was not seen to open {document.name}")
    return None


def is_near_the_error(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change to a block that the code which shows the error leads to."""
    nodes = change.hunk.nodes if change in context.positions else ()
    if distances := [context.walk.hops[node] for node in nodes if node in context.walk.hops]:
        return Finding("the code that shows the error depends on it", 1 / (1 + min(distances) / 6))
    return None


def left_a_reference_dangling(change: SuspectChange, context: Context) -> Finding | None:
    """Report a name or value that the change took away, and that the graph still uses."""
    hunk, graph, own = change.hunk, context.graph, change.document
    if not hunk.is_small or hunk.method is Method.DELETE or hunk.guessed or hunk.only_rewords:
        return None
    if own.kind == "record":
        gone = hunk.undefined | {token for token in hunk.lost - {"true", "false"} if not own.has_token(token)}
    else:
        gone = {name for name in hunk.undefined if plain(name) not in graph.definitions}
    for name in sorted(name for name in gone if len(name) > 2):
        for node, line in graph.users.get(plain(name), [])[:2]:
            user = graph.documents[node.resource]
            if graph.guesses(node) == 0 and user.kind != "command" and (user is not own or own.may_be_code):
                is_common_value = name not in hunk.undefined and name.isalpha() and name.islower()
                text = f"it took away `{name}`, which {user.place(line)} still has"
                return Finding(text, 0.3 if is_common_value else 1)
    return None


def changes_what_a_wildcard_finds(change: SuspectChange, context: Context) -> Finding | None:
    """Report a file that was copied or renamed among files that are loaded together, where names set the order."""
    position, document = context.positions.get(change), change.document
    if change.hunk.method not in (Method.COPY, Method.MOVE) or not (position and position.in_use):
        return None
    is_named = document.key in context.sites.named or context.walk.upstream.is_named(document.key)
    is_imported = plain(paths.stem(document.name)) in context.graph.users
    if is_named or is_imported or document.kind != "file" or position.node.resource != document.key:
        return None
    return Finding(f"it put {document.name} where {context.command} picks it up, though no file names it")


def excludes_a_needed_file(change: SuspectChange, context: Context) -> Finding | None:
    """Report a pattern that was added to an ignore file, and covers something that the command needs."""
    if not change.document.language.excludes:
        return None
    needed = [file.name for file in context.graph.files if not file.language.prose and file is not change.document]
    needed += re.findall(r"[\w.-]*[./][\w./-]+", context.symptom.text)
    for pattern, name in product((line.strip(" /") for line in change.hunk.new_code), needed):
        if any(fnmatchcase(part, pattern) for part in (name, *name.split("/"))) or name.startswith(pattern + "/"):
            return Finding(f"its pattern `{pattern}` covers {name}")
    return None
