"""The pack `questions`: how people word what they ask."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from graphmem import packs


def _checked(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


Word = Annotated[str, Field(pattern=r"\w|^>$")]
Patterns = tuple[Annotated[str, AfterValidator(_checked)], ...]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DatePhrases(_Strict):
    months: str
    days: str
    counts: str
    relative: Patterns
    calendar: Patterns
    recent: Patterns


class Phrasing(_Strict):
    """`extractors/questions.toml` explains each field."""

    fillers: frozenset[Word]
    failing: frozenset[Word]
    says_failed: Patterns
    asides: Patterns
    points_at_present: Patterns
    present_tense: Patterns
    quotes_agent: Patterns
    tests: Patterns
    passing_lines: Patterns
    complaints: Patterns
    tools: frozenset[Word]
    errors: tuple[tuple[Word, ...], ...]
    synonyms: tuple[tuple[Word, ...], ...]
    origins: Patterns
    reasons: Patterns
    attempts: Patterns
    looks_back: Patterns
    looks_ahead: Patterns
    earliest: Patterns
    latest: Patterns
    loops: Patterns
    repeats: Patterns
    about_work: Patterns
    retreats: Patterns
    did_not_help: Patterns
    refusals: Patterns
    irreversible: Patterns
    dates: DatePhrases


def says(patterns: Patterns, text: str) -> bool:
    """Report whether any of the patterns is found in the text, in any case."""
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)


def without(patterns: Patterns, text: str) -> str:
    """Return the text with a comma in place of whatever the patterns match."""
    for pattern in patterns:
        text = re.sub(pattern, " , ", text, flags=re.IGNORECASE)
    return text


def load_phrasing(user_folder: Path | None) -> Phrasing:
    """Return the shipped pack, merged with the user's."""
    files = packs.stamped(user_folder)
    return _load(user_folder if files else None, files)


@lru_cache(maxsize=8)
def _load(user_folder: Path | None, files: tuple[tuple[Path, int], ...]) -> Phrasing:
    try:
        return Phrasing.model_validate(packs.section("questions", user_folder))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise packs.invalid(user_folder, ("questions", *error["loc"]), error["msg"]) from None
