"""Choose among the many files that fit one reference, such as every `index.ts` of a large repository.

Linking each reference to all of them would make the graph grow with the square of the project. A walk follows only the
nearest, so only those are linked.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from graphmem.effects import paths

MANY = 32  # files with one ending. Up to this number, all are linked.


def folder_of(name: str, kind: str) -> str:
    """Return the folder that a resource's references are relative to."""
    if name.startswith("$ cd "):
        return name.removeprefix("$ cd ").partition(" && ")[0]
    return paths.parent(name) if kind == "file" else ""


def nearest_files(folder: str, written: str, files: list[str], newest: Callable[[list[str]], list[str]]) -> list[str]:
    """Return the files that a reference spells out and, of each ending, a few that are nearest to its folder."""
    chosen = {written, paths.resolve(folder, written)}.intersection(files)
    for alike in _by_ending(files).values():
        near = _narrowed(folder, alike)[1]
        chosen.update(near if len(near) <= MANY else newest(near))
    return sorted(chosen)


def reach_of(file: str, files: list[str]) -> str:
    """Return the prefix of the folders for which a file is among the nearest of its namesakes.

    >>> reach_of("web/a/index.ts", ["web/a/index.ts", *(f"api/{number}/index.ts" for number in range(50))])
    'web/'
    """
    if len(files) <= MANY:
        return ""
    endings = f".{_ending(file)}", f"/{_ending(file)}"  # several times quicker than `_by_ending`
    return _narrowed(paths.parent(file), [name for name in files if name.endswith(endings) or name == file])[0]


def nearest_to(folder: str, files: Iterable[str]) -> list[str]:
    """Return the paths that share the most leading folders with a folder.

    >>> nearest_to("web/src/cart", ["api/util.js", "web/util.js", "web/lib/util.js"])
    ['web/util.js', 'web/lib/util.js']
    """
    return _narrowed(folder, list(files), few=0)[1]


def _narrowed(folder: str, files: list[str], few: int = MANY) -> tuple[str, list[str]]:
    """Go down towards a folder until few files are left, or none would be. Return the prefix and those files."""
    reached = ""
    for prefix in _prefixes(folder):
        if len(files) <= few or not (inside := [name for name in files if name.startswith(prefix)]):
            break
        reached, files = prefix, inside
    return reached, files


def _prefixes(folder: str) -> Iterator[str]:
    parts = folder.split("/") if folder else []
    return ("/".join(parts[:depth]) + "/" for depth in range(1, len(parts) + 1))


def _by_ending(files: list[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in files:
        groups[_ending(name)].append(name)
    return groups


def _ending(name: str) -> str:
    return paths.basename(name).rpartition(".")[2]
