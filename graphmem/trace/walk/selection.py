"""Pick the changes that are weighed. A long history has too many, and nearly all are in a few busy files."""

from collections import Counter

from graphmem.graph.lookups import StateRow
from graphmem.trace.symptom.symptom import Symptom
from graphmem.trace.walk.sites import Sites
from graphmem.trace.walk.upstream import Upstream

_MOST = 400
RECENT_STEPS = 1000  # changes that are not upstream are considered this far back
_OLDER_OF_EACH = 25  # before that, of each resource that is upstream


def states_to_weigh(
    symptom: Symptom, upstream: Upstream, sites: Sites, recent: int, reached: set[int], closure: set[int]
) -> tuple[list[StateRow], int]:
    """Return the states in order of time, and how many more were passed over.

    Each resource's latest change comes before any other's tenth, so a busy file cannot crowd out a quiet one.
    """
    lookups, until = upstream.lookups, symptom.at.key
    found = lookups.changes_between(recent, until)
    if recent:
        found += lookups.changes_before(reached | closure, recent, _OLDER_OF_EACH)
    well_at = symptom.last_pass.key if symptom.last_pass else recent
    began_at = symptom.first_seen.key if symptom.first_seen else until
    later, order = Counter[tuple[int, bool]](), {}
    for resource, since, key in sorted(found, reverse=True):
        later[resource, since > began_at] += 1
        remoteness = 1 if resource in sites.named else 4 if resource in reached else 16
        is_timely = well_at < since <= began_at
        order[key] = (later[resource, since > began_at] * remoteness * (1 if is_timely else 8), -key)
    chosen = {*sorted(order, key=order.__getitem__)[:_MOST], *_authors_of_the_error(sites, upstream)}
    return lookups.states(chosen, until), len(order.keys() - chosen)


def _authors_of_the_error(sites: Sites, upstream: Upstream) -> list[int]:
    """Return the states that wrote the lines which the error points at, however old."""
    return [
        origin
        for key, places in sites.lines.items()
        for place in places[:20]
        if upstream[key].is_known(place.line - 1)
        for origin in upstream[key].authored_lines[place.line - 1].origins
    ]
