"""Three ways to know a thing's versions: from the caller's `state`, from the graph, and from what steps say of it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile
from typing import Any

import regex

from graphmem.effects.rules import Records, first_match
from graphmem.effects.tools.records import verb_of
from graphmem.errors import BadInput
from graphmem.formats.bare_actions import is_in_words, tool_call
from graphmem.model import Diff
from graphmem.recall.catalog import Catalog
from graphmem.recall.terms import phrase, said_by, spaced
from graphmem.record import Record
from graphmem.world.file_text import Hunk, Line

_WHOLE_STATE = "state"
_MOST_MENTIONS = 2000  # the newest
_LONG_LIST = regex.compile(r"(?:,[^,\[\]{}]+){8}")
_SENTENCE_END = regex.compile(r"(?<=[.!?]) +")


@dataclass
class Version:
    resource: str
    project: str
    key: int  # of the step that made or showed it
    how: str
    read: Callable[[], tuple[str, bool]]  # its text, and whether that is whole; a file may have thousands of versions
    value: Any = None
    diff: list[Diff] | None = None  # None if it is to be worked out from the texts


def recorded(catalog: Catalog, name: str) -> list[Version]:
    """Return the values that a path, or the end of one, has had in the `state` that the caller recorded."""
    rows = catalog.rows("SELECT id, key, project FROM visible WHERE has_state ORDER BY key")
    versions, latest = list[Version](), dict[tuple[str, str], str]()
    for (_, key, project), record in zip(rows, catalog.records([id for id, *_ in rows]), strict=True):
        parts = dict(_parts(record["state"], _WHOLE_STATE))
        for path in [path for path in parts if f".{path}".lower().endswith(f".{name}".lower())]:
            value, before = parts[path], latest.get((project, path))
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1, sort_keys=True)
            if text != before:
                how, latest[project, path] = "seen" if before is None else "edited", text
                versions.append(Version(_short(path), project, key, how, partial(_as_is, text, True), value))
        # A caller may report only a part of the world, so a thing is gone only if what held it is there without it.
        for home, path in list(latest):
            holder = path.rpartition(".")[0]
            if home == project and path not in parts and holder in parts and holder != _WHOLE_STATE:
                del latest[home, path]
                versions.append(Version(_short(path), project, key, "deleted", partial(_as_is, "", True)))
    return _of_one_thing(versions, name)


def derived(catalog: Catalog, name: str) -> list[Version]:
    """Return the states of a file, record, table or package in the graph."""
    called = [
        resource
        for resource in catalog.resources()
        if f"/{resource['name']}".endswith((f"/{name}", f":{name}")) or name.endswith(f"/{resource['name']}")
    ]
    return _of_one_thing([version for resource in called for version in _states(catalog, resource)], name)


def mentioned(catalog: Catalog, name: str) -> list[Version]:
    """Return what observations have said of a thing: an object in a world, a page, a row of a table."""
    query = """SELECT id, key, project FROM visible WHERE tool IS NOT NULL
               AND row IN (SELECT rowid FROM said(:name) UNION SELECT rowid FROM shown(:name))
               ORDER BY key DESC LIMIT :most"""
    rows = catalog.rows(query, name=phrase(name), most=_MOST_MENTIONS)[::-1]
    edge = r"\w" if spaced(name) == name else "(?!)"  # where there are no spaces, a word has no edges
    words = r"\s+".join(map(regex.escape, name.split()))
    naming = regex.compile(rf"(?<!{edge}){words}(?!{edge})", regex.IGNORECASE)
    rules = catalog.graph.rules.records
    versions, known = list[Version](), dict[str, set[str]]()  # by project, the sentences that are no news
    for (_, key, project), record in zip(rows, catalog.records([id for id, *_ in rows]), strict=True):
        observation, action = record.get("observation", ""), record | {"thought": ""}
        only_looks = _only_looks(record, rules)
        passage = _passage(observation, naming)
        in_a_list = _LONG_LIST.search(passage.partition("\n")[0])  # such as a menu, which says only that it exists
        sentences = {part for part in _SENTENCE_END.split(passage) if naming.search(part) or "\n" in passage}
        if naming.search(said_by(action)) and not only_looks:
            if first_match(rules.no_effect, observation):
                continue
            how, text = "acted on", passage if passage and not in_a_list else _first_paragraph(observation)
        elif passage and not sentences <= known.get(project, set()) and not (in_a_list and project in known):
            how, text = "seen", passage
        else:
            continue
        known[project] = sentences | (known.get(project, set()) if only_looks and _is_in_words(record) else set())
        # What two results say of a thing can be compared only if both describe it, and not what was done to it.
        is_comparable = how == "seen" and versions and versions[-1].how == "seen"
        read = partial(_as_is, text, False)
        versions.append(Version(name, project, key, how, read, diff=None if is_comparable else []))
    return versions


def _is_in_words(record: Record) -> bool:
    return is_in_words(record.get("tool", ""), record.get("args", {}))


def _only_looks(record: Record, rules: Records) -> bool:
    if _is_in_words(record):
        return tool_call(record["args"]["command"])[0] in rules.looking_actions
    return verb_of(record.get("tool", ""), rules) in ("read", "probe")


def _first_paragraph(text: str) -> str:
    return text.strip().partition("\n\n")[0]


def _of_one_thing(versions: list[Version], name: str) -> list[Version]:
    names = sorted({version.resource for version in versions})
    if len(names) > 1 and name not in names:
        raise BadInput(f"{name!r} could be any of: {', '.join(names[:10])}. Give one of those names")
    return [version for version in versions if len(names) == 1 or version.resource == name]


def _as_is(text: str, whole: bool) -> tuple[str, bool]:
    return text, whole


def _short(path: str) -> str:
    return path.removeprefix(f"{_WHOLE_STATE}.")


def _parts(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    yield path, value
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _parts(inner, f"{path}.{name}")


def _states(catalog: Catalog, resource: dict[str, Any]) -> list[Version]:
    """Return one version for each step, however many edits it made."""
    name, by_step = resource["name"], dict[int, list[dict[str, Any]]]()
    for state in catalog.graph.database.ask("states", resource=resource["key"]):
        key = state["noticed"] if state["how"] in ("seen", "outside") else state["since"]
        # A later read may have shown what the step really did, in place of a guess.
        by_step[key] = [*(other for other in by_step.get(key, []) if other["key"] not in state["undoes"]), state]
    keys, versions = sorted(by_step), []
    for key, until in zip(keys, [*keys[1:], None], strict=False):
        diff = [change for state in by_step[key] for change in _diffs(name, state)]
        read = partial(_file_text_before, catalog, resource["key"], until)
        versions.append(Version(name, resource["project"], key, by_step[key][-1]["how"], read, diff=diff))
    only_named = [version.how for version in versions] == ["seen"] and not versions[0].read()[0]
    return [] if only_named else versions


def _diffs(name: str, state: dict[str, Any]) -> list[Diff]:
    note, hunks = state["note"] or "", [Hunk(*hunk) for hunk in json.loads(state["hunks"])]
    shown = [hunk for hunk in hunks if hunk.line or hunk.removed or not note]  # the others quote a script
    diffs = [Diff(resource=name, line=h.line, removed=tuple(h.removed), added=tuple(h.added), note=note) for h in shown]
    return diffs or ([Diff(resource=name, note=note)] if note else [])


def _file_text_before(catalog: Catalog, resource: int, until: int | None) -> tuple[str, bool]:
    query = "SELECT max(step) FROM file_texts WHERE resource = :resource AND step < coalesce(:until, 1e18)"
    [(version,)] = catalog.rows(query, resource=resource, until=until)
    file_text = catalog.graph.index.stored_text(resource, version).as_file_text()
    gap = [Line(None)] if file_text.lines and file_text.loose else []
    texts: list[Any] = [line.text for line in (*file_text.lines, *gap, *file_text.loose)]
    runs = groupby(texts, key=lambda text: text is None)
    return "\n".join("…" if unseen else "\n".join(run) for unseen, run in runs), file_text.whole


def _passage(text: str, naming: regex.Pattern[str]) -> str:
    """Return the first line that names a thing, with the lines that are indented or listed under it."""
    if not (found := naming.search(text)):
        return ""
    first, *rest = text[text.rfind("\n", 0, found.start()) + 1 :].split("\n")

    def is_under(line: str) -> bool:
        deeper = len(line) - len(line.lstrip()) > len(first) - len(first.lstrip())
        return bool(line.strip()) and (deeper or first.rstrip().endswith(":"))

    return "\n".join([first, *takewhile(is_under, rest)]).strip()
