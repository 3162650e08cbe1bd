"""Build the history of a file, record or other thing up to a step."""

from difflib import get_close_matches

from graphmem.errors import BadInput, NotFound
from graphmem.model import Diff, History, State
from graphmem.recall.catalog import Catalog
from graphmem.recall.versions import Version, derived, mentioned, recorded
from graphmem.world.file_text import Line, rewritten


def history(catalog: Catalog, name: str, at: str | None, k: int | None) -> History:
    """Return the last `k` states of a thing in `at`'s project, or else in the project where it changed last."""
    if not (name := name.encode(errors="replace").decode().strip()):
        raise BadInput("name the resource: a path, an id, a key of the recorded state, or what steps call it")
    until, project = (None, catalog.project) if at is None else catalog.graph.index.whereabouts(at, catalog.project)
    within = Catalog(catalog.graph, project)
    if not (versions := recorded(within, name) or derived(within, name) or mentioned(within, name)):
        raise NotFound(f"no step has shown or changed {name!r}{_suggestion(within, name)}")
    project = project or _latest_project(catalog, versions)
    versions = [version for version in versions if version.project == project]
    if not (known := [version for version in versions if until is None or version.key <= until]):
        raise NotFound(f"nothing was known of {name!r} at {at}; it first shows at {_id_of(catalog, versions[0])}")
    earlier = max(len(known) - (k or len(known)), 0)
    steps = catalog.steps([_id_of(catalog, version) for version in known[earlier:]])
    states = []
    for place, step in enumerate(steps, earlier):
        version = known[place]
        text, whole = version.read()
        diff = version.diff if version.diff is not None else _between(known[place - 1], version) if place else []
        fields = {"resource": version.resource, "how": version.how, "value": version.value}
        states.append(State(**fields, step=step, text=text, whole=whole, diff=tuple(diff)))
    return History(resource=known[0].resource, states=tuple(states), earlier=earlier)


def _id_of(catalog: Catalog, version: Version) -> str:
    return str(catalog.rows("SELECT id FROM visible WHERE key = :key", key=version.key)[0][0])


def _latest_project(catalog: Catalog, versions: list[Version]) -> str:
    last = {version.project: version.key for version in versions}
    query = "SELECT moment FROM visible WHERE key = :key"
    return max(last, key=lambda project: catalog.rows(query, key=last[project]))


def _between(old: Version, new: Version) -> list[Diff]:
    before, after = ([Line(text) for text in version.read()[0].splitlines()] for version in (old, new))
    return [
        Diff(resource=new.resource, line=hunk.line, removed=tuple(hunk.removed), added=tuple(hunk.added))
        for hunk in rewritten(before, after, None)[1]
    ]


def _suggestion(catalog: Catalog, name: str) -> str:
    close = get_close_matches(name, sorted({resource["name"] for resource in catalog.resources()}))
    return f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
