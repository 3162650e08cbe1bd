"""How much of a guess each kind of hop is: 0 where the text leaves no doubt."""

from graphmem.effects import paths
from graphmem.effects.code.references import Mention
from graphmem.effects.words import plain
from graphmem.trace.walk.document import Document

_IMPORTED_BY_ANY_LANGUAGE = ("json", "template")


def in_reference(source: Document, mention: Mention, fitting: list[Document]) -> list[int]:
    """From a reference to each of the files that fit it."""
    nearness = {target.key: _nearness(source, mention, target) for target in fitting if fitting[1:]}
    by_nearness = sorted(fitting, key=lambda target: nearness.get(target.key, ()))
    nearest = {_ending(target): nearness.get(target.key) for target in by_nearness}

    def guesses(target: Document) -> int:
        crosses_languages = (
            mention.form == "module"
            and not source.language.runs_commands
            and target.language_name not in (source.language_name, *_IMPORTED_BY_ANY_LANGUAGE)
        )
        may_be_chance = mention.form == "word" and target.language_name == "any" and "/" not in mention.target
        return 2 * crosses_languages + (nearness.get(target.key) != nearest.get(_ending(target))) + may_be_chance

    return list(map(guesses, fitting))


def in_membership(files: Document, members: list[Document], typed: frozenset[str]) -> list[int]:
    """From a folder or a glob to each of its files. `config/$1.ini` is the one that the command line names, if any."""
    chosen = {
        member.key for member in members if plain(paths.stem(member.name)) in typed and not member.language.siblings
    }

    def guesses(member: Document) -> int:
        # A folder may be scanned for data, but code, and whatever is asked for by name, is only looked up in it.
        is_scanned = (member.language.data or member.language.provides) and not member.is_named_somewhere
        is_only_near = files.name.endswith("/") and not is_scanned
        is_passed_over = bool(chosen) and member.key not in chosen
        return is_only_near + is_passed_over + 2 * member.language.prose

    return list(map(guesses, members))


def can_name(user: Document, owner: Document, title: str) -> bool:
    """Settings and variables are for anyone. Code is named from its own language, a command line or a setting."""
    if owner.language.data or owner.language.provides or user.language_name == owner.language_name:
        return True
    if owner.language.runs_commands:
        return title.isupper() or user.kind == "command" or user.language.runs_commands
    return user.kind == "command" or user.language.data


def _nearness(source: Document, mention: Mention, target: Document) -> tuple[bool, int]:
    """The file that a reference spells out exactly is nearest; then the one in the nearest folder."""
    is_exact = target.name in (mention.target, paths.resolve(source.folder, mention.target))
    return is_exact, paths.shared_depth(source.folder, paths.parent(target.name))


def _ending(file: Document) -> str:
    return file.name.rpartition(".")[2]
