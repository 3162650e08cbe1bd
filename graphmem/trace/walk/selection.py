"""Pick the changes that are weighed. A long history has too many, and nearly all are in a few busy files."""

from collections import Counter

from graphmem.graph.lookups import StateRow
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.block_graph import BlockGraph
from graphmem.trace.walk.sites import Sites
from graphmem.trace.walk.upstream import Upstream

_MOST = 300
_MOST_REMOTE = 60  # of those, changes that a pass cleared, or that are neither timely nor closely tied to the symptom
_OLDER_OF_EACH = 25  # before the recent steps, of each resource that is upstream


def states_to_weigh(
    symptom: Symptom, upstream: Upstream, sites: Sites, graph: BlockGraph, built_from: set[int]
) -> tuple[list[StateRow], int]:
    """Return the states in order of time, and how many more were passed over.

    Each resource's latest change comes before any other's tenth, so a busy file cannot crowd out a quiet one.

    Args:
        built_from: The resources in a builder's graph. A change to one may take effect after a later pass.
    """
    lookups, until, recent = upstream.lookups, symptom.at.key, upstream.recent
    found, reached = list(upstream.recent_changes), {*graph.documents, *built_from}
    if recent:
        found += lookups.changes_before(
            reached | upstream.closure([*(start.resource for start in graph.starts), *sites.named]),
            recent,
            _OLDER_OF_EACH,
        )
    well_at = symptom.last_pass.key if symptom.last_pass else recent
    began_at = symptom.first_seen.key if symptom.first_seen else until
    later, order, remote = Counter[tuple[int, bool]](), {}, set()
    for resource, since, key in sorted(found, reverse=True):
        later[resource, since > began_at] += 1
        remoteness = 1 if resource in sites.named else 4 if resource in reached else 16
        is_timely = well_at < since <= began_at
        order[key] = (later[resource, since > began_at] * remoteness * (1 if is_timely else 8), -key)
        if resource in sites.named or resource in built_from:
            is_near = since > recent or is_timely or not symptom.last_pass
        elif resource in reached:
            is_close = resource in graph.tight or upstream.resource(resource).kind == "record"
            is_near = since > well_at or (is_close and not symptom.last_pass)
        else:
            is_near = is_timely and well_at > recent
        if not is_near:
            remote.add(key)
    too_remote = sorted(remote, key=order.__getitem__)[_MOST_REMOTE:]
    chosen = {
        *sorted(order.keys() - too_remote, key=order.__getitem__)[:_MOST],
        *_authors_of_the_error(sites, upstream),
    }
    return lookups.states(chosen, until), len(order.keys() - chosen)


def _authors_of_the_error(sites: Sites, upstream: Upstream) -> list[int]:
    """Return the states that wrote the lines which the error points at, however old."""
    return [
        origin
        for key, places in sites.lines.items()
        for place in places[:20]
        if upstream[key].is_known(place.line - 1)
        for origin in upstream[key].authors_of(place.line - 1)
    ]
