"""Do the words of the question, the error and the failing test fit what was changed?"""

import math

from graphmem.effects import paths
from graphmem.effects.output import squeeze
from graphmem.effects.words import quoted, shorten, words
from graphmem.trace.ranking.context import UNASKED, Context, Finding
from graphmem.trace.walk.changes import SuspectChange
from graphmem.trace.walk.hunks import Method

_LONG_LINE = 24  # characters


def shares_rare_words(change: SuspectChange, context: Context) -> Finding | None:
    """Report rare words of the question or the error that are in the change, or name the block where it lies."""
    if change.document.kind == "command" or (change.hunk.only_rewords and not context.symptom.compares_text):
        return None
    if context.failing_code and _is_in_the_failing_code(change, context):
        return None
    own = change.hunk.altered_words | words(" ".join(context.titles_of(change)[:5]))
    weights = {word: context.vocabulary.weight(word) for word in sorted(own & context.error_words)}
    if not context.symptom.failed:  # a wrong output is mostly right, and only the question says which part is not
        weights = {word: weight * (1 if word in context.asked_words else UNASKED) for word, weight in weights.items()}
    if strength := min(sum(weights.values()), 2):
        shared = context.symptom.as_written(word for word, weight in weights.items() if weight)
        return Finding(f"shares words with {quoted(shared)} in the symptom", strength)
    return None


def is_in_a_file_named_like_the_symptom(change: SuspectChange, context: Context) -> Finding | None:
    """Report a file whose name is made of words that name what failed, as `cart.py` for `test_cart.py`."""
    share = _share_of_file_name(change, context.subject_words, context)
    return Finding(f"the name of {change.document.name} matches what failed", share) if share else None


def is_in_a_file_named_like_the_question(change: SuspectChange, context: Context) -> Finding | None:
    share = _share_of_file_name(change, context.asked_words - context.subject_words, context)
    text = f"the name of {change.document.name} has words of the question or the command"
    return Finding(text, share) if share else None


def _share_of_file_name(change: SuspectChange, wanted: set[str], context: Context) -> float:
    """Return the share of the words in a file's name that are wanted, and that few other changed files have."""
    document = change.document
    if document.kind in ("record", "command") or document.key in context.sites.named:
        return 0
    if context.graph.starts_from(document) or not (own := words(paths.stem(document.name))):
        return 0
    return sum(context.file_word_counts[word] <= 2 for word in own & wanted) / len(own)


def is_tied_by_a_policy(change: SuspectChange, context: Context) -> Finding | None:
    """Report a sentence that speaks of both a changed field and the symptom. Records have no code to follow."""
    if change.document.kind != "record" or change.hunk.method is Method.CREATE:
        return None
    field = {word for word in words(" ".join(change.hunk.new_code)) if context.vocabulary.weight(word)}
    asked = {word for word in context.symptom.words - field if context.vocabulary.weight(word) > 0.3}
    for policy in (policy for policy in context.walk.policies if policy.key < context.symptom.at.key):
        for sentence in (part for line in policy.lines for part in line.split(". ") if part.count(" ") > 5):
            if policy is not change.document and words(sentence) & field and words(sentence) & asked:
                said = shorten(sentence.partition(" = ")[2] or sentence, 140)
                return Finding(f'{policy.name} ties the field to the symptom: "{said}"')
    return None


def is_in_a_block_named_like_the_test(change: SuspectChange, context: Context) -> Finding | None:
    """Report a change in a function or class whose name shares rare words with the failing test's source."""
    if not context.failing_words or _is_in_the_failing_code(change, context):
        return None
    node = change.hunk.nodes[0]
    titles = [*context.walk.upstream[node.resource].titles_around(node.block), *change.hunk.titles[:5]]
    shared = words(" ".join(titles)) & context.failing_words
    if strength := min(sum(map(context.rarity, sorted(shared))), 2):
        fitting = max(titles, key=lambda title: sum(map(context.rarity, sorted(words(title) & shared))))
        return Finding(f"the failing test uses words of the name `{fitting}`", strength * context.crowding)
    return None


def lies_among_words_of_the_test(change: SuspectChange, context: Context) -> Finding | None:
    """Report rare words of the failing test's source in and around the change. Long passages count for less."""
    if not context.failing_words or _is_in_the_failing_code(change, context):
        return None
    around = context.words_around.get(change, set())
    shared = sorted(around & context.failing_words, key=lambda word: (-context.rarity(word), word))
    if total := sum(context.rarity(word) ** 2 for word in shared) / (0.6 + 0.4 * math.sqrt(len(around) / 30)):
        examples = quoted(context.failing_spellings[shared[0]])
        return Finding(
            f"it lies among words that the failing test uses{_such_as(examples)}", math.log1p(total) * context.crowding
        )
    return None


def _such_as(examples: str) -> str:
    return f", such as {examples.partition(', ')[0]}" if examples else ""


def _is_in_the_failing_code(change: SuspectChange, context: Context) -> bool:
    """Return whether the change is in the test or in a helper that the error shows. It shares their words anyway."""
    if any(node in context.sites.blocks for node in change.hunk.nodes):
        return True
    return any(
        squeeze(line) in context.symptom.quotes for line in change.hunk.new_code[:3] if len(line.strip()) > _LONG_LINE
    )
