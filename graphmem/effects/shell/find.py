"""Which files the arguments of `find` select."""

from itertools import takewhile
from typing import NamedTuple

_EITHER = {"-o", "-or", "(", ","}
_NOT = ("!", "-not")


class Selection(NamedTuple):
    globs: list[str]  # in which `*` also stands for folders
    is_exact: bool  # False if further conditions may leave some of those out


def selected(arguments: list[str]) -> Selection:
    """
    >>> selected(["src", "lib", "-type", "f", "-name", "*.py"])
    Selection(globs=['src/*.py', 'lib/*.py'], is_exact=True)
    >>> selected(["!", "-name", "keep.ini"])
    Selection(globs=['./*'], is_exact=False)
    """
    folders = list(takewhile(lambda word: not word.startswith(("-", "!", "(")), arguments))
    conditions = arguments[len(folders) :]
    triples = zip(["", *conditions], conditions, conditions[1:], strict=False)
    names = [value for before, flag, value in triples if flag == "-name" and before not in _NOT]
    name = names[0] if names and _EITHER.isdisjoint(conditions) else "*"
    globs = [f"{folder.rstrip('/')}/*{name.lstrip('*')}" for folder in folders or ["."]]
    return Selection(globs, name.startswith("*") and set(conditions) <= {"-name", name, "-type", "f"})
