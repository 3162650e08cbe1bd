"""One clause, taken apart: its subject, attribute and values, and whether it adds, changes or withdraws."""

import unicodedata
from dataclasses import dataclass

import regex

from graphmem.effects.statements import first_verb
from graphmem.facts.lore import ENGLISH, Language, Lore, any_of
from graphmem.recall.terms import terms

Words = frozenset[str]
_NAME = regex.compile(r"(?<=\S\s+\(?)\p{Lu}[\w.-]*|\S*(?:\p{L}[-_/]?\d|\w[_/]\w|\w\p{Lu})\S*")
_LONGEST_SUBJECT = 9  # words


@dataclass(frozen=True)
class Claim:
    text: str
    quote: str  # the part of the message that it came from
    language: str
    words: Words  # stems, without those that only signal
    subject: Words  # empty if it is the speaker, or unclear
    names: Words
    quantities: Words  # numbers, dates and frequencies
    former: Words  # the value that it says is left behind
    attribute: str | None
    ends: str | None  # the attribute whose value it may bring to an end, as doing a task does
    changes: bool
    adds: bool
    denies: bool
    withdraws: bool
    defines: bool
    personal: bool
    lasting: bool


def claim_of(text: str, quote: str, code: str, lore: Lore) -> Claim:
    language, plain = lore.language(code), straight(text)

    def has(patterns: tuple[str, ...]) -> bool:
        return bool(language.find(patterns, plain))

    attribute = next((name for name, known in lore.attributes.items() if has(known.says)), None)
    ends = next((name for name, known in lore.attributes.items() if has(known.ended_by)), None)
    # Many values share the wording of such an attribute, so it must not make them look alike.
    wording = lore.attribute(attribute).says if lore.attribute(attribute).asked else ()
    bare = language.without(wording, plain)
    bare = language.without(language.withdrawals + language.changes + language.additions + language.denials, bare)
    words = words_of(bare, language)
    spelt_out = " ".join(match[0] for match in any_of(language.quantities, language.spaced).finditer(plain))
    quantities = words & words_of(spelt_out, language) | {word for word in words if word[0].isdigit()}
    said = language.find(lore.attribute(attribute).says, plain)
    is_speakers = said and language.find(language.personal, said[0])  # "they hired me"
    former = language.find(language.formers, plain)
    changes = has(language.changes) or bool(former)
    return Claim(
        text=text,
        quote=quote,
        language=code,
        words=words,
        subject=Words() if is_speakers else words & words_of(_subject(plain, code, language), language),
        names=words & words_of(" ".join(_NAME.findall(plain)), language) - quantities,
        quantities=quantities,
        former=words_of(next(filter(None, former.groups()), ""), language) if former else Words(),
        attribute=attribute,
        ends=ends,
        changes=changes,
        adds=has(language.additions) or (has(language.happenings) and not changes),
        denies=has(language.denials) != has(lore.attribute(attribute).denied_by),
        withdraws=has(language.withdrawals) and not former,
        defines=has(language.defines),
        personal=has(language.personal),
        lasting=(has(language.lasting) or has(language.rules)) and not has(language.passing),
    )


def words_of(text: str, language: Language) -> Words:
    """The stems of the words that carry meaning. Words joined by hyphens count apart, but an id stays whole."""
    text = regex.sub(r"(?<=\d),(?=\d{3})", "", language.without(language.fillers, straight(text)))
    text = regex.sub(r"(?<=\p{Ll}{2})-(?=\p{L}+(?![\w-]*\d))", " ", text)
    if not language.spaced:
        text = regex.sub(r"\d+(?:[.:]\d+)*", lambda number: f" {_in_ascii(number[0])} ", text)
    ending = any_of((language.endings,), False)
    return Words(ending.sub("", word) for word in terms(text))


def straight(text: str) -> str:
    """With typographic quotes as a keyboard types them. The length stays the same."""
    return text.translate(str.maketrans("‘’“”\u00a0", "''\"\" "))


def _in_ascii(number: str) -> str:
    return "".join(str(unicodedata.digit(mark, mark)) for mark in number)


def _subject(clause: str, code: str, language: Language) -> str:
    """What stands before the first verb. Without a trained pipeline, the pack's words find that verb."""
    speaker = language.find(language.speaker, clause)
    if speaker and not words_of(language.without(language.changes, clause[: speaker.start()]), language):
        return ""
    end = first_verb(clause) if code == ENGLISH else None
    if not end:
        verbs = any_of(language.verbs, language.spaced).finditer(clause)
        sure = next((verb.start() for verb in verbs if words_of(clause[: verb.start()], language)), len(clause))
        likely = (
            word.start()
            for word in any_of(language.inflected).finditer(clause, endpos=sure)
            if words_of(clause[: word.start()], language) and not _leads_up_to(clause, word.end(), sure, language)
        )
        end = next(likely, sure)
    return clause[:end] if end < len(clause) and len(clause[:end].split()) <= _LONGEST_SUBJECT else ""


def _leads_up_to(clause: str, start: int, verb: int, language: Language) -> bool:
    """A word that a verb follows closely is a plural noun, as in "backups of the wiki are kept"."""
    return verb < len(clause) and len(words_of(clause[start:verb], language)) <= 2
