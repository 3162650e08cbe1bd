"""Tell which parts of the index were derived by other code or packs, and empty only those."""

import json
import re
import uuid
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from graphmem import packs
from graphmem.effects.statements import has_trained_pipeline
from graphmem.graph.digests import CodeDigest, code_digest
from graphmem.graph.index import Index

# "steps" is what extraction fills. "layers" is what other packages keep, which any pack may bear on.
Part = Literal["index", "steps", "words", "links", "layers"]

_PACKAGE = Path(__file__).parent.parent
_SOURCES: dict[Part, str] = {
    "index": "graph/index.sql",
    "steps": """effects model/effect.py journal/clock.py journal/folding.py world/extracted_step.py world/packing.py
                graph/steps.sql graph/extraction.py graph/step_rows.py graph/placing.py""",
    "words": "graph/words.sql graph/words.py",
    "links": """world graph/links.sql graph/linking.py graph/store.py graph/stored.py graph/checkpoints.py
                graph/proofs.py graph/index.py graph/stored_texts.py""",
}
_PACKS_WITHOUT_EFFECTS = {
    "facts", "hosts", "looking", "paging", "prefetch", "questions", "ranking", "runners", "search", "secrets", "users",
    "workspace",
}  # fmt: skip
_SETTINGS_OF_STEPS = ("cursor", "steps", "folders", "beginning *", "words missing")
_OWN_SETTINGS = (*_SETTINGS_OF_STEPS, "last key", "build", "proofs", "copied", "compared *", "unscrubbed")


def current_versions(user_packs: Path | None) -> dict[Part, CodeDigest]:
    own = [packs.read(file) for file in packs.user_files(user_packs)]
    for_effects = [table for pack in own for table in pack.items() if table[0] not in _PACKS_WITHOUT_EFFECTS]
    return _versions(json.dumps([for_effects, has_trained_pipeline()], default=str), json.dumps(own, default=str))


@cache
def _versions(for_effects: str, for_layers: str) -> dict[Part, CodeDigest]:
    shipped = packs.shipped("extractors")
    sources = {part: [_PACKAGE / name for name in names.split()] for part, names in _SOURCES.items()}
    sources["steps"] += [path for path in sorted(shipped.iterdir()) if path.stem not in _PACKS_WITHOUT_EFFECTS]
    sources["layers"] = [shipped]
    also = {"steps": for_effects, "layers": for_layers}
    return {part: code_digest(*paths, also=also.get(part, "")) for part, paths in sources.items()}


def outdated_parts(index: Index, versions: dict[Part, CodeDigest]) -> set[Part]:
    if not index.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'versions'").fetchone():
        return set(versions)
    return {part for part, version in versions.items() if not index.is_made_by(part, version)}


def start_again(index: Index, parts: set[Part], versions: dict[Part, CodeDigest]) -> None:
    """Empty some parts, and all that was derived from them, inside the open transaction."""
    from graphmem.graph.words import empty_words

    if "index" in parts:
        index.run_script(_schema("index"))
    if "steps" in parts:
        parts = parts | {"words", "links"}
        _create_anew(index, "steps")
        index.unset(*_SETTINGS_OF_STEPS)
    if "words" in parts:
        empty_words(index)
    if "links" in parts:
        _create_anew(index, "links")
        index.db.execute("UPDATE steps SET key = NULL, request = NULL, command = NULL, commands = NULL")
        index.db.execute("UPDATE projects SET disturbed = NULL, cut = NULL, rewinds = rewinds + 1")
        index.unset("proofs", "copied")
    keep_only_layers(index, "reads_only_the_journal AND NOT ?", "layers" in parts)
    for part in parts:
        index.set_version(part, versions[part])


def keep_only_layers(index: Index, condition: str, *values: object) -> None:
    """Drop the layers that do not meet a condition, and every table and setting that nobody has declared."""
    for (name,) in index.db.execute(f"SELECT name FROM layers WHERE NOT ({condition})", values).fetchall():
        index.drop_layer(name)
    declared = {name for (name,) in index.db.execute("SELECT value FROM layers, json_each(objects)")}
    own = {name for part in _SOURCES for name in _objects(part)}
    of_words = {f"words_{name}" for name in ("data", "idx", "config")}
    index.drop(index.objects() - declared - own - of_words)
    patterns = [*_OWN_SETTINGS, *(f"{name} *" for (name,) in index.db.execute("SELECT name FROM layers"))]
    index.db.execute(
        "DELETE FROM settings WHERE NOT EXISTS (SELECT 1 FROM json_each(?) kept WHERE name GLOB kept.value)",
        [json.dumps(patterns)],
    )
    index.set("build", uuid.uuid4().hex)


def _create_anew(index: Index, part: Part) -> None:
    """Make a part's tables. Those that only an earlier version had are dropped later, as undeclared."""
    index.drop(_objects(part))
    index.run_script(_schema(part))


def _objects(part: Part) -> Iterable[str]:
    return re.findall(r"^CREATE (?:\w+ )?(?:TABLE|INDEX|VIEW) (\w+)", _schema(part), re.MULTILINE)


def _schema(part: Part) -> str:
    return Path(__file__).with_name(f"{part}.sql").read_text("utf-8")
