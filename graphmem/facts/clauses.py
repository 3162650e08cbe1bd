"""Splits a message into the clauses that could state a fact. Questions, requests, guesses and pasted text go."""

from collections.abc import Iterator
from dataclasses import replace

import regex

from graphmem.facts.claims import Claim, parse_claim
from graphmem.facts.rules import ENGLISH, Cues, FactRules, any_of, straight

_LONGEST_MESSAGE = 2000  # characters of prose; more is a document that was pasted
_LONGEST_CONTEXT = 200  # characters
_FENCED = regex.compile(r"```.*?(?:```|\Z)|<(\w[\w-]*)[^>]*>.*?</\1>", regex.DOTALL)
_PASTED = regex.compile(
    r"^(?:\s{2}|\t|[>$#|+@\[{<]|//|\W*\d{4}-\d\d-\d\d|\W*\d\d:\d\d:\d\d|\S+:\d+[: ]|E\s)|[{}]|=>|::|\S\s{3,}\S|;$"
    r"|\b(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|Traceback)\b|(?i:\w*(?:error|exception|warning|fatal)):"
)
_BULLET = regex.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
# Words alone, after a capital or "i". Stray spaces or a last semicolon do not make such a line code.
_TYPED = regex.compile(r"\s*(?:I|[Mm]y|[Ww]e|i(?=['’]?m? \p{L}{2}))\b[\p{L}\d\s'’,.!?-]+;?")
_QUOTED = regex.compile(r""""[^"]*"|`[^`]*`|(?<!\w)'(?:[^']|(?<=\w)'(?=\w))*'(?!\w)""")
_LIST = regex.compile(r"^(?P<heading>.{1,80}):[ \r]*(?:\n\s*(?:[-*•]|\d+[.)]) +(?P<item>.{1,60})$)+", regex.MULTILINE)
_QUESTION_MARK = regex.compile(r"[?？؟]\W*$|^¿|:$")


def prose_of(message: str) -> str:
    """Return the lines of a message that a person typed, without code and logs."""
    lines = (_BULLET.sub("", line).rstrip() for line in _FENCED.sub("\n", message).splitlines())
    return "\n".join(line for line in lines if line and (_TYPED.fullmatch(line) or not _PASTED.search(line)))


def is_document(prose: str) -> bool:
    """Say whether a message is so long that most of it was probably pasted."""
    return len(prose) > _LONGEST_MESSAGE


def candidate_claims(message: str, rules: FactRules) -> Iterator[Claim]:
    """Yield the claims of a message. Of a pasted document, only the writer's own medical limits count."""
    prose = prose_of(message)
    yield from _listed_allergies(message, rules)
    if is_document(prose):
        yield from _medical_limits(prose, rules)
        return
    for sentence in _sentences(prose, rules):
        context = prose if len(prose) <= _LONGEST_CONTEXT else sentence
        claims = list(_claims_of(sentence, rules))
        yield from (replace(claim, context=context) for claim in [*claims, *_asides(sentence, claims, rules)])


def _medical_limits(document: str, rules: FactRules) -> Iterator[Claim]:
    """Yield the medical limits at either end of a document, where the person's own words are."""
    wordings = any_of(tuple(says for known in rules.attributes.values() if known.critical for says in known.says))
    half = _LONGEST_MESSAGE // 2
    for sentence in _sentences(document[:half], rules)[:-1] + _sentences(document[-half:], rules)[1:]:
        if wordings.search(straight(sentence)):
            yield from (claim for claim in candidate_claims(sentence, rules) if claim.is_critical and claim.is_personal)


def title_in(message: str, rules: FactRules) -> str | None:
    """Return the title of the document that a message says the conversation is about."""
    patterns = tuple(pattern for cues in rules.languages.values() for pattern in cues.titles)
    found = any_of(patterns, False).search(straight(message))
    return next(filter(None, found.groups()), None) if found else None


def _sentences(prose: str, rules: FactRules) -> list[str]:
    stops = regex.escape("".join(cues.stops for cues in rules.languages.values()))
    abbreviations = "|".join(word for cues in rules.languages.values() for word in cues.abbreviations)
    end = rf"""(?<=[.!?]["'”’)]?)(?<!\b(?i:{abbreviations})\.| \p{{Lu}}\.\p{{Lu}}\.)\s+|(?<=[\n{stops}])| :-?[()DP] """
    return [sentence for part in regex.split(end, prose) if (sentence := part.strip())]


def _claims_of(sentence: str, rules: FactRules) -> Iterator[Claim]:
    language = rules.language_of(sentence)
    cues = rules.cues(language)
    for edit, statement in cues.edits:
        if found := any_of((edit,), False).fullmatch(straight(sentence)):
            if not cues.find(cues.hypotheticals, sentence[: found.start(1)]):
                yield parse_claim(found.expand(statement).replace("_", " "), sentence, language, rules)
            return
    if title_in(sentence, rules):
        return
    quotes = [quote for quote in any_of(cues.joints, False).split(sentence) if quote.strip()]
    withdrawn = ""
    for quote in quotes[:-1] if _QUESTION_MARK.search(sentence) else quotes:
        clause = without_lead_ins(quote.strip(), cues)
        plain = cues.standard(clause)
        if cues.find(cues.hypotheticals, plain) or cues.find(cues.questions, plain):
            return  # the rest of the sentence depends on it
        if not cues.find(cues.rules, plain) and cues.find(cues.requests + cues.small_talk, plain):
            continue
        claim = parse_claim(clause, quote, language, rules)
        if wording := cues.find(rules.attribute(claim.attribute).says, straight(clause)):
            if claim.withdraws:
                withdrawn = clause[wording.end() :].strip()
            elif withdrawn and not claim.denies and (text := _with_object(clause, wording.end(), withdrawn, cues)):
                claim = parse_claim(text, sentence, language, rules)
        if claim.words or (claim.withdraws and language == ENGLISH):
            yield claim


def _asides(sentence: str, claims: list[Claim], rules: FactRules) -> Iterator[Claim]:
    """Yield what a person says of themselves in the parts of a sentence that gave none of `claims`."""
    language = rules.language_of(sentence)
    cues = rules.cues(language)
    unquoted = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), straight(sentence))
    for found in any_of(cues.asides, cues.spaced).finditer(unquoted):
        aside = sentence[slice(*found.span("aside"))]
        if any(aside in claim.quote or claim.quote.strip() in aside for claim in claims):
            continue
        for claim in _claims_of(aside, rules):
            if _lacks_its_allergen(claim, rules):  # "no nuts, as I'm allergic"
                yield parse_claim(sentence, sentence, language, rules)
            elif claim.is_critical or found.groupdict().get("unsure") is None:
                yield claim


def _listed_allergies(message: str, rules: FactRules) -> Iterator[Claim]:
    """Yield a claim for each list whose heading, such as "I'm allergic to:", gives its items their meaning."""
    for found in _LIST.finditer(_FENCED.sub("\n", message)):
        for claim in _claims_of(found["heading"], rules):
            if _lacks_its_allergen(claim, rules):
                text = f"{claim.text}: {', '.join(map(str.strip, found.captures('item')))}"
                yield replace(parse_claim(text, found[0], claim.language, rules), context=text)


def _lacks_its_allergen(claim: Claim, rules: FactRules) -> bool:
    return rules.attribute(claim.attribute).is_allergy and len(claim.words - claim.people) == 1


def _with_object(clause: str, verb_end: int, thing: str, cues: Cues) -> str | None:
    """Put `thing` in place of the verb's pronoun, as in "I used to hate opera, but now I love it"."""
    plain = straight(clause)
    if not (pronoun := any_of(cues.pronouns).match(plain, pos=verb_end + 1)):
        return None
    speakers = any_of(cues.speaker).finditer(plain, endpos=pronoun.start())
    return clause[max((speaker.start() for speaker in speakers), default=0) : pronoun.start()] + thing


def without_lead_ins(clause: str, cues: Cues) -> str:
    while (found := any_of(cues.lead_ins, False).match(straight(clause))) and found.end():
        clause = clause[found.end() :].lstrip()
    return clause
