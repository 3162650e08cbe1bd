"""Gathers the scene of a symptom from the graph."""

from itertools import chain, islice

from graphmem.graph.derived import Graph
from graphmem.trace.symptom.symptom import PastRun, Symptom
from graphmem.trace.walk.builders import Builder, Check, find_builders
from graphmem.trace.walk.change import Change
from graphmem.trace.walk.changes import changes_from
from graphmem.trace.walk.document import Document, Node
from graphmem.trace.walk.reach import Reach
from graphmem.trace.walk.scene import Scene, is_blind
from graphmem.trace.walk.selection import changes_to_weigh
from graphmem.trace.walk.sites import Sites, sites_of
from graphmem.trace.walk.upstream import Upstream
from graphmem.world.file_text import Hunk

_MOST_CHECKS = 40
_LINES_OF_A_CHECK = 1500  # what a command writes is near its start
_MOST_NOTES = 50
_MOST_GUESSES = 20


def survey(graph: Graph, symptom: Symptom, is_step: bool) -> Scene:
    upstream = Upstream(graph, symptom.project, symptom.at.key)
    sites = sites_of(symptom, upstream, graph.rules)
    own_runs, other_runs = _runs_by_check(symptom)
    # A step that only fetched a command's result starts where that command did.
    starts = next((run.commands for run in reversed(own_runs) if run.commands), ())
    if is_step and not starts:
        starts = tuple(row["key"] for row in graph.database.ask("touched", step=symptom.at.key))

    resources = upstream.walk([*starts, *sites.named, *(key for runs in other_runs for key in runs[-1].commands)])
    reach = _own_reach(upstream, starts, sites)
    if is_blind(reach, sites):
        reach = _bridged(reach, upstream)
    checks = _checks(graph, upstream, other_runs)
    builders = find_builders(reach, checks, graph.rules)

    reached = {node.resource for path in (reach, *(builder.check.reach for builder in builders)) for node in path.cost}
    rows, passed_over = changes_to_weigh(graph, symptom, upstream, sites, reached, resources)
    changes = _suspicious(changes_from(rows, upstream, reached), symptom, checks)
    changes += [_as_change(builder, upstream) for builder in builders]
    notes = _notes(graph, upstream)
    return Scene(symptom, graph.rules, upstream, sites, reach, checks, builders, changes, notes, passed_over)


def _runs_by_check(symptom: Symptom) -> tuple[list[PastRun], list[list[PastRun]]]:
    """The runs of the symptom's own check, and of the latest others that ever worked. Each list is oldest first."""
    by_check: dict[str, list[PastRun]] = {}
    for run in symptom.runs:
        by_check.setdefault(run.check, []).insert(0, run)
    own = by_check.pop(symptom.check, [])
    others = [runs for runs in by_check.values() if runs[-1].commands and any(run.outcome != "failed" for run in runs)]
    return own, others[:_MOST_CHECKS]


def _own_reach(documents: Upstream, starts: tuple[int, ...], sites: Sites) -> Reach:
    """From the command; and from the places in the error, where the command does not visibly lead to them."""
    commands = [Node(key) for key in sorted(starts, key=lambda key: documents[key].name)]
    reach = documents.reach(commands, most_lines=_LINES_OF_A_CHECK)
    named = [*map(Node, sorted(sites.named, key=lambda key: documents[key].name)), *sites.blocks(documents)]
    return documents.reach([*commands, *(node for node in dict.fromkeys(named) if reach.doubt(node) != 0)])


def _bridged(reach: Reach, upstream: Upstream) -> Reach:
    """Across code that was never shown, guess that a name on the path means the file of that name."""
    for _ in range(2):
        stems = (stem for stem in upstream.atlas.by_stem.keys() & reach.users.keys() if len(stem) > 2)
        files = (upstream.atlas.files[name] for name in sorted(chain(*map(upstream.atlas.by_stem.__getitem__, stems))))
        named = [key for key in files if reach.doubt(Node(key)) is None]
        upstream.walk(named[:_MOST_GUESSES])
        if guessed := [Node(key) for key in named[:_MOST_GUESSES] if upstream[key].may_be_code]:
            reach = upstream.reach(reach.starts, reach.guessed + guessed)
    return reach


def _checks(graph: Graph, documents: Upstream, other_runs: list[list[PastRun]]) -> list[Check]:
    last_runs = graph.journal.steps(ids=[runs[-1].id for runs in other_runs])
    printed = {step["id"]: step.get("observation", "") for step in last_runs}
    checks = []
    for runs in other_runs:
        if documents[runs[-1].commands[0]].stored_language != "record":
            reach = documents.reach(map(Node, runs[-1].commands), most_lines=_LINES_OF_A_CHECK)
            checks.append(Check(runs, reach, printed[runs[-1].id], graph.rules))
    return checks


def _suspicious(changes: list[Change], symptom: Symptom, checks: list[Check]) -> list[Change]:
    """Without the symptom's own results, temporary files, and differences that a build accounts for."""
    written = {(change.document.key, change.made_at) for change in changes if change.how != "deleted"}
    temporary = written & {(change.document.key, change.made_at) for change in changes if change.how == "deleted"}

    def is_accounted_for(change: Change) -> bool:
        if change.step is None:
            rebuilt = (check.makes(change.document.name) and check.first_run_after(change.made_at) for check in checks)
            return change.is_idle or any(rebuilt)
        if change.document.kind == "record":
            return change.made_at == symptom.at.key
        return (change.document.key, change.made_at) in temporary and not change.spots

    return [change for change in changes if not is_accounted_for(change)]


def _notes(graph: Graph, upstream: Upstream) -> list[Document]:
    """Records that are named by a topic rather than by an id."""
    query = """SELECT name, key FROM resources INDEXED BY resources_of_topics
               WHERE project = ? AND kind = 'record' AND name NOT GLOB '*[0-9]*' ORDER BY name"""
    records = graph.index.db.execute(query, [upstream.number])
    topics = (key for name, key in records if name.replace("_", "").replace("-", "").isalpha())
    return [upstream[key] for key in islice(topics, _MOST_NOTES)]


def _as_change(builder: Builder, documents: Upstream) -> Change:
    """A builder's last run may be at fault itself, whatever became of its sources."""
    run = builder.check.runs[-1]
    note = f"may have rewritten {builder.product}"
    return Change(0, run.id, None, run.key, documents[run.commands[0]], Hunk(None, [], []), "generated", note, run.key)
