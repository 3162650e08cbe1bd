"""The pack `ranking`."""

from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from graphmem import packs
from graphmem.effects.rules import Patterns, TextPatterns


class RankingPatterns(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    asides: TextPatterns
    headings: Patterns
    marked_lines: Patterns
    source_readers: Patterns
    directives: Patterns
    assertions: Patterns
    annotation_readers: Patterns
    raises: Patterns
    regular_expressions: Patterns
    logic: frozenset[str]
    deletions: Patterns
    boilerplate: frozenset[str]


def load_patterns(user_folder: Path | None = None) -> RankingPatterns:
    return _load(user_folder, packs.stamped(user_folder))


@lru_cache(maxsize=8)
def _load(user_folder: Path | None, files: object) -> RankingPatterns:
    try:
        return RankingPatterns.model_validate(packs.section("ranking", user_folder))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise packs.invalid(user_folder, ("ranking", *error["loc"]), error["msg"]) from None
