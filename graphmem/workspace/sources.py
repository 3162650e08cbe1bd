"""Choose the project's files that a walk from an error is likely to pass through."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from graphmem.effects import paths
from graphmem.effects.rules import Rules

MOST_FILES, MOST_CHARACTERS = 150, 1_500_000
_LONGEST_FILE = 250_000  # characters
_MOST_NAMESAKES = 4  # files for one word; the nearest are taken
_WORD = re.compile(r"[\w-]+")
_PATH = re.compile(r"[\w.@+/\\-]+")


def files_named(text: str, files: Iterable[str]) -> list[str]:
    """Return the files whose paths the text has, whole or by their last parts.

    >>> files_named('File "/srv/shop/src/cart.py", line 3', ["src/cart.py", "docs/cart.py", "src/fees.py"])
    ['src/cart.py']
    """
    by_name = defaultdict(list)
    for file in files:
        by_name[paths.basename(file)].append(file)
    spelt = dict.fromkeys(paths.resolve("", word).rstrip(".") for word in _PATH.findall(text))
    return list(
        dict.fromkeys(
            file
            for path in spelt
            for file in by_name.get(paths.basename(path), ())[:MOST_FILES]
            if f"/{path}".endswith(f"/{file}") or file.endswith(f"/{path}")
        )
    )


def relevant_texts(
    error: str, files: list[str], builds: list[str], changed: list[str], read: Callable[[str], str | None], rules: Rules
) -> dict[str, str]:
    """Return the texts of the files that the error names, of those that they name in turn, and of the changed ones.

    A file counts as named wherever its stem or, for an index file, its folder's name stands as a word.
    """
    by_word = defaultdict(list)
    for file in files:
        language = rules.languages.get(rules.language_of(file))
        if language and not language.prose:
            is_index = paths.stem(file) in language.index
            by_word[paths.basename(paths.parent(file)) if is_index else paths.stem(file)].append(file)
    named = files_named(error, files)
    queue = deque(
        [*named, *_mentioned(error, named[0] if named else "", by_word), *(file for file in builds if file in files)]
    )
    fallback, texts, seen, room = deque(changed), dict[str, str](), set[str](), MOST_CHARACTERS
    while (queue or fallback) and len(texts) < MOST_FILES and room > 0:
        file = (fallback if fallback and (not queue or len(seen) % 3 == 2) else queue).popleft()
        if file not in seen:
            seen.add(file)
            if (text := read(file)) is not None and len(text) <= _LONGEST_FILE:
                texts[file], room = text, room - len(text)
                queue += _mentioned(text, file, by_word)
    return texts


def _mentioned(text: str, source: str, by_word: dict[str, list[str]]) -> list[str]:
    found = []
    for word in dict.fromkeys(_WORD.findall(text)):
        found += sorted(by_word.get(word, ()), key=lambda file: -paths.shared_depth(file, source))[:_MOST_NAMESAKES]
    return found
