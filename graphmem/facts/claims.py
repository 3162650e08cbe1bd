"""Parses one clause into a claim: its subject, attribute and values, and whether it adds, changes or withdraws."""

import unicodedata
from dataclasses import dataclass

import regex

from graphmem.facts.rules import Cues, FactRules, any_of, straight
from graphmem.recall.terms import terms

Words = frozenset[str]
_NAME = regex.compile(r"(?<=\S\s+\(?)\p{Lu}[\w.-]*|\S*(?:\p{L}[-_/]?\d|\w[_/]\w|\w\p{Lu})\S*")
_NUMBER = regex.compile(r"(?<![\w.:-])(\p{Sc}?)\d[\d,.]*(:\d\d)?(?: ?([ap]m)\b|([\p{L}%]*))")
_LONGEST_SUBJECT = 9  # words


@dataclass(frozen=True)
class Claim:
    text: str
    quote: str  # the part of the message that it came from
    language: str
    words: Words  # stems, without fillers and cue words
    subject: Words  # empty if it is the speaker, or unclear
    people: Words  # relatives and the like whom it is about
    names: Words
    quantities: Words  # numbers, dates and frequencies
    quantity_kinds: Words
    former: Words  # the value that it says is left behind
    attribute: str | None
    ends: str | None  # the attribute whose value it may end, as doing a task does
    changes: bool
    adds: bool
    denies: bool
    withdraws: bool
    defines: bool  # "X is Y"
    collects: bool  # "X includes Y"
    happened: bool  # it tells of one occasion, as "I paid" does
    prefers: bool
    is_personal: bool
    is_rule: bool
    is_critical: bool
    # The rest depends on the message around the clause.
    context: str = ""  # the message or, in a long one, the sentence
    update_chance: float = 0  # that the clause reports a change, by the classifier
    is_tentative: bool = False  # probably small talk, so it counts only if it replaces a fact
    corrects: str | None = None  # the text of the claim just before it, which it takes back


def parse_claim(text: str, quote: str, language: str, rules: FactRules) -> Claim:
    cues = rules.cues(language)
    plain = cues.standard(text)

    def has(patterns: tuple[str, ...]) -> bool:
        return bool(cues.find(patterns, plain))

    name = next((name for name, known in rules.attributes.items() if has(known.says)), None)
    attribute = rules.attribute(name)
    # All tasks share the wording "I need to", so it must not make them look alike.
    bare = cues.without(attribute.says if attribute.asked else (), plain)
    words = stems_of(cues.without(cues.withdrawals + cues.changes + cues.additions + cues.denials, bare), cues)
    spelt_out = " ".join(match[0] for match in any_of(cues.quantities, cues.spaced).finditer(plain))
    quantities = words & stems_of(spelt_out, cues) | {word for word in words if word[0].isdigit()}
    wording = cues.find(attribute.says, plain)
    is_about_speaker = wording and cues.find(cues.personal, wording[0])  # "they hired me"
    subject = "" if is_about_speaker else subject_of(plain, cues)
    person = cues.find(cues.people, subject or " ".join(plain.split()[:2]))
    former = cues.find(cues.formers, plain)
    changes = has(cues.changes) or bool(former)
    return Claim(
        text=text,
        quote=quote,
        language=language,
        words=words,
        subject=words & stems_of(subject, cues),
        people=stems_of(person[0], cues) if person else Words(),
        names=words & stems_of(" ".join(_NAME.findall(plain)), cues) - quantities,
        quantities=quantities,
        quantity_kinds=quantity_kinds(plain, cues),
        former=stems_of(next(filter(None, former.groups()), ""), cues) if former else Words(),
        attribute=name,
        ends=next((name for name, known in rules.attributes.items() if has(known.ended_by)), None),
        changes=changes,
        adds=has(cues.additions),
        denies=has(cues.denials) != has(attribute.denied_by),
        withdraws=has(cues.withdrawals) and not former,
        defines=has(cues.defines),
        collects=has(cues.collections),
        happened=has(cues.happenings) and not changes,
        prefers=has(cues.preferences),
        is_personal=has(cues.personal),
        is_rule=has(cues.rules) or has(cues.instructions),
        is_critical=any(known.critical and has(known.says) for known in rules.attributes.values()),
    )


def stems_of(text: str, cues: Cues) -> Words:
    return Words(words_by_stem(text, cues))


def words_by_stem(text: str, cues: Cues) -> dict[str, str]:
    """Return the content words of a text. Words joined by hyphens count apart, but an id stays whole."""
    text = regex.sub(r"(?<=\d),(?=\d{3})", "", cues.without(cues.fillers, straight(text)))
    text = regex.sub(r"(?<=\p{Ll}{2})-(?=\p{L}+(?![\w-]*\d))", " ", text)
    if not cues.spaced:
        text = regex.sub(r"\d+(?:[.:]\d+)*", lambda number: f" {_in_ascii(number[0])} ", text)
    ending = any_of((cues.endings,), False)
    return {ending.sub("", word): word for word in terms(text)}


def quantity_kinds(text: str, cues: Cues) -> Words:
    """Name the kinds of quantity in a text: "clock", "number", a unit such as "mg", or the place of a pack's entry."""
    kinds = {str(place) for place, pattern in enumerate(cues.quantities) if cues.find((pattern,), text)}
    for _, minutes, half_of_day, unit in _NUMBER.findall(text):
        kinds.update(["clock"] if minutes or half_of_day else ["number", unit.lower() or "number"])
    return Words(kinds)


def subject_of(clause: str, cues: Cues) -> str:
    """Return what stands before the first verb, or "" if that is the speaker or cannot be told."""
    speaker = cues.find(cues.speaker, clause)
    if speaker and not stems_of(cues.without(cues.changes, clause[: speaker.start()]), cues):
        return ""
    verbs = any_of(cues.verbs, cues.spaced).finditer(clause)
    known_verb = next((verb.start() for verb in verbs if stems_of(clause[: verb.start()], cues)), len(clause))
    likely_verbs = (
        word.start()
        for word in any_of(cues.inflected).finditer(clause, endpos=known_verb)
        if stems_of(clause[: word.start()], cues) and not _is_plural_noun(clause, word.end(), known_verb, cues)
    )
    end = next(likely_verbs, known_verb)
    return clause[:end] if end < len(clause) and len(clause[:end].split()) <= _LONGEST_SUBJECT else ""


def _is_plural_noun(clause: str, word_end: int, verb: int, cues: Cues) -> bool:
    """A word that a verb follows closely is a noun, as in "backups of the wiki are kept"."""
    return verb < len(clause) and len(stems_of(clause[word_end:verb], cues)) <= 2


def _in_ascii(number: str) -> str:
    return "".join(str(unicodedata.digit(mark, mark)) for mark in number)
