"""What makes extraction quick must not change what it finds."""

import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.effects import cache, sieve
from graphmem.effects.rules import load_rules
from graphmem.effects.sieve import possible

OUTCOMES = load_rules().outcomes
ODD = ["a|", "(?i)STRASSE|ß", "(?:ab)?c*", "(?!ab)[cd]", "[^x]y?", "(a|bc)(?i:DE)", "(?x) a b  # c", r"(ab)\1", "[Σx]Σ"]
SIEVED = [*OUTCOMES.failed, *OUTCOMES.passed, *OUTCOMES.truncated, *OUTCOMES.wrappers[4:], *map(re.compile, ODD)]
SIEVED += [*OUTCOMES.partly_passed, *OUTCOMES.shell_failed]


@pytest.mark.parametrize("pattern", SIEVED, ids=lambda pattern: pattern.pattern[:20])
@settings(max_examples=10, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_the_sieve_keeps_a_pattern_that_matches(pattern, data):
    text = data.draw(st.from_regex(pattern, alphabet=st.characters(codec="utf-8", exclude_characters="ıİ")))
    assert possible([pattern], text.casefold()) == [pattern]


def test_the_sieve_drops_a_pattern_whose_words_are_absent():
    assert possible(OUTCOMES.truncated, "all 12 are here") == []


def test_this_python_parses_patterns_as_the_sieve_expects():
    assert sieve.parser_is_understood()


OTHER_PARSERS = {
    "missing": None,
    "without a name": SimpleNamespace(parse=re._parser.parse),
    "with another meaning": SimpleNamespace(**vars(re._parser) | {"LITERAL": re._parser.NOT_LITERAL}),
}


@pytest.mark.parametrize("parser", OTHER_PARSERS.values(), ids=OTHER_PARSERS)
def test_with_another_parser_nothing_is_sieved_out(monkeypatch, parser):
    monkeypatch.setattr(sieve, "_parser", parser)
    for remembering in ("cues", "parser_is_understood"):
        monkeypatch.setattr(sieve, remembering, getattr(sieve, remembering).__wrapped__)
    assert not sieve.parser_is_understood()
    assert possible(OUTCOMES.failed, "all is well") == list(OUTCOMES.failed)


def test_a_cache_forgets_by_the_size_of_its_lines():
    asked = []
    length = cache.cached_by_line(lambda line: asked.append(line[0]) or len(line))
    assert [length("a"), length("a"), length("b" * 3_000_000), length("a")] == [1, 1, 3_000_000, 1]
    assert asked == ["a", "b", "a"]
