"""The cache of what was worked out from lines."""

from graphmem.effects import cache


def test_a_cache_forgets_by_the_size_of_its_lines():
    asked = []
    length = cache.cached_by_line(lambda line: asked.append(line[0]) or len(line))
    assert [length("a"), length("a"), length("b" * 3_000_000), length("a")] == [1, 1, 3_000_000, 1]
    assert asked == ["a", "b", "a"]
