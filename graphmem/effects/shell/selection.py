"""Work out which files a command is handed by `find -exec`, by `xargs`, or by a substitution such as `$(ls *.c)`."""

from itertools import takewhile
from typing import NamedTuple

from graphmem.effects.paths import basename, is_glob

_NEGATIONS = ("!", "-not")
_NAME_TESTS = {"-name": "**/{}", "-path": "{}"}
_WITHOUT_VALUE = ("(", ")", "-print", "-print0")


class Selection(NamedTuple):
    globs: list[str]
    is_exact: bool = True  # False if conditions that cannot be followed may leave some of the files out
    excluded: tuple[str, ...] = ()  # globs of files that are left out
    containing: str = ""  # the files are those with a match for this pattern


def selected_by_find(arguments: list[str]) -> Selection:
    """Return the files that `find` selects with these arguments.

    >>> selected_by_find(["src", "lib", "-type", "f", "-name", "*.py"]).globs
    ['src/**/*.py', 'lib/**/*.py']
    >>> selected_by_find(["!", "-name", "keep.ini", "-mtime", "+7"])[:3]
    (['./**/*'], False, ('**/keep.ini',))
    """
    folders = list(takewhile(lambda word: not word.startswith(("-", "!", "(")), arguments))
    conditions = arguments[len(folders) :]
    names, excluded, is_exact, negated = list[str](), list[str](), True, False
    words = iter(conditions)
    for word in words:
        if word == "-name" and not negated:
            names.append(next(words, "*"))
        elif word in _NAME_TESTS and negated:
            value = next(words, "*")
            excluded.append(_NAME_TESTS[word].format(value if word == "-name" else _crossing_folders(value)))
        elif word == "-type":
            is_exact &= next(words, "") == "f" and not negated
        elif word not in (*_NEGATIONS, *_WITHOUT_VALUE, "-o"):
            is_exact = False
        negated = word in _NEGATIONS
    # Without brackets, `-name a -o -name b -exec …` acts on the last alternative alone.
    has_plain_names = conditions.count("-o") == max(len(names) - 1, 0) and (len(names) < 2 or "(" in conditions)
    if not has_plain_names or "-prune" in conditions:
        names, is_exact = [], False
    globs = [f"{folder.rstrip('/')}/**/{name}" for folder in folders or ["."] for name in names or ["*"]]
    return Selection(globs, is_exact, tuple(excluded))


def selected_by_search(pattern: str, places: list[str], names: list[str], excluded: list[str]) -> Selection:
    """Return the files that `grep -rl` lists. `names` and `excluded` are the globs given to narrow the search.

    >>> selected_by_search("old", ["src", "setup.py"], ["*.py"], []).globs
    ['src/**/*.py', 'setup.py']
    """
    globs = []
    for place in places or ["."]:
        is_file = is_glob(place) or "." in basename(place).strip(".")
        globs += [place] if is_file else [f"{place.rstrip('/')}/**/{name}" for name in names or ["*"]]
    return Selection(globs, False, tuple(f"**/{name}" for name in excluded), pattern)


def _crossing_folders(pattern: str) -> str:
    """Respell a `-path` pattern, in which `*` also matches slashes."""
    return "/".join("**" if part == "*" else part for part in pattern.split("/"))
