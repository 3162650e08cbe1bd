"""The walk: from a symptom to the graph upstream of it, and the changes that may have caused it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from graphmem.effects import paths
from graphmem.effects.rules import first_match
from graphmem.effects.words import plain, tokens
from graphmem.graph.derived import Graph
from graphmem.graph.lookups import PastRun
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.block_graph import BlockGraph, block_graph
from graphmem.trace.walk.builders import LINES_OF_A_CHECK, Builder, OtherCheck, destinations, find_builders, is_among
from graphmem.trace.walk.changes import SuspectChange, changes_from
from graphmem.trace.walk.distances import hops_from
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.hunks import Method, ParsedHunk
from graphmem.trace.walk.positions import Position, position_of
from graphmem.trace.walk.selection import states_to_weigh
from graphmem.trace.walk.sites import Sites, origins_of, sites_of
from graphmem.trace.walk.stored_causes import StoredCause, stored_causes
from graphmem.trace.walk.traced import TracedRun, traced_run
from graphmem.trace.walk.upstream import Upstream
from graphmem.world.namesake_files import folder_of, nearest_to

_MOST_CHECKS = 40
_FILES_OF_CHECKS = 50
_FILE_READ_AGAIN = 0.25  # of one, for a file that an earlier check's graph has too
_MOST_POLICIES = 50
_MOST_GUESSED_FILES = 20
_QUALIFIED_CALL = re.compile(r"\b(\w{3,})(?:\.|::)(\w+)\(")


@dataclass(frozen=True)
class Walk:
    """All that the walk found. Ranking and explaining read nothing else."""

    symptom: Symptom
    upstream: Upstream
    sites: Sites
    graph: BlockGraph
    origins: list[Node]  # the blocks that the error comes from
    hops: dict[Node, int]  # from those to each block that they surely depend on
    unseen: list[str]  # code in the graph that no step has shown whole, and which may lead anywhere
    is_blind: bool  # the failing command may depend on more than the graph shows
    checks: list[OtherCheck]
    builders: list[Builder]
    changes: list[SuspectChange]
    positions: dict[SuspectChange, Position]  # of the changes that lie in the graph, or in a builder's
    stored_causes: list[StoredCause]
    traced: TracedRun | None
    policies: list[Document]  # records that are text about a topic
    unrecorded_sub_agents: list[str]
    passed_over: int  # older changes that were not loaded

    def in_effect_from(self, change: SuspectChange) -> int:
        """Return when a change took effect. A change to a source takes effect with the next build."""
        position = self.positions.get(change)
        return position.built_by.key if position and position.built_by else change.in_effect_from


def walk(memory: Graph, symptom: Symptom) -> Walk:
    since = symptom.last_pass.key if symptom.last_pass else 0
    upstream = Upstream(memory, symptom.project, symptom.at.key, well_at=since)
    own_runs, other_runs = _runs_by_check(symptom)
    # A step that only fetched a command's result starts where that command did.
    commands = next((run.commands for run in reversed(own_runs) if run.commands), ())
    if symptom.is_step and not commands:
        commands = tuple(upstream.resources.touched_by(symptom.at.key))
    folder = next((upstream[key].folder for key in commands if upstream.resource(key).kind == "command"), "")
    sites = sites_of(symptom, upstream, folder)
    graph = _symptom_graph(upstream, commands, sites, symptom, folder)
    checks = _other_checks(upstream, other_runs, folder)
    builders = find_builders(graph, checks, memory.rules)

    built_from = {key for builder in builders for key in builder.check.graph.documents}
    reached = {*graph.documents, *built_from}
    rows, passed_over = states_to_weigh(symptom, upstream, sites, graph, built_from)
    changes = _without_side_effects(changes_from(rows, upstream, reached), symptom, own_runs, checks)
    changes = _dated_by_first_import(changes, sites, graph)
    changes += [_last_build(builder, upstream) for builder in builders]
    origins = origins_of(symptom, sites, graph)
    return Walk(
        symptom=symptom,
        upstream=upstream,
        sites=sites,
        graph=graph,
        origins=origins,
        hops=hops_from(graph, origins),
        unseen=_unseen_code(graph, sites),
        is_blind=_is_blind(graph, sites),
        checks=checks,
        builders=builders,
        changes=changes,
        positions={change: found for change in changes if (found := position_of(change, graph, builders))},
        stored_causes=stored_causes(upstream.lookups, symptom),
        traced=traced_run(upstream.lookups, symptom),
        policies=_policies(upstream),
        unrecorded_sub_agents=upstream.lookups.unrecorded_sub_agents(since, symptom.at.key, symptom.session),
        passed_over=passed_over,
    )


def _runs_by_check(symptom: Symptom) -> tuple[list[PastRun], list[list[PastRun]]]:
    """Return the runs of the symptom's check, and of the latest others that ever worked. Each list is oldest first."""
    by_check: dict[str, list[PastRun]] = {}
    for run in symptom.runs:
        by_check.setdefault(run.check, []).insert(0, run)
    own = by_check.pop(symptom.check, [])
    others = [runs for runs in by_check.values() if runs[-1].commands and any(run.outcome != "failed" for run in runs)]
    return own, others[:_MOST_CHECKS]


def _symptom_graph(
    upstream: Upstream, commands: tuple[int, ...], sites: Sites, symptom: Symptom, folder: str
) -> BlockGraph:
    """Start from the command, and from the places in the error where the command does not visibly lead to them."""

    def by_name(keys: tuple[int, ...] | frozenset[int]) -> list[Node]:
        return [Node(key) for key in sorted(keys, key=lambda key: upstream.resource(key).name)]

    near = block_graph(upstream, by_name(commands), most_lines=LINES_OF_A_CHECK)
    named = (node for node in dict.fromkeys([*by_name(sites.named), *sites.blocks]) if near.guesses(node) != 0)
    graph = block_graph(upstream, [*by_name(commands), *named])
    if graph.is_full or graph.is_cut_short or not _is_blind(graph, sites):
        return graph
    if not sites.blocks and (quoted := _blocks_in_quoted_code(symptom, upstream, folder)):
        graph = block_graph(upstream, graph.starts, quoted)
    return _with_guessed_files(graph, upstream, folder)


def _blocks_in_quoted_code(symptom: Symptom, upstream: Upstream, folder: str) -> list[Node]:
    """Guess that `cart.total(`, where an error quotes code that no step has shown, is `total` in the file `cart`."""
    found = list[Node]()
    calls = set(_QUALIFIED_CALL.findall("\n".join(symptom.around(3, 0)))) if symptom.failed else set()
    for stem, name in sorted(call for call in calls if upstream.files_with_stem(call[0]))[:_MOST_GUESSED_FILES]:
        keys = upstream.likeliest(
            dict(sorted((file.name, file.key) for file in upstream.files_with_stem(stem))), folder
        )
        for key in (key for key in keys if upstream[key].is_code):
            blocks = upstream[key].outline.blocks
            found += [Node(key), *(Node(key, index) for index, block in enumerate(blocks) if block.title == name)]
    return list(dict.fromkeys(found))


def _with_guessed_files(graph: BlockGraph, upstream: Upstream, folder: str) -> BlockGraph:
    """Across code that was never shown, guess that a name in the graph means the file of that name."""
    files = upstream.newest_files
    for _ in range(2):
        stems = (stem for stem in files.by_stem.keys() & graph.users.keys() if len(stem) > 2)
        names = sorted(name for stem in stems for name in files.by_stem[stem])
        names = nearest_to(folder, names) if len(names) > _MOST_GUESSED_FILES else names
        named = [files.keys[name] for name in names if Node(files.keys[name]) not in graph.distance]
        if graph.is_full or not (guessed := [key for key in named[:_MOST_GUESSED_FILES] if upstream[key].may_be_code]):
            break
        graph = block_graph(upstream, graph.starts, [*graph.guessed_starts, *map(Node, guessed)])
    return graph


def _unseen_code(graph: BlockGraph, sites: Sites) -> list[str]:
    partial = [file for file in graph.files if file.may_be_code and not file.is_whole and not file.is_index]
    made = destinations(graph) if partial else set()
    return [*(file.name for file in partial if not is_among(file.name, made)), *sites.unknown]


def _is_blind(graph: BlockGraph, sites: Sites) -> bool:
    sees_records = any(document.kind == "record" for document in graph.documents.values())
    sees_code = any(file.may_be_code for file in graph.files)
    return graph.is_cut_short or bool(_unseen_code(graph, sites)) or not (sees_records or sees_code)


def _other_checks(upstream: Upstream, other_runs: list[list[PastRun]], folder: str) -> list[OtherCheck]:
    """Return the commands that may have built something, until their graphs have many files between them.

    Those that ran nearest to the symptom's folder come first, and of those the latest. But a second use of a program
    waits for the first of every other, so that many runs of single tests cannot crowd out a build.
    """
    uses, order = Counter[tuple[str, ...]](), []
    for runs in other_runs:
        if (command := upstream.resource(runs[-1].commands[0])).language != "record":
            where = folder_of(command.name, command.kind)
            nearness = paths.shared_depth(folder, where) if folder else 0
            uses[program := (where, *_program_of(runs[-1].check, upstream))] += 1
            order.append(((not nearness, uses[program] > 1, -nearness), runs))
    checks, files = [], Counter[int]()
    for _, runs in sorted(order, key=lambda pair: pair[0]):
        checks.append(check := OtherCheck(runs, upstream))
        files.update(file.key for file in check.sure_graph.files)
        if len(files) + _FILE_READ_AGAIN * (files.total() - len(files)) > _FILES_OF_CHECKS:
            break
    return checks


def _program_of(check: str, upstream: Upstream) -> list[str]:
    """Return the words that say what a command runs, without its files: `npm run build`, `python load.py`, `pytest`."""
    first, *rest = check.split() or [""]
    if (rule := upstream.rules.commands.get(first)) and rule.language:
        return [first, *rest[:1]]
    return [first, *takewhile(lambda word: "/" not in word and "." not in word, rest[:2])]


def _without_side_effects(
    changes: list[SuspectChange], symptom: Symptom, own_runs: list[PastRun], checks: list[OtherCheck]
) -> list[SuspectChange]:
    """Drop the symptom's own results, temporary files, and differences that a build accounts for."""
    deleted = {(change.document.key, change.made_at) for change in changes if change.hunk.method is Method.DELETE}
    written = {(change.document.key, change.made_at) for change in changes if change.hunk.method is not Method.DELETE}
    temporary, own_keys = written & deleted, {run.key for run in own_runs}

    def is_side_effect(change: SuspectChange) -> bool:
        if change.step is None:
            rebuilt = (check.makes(change.document.name) and check.first_run_after(change.made_at) for check in checks)
            return change.hunk.changes_only_comments_or_layout or any(rebuilt)
        if change.document.kind == "record":
            return change.made_at == symptom.at.key
        return (change.document.key, change.made_at) in temporary and not change.hunk.spots

    def disowned(change: SuspectChange) -> SuspectChange:
        """A check seldom edits what it checks, so an edit that was noticed during its run is someone else's."""
        is_during_check = change.hunk.method is Method.PROGRAM and change.made_at in own_keys
        return replace(change, step=None) if is_during_check else change

    return [disowned(change) for change in changes if not is_side_effect(change)]


def _dated_by_first_import(changes: list[SuspectChange], sites: Sites, graph: BlockGraph) -> list[SuspectChange]:
    """Let changes to a new module in the error's stack take effect when its only importer began to import it."""
    created = {change.document for change in changes if change.hunk.method is Method.CREATE}
    imported_at = {}
    for module in (document for document in created if document.key in sites.lines and document.is_code):
        stem = paths.stem(module.name)
        users = {node.resource for node, _ in graph.users.get(plain(stem), ())} - {module.key}
        others = (change for change in changes if change.document is not module and not change.undone)
        importing = [change for change in others if _adds_import(change, stem)]
        if importing and users <= {importing[0].document.key}:
            imported_at[module] = importing[0].made_at
    return [
        replace(change, in_effect_from=since)
        if (since := imported_at.get(change.document, 0)) > change.in_effect_from
        else change
        for change in changes
    ]


def _adds_import(change: SuspectChange, stem: str) -> bool:
    hunk, imports = change.hunk, change.document.language.imports
    return stem in hunk.gained and any(stem in tokens(line) and first_match(imports, line) for line in hunk.new_code)


def _policies(upstream: Upstream) -> list[Document]:
    """Return the records that are named by a topic rather than by an id."""
    records = upstream.resources.records_without_digits()
    topics = (key for name, key in records if name.replace("_", "").replace("-", "").isalpha())
    return [upstream[key] for key in islice(topics, _MOST_POLICIES)]


def _last_build(builder: Builder, upstream: Upstream) -> SuspectChange:
    """Return a builder's last run as a change: it may be at fault itself, whatever became of its sources."""
    run = builder.check.runs[-1]
    hunk = ParsedHunk(upstream[run.commands[0]], Method.GENERATE, None, [], [])
    return SuspectChange(hunk, 0, run.id, None, False, f"may have rewritten {builder.product}", run.key, run.key)
