"""What the packs say about languages and domains, under `[facts]`."""

from functools import cache, cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from graphmem import packs
from graphmem.model.fact import Room

ENGLISH = "en"
UNKNOWN = ""


def _compilable(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compilable)]
Patterns = tuple[Pattern, ...]


@cache
def any_of(patterns: Patterns, whole_words: bool = True) -> regex.Pattern[str]:
    either = "|".join(patterns) or "(?!)"
    return regex.compile(rf"(?:(?<![\w-])|(?='))(?:{either})(?![\w-])" if whole_words else either, regex.IGNORECASE)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Language(_Table):
    """`extractors/facts/english.toml` explains each key."""

    script: Pattern = "(?!)"  # a letter that only this language has
    spaced: bool = True
    stops: str = ""  # marks that end a sentence, beyond the usual ones
    endings: Pattern = "(?!)"
    fillers: Patterns = ()
    verbs: Patterns = ()
    inflected: Patterns = ()
    speaker: Patterns = ()
    personal: Patterns = ()
    quantities: Patterns = ()
    defines: Patterns = ()
    joints: Patterns = ()
    lead_ins: Patterns = ()
    questions: Patterns = ()
    hypotheticals: Patterns = ()
    requests: Patterns = ()
    rules: Patterns = ()
    small_talk: Patterns = ()
    lasting: Patterns = ()
    passing: Patterns = ()
    changes: Patterns = ()
    additions: Patterns = ()
    happenings: Patterns = ()
    denials: Patterns = ()
    withdrawals: Patterns = ()
    formers: Patterns = ()
    references: Patterns = ()
    pronouns: Patterns = ()
    separators: Patterns = ()
    list_openers: Patterns = ()
    titles: Patterns = ()
    edits: tuple[tuple[Pattern, str], ...] = ()

    def find(self, patterns: Patterns, text: str) -> regex.Match[str] | None:
        return any_of(patterns, self.spaced).search(text)

    def without(self, patterns: Patterns, text: str) -> str:
        return any_of(patterns, self.spaced).sub(" ", text)


class Attribute(_Table):
    says: Patterns  # how a statement gives it
    asked: Patterns = ()  # how a question asks for all its values
    denied_by: Patterns = ()  # wording that says the opposite
    ended_by: Patterns = ()  # what withdraws a value, beyond the language's own words
    holds: Literal["one", "many"] | None = None
    expires_after_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    room: Room | None = None
    topic: str | None = None


class Lore(_Table):
    languages: dict[str, Language]
    other_languages: tuple[str, ...]
    multilingual: Patterns
    environments: Patterns
    attributes: dict[str, Attribute]
    topics: dict[str, str]

    def language(self, code: str) -> Language:
        return self.languages.get(code) or Language()

    def attribute(self, name: str | None) -> Attribute:
        return self.attributes[name] if name else _NO_ATTRIBUTE

    def language_of(self, text: str) -> str:
        """By script, then by whose commonest words it has. One stray word does not make plain ASCII foreign."""
        for code, language in self.languages.items():
            if regex.search(language.script, text):
                return code
        if len(regex.findall(r"[^\P{L}\p{Latin}]", text)) * 3 > len(regex.findall(r"\p{L}", text)):
            return UNKNOWN
        words = regex.findall(r"\p{L}{2,}", text.lower())
        counts = {code: sum(word in common for word in words) for code, common in self._common_words.items()}
        counts[ENGLISH] = max(counts[ENGLISH], text.isascii())
        return max(counts, key=counts.__getitem__)

    @cached_property
    def _common_words(self) -> dict[str, set[str]]:
        spaced = [code for code, language in self.languages.items() if language.spaced]
        return {code: _stop_words(code) for code in (ENGLISH, *spaced, *self.other_languages)}


_NO_ATTRIBUTE = Attribute(says=())


def _stop_words(code: str) -> set[str]:
    try:
        return set(import_module(f"spacy.lang.{code}.stop_words").STOP_WORDS)
    except ImportError:  # spaCy lacks the language, so only its script tells it apart
        return set()


def load_lore(user_folder: Path | None) -> Lore:
    return _load(user_folder, packs.stamped(user_folder))


@lru_cache(maxsize=8)
def _load(user_folder: Path | None, files: tuple[tuple[Path, int], ...]) -> Lore:
    table, shipped = packs.section("facts", user_folder), packs.section("facts")["attributes"]
    try:
        lore = Lore.model_validate(table)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise packs.invalid(user_folder, ("facts", *error["loc"]), error["msg"]) from None
    own_first = sorted(lore.attributes.items(), key=lambda named: named[0] in shipped)
    return lore.model_copy(update={"attributes": dict(own_first)})
