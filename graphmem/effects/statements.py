"""Causes that someone stated in words: "the build fails because I renamed the flag"."""

import importlib.util
import re
import threading
from functools import cache
from typing import TYPE_CHECKING

from graphmem.effects.rules import English
from graphmem.model.effect import Statement

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Span

TRAINED_PIPELINE = "en_core_web_sm"
_LONGEST_PARAGRAPH = 2000
_MOST_PARAGRAPHS = 5
_lock = threading.Lock()


def has_trained_pipeline() -> bool:
    return importlib.util.find_spec(TRAINED_PIPELINE) is not None


@cache
def pipeline() -> "Language":
    """Load spaCy's trained pipeline, which finds sentences better, or else a blank one, which needs no download."""
    import spacy

    if has_trained_pipeline():
        return spacy.load(TRAINED_PIPELINE, exclude=["ner", "lemmatizer"])
    blank = spacy.blank("en")
    blank.add_pipe("sentencizer")
    return blank


def statements_in(text: str, rules: English) -> list[Statement]:
    """Return the sentences that state a cause. spaCy is slow to load, so it sees only paragraphs with a cue."""
    phrases, lower = rules.cause_follows + rules.cause_precedes, text.lower()
    if not any(phrase.lower() in lower for phrase in phrases):  # much quicker than the pattern
        return []
    cues = _cues(phrases)
    paragraphs = [line[:_LONGEST_PARAGRAPH] for line in text.split("\n") if cues.search(line)][:_MOST_PARAGRAPHS]
    if not paragraphs:
        return []
    with _lock:
        sentences = [sentence for paragraph in pipeline().pipe(paragraphs) for sentence in paragraph.sents]
    return [statement for sentence in sentences if (statement := _statement(sentence, cues, rules))]


def _statement(sentence: "Span", cues: re.Pattern[str], rules: English) -> Statement | None:
    text = sentence.text  # spaCy joins the tokens each time that it is asked
    cue = cues.search(text)
    if not cue or any(token.lower_ in rules.doubts for token in sentence):
        return None
    leading = [token for token in sentence if token.idx - sentence.start_char < cue.start()]
    # "Not because of" and "did not fail because" deny a cause, but "does not start because" gives one.
    denied = [index for index, token in enumerate(leading) if token.lower_ in rules.denials]
    if any(
        all(token.lower_ in rules.failure_words for token in leading[index + 1 :]) and "work" not in leading[-1].lower_
        for index in denied
    ):
        return None
    before, after = text[: cue.start()].strip(), text[cue.end() :].strip()
    if cue[0].lower() in rules.cause_precedes:
        return Statement(text.strip(), cause=before, effect=after)
    if not before and "," in after:  # "Because I renamed it, the build fails"
        after, _, before = after.partition(",")
    return Statement(text.strip(), cause=after, effect=before.strip())


@cache
def _cues(phrases: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(phrases, key=len, reverse=True)))})\b", re.I)
