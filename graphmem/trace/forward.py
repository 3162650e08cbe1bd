"""The walk in the other direction: what a step or a resource went on to affect."""

from collections.abc import Iterator
from typing import Any

from graphmem.effects.steps import read_steps
from graphmem.errors import NotFound
from graphmem.graph.derived import Graph
from graphmem.model import Impact, Link
from graphmem.model.trace import Affected
from graphmem.trace.explain.cause import links_along
from graphmem.trace.ranking.rank import told_chain
from graphmem.trace.walk.changes import changes_from
from graphmem.trace.walk.document import Node
from graphmem.trace.walk.upstream import Upstream

_Found = tuple[int, str, tuple[Link, ...]]  # a step's key and id, and the chain to it


def trace_effect(graph: Graph, source: str, project: str | None) -> Impact:
    if graph.index.key_of(source) is not None:
        key, home = graph.index.whereabouts(source, project)
        rows = graph.database.ask("made_by", step=key)
        found = [*_told(graph, key, source), *(run for row in rows for run in _runs_over(graph, home, row, source))]
    else:
        rows = _resources_called(graph, source, project)
        found = [run for row in rows for run in _runs_over(graph, row["project"], row, None)]
    chains = {step: chain for _, step, chain in sorted(found, key=lambda run: (run[0], -len(run[2])))}
    steps = read_steps(graph.journal, graph.rules, [source, *chains])
    return Impact(
        source=source,
        step=steps.get(source),
        changed=tuple(dict.fromkeys(row["name"] for row in rows if source in steps)),
        effects=tuple(Affected(step=steps[step], chain=chain) for step, chain in chains.items() if step != source),
    )


def _resources_called(graph: Graph, name: str, project: str | None) -> list[dict[str, Any]]:
    rows = [row for row in graph.database.ask("resources_called", name=name) if project in (None, row["project"])]
    if not rows:
        raise NotFound(f"no step or resource is named {name!r}")
    return [row for row in rows if row["name"] == name] or rows


def _told(graph: Graph, key: int, step: str) -> Iterator[_Found]:
    for row in graph.database.ask("told_effects", step=key):
        yield row["key"], row["id"], told_chain(step, row["between"], row["id"], row["kinds"], row["evidence"])


def _runs_over(graph: Graph, project: str, made: dict[str, Any], step: str | None) -> Iterator[_Found]:
    """Later runs whose path crosses the resource: where a step changed it, and for as long as that change stood."""
    since = made.get("since", 0)
    upstream = Upstream(graph, project, since or graph.index.last_key)
    runs = graph.database.ask("downstream", resource=made["resource"], after=since)
    upstream.walk([made["resource"], *(command for run in runs for command in run["commands"])])
    nodes, opening = [Node(made["resource"])], []
    if step:
        changes = changes_from([made], upstream, {made["resource"]})
        nodes = [node for change in changes for node in change.nodes]
        opening = [Link(source=step, target=made["name"], kind="data", evidence=made["note"] or f"{made['how']} it")]
    for run in runs:
        if step and made["how"] == "edited" and not _stands(graph, made, run["key"]):
            continue
        for command in run["commands"]:
            reach = upstream.reach([Node(command)])
            if node := next((node for node in nodes if reach.doubt(node) in (0, 1)), None):
                closing = Link(source=upstream[command].name, target=run["id"], kind="dependency", evidence="ran it")
                yield run["key"], run["id"], (*opening, *links_along(reach.path_to(node), reach), closing)
                break


def _stands(graph: Graph, made: dict[str, Any], at: int) -> bool:
    """Whether lines that a change wrote are still there. Of one that wrote none, it cannot be told."""
    then, later = (graph.index.file_text(made["resource"], moment).origins() for moment in (made["since"], at))
    return made["key"] in later or made["key"] not in then
